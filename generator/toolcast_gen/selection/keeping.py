"""`--keep`: cuts a tool down to some paths, and to what they or the tool require."""

from collections.abc import Iterable, MutableMapping

from toolcast.schema.paths import schemas_at
from toolcast.schema.view import NULL, Schema, declares, undeclared_values
from toolcast_gen.selection.rewriting import Keys, SchemaRewriter, never_sent, with_property

KeptPaths = tuple[Keys, ...]
"""Paths inside a value. An empty path keeps all of it, and no paths keep only what it requires."""


class Pruner(SchemaRewriter[KeptPaths]):
    """Removes from a schema every optional field that no kept path reaches."""

    def __init__(self, named_schemas: MutableMapping[str, Schema], tool_name: str) -> None:
        super().__init__(named_schemas, f"{tool_name} keep")

    def affects(self, schema: Schema, paths: KeptPaths) -> bool:
        return () not in paths

    def branches(self, branches: list[Schema], paths: KeptPaths) -> list[Schema]:
        """Prune each branch. If paths lead into some branches, only those and null stay."""
        reaching = [(branch, self._reaching([branch], paths)) for branch in branches]
        if any(inside for _, inside in reaching):
            reaching = [(branch, inside) for branch, inside in reaching if inside or branch == NULL]
        return [self.rewrite(branch, inside) for branch, inside in reaching]

    def object(self, schema: Schema, paths: KeptPaths) -> Schema:
        passing = tuple(keys for keys in paths if not declares(schema, keys[0]))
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
