"""Rewrites a call's schema along some paths, and leaves every other use of its parts alone.

`SchemaRewriter` does the walk. `FieldEdit` and its subclass change the field at the end of one
path, for `--describe`, `--drop`, `--hide` and `--pin`. `Pruner` removes what `--keep` leaves out.
"""

from collections.abc import Callable, Hashable, Iterable, MutableMapping
from typing import Generic, TypeVar

from toolcast.jsontext import dump, parse
from toolcast.schema.paths import Keys, keys_in_other_values, schemas_at
from toolcast.schema.view import (
    DEFS_PREFIX,
    NEVER,
    NULL,
    TAG,
    TITLE,
    Schema,
    branches_of,
    choice_of,
    declares,
    referred_name,
    short_title,
    undeclared_values,
)
from toolcast_gen.schemas.flat import SchemaName, any_of, refused_tags
from toolcast_gen.text import naming

Paths = TypeVar("Paths", bound=Hashable)


class SchemaRewriter(Generic[Paths]):
    """Passes through references, unions and lists. A subclass says what happens to an object.

    No schema is changed in place. A named schema is copied into the path that changes it.
    """

    def __init__(self, named_schemas: MutableMapping[str, Schema], purpose: str) -> None:
        """`purpose` must differ for each rewrite of a build, as copies are named after it."""
        self.named_schemas = named_schemas
        self._purpose = purpose
        self._copies: dict[tuple[str, Paths], Schema] = {}
        self._recursive: set[tuple[str, Paths]] = set()

    def rewrite(self, schema: Schema, paths: Paths) -> Schema:
        """Return the changed schema, which is `NEVER` if no value is left."""
        if not self.affects(schema, paths):
            return schema
        if name := referred_name(schema):
            copy = self._copy(name, paths)
            return schema if copy == self.named_schemas[name] else _replaced(schema, "$ref", copy)
        if "anyOf" in schema:
            union = any_of(self.branches(self._titled(schema["anyOf"], paths), paths))
            return NEVER if union == NULL else _replaced(schema, "anyOf", union)
        if schema.get("type") == "array":
            return self._array(schema, paths)
        return self.object(schema, paths) if schema.get("type") == "object" else schema

    def affects(self, schema: Schema, paths: Paths) -> bool:
        """Say whether the rewrite could change a schema. If not, the schema is not entered."""
        raise NotImplementedError

    def object(self, schema: Schema, paths: Paths) -> Schema:
        """Return the rewritten form of an object's schema."""
        raise NotImplementedError

    def branches(self, branches: list[Schema], paths: Paths) -> list[Schema]:
        return [self.rewrite(branch, paths) for branch in branches]

    def map_values(self, schema: Schema, paths: Paths) -> Schema:
        """Rewrite the schemas of an object's undeclared values."""
        changed = dict(schema)
        if isinstance(values := schema.get("additionalProperties"), dict):
            changed["additionalProperties"] = self.rewrite(values, paths)
        if patterns := schema.get("patternProperties"):
            changed["patternProperties"] = {p: self.rewrite(s, paths) for p, s in patterns.items()}
        return NEVER if changed.get("additionalProperties") == NEVER else changed

    def _titled(self, branches: list[Schema], paths: Paths) -> list[Schema]:
        """Give branches their names as titles, since a copy has no name to be labelled with."""
        if sum(branch != NULL for branch in branches) < 2:
            return branches
        titled = []
        for branch in branches:
            name = referred_name(branch)
            if name and TITLE not in self.named_schemas[name] and self.affects(branch, paths):
                branch = {TITLE: short_title(name)} | branch
            titled.append(branch)
        return titled

    def _array(self, schema: Schema, paths: Paths) -> Schema:
        changed = dict(schema)
        if "items" in schema:
            changed["items"] = self.rewrite(schema["items"], paths)
        if "prefixItems" in schema:
            changed["prefixItems"] = [self.rewrite(item, paths) for item in schema["prefixItems"]]
        lost_items = changed.get("items") == NEVER != schema.get("items")
        return NEVER if lost_items or NEVER in changed.get("prefixItems", ()) else changed

    def _copy(self, name: str, paths: Paths) -> Schema:
        """Rewrite a named schema. If it meets itself on the way, the copy needs a name too."""
        key = (name, paths)
        if key in self._copies:
            self._recursive.add(key)
            return self._copies[key]
        identity = naming.short_hash(f"{self._purpose} {key}")
        copy_name = str(SchemaName(SchemaName.parse(name).title, identity))
        self._copies[key] = {"$ref": DEFS_PREFIX + copy_name}
        copy = self.rewrite(self.named_schemas[name], paths)
        if key in self._recursive and copy != NEVER:
            self.named_schemas[copy_name] = copy
        else:
            self._copies[key] = copy
        return self._copies[key]


def _replaced(schema: Schema, keyword: str, replacement: Schema) -> Schema:
    """Put a schema in the place of a `$ref` or an `anyOf`, and keep the annotations beside it."""
    beside = {key: value for key, value in schema.items() if key != keyword}
    return NEVER if replacement == NEVER else replacement | beside


def with_property(holder: Schema, key: str, schema: Schema) -> Schema:
    return holder | {"properties": holder["properties"] | {key: schema}}


def without_property(holder: Schema, key: str) -> Schema:
    """Forbid a property. It stays declared, so that it cannot come back as a key of a map."""
    changed = with_property(holder, key, NEVER)
    changed["required"] = [name for name in holder.get("required", ()) if name != key]
    if not changed["required"]:
        del changed["required"]
    return changed


def never_sent(holder: Schema, key: str) -> Schema:
    """Forbid a property that nothing fills in, and the properties that depend on it.

    Return `NEVER` if the object cannot be valid without it.
    """
    if key in holder.get("required", ()):
        return NEVER
    changed = with_property(holder, key, NEVER)
    if "allOf" in holder:
        changed["allOf"] = [_without_options_needing(key, rule) for rule in holder["allOf"]]
        if {"anyOf": []} in changed["allOf"]:
            return NEVER
    if needs := holder.get("dependentRequired"):
        changed["dependentRequired"] = {name: needs[name] for name in needs if name != key}
        for name in [name for name in needs if key in needs[name] and declares(holder, name)]:
            changed = NEVER if changed == NEVER else never_sent(changed, name)
    return changed


def _without_options_needing(key: str, condition: Schema) -> Schema:
    """Turn "give a or b" into "give b"."""
    if condition.keys() != {"anyOf"}:
        return condition
    return {"anyOf": [rule for rule in condition["anyOf"] if key not in rule.get("required", ())]}


FieldChange = Callable[[Schema, str], Schema]
"""Takes an object's schema and one of its keys, and returns the changed schema."""


class NoValueLeft(Exception):
    """An edit ruled out every value of a field, such as by dropping a key that it requires."""


class FieldEdit(SchemaRewriter[Keys]):
    """Calls `change(holder, key)` on each object that has the field.

    `change` may return `NEVER`. That removes a branch of a union, or else raises `NoValueLeft`.
    """

    def __init__(
        self, named_schemas: MutableMapping[str, Schema], purpose: str, change: FieldChange
    ) -> None:
        super().__init__(named_schemas, purpose)
        self._change = change

    def apply(self, schema: Schema, keys: Keys) -> Schema:
        changed = self.rewrite(schema, keys)
        if changed == NEVER != schema:
            raise NoValueLeft
        return changed

    def affects(self, schema: Schema, paths: Keys) -> bool:
        return any(field != NEVER for field in schemas_at([schema], paths, self.named_schemas))

    def object(self, schema: Schema, paths: Keys) -> Schema:
        key, rest = paths[0], paths[1:]
        if passing := keys_in_other_values(schema, paths):
            return self.map_values(schema, passing)
        if not rest:
            return self._change(schema, key)
        if key not in schema.get("required", ()):
            return with_property(schema, key, self.apply(schema["properties"][key], rest))
        changed = self.rewrite(schema["properties"][key], rest)
        return NEVER if changed == NEVER else with_property(schema, key, changed)


class SuppliedFieldEdit(FieldEdit):
    """Removes a field that toolcast fills in, so that the model's part is valid without it."""

    def __init__(
        self,
        named_schemas: MutableMapping[str, Schema],
        purpose: str,
        change: FieldChange,
        null_erases: bool,
        pin: str | None,
    ) -> None:
        super().__init__(named_schemas, purpose, change)
        self._null_erases = null_erases
        self._pin = pin  # As JSON text. None for a hidden field.

    def rewrite(self, schema: Schema, paths: Keys) -> Schema:
        changed = super().rewrite(schema, paths)
        return changed if changed in (schema, NEVER) else _without_conditions(changed, paths)

    def branches(self, branches: list[Schema], paths: Keys) -> list[Schema]:
        """Leave out null where it would erase the value, or where the object is always sent."""
        if self._pin is not None:
            branches = self._selected_by(self._pin, branches, paths)
        changed = super().branches(branches, paths)
        holders = branches_of(changed, self.named_schemas) if self._null_erases else []
        is_erased = any(declares(holder, paths[0]) for holder in holders)
        if is_erased or any(self._needs_nothing_else(branch, paths) for branch in changed):
            return [branch for branch in changed if branch != NULL]
        return changed

    def _needs_nothing_else(self, schema: Schema, keys: Keys) -> bool:
        """Say whether the supplied field is all that the objects on its path require."""
        if not keys:
            return True
        return any(
            declares(holder, keys[0])
            and set(holder.get("required", ())) <= {keys[0]}
            and self._needs_nothing_else(holder["properties"][keys[0]], keys[1:])
            for holder in choice_of(schema, self.named_schemas).schemas
        )

    def _selected_by(self, pin: str, branches: list[Schema], paths: Keys) -> list[Schema]:
        """Remove the branches of a union that a pinned discriminator does not select."""
        tagged = [branch for branch in branches if tuple(branch.get(TAG, ())[:1]) == paths]
        others = [branch for branch in tagged if parse(pin) not in branch[TAG][1:]]
        if others != tagged:
            branches = [branch for branch in branches if branch not in others]
        if len(paths) == 1:  # A base type has no value of its own, and refuses its subtypes'.
            tag = paths[0], pin
            branches = [
                branch for branch in branches if tag not in refused_tags(branch, self.named_schemas)
            ]
        return branches


def _without_conditions(holder: Schema, keys: Keys) -> Schema:
    """Remove the conditions on a supplied field. The completed call must still meet them."""
    quoted, changed = dump(keys[0]), dict(holder)
    changed["allOf"] = [
        condition
        for condition in holder.get("allOf", ())
        if not any(word in dump(condition) for word in (quoted, '"$ref"'))
    ]
    if len(keys) == 1 and declares(holder, keys[0]):
        companions = holder.get("dependentRequired", {}).get(keys[0], ())
        settable = [name for name in companions if holder["properties"].get(name) != NEVER]
        changed["required"] = list(dict.fromkeys([*holder.get("required", ()), *settable]))
        changed["dependentRequired"] = {
            name: [other for other in others if other != keys[0]]
            for name, others in holder.get("dependentRequired", {}).items()
            if name != keys[0]
        }
        changed["minProperties"] = max(holder.get("minProperties", 0) - 1, 0)
    emptied = {"allOf", "required", "dependentRequired", "minProperties"}
    return {keyword: rule for keyword, rule in changed.items() if rule or keyword not in emptied}


def closed(holder: Schema) -> Schema:
    """Refuse undeclared keys where none are offered. One could be an alias of a removed field."""
    is_open = holder != NEVER and not {"additionalProperties", "patternProperties"} & holder.keys()
    return holder | {"additionalProperties": False} if is_open else holder


KeptPaths = tuple[Keys, ...]
"""Paths inside a value. An empty path keeps all of it, and no paths keep only what it requires."""


class Pruner(SchemaRewriter[KeptPaths]):
    """Removes from a schema every optional field that no kept path reaches."""

    def affects(self, schema: Schema, paths: KeptPaths) -> bool:
        return () not in paths

    def branches(self, branches: list[Schema], paths: KeptPaths) -> list[Schema]:
        """Prune each branch. If paths lead into some branches, only those and null stay."""
        reaching = [(branch, self._reaching([branch], paths)) for branch in branches]
        if any(inside for _, inside in reaching):
            reaching = [(branch, inside) for branch, inside in reaching if inside or branch == NULL]
        return [self.rewrite(branch, inside) for branch, inside in reaching]

    def object(self, schema: Schema, paths: KeptPaths) -> Schema:
        passing = tuple(filter(None, (keys_in_other_values(schema, keys) for keys in paths)))
        passing = self._reaching(undeclared_values(schema), passing)
        if "properties" not in schema:
            return self.map_values(schema, passing)
        wanted = {keys[0] for keys in self._reaching([schema], paths)}
        needed = with_requirements(schema, wanted)
        pruned = schema
        for name, field in schema["properties"].items():
            if name in needed:
                inside = tuple(keys[1:] for keys in paths if keys[0] == name)
                pruned = with_property(pruned, name, self.rewrite(field, inside))
            else:
                pruned = never_sent(pruned, name)
        return self.map_values(pruned, passing) if passing else without_other_values(pruned)

    def _reaching(self, schemas: list[Schema], paths: KeptPaths) -> KeptPaths:
        """Return the paths that lead to a field in one of the schemas."""
        return tuple(keys for keys in paths if schemas_at(schemas, keys, self.named_schemas))


def without_other_values(holder: Schema) -> Schema:
    changed = holder | {"additionalProperties": False}
    changed.pop("patternProperties", None)
    return changed


def with_requirements(holder: Schema, wanted: Iterable[str]) -> set[str]:
    """Return some keys of an object, with the others that it needs to be valid with them."""
    needed = {*wanted, *holder.get("required", ())}
    while more := _demands(holder, needed) - needed:
        needed |= more
    return needed


def _demands(holder: Schema, present: set[str]) -> set[str]:
    """Return the keys that an object's conditions may require once `present` are given."""
    demanded = {
        key for name in present for key in holder.get("dependentRequired", {}).get(name, ())
    }
    for condition in holder.get("allOf", ()):
        options = [set(option.get("required", ())) for option in condition.get("anyOf", ())]
        if options and not any(option <= present for option in options):
            demanded |= min(options, key=lambda option: len(option - present))
        if set(condition.get("if", {}).get("required", ())) <= present:
            demanded.update(condition.get("then", {}).get("required", ()))
        demanded.update(condition.get("else", {}).get("required", ()))
        for name in present & condition.get("dependentSchemas", {}).keys():
            demanded.update(condition["dependentSchemas"][name].get("required", ()))
    if len(present | demanded) < holder.get("minProperties", 0):
        return set(holder.get("properties", ()))  # Any of them would do, so the model chooses.
    return demanded
