"""Converts between a tool's strict arguments and a call, by running its plan in each direction.

The strict dialect is a rewrite of the plain one. Decoding undoes each step of the plan, and from
there the values take the plain dialect's way. These two say the same:

    strict  {"note": null, "owner": null, "labels": [{"key": "a", "value": "b"}],
             "set_null": ["owner"]}
    plain   {"owner": null, "labels": {"a": "b"}}
"""

from collections.abc import Mapping
from typing import Any

from toolcast import jsontext
from toolcast.caching import cached_property
from toolcast.codec.calls import (
    PlainCodec,
    as_integer,
    parse,
    parse_container,
    parse_untyped,
    unknown_field,
)
from toolcast.dialects.plan import Position
from toolcast.errors import ArgumentError, mismatch
from toolcast.prose import excerpt
from toolcast.schema.paths import ValuePath
from toolcast.schema.view import has_type


class StrictCodec(PlainCodec):
    """The codec of one tool in the strict dialect."""

    def _values_written(self, written: Any) -> dict[str, Any]:
        for key, position in self._root.properties.items() if isinstance(written, dict) else ():
            # Some models and hosts encode each object or list a second time.
            if key in written and not any("string" in b.types for b in position.branches):
                written[key] = parse_container(written[key])
        values: dict[str, Any] = _decode(written, self._root)
        return values

    def encode(self, call: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        encoded: dict[str, Any] = _Encoder().encode(super().encode(call, context), self._root)
        return encoded

    def encode_changes(self, changes: dict[str, Any], last: dict[str, Any]) -> dict[str, Any]:
        root, encoded = self._root, {}
        changes = super().encode_changes(changes, last)
        for key, name in root.fields.items():
            if name in changes:
                encoded[key] = _Encoder().encode(changes[name], root.properties[key], (name,))
        if root.step.group and changes.keys() & root.step.grouped:
            # These arguments share one JSON string, so it must repeat those that do not change.
            no_hidden = {v.context_key: None for v in self._spec.supplied if v.context_key}
            whole = self.encode(self._changed(last, changes), no_hidden)
            encoded[root.step.group] = whole[root.step.group]
        return encoded

    @cached_property
    def _names(self) -> dict[str, str]:
        return {name: name for name in self._schema["properties"]}


def _decode(value: Any, position: Position, path: ValuePath = ()) -> Any:
    """Undo the plan's steps on the value at one position, or raise ArgumentError.

    `path` leads from the top of the arguments to the value, and is used in error messages.
    """
    if value is None:
        if not position.fits(None):
            raise mismatch(path, "cannot be null. Give it a value.")
        return None
    if _stands_for_its_text(value, position):
        return value
    position = _branch(value, position, path)
    step = position.step
    if step.tag is not None:
        _refuse_unknown_keys(value, position, path)
        return _decode(value.get(step.tag), position.properties[step.tag], path)
    if step.json:
        return _json(value, position, path)
    if step.map:
        return _map(value, position, path)
    if isinstance(value, dict):
        return _object(value, position, path)
    if isinstance(value, list):
        return [_decode(item, position.items, (*path, i)) for i, item in enumerate(value)]
    if isinstance(value, str):
        return step.aliases.get(value, value)
    if "integer" in position.types and not isinstance(value, int):
        return as_integer(value)
    return value


def _stands_for_its_text(value: Any, position: Position) -> bool:
    """Say whether a model wrote a value itself where the definition asks for its JSON text."""
    is_wanted = not position.json_types.isdisjoint(("any", jsontext.kind_of(value)))
    return is_wanted and not any(has_type(value, branch.types) for branch in position.branches)


def _branch(value: Any, position: Position, path: ValuePath) -> Position:
    """Return the branch of a union that a value was written for. Null has been ruled out."""
    if branch := position.branch_meant(value):
        return branch
    wanted = dict.fromkeys(_expected_type(branch) for branch in position.branches) or ["null"]
    problem = f"must be {' or '.join(wanted)}, not {excerpt(jsontext.dump(value))}."
    raise mismatch(path, problem + _reminder(position))


def _expected_type(position: Position) -> str:
    """Name the type that a position takes, for an error message."""
    if position.step.json:
        return "a string that holds JSON"
    if position.step.map:
        return 'a list of {"key", "value"} objects'
    kind = position.types[0]
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"


def _refuse_unknown_keys(value: dict[str, Any], position: Position, path: ValuePath) -> None:
    for key in value:
        if key not in position.properties:
            if key in position.step.grouped:
                raise mismatch((*path, key), f"goes inside the JSON in `{position.step.group}`.")
            raise unknown_field((*path, key), position.properties)


def _object(value: dict[str, Any], position: Position, path: ValuePath) -> Any:
    """Decode an object: restore its keys and nulls, and merge in the keys that lowering added."""
    _refuse_unknown_keys(value, position, path)
    step = position.step
    nulled = _decode_added_key(value, step.set_null, position, path) or []
    for key in nulled:
        assert step.set_null is not None
        if key not in step.nullable:
            allowed = ", ".join(step.nullable)
            raise mismatch((*path, step.set_null), f"can list only: {allowed}.")
        if value.get(key) is not None:
            problem = f"has a value and is also in `{step.set_null}`. Choose one of the two."
            raise mismatch((*path, key), problem)
    decoded: dict[str, Any] = {}
    for key, name in position.fields.items():
        if key in nulled:
            decoded[name] = None
        elif key in value and (value[key] is not None or key not in step.optional):
            decoded[name] = _decode(value[key], position.properties[key], (*path, key))
    if step.group is not None:
        decoded |= _group(value, step.group, position, path)
    others = _decode_added_key(value, step.others, position, path)
    if step.tuple:
        return _tuple(decoded, [] if others is None else others, position, path)
    if others is None or step.others is None:
        return decoded
    place = (*path, step.others)
    if not isinstance(others, dict):
        raise mismatch(place, "must hold a JSON object.")
    for name in (*position.fields.values(), *step.grouped):
        if name in others:
            home = f"`{step.group}`" if name in step.grouped else "its own field"
            raise mismatch(place, f"repeats `{name}`. Give it in {home}.")
    return decoded | others


def _json(text: str, position: Position, path: ValuePath) -> Any:
    """Parse a string that holds JSON. What is inside it is validated later, with the call."""
    try:
        return parse_untyped(text, path) if position.step.json == "any" else parse(text, path)
    except ArgumentError as error:
        raise ArgumentError(f"{error}{_reminder(position)}") from None


def _reminder(position: Position) -> str:
    """Return a folded string's description, which says what it holds, to end an error with."""
    description = position.schema.get("description") if position.step.folded else None
    return f" It takes: {description}" if description else ""


def _group(value: dict[str, Any], key: str, position: Position, path: ValuePath) -> dict[str, Any]:
    """Return the optional fields that the budget folded into one string."""
    fields = _decode_added_key(value, key, position, path)
    if fields is None:
        return {}
    if not isinstance(fields, dict):
        contents = _reminder(position.properties[key])
        raise mismatch((*path, key), f"must hold a JSON object.{contents}")
    for name in fields:
        if name in position.fields.values():
            raise mismatch((*path, key), f"cannot hold `{name}`. Give it in its own field.")
        if name not in position.step.grouped:
            raise unknown_field((*path, key, name), position.step.grouped)
    return fields


def _decode_added_key(
    value: dict[str, Any], key: str | None, position: Position, path: ValuePath
) -> Any:
    """Decode a key that lowering added, if the object has one and it is set."""
    if key is None or value.get(key) is None:
        return None
    return _decode(value[key], position.properties[key], (*path, key))


def _tuple(decoded: dict[str, Any], rest: Any, position: Position, path: ValuePath) -> list[Any]:
    """Return the list that a tuple's object stands for. `rest` holds its further items."""
    if not isinstance(rest, list):
        raise mismatch((*path, str(position.step.others)), "must hold a JSON array.")
    keys = list(position.fields)
    for key in keys if rest else keys[: len(decoded)]:
        if key not in decoded:
            raise mismatch((*path, key), "is needed, because a later position has a value.")
    return [*decoded.values(), *rest]


def _map(pairs: list[Any], position: Position, path: ValuePath) -> dict[str, Any]:
    """Return the object that a list of `{key, value}` pairs stands for."""
    decoded: dict[str, Any] = {}
    for index, item in enumerate(pairs):
        pair = _decode(item, position.items, (*path, index))
        if pair.keys() != {"key", "value"}:
            raise mismatch((*path, index), "needs both `key` and `value`.")
        if pair["key"] in decoded:
            repeated = excerpt(pair["key"])
            raise mismatch(path, f"repeats the key {repeated!r}. Give each key once.")
        decoded[pair["key"]] = pair["value"]
    return decoded


class _Encoder:
    """Encodes one value. Make a new one for each value, since it caches by `id()`."""

    def __init__(self) -> None:
        # Results are cached, or a recursive union would take exponential time. Each entry keeps
        # its value alive, so that Python cannot reuse the id.
        self._tried: dict[tuple[str, int], tuple[Any, Any]] = {}

    def encode(self, value: Any, position: Position, path: ValuePath = ()) -> Any:
        """Return the strict form of a value at one position, or raise ArgumentError."""
        attempt = (position.at, id(value))
        if attempt not in self._tried:
            try:
                self._tried[attempt] = (value, self._choose(value, position, path))
            except ArgumentError as error:
                self._tried[attempt] = (value, error)
        _, outcome = self._tried[attempt]
        if isinstance(outcome, ArgumentError):
            raise outcome
        return outcome

    def _choose(self, value: Any, position: Position, path: ValuePath) -> Any:
        """Encode a value with the first branch of a union that can express it."""
        branches = position.branches
        if value is None and "any" not in position.json_types:
            return None
        if len(branches) == 1:
            return self._single(value, branches[0], path)
        for branch in position.branches_for(value):
            try:
                encoded = self._single(value, branch, path)
            except ArgumentError:
                continue
            if branch.fits(encoded):
                return encoded
        raise mismatch(path, "fits no alternative by its declared fields alone.")

    def _single(self, value: Any, position: Position, path: ValuePath) -> Any:
        """Encode a value at a position that is not a union."""
        step = position.step
        if step.tag is not None:
            return {step.tag: self.encode(value, position.properties[step.tag], path)}
        if step.json in ("any", jsontext.kind_of(value)):
            return jsontext.dump(value)
        if step.map and isinstance(value, dict):
            pairs = ({"key": key, "value": item} for key, item in value.items())
            return [self.encode(pair, position.items, (*path, pair["key"])) for pair in pairs]
        if step.tuple and isinstance(value, list):
            fields = dict(zip(position.fields, value, strict=False))
            return self._object(fields, value[len(fields) :], position, path)
        if step.json or step.map or step.tuple or not has_type(value, position.types):
            raise mismatch(path, "has the wrong type.")
        if isinstance(value, dict):
            declared = {*position.fields.values(), *step.grouped}
            others = {name: item for name, item in value.items() if name not in declared}
            return self._object(value, others, position, path)
        if isinstance(value, list):
            return [self.encode(item, position.items, (*path, i)) for i, item in enumerate(value)]
        aliases = step.aliases
        if value in aliases:
            raise mismatch(path, "is not one of the allowed values.")
        return next((alias for alias, meant in aliases.items() if meant == value), value)

    def _object(
        self, value: dict[str, Any], others: Any, position: Position, path: ValuePath
    ) -> Any:
        """Encode an object's declared fields. `others` holds its undeclared keys or items."""
        step = position.step
        encoded: dict[str, Any] = dict.fromkeys(position.properties)
        nulled = []
        for key, name in position.fields.items():
            optional = key in step.optional
            if name not in value:
                if not optional:
                    raise mismatch((*path, key), "is required.")
                continue
            encoded[key] = self.encode(value[name], position.properties[key], (*path, name))
            if encoded[key] is None and optional and key not in step.null_is_absent:
                if key not in step.nullable:
                    raise mismatch((*path, key), "cannot be null.")
                nulled.append(key)
        if nulled and step.set_null is not None:
            encoded[step.set_null] = nulled
        if step.group and (
            grouped := {name: value[name] for name in value if name in step.grouped}
        ):
            encoded[step.group] = jsontext.dump(grouped)
        if others:
            if step.others is None:
                extra = next(iter(others)) if isinstance(others, dict) else len(value)
                raise mismatch((*path, extra), "is not declared, so the tool cannot say it.")
            key = step.others
            encoded[key] = self.encode(others, position.properties[key], (*path, key))
        return encoded
