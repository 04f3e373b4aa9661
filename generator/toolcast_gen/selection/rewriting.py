"""Changes the objects along some paths of a schema, and leaves all other uses of them alone."""

from collections.abc import Hashable, MutableMapping
from typing import Generic, TypeVar

from toolcast.schema.view import DEFS_PREFIX, NEVER, NULL, TITLE, Schema, declares, referred_name
from toolcast_gen.schemas.flat import any_of
from toolcast_gen.schemas.names import SchemaName
from toolcast_gen.text import naming

Keys = tuple[str, ...]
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
                branch = {TITLE: SchemaName.parse(name).short_title} | branch
            titled.append(branch)
        return titled

    def _array(self, schema: Schema, paths: Paths) -> Schema:
        changed = dict(schema)
        if "items" in schema:
            changed["items"] = self.rewrite(schema["items"], paths)
        if "prefixItems" in schema:
            changed["prefixItems"] = [self.rewrite(one, paths) for one in schema["prefixItems"]]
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
        changed["allOf"] = [_without_options_needing(key, one) for one in holder["allOf"]]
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
    return {"anyOf": [one for one in condition["anyOf"] if key not in one.get("required", ())]}
