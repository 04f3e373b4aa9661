"""The plain dialect: ordinary JSON Schema, for MCP, Anthropic and the agent frameworks.

A plain schema is made by undoing a tool's plan on its strict schema. So it needs no file of its
own, and a model on any host sees only the arguments and the text that were reviewed.
"""

import re
from collections.abc import Mapping
from itertools import chain, count

from toolcast.dialects.notes import without_strict_notes
from toolcast.jsontext import pointer
from toolcast.package.model import UNCHANGED, ArgumentSpec, OtherBodyFields, PlanStep, ToolSpec
from toolcast.schema.paths import argument_schema
from toolcast.schema.view import DEFS_PREFIX, Schema, described, or_null, referred_name, types_of

# Anthropic refuses any other name for a top-level property. Nested names are free.
_MAX_NAME_LENGTH = 64
_LEGAL_NAME = re.compile(rf"[a-zA-Z0-9_.-]{{1,{_MAX_NAME_LENGTH}}}")
_NULL: Schema = {"type": "null"}


def plain_names(spec: ToolSpec) -> dict[str, str]:
    """Return the plain name of each argument that a model may set, by the argument's own name.

    A name that some host refuses gives way to the stub's name for it: `Date<` is `date_below`.
    """
    shown = [argument for argument in spec.arguments if argument.context_key is None]
    taken = {argument.name for argument in shown}
    names = {}
    for argument in shown:
        name = argument.name
        if not _LEGAL_NAME.fullmatch(name):
            name = _unused(re.sub(r"[^a-zA-Z0-9_]", "_", argument.parameter), taken)
            taken.add(name)
        names[argument.name] = name
    return names


def plain_schema(spec: ToolSpec, strict: Schema) -> Schema:
    """Return the plain form of a tool's strict parameters. It shares no object with them."""
    names = plain_names(spec)
    reverser = _PlanReverser(spec.plan, strict.get("$defs", {}))
    schema = reverser.schema(strict, "#")
    schema["properties"] = {names[key]: one for key, one in schema["properties"].items()}
    if "required" in schema:
        schema["required"] = [names[key] for key in schema["required"]]
    return schema | {"$defs": reverser.named} if reverser.named else schema


def arguments_schema(spec: ToolSpec) -> Schema:
    """Return the flattened schema of what a model writes: one object, by argument name."""
    properties, required = {}, []
    for argument in _model_arguments(spec):
        keys = argument.place.keys
        schema = argument_schema(spec.schema, keys)
        if isinstance(argument.place, OtherBodyFields):
            schema = {"type": "object", "additionalProperties": schema["additionalProperties"]}
        elif all(_required_keys(spec, argument)):
            required.append(argument.name)
        properties[argument.name] = schema
    return {"type": "object", "properties": properties, "required": required}


def _model_arguments(spec: ToolSpec) -> list[ArgumentSpec]:
    return [argument for argument in spec.arguments if argument.context_key is None]


def _required_keys(spec: ToolSpec, argument: ArgumentSpec) -> list[bool]:
    """Say of each key on the way to an argument whether it is required: `body`, then `name`."""
    keys = argument.place.keys
    holders = (argument_schema(spec.schema, keys[:depth]) for depth in range(len(keys)))
    return [key in holder.get("required", ()) for key, holder in zip(keys, holders, strict=True)]


def _unused(wanted: str, taken: set[str]) -> str:
    suffixes = chain([""], (f"_{number}" for number in count(2)))
    names = (wanted[: _MAX_NAME_LENGTH - len(suffix)] + suffix for suffix in suffixes)
    return next(name for name in names if name not in taken)


class _PlanReverser:
    """Undoes the steps of one plan, and collects the named schemas that are still referred to."""

    def __init__(self, plan: Mapping[str, PlanStep], strict_named: Mapping[str, Schema]) -> None:
        self._plan = plan
        self._strict_named = strict_named
        self.named: dict[str, Schema] = {}

    def schema(self, strict: Schema, at: str, *, keep_null: bool = True) -> Schema:
        """Return a plain schema. `keep_null` is False where null only stood for "leave it out"."""
        if "$ref" in strict:
            return self._reference(referred_name(strict))
        if "anyOf" in strict:
            plain = self._union(strict["anyOf"], at, keep_null)
        else:
            plain = self._typed(strict, at)
            if keep_null and "null" in types_of(strict):
                plain = _nullable(plain)
        return _with_description(plain, strict.get("description", ""))

    def _reference(self, name: str) -> Schema:
        if name not in self.named:
            self.named[name] = {}  # Reserved first, because the schema may refer to itself.
            self.named[name] = self.schema(self._strict_named[name], DEFS_PREFIX + name)
        return {"$ref": DEFS_PREFIX + name}

    def _union(self, branches: list[Schema], at: str, keep_null: bool) -> Schema:
        kept = [
            self.schema(branch, pointer(at, "anyOf", index))
            for index, branch in enumerate(branches)
            if keep_null or branch != _NULL
        ]
        return kept[0] if len(kept) == 1 else {"anyOf": kept}

    def _typed(self, strict: Schema, at: str) -> Schema:
        """Return the plain schema for the values other than null."""
        step = self._plan.get(at, UNCHANGED)
        kind = next((kind for kind in types_of(strict) if kind != "null"), "null")
        if step.tag is not None:
            return self._property(strict, at, step.tag)
        if step.json:
            return {} if step.json == "any" else {"type": step.json}
        if step.map:
            return self._map(strict["items"], pointer(at, "items"))
        if kind == "object":
            return self._tuple(strict, at, step) if step.tuple else self._object(strict, at, step)
        plain = {key: rule for key, rule in strict.items() if key != "description"} | {"type": kind}
        if "items" in strict:
            plain["items"] = self.schema(strict["items"], pointer(at, "items"))
        if "enum" in strict:
            plain["enum"] = [
                step.aliases.get(one, one) for one in strict["enum"] if one is not None
            ]
        return plain

    def _map(self, pair: Schema, at: str) -> Schema:
        pair, at = self._resolved(pair, at)
        keys, values = self._property(pair, at, "key"), self._property(pair, at, "value")
        plain = {"type": "object", "additionalProperties": values}
        return plain if keys == {"type": "string"} else plain | {"propertyNames": keys}

    def _object(self, strict: Schema, at: str, step: PlanStep) -> Schema:
        fields = self._fields(strict, at, step)
        plain: Schema = {"type": "object"}
        plain["properties"] = {step.renamed.get(key, key): one for key, one in fields.items()}
        plain["properties"] |= {name: {} for name in step.grouped}  # The budget left no details.
        if required := [step.renamed.get(key, key) for key in fields if key not in step.optional]:
            plain["required"] = required
        if step.others is None:
            return plain | {"additionalProperties": False}
        others = self._others(strict, at, step.others)
        return plain | {"additionalProperties": others.get("additionalProperties", True)}

    def _tuple(self, strict: Schema, at: str, step: PlanStep) -> Schema:
        fields = self._fields(strict, at, step)
        in_order = sorted(fields, key=lambda key: int(key.rpartition("_")[2]))
        plain = {
            "type": "array",
            "prefixItems": [fields[key] for key in in_order],
            "minItems": len(fields) - len(step.optional),
        }
        if step.others is None:
            return plain | {"maxItems": len(fields)}
        return plain | {"items": self._others(strict, at, step.others)["items"]}

    def _fields(self, strict: Schema, at: str, step: PlanStep) -> dict[str, Schema]:
        """Return an object's properties, except those that lowering added."""
        never_null = set(step.optional).difference(step.nullable, step.null_is_absent)
        return {
            key: self._property(strict, at, key, keep_null=key not in never_null)
            for key in strict["properties"]
            if key not in (step.set_null, step.others, step.group)
        }

    def _others(self, strict: Schema, at: str, key: str) -> Schema:
        """Return the plain object or array that holds undeclared keys or further items."""
        schema, at = strict["properties"][key], pointer(at, "properties", key)
        return self.schema(*self._resolved(schema, at), keep_null=False)

    def _property(self, strict: Schema, at: str, key: str, *, keep_null: bool = True) -> Schema:
        inner = strict["properties"][key]
        return self.schema(inner, pointer(at, "properties", key), keep_null=keep_null)

    def _resolved(self, strict: Schema, at: str) -> tuple[Schema, str]:
        """Follow a reference, which may be wrapped in `anyOf` to make it nullable or described."""
        name = referred_name(strict.get("anyOf", [strict])[0])
        return (self._strict_named[name], DEFS_PREFIX + name) if name else (strict, at)


def _nullable(schema: Schema) -> Schema:
    """Allow null. Undoing a step can leave a schema with no single type, or with no limits."""
    if isinstance(schema.get("type"), str):
        return or_null(schema)
    return {"anyOf": [schema, dict(_NULL)]} if schema else schema


def _with_description(schema: Schema, strict_description: str) -> Schema:
    """Put a strict description, without its strict notes, before any that the schema has."""
    text = f"{without_strict_notes(strict_description)} {schema.get('description', '')}".strip()
    return described({key: rule for key, rule in schema.items() if key != "description"}, text)
