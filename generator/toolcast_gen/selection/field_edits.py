"""Replaces, drops or withholds the field at the end of one path in a call's schema."""

from collections.abc import Callable, MutableMapping
from typing import Any

from toolcast.jsontext import dump
from toolcast.schema.paths import schemas_at
from toolcast.schema.view import NEVER, NULL, TAG, Schema, choice_of, declares
from toolcast_gen.schemas.flat import refused_tags
from toolcast_gen.selection.rewriting import Keys, SchemaRewriter, with_property

FieldChange = Callable[[Schema, str], Schema]
"""Takes an object's schema and one of its keys, and returns the changed schema."""


class NoValueLeft(Exception):
    """An edit ruled out every value of a field, such as by dropping a key that it requires."""


class FieldEdit(SchemaRewriter[Keys]):
    """Calls `change(holder, key)` on each object that has the field.

    `change` may return `NEVER`. That removes a branch of a union, or else raises `NoValueLeft`.
    """

    def __init__(
        self,
        named_schemas: MutableMapping[str, Schema],
        purpose: str,
        change: FieldChange,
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
        if not declares(schema, key):
            return self.map_values(schema, paths)
        if not rest:
            return self._change(schema, key)
        if key not in schema.get("required", ()):
            return with_property(schema, key, self.apply(schema["properties"][key], rest))
        changed = self.rewrite(schema["properties"][key], rest)
        return NEVER if changed == NEVER else with_property(schema, key, changed)


class SuppliedFieldEdit(FieldEdit):
    """Removes a field that toolcast fills in, so that the model's part is valid without it."""

    def rewrite(self, schema: Schema, paths: Keys) -> Schema:
        changed = super().rewrite(schema, paths)
        return changed if changed in (schema, NEVER) else _without_conditions(changed, paths)

    def branches(self, branches: list[Schema], paths: Keys) -> list[Schema]:
        """Leave out null where an absent object would be created, as null would erase the value."""
        changed = super().branches(branches, paths)
        if any(self._needs_nothing_else(branch, paths) for branch in changed):
            return [branch for branch in changed if branch != NULL]
        return changed

    def _needs_nothing_else(self, schema: Schema, keys: Keys) -> bool:
        if not keys:
            return True
        return any(
            declares(one.schema, keys[0])
            and set(one.schema.get("required", ())) <= {keys[0]}
            and self._needs_nothing_else(one.schema["properties"][keys[0]], keys[1:])
            for one in choice_of(schema, self.named_schemas).alternatives
        )


class PinnedFieldEdit(SuppliedFieldEdit):
    """Also removes the branches of a union that a pinned discriminator does not select."""

    def __init__(
        self,
        named_schemas: MutableMapping[str, Schema],
        purpose: str,
        change: FieldChange,
        value: Any,
    ) -> None:
        super().__init__(named_schemas, purpose, change)
        self._value = value

    def branches(self, branches: list[Schema], paths: Keys) -> list[Schema]:
        tagged = [branch for branch in branches if tuple(branch.get(TAG, ())[:1]) == paths]
        others = [branch for branch in tagged if self._value not in branch[TAG][1:]]
        if others != tagged:
            branches = [branch for branch in branches if branch not in others]
        if len(paths) == 1:  # A base type has no value of its own, and refuses its subtypes'.
            pin = paths[0], dump(self._value)
            branches = [branch for branch in branches if pin not in refused_tags(branch)]
        return super().branches(branches, paths)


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
