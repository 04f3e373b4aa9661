"""The one way to read a flattened schema: open its unions, step into a child, pick a branch.

A flattened schema is a `$ref` to a named schema under `$defs`, an `anyOf`, or a schema with at most
one type. `choice_of` opens the first two, `child_schema` steps into the third, and `SchemaView`
does both with a cache, for code that walks a value along its schema.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from toolcast.caching import cached_property
from toolcast.jsontext import kind_of

if TYPE_CHECKING:
    from jsonschema_rs import Draft202012Validator

Schema = dict[str, Any]
NamedSchemas = Mapping[str, Schema]

DEFS_PREFIX = "#/$defs/"
TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
NEVER: Schema = {"not": {}}
NULL: Schema = {"type": "null"}
NULL_IS_DEFAULT = "x-null-is-default"  # Leaving the value out and giving null mean the same.
TAG = "x-tag"  # On a union's branch: the discriminator's name, then the values that select it.
# On a union's branch: refuses the discriminator values that select other branches. Validators
# enforce this keyword, but it belongs to the place of use, and so it is copied as an annotation.
OTHER_TAGS = "dependentSchemas"
TITLE = "x-title"  # On a union's branch: its title, which labels it for the model.
ENUM_NAMES = "x-names"  # On an enum of numbers: each value with its name, as a list of pairs.
ANNOTATIONS = (
    "description",
    "default",
    "deprecated",
    NULL_IS_DEFAULT,
    TAG,
    OTHER_TAGS,
    TITLE,
    ENUM_NAMES,
)
NUMERIC = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
CONSTRAINTS = {  # The keywords that hold no subschema, by the type that they apply to.
    "string": ("format", "pattern", "minLength", "maxLength"),
    "integer": ("format", *NUMERIC),
    "number": ("format", *NUMERIC),
    "array": ("minItems", "maxItems", "uniqueItems"),
    "object": ("minProperties", "maxProperties", "dependentRequired"),
}
_HOLD_DATA = ("enum", "default", "dependentRequired", TAG)


@dataclass(frozen=True)
class Alternative:
    """One of the things that a value may be."""

    schema: Schema  # Neither a reference nor a union.
    annotations: Schema
    name: str  # The key of the nearest named schema around it, or "". Only these can be recursive.
    tag: Sequence[Any] = ()  # The nearest `TAG` around it, which may be that of an outer union.


@dataclass(frozen=True)
class SchemaChoice:
    """A flattened schema as a plain list of alternatives, with no references or nested unions."""

    alternatives: list[Alternative]  # Null is not among them: see `nullable`.
    annotations: Schema
    nullable: bool

    @property
    def only(self) -> Schema | None:
        """The schema of the single alternative, or None if there are several or none."""
        return self.alternatives[0].schema if len(self.alternatives) == 1 else None

    @property
    def schemas(self) -> list[Schema]:
        return [alternative.schema for alternative in self.alternatives]

    @property
    def types(self) -> set[str]:
        """The JSON types that the alternatives state."""
        return {kind for schema in self.schemas for kind in types_of(schema)}

    @property
    def tags(self) -> list[Sequence[Any]]:
        """For each alternative, its discriminator's name and the values that select it, if any."""
        if len(self.alternatives) == 1:
            return [self.annotations.get(TAG, ())]
        return [alternative.tag for alternative in self.alternatives]

    @property
    def allows_a_value(self) -> bool:
        """False for a field that is dropped or read-only."""
        return bool(self.alternatives) or self.nullable

    @cached_property  # It is asked for each value, and a union may be wide.
    def free(self) -> bool:
        """Whether some alternative has no type, so that the value may be any JSON."""
        return any("type" not in alternative.schema for alternative in self.alternatives)


def choice_of(schema: Schema, named_schemas: NamedSchemas) -> SchemaChoice:
    """List a schema's alternatives. Annotations beside a `$ref` override those of its target."""
    return _choice(schema, "", named_schemas, {})


def _choice(
    schema: Schema, name: str, named_schemas: NamedSchemas, known: dict[str, SchemaChoice]
) -> SchemaChoice:
    own = annotations_of(schema)
    if "$ref" in schema:
        name = referred_name(schema)
        if name not in known:  # Nested unions may reach one named schema by very many routes.
            known[name] = _choice(named_schemas[name], name, named_schemas, known)
        inner = known[name]
        return SchemaChoice(inner.alternatives, inner.annotations | own, inner.nullable)
    if "anyOf" not in schema:
        empty = schema.get("type") == "null" or is_forbidden(schema)
        alternatives = [] if empty else [Alternative(schema, {}, name)]
        return SchemaChoice(alternatives, own, schema.get("type") == "null")
    branches = [_choice(branch, name, named_schemas, known) for branch in schema["anyOf"]]
    nullable = any(branch.nullable for branch in branches)
    branches = [branch for branch in branches if branch.alternatives]
    if len(branches) == 1:
        return SchemaChoice(branches[0].alternatives, branches[0].annotations | own, nullable)
    found = {
        id(inner.schema): Alternative(
            inner.schema,
            inner.annotations if len(branch.alternatives) > 1 else branch.annotations,
            inner.name,
            inner.tag or branch.annotations.get(TAG, ()),
        )
        for branch in branches
        for inner in branch.alternatives
    }
    return SchemaChoice(list(found.values()), own, nullable)


def annotations_of(schema: Schema) -> Schema:
    return {key: schema[key] for key in ANNOTATIONS if key in schema}


def branches_of(schemas: Iterable[Schema], named_schemas: NamedSchemas) -> list[Schema]:
    """Return what a value of any of these schemas may be, apart from null."""
    return choice_of({"anyOf": list(schemas)}, named_schemas).schemas


def inline_branches(schema: Schema) -> list[Schema]:
    """Open a union and those nested in it, but keep each `$ref` and null as a branch."""
    if "anyOf" not in schema:
        return [schema]
    return [leaf for branch in schema["anyOf"] for leaf in inline_branches(branch)]


def subschemas(schema: Schema) -> list[Schema]:
    """Return the branches, fields or items that are written directly inside a schema."""
    inside = [*schema.get("anyOf", ()), *schema.get("properties", {}).values()]
    inside += [*undeclared_values(schema), *schema.get("prefixItems", ()), schema.get("items")]
    return [child for child in inside if isinstance(child, dict)]


def child_schema(branch: Schema, key: str | int) -> Schema | None:
    """Return the schema of one key or index of a value, or None if the branch offers no such place.

    A key takes its declared schema, then that of the first pattern that it matches, and then
    `additionalProperties`. Where that is unstated, an object that declares fields offers no other
    key, and one that declares none takes any.
    """
    container = "array" if isinstance(key, int) else "object"
    if "type" in branch and container not in types_of(branch):
        return None
    if isinstance(key, int):
        found = branch.get("prefixItems", [])[key : key + 1] or [branch.get("items", {})]
    elif declares(branch, key):
        found = [branch["properties"][key]]
    else:
        patterns = branch.get("patternProperties", {})
        found = [patterns[pattern] for pattern in patterns if _matcher(pattern).is_valid(key)]
        found.append(branch.get("additionalProperties", None if "properties" in branch else {}))
    return found[0] if isinstance(found[0], dict) else None


def child_schemas(
    schemas: Iterable[Schema], key: str | int, named_schemas: NamedSchemas
) -> list[Schema]:
    """Return the schema of a key or an index in each branch that has a place for it."""
    found = (child_schema(branch, key) for branch in branches_of(schemas, named_schemas))
    return [child for child in found if child is not None]


def undeclared_values(branch: Schema) -> list[Schema]:
    """Return the schemas that an object states for keys that are not among its properties."""
    stated = [*branch.get("patternProperties", {}).values(), branch.get("additionalProperties")]
    return [values for values in stated if isinstance(values, dict)]


def item_schemas(branch: Schema) -> list[Schema]:
    """Return the schemas of an array's items, or nothing for another type."""
    is_array = "array" in types_of(branch)
    return [*branch.get("prefixItems", ()), branch.get("items", {})] if is_array else []


def has_further_items(schema: Schema) -> bool:
    """Say whether a tuple allows items after its declared positions."""
    count = len(schema["prefixItems"])
    stated = schema.get("items", NEVER) != NEVER or schema.get("minItems", 0) > count
    return bool(stated and schema.get("maxItems", count + 1) > count)


def is_free_form(branch: Schema) -> bool:
    """Say whether a schema says nothing about keys, so that an object may have any."""
    return branch.keys().isdisjoint(("properties", "patternProperties", "additionalProperties"))


def declares(branch: Schema, key: str) -> bool:
    return key in branch.get("properties", ())


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Draft202012Validator:
    return compile_schema({"pattern": pattern})


class SchemaView:
    """Reads the schemas of one tool, for code that walks a value and its schema together.

    Answers are cached by the `id()` of a schema, so pass parts of the tool's schema and not dicts
    that are built for one question. Strict schemas work too, with their `$defs` as named schemas.
    """

    def __init__(self, named_schemas: NamedSchemas) -> None:
        self.named_schemas = named_schemas
        # Each entry keeps its schema alive, so that Python cannot reuse the id.
        self._choices: dict[int, tuple[Schema, SchemaChoice]] = {}
        self._finders: dict[int, BranchFinder] = {}
        self._validators: dict[int, tuple[Schema, Draft202012Validator]] = {}

    def choice(self, schema: Schema) -> SchemaChoice:
        if not schema:
            return _ANYTHING
        if id(schema) not in self._choices:
            self._choices[id(schema)] = (schema, choice_of(schema, self.named_schemas))
        return self._choices[id(schema)][1]

    def finder(self, schema: Schema) -> BranchFinder:
        """Return what picks among the alternatives of a schema."""
        choice = self.choice(schema)
        if id(choice) not in self._finders:
            self._finders[id(choice)] = BranchFinder(choice.schemas, choice.tags, self)
        return self._finders[id(choice)]

    def branch_meant(self, value: Any, schema: Schema) -> Schema | None:
        """Return the alternative that a value was written for, or None if none has its type."""
        finder = self.finder(schema)
        index = finder.meant(value)
        return None if index is None else finder.branches[index]

    def is_valid(self, value: Any, schema: Schema) -> bool:
        if not schema:
            return True
        if id(schema) not in self._validators:
            self._validators[id(schema)] = (schema, compile_with(schema, self.named_schemas))
        try:
            return self._validators[id(schema)][1].is_valid(value)
        except ValueError:  # An application may give a stub values that are not JSON.
            return False


class BranchFinder:
    """Finds the branch of a union that a value was written for.

    1. Keep the branches that have the value's type.
    2. If the value's discriminator names some, keep those. This is a lookup. Where the source has
       no discriminator, a field that has an enum in every object branch serves as one.
    3. If exactly one has the value's keys and constants, take it.
    4. Take the nearest branch in which the value is valid, or else the nearest.

    A document's mapping may name the wrong branch. So when the branch that was found does not know
    one of the value's keys, both codecs go on to look for another in which the value is valid.

    `branches` have no `$ref` or `anyOf`. `tags` has, for each, the discriminator's name and the
    values that select it, or is empty. Answers are indexes into `branches`.
    """

    def __init__(
        self, branches: Sequence[Schema], tags: Sequence[Sequence[Any]], view: SchemaView
    ) -> None:
        self.branches = branches
        self._view = view
        # For each discriminator, the branches that each of its values selects.
        self._by_tag: dict[str, dict[Hashable, list[int]]] = {}
        self._tags = tags if any(tags) else self._inferred_tags()
        for index, tag in enumerate(self._tags):
            for value in tag[1:]:
                self._by_tag.setdefault(tag[0], {}).setdefault(_hashed(value), []).append(index)

    def named(self, value: Any) -> list[int]:
        """Return the branches that a value's discriminator selects."""
        for name, selected in self._by_tag.items() if isinstance(value, dict) else ():
            if name in value and (found := selected.get(_hashed(value[name]))):
                return found
        return []

    def unknown_tags(self, value: Any) -> dict[str, list[Any]]:
        """If a value's discriminator selects no branch, return its name and its known values."""
        given = [name for name in self._by_tag if isinstance(value, dict) and name in value]
        known: dict[str, dict[Hashable, Any]] = {
            name: {} for name in given if not self.named(value)
        }
        for name, *values in filter(None, self._tags if known else ()):
            known.get(name, {}).update((_hashed(tag), tag) for tag in values)
        return {name: list(values.values()) for name, values in known.items()}

    def candidates(self, value: Any) -> list[int]:
        """Return the branches that are left after steps 1 and 2."""
        return self.named(value) or [
            index
            for index, branch in enumerate(self.branches)
            if "type" not in branch or has_type(value, types_of(branch))
        ]

    def meant(self, value: Any) -> int | None:
        """Return the branch that a value was written for, or None if none has its type."""
        candidates = self.candidates(value)
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        distances = {index: self._distance(value, self.branches[index]) for index in candidates}
        exact = [index for index in candidates if not any(distances[index])]
        if len(exact) == 1 and isinstance(value, dict):
            return exact[0]  # Validating the whole value at each level would take quadratic time.
        ranked = sorted(candidates, key=distances.__getitem__)
        for index in ranked:
            if not distances[index][0] and self._view.is_valid(value, self.branches[index]):
                return index

        def with_invalid_children(index: int) -> tuple[int, ...]:
            *ruled_out, missing = distances[index]
            invalid = self._invalid_children(value, self.branches[index])
            return (*ruled_out, missing + len(invalid), sum(invalid))

        return min(candidates, key=with_invalid_children)

    def _distance(self, value: Any, branch: Schema) -> tuple[int, ...]:
        """Count wrong constants, wrong enums, unknown keys and missing keys, without validating."""
        if isinstance(value, list) and value:  # A list is judged by its first item.
            return self._least_distance(value[0], child_schema(branch, 0) or {})
        if not isinstance(value, dict):
            return (0, 0, 0, 0)
        enums = ((value[key], self._enum(branch, key)) for key in value if value[key] is not None)
        wrong = [enum for given, enum in enums if enum and given not in enum]
        children = (child_schema(branch, key) for key in value)
        return (
            sum(len(enum) == 1 for enum in wrong),
            len(wrong),
            sum(child is None or is_forbidden(child) for child in children),
            sum(key not in value for key in branch.get("required", ())),
        )

    def _invalid_children(self, value: Any, branch: Schema) -> list[int]:
        """Return, for each invalid field or item, how far it is from its nearest branch."""
        keys: Iterable[Any] = range(len(value)) if isinstance(value, list) else ()
        found = []
        for key in value if isinstance(value, dict) else keys:
            if not self._view.is_valid(value[key], child := child_schema(branch, key) or {}):
                found.append(sum(self._least_distance(value[key], child)))
        return found

    def _least_distance(self, value: Any, schema: Schema) -> tuple[int, ...]:
        finder = self._view.finder(schema)
        found = (self._distance(value, finder.branches[i]) for i in finder.candidates(value))
        return min(found, default=(0, 0, 0, 0) if value is None else (0, _FAR, 0, 0))

    def _enum(self, branch: Schema, key: str) -> Sequence[Any]:
        """Return the only values that a declared field may have, or nothing if it is open."""
        only = self._view.choice(branch.get("properties", {}).get(key, {})).only
        return only.get("enum", ()) if only else ()

    def _inferred_tags(self) -> list[Sequence[Any]]:
        objects = [b for b in self.branches if "type" not in b or "object" in types_of(b)]
        names = objects[0].get("properties", ()) if len(objects) > 1 else ()
        shared = [name for name in names if all(self._enum(branch, name) for branch in objects)]
        if not shared:
            return []
        name = max(shared, key=lambda key: len({repr(self._enum(b, key)) for b in objects}))
        enums = (self._enum(branch, name) for branch in self.branches)
        return [[name, *(value for value in enum if value is not None)] for enum in enums]


_FAR = 2**31  # The distance of a value of another type.
_ANYTHING = SchemaChoice([Alternative({}, {}, "")], {}, nullable=False)


def _hashed(value: Any) -> Hashable:
    """Return a dict key for a JSON value. Python alone holds that True equals 1."""
    return repr(value) if isinstance(value, dict | list | bool) else (value,)


def compile_schema(schema: Schema) -> Draft202012Validator:
    """Compile a validator that never fetches a reference and does not enforce `format`."""
    from jsonschema_rs import Draft202012Validator  # Imported on use: `ToolError` needs none of it.

    return Draft202012Validator(schema, offline=True, validate_formats=False)


def compile_with(schema: Schema, named_schemas: NamedSchemas) -> Draft202012Validator:
    """Compile a validator for a schema, with those of the named schemas that it needs."""
    return compile_schema({**schema, "$defs": reachable(schema, named_schemas)})


def compiles_in_python(pattern: Any) -> bool:
    """Say whether `re` reads a pattern. A host that cannot would refuse the whole request."""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, TypeError, OverflowError):
        return False
    return True


def is_constant(schema: Schema) -> bool:
    return len(schema.get("enum", ())) == 1


def is_forbidden(schema: Schema) -> bool:
    """Say whether a schema allows no value, as that of a dropped or read-only field does."""
    return schema.get("not") == {}


def types_of(schema: Schema) -> list[str]:
    """Return a schema's types, or an empty list if one of them is not a JSON type."""
    declared = schema.get("type")
    types: list[Any] = declared if isinstance(declared, list) else [declared]
    return types if all(kind in TYPES for kind in types) else []


def has_type(value: Any, types: list[str]) -> bool:
    kind = kind_of(value)
    return kind in types or (kind == "number" and "integer" in types and value == int(value))


def or_null(schema: Schema) -> Schema:
    """Allow null in a union or a schema of one type, in the shortest form that hosts accept."""
    if "anyOf" in schema:
        return {"anyOf": [*schema["anyOf"], {"type": "null"}]}
    if schema["type"] == "null":
        return schema
    values = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema | {"type": [schema["type"], "null"]} | values


def described(schema: Schema, text: str) -> Schema:
    """Add a description, placed before the properties or items that it introduces."""
    head = {"type": schema["type"]} if "type" in schema else {}
    return {**head, "description": text, **schema} if text else schema


def referred_name(schema: Schema) -> str:
    """Return the name in a schema's `$ref`, or "" if it has none."""
    return str(schema.get("$ref", "")).removeprefix(DEFS_PREFIX)


def short_title(name: str) -> str:
    """Return what a model needs of a schema's name: `Pod` of `io.k8s.Pod` or of `Pod@1a2b3c4d`."""
    return name.partition("@")[0].rpartition(".")[2]


def resolve(schema: Schema, named_schemas: NamedSchemas) -> Schema:
    """Follow `$ref` until a schema has none, and return that schema."""
    while "$ref" in schema:
        schema = named_schemas[referred_name(schema)]
    return schema


def reachable(schema: Any, named_schemas: NamedSchemas) -> dict[str, Schema]:
    """Return the named schemas that a schema refers to, directly or through others."""
    found: dict[str, Schema] = {}
    pending = [schema]
    while pending:
        for name in _references(pending.pop()):
            if name not in found:
                found[name] = named_schemas[name]
                pending.append(found[name])
    return found


def _references(schema: Any) -> Iterator[str]:
    pending = [schema]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            for keyword, value in node.items():
                if keyword == "$ref":
                    yield referred_name(node)
                elif keyword in ("properties", "patternProperties", "dependentSchemas"):
                    pending += value.values()
                elif keyword not in _HOLD_DATA:
                    pending.append(value)
