"""Decodes the arguments that a model wrote into values in the source's terms."""

import sys
from decimal import Decimal
from typing import Any

from toolcast import jsontext
from toolcast.codec.parsing import parse, parse_untyped
from toolcast.codec.position import Path, Position, mismatch
from toolcast.dialects import notes
from toolcast.errors import ArgumentError
from toolcast.schema.view import has_type


def decode(value: Any, position: Position, path: Path = ()) -> Any:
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
        return decode(value.get(step.tag), position.properties[step.tag], path)
    if step.json:
        return _json(value, position, path)
    if step.map:
        return _map(value, position, path)
    if isinstance(value, dict):
        return _object(value, position, path)
    if isinstance(value, list):
        return [decode(item, position.items, (*path, i)) for i, item in enumerate(value)]
    if isinstance(value, str):
        return step.aliases.get(value, value)
    if "integer" in position.types and not isinstance(value, int):
        return int(Decimal(str(value)))  # Through text, since the float 1e25 is not 10**25.
    return value


def _stands_for_its_text(value: Any, position: Position) -> bool:
    """Say whether a model wrote a value itself where the definition asks for its JSON text."""
    branches = position.branches
    return any(
        branch.step.json and branch.step.json in ("any", jsontext.kind_of(value))
        for branch in branches
    ) and not any(has_type(value, branch.types) for branch in branches)


def _branch(value: Any, position: Position, path: Path) -> Position:
    """Return the branch of a union that a value was written for. Null has been ruled out."""
    typed = [b for b in position.branches if has_type(value, b.types)]
    if not typed:
        wanted = dict.fromkeys(_expected_type(branch) for branch in position.branches) or ["null"]
        problem = f"must be {' or '.join(wanted)}, not {jsontext.dump(value)[:80]}."
        raise mismatch(path, problem + _shape_hint(position))
    if len(typed) == 1:
        return typed[0]
    likely = [branch for branch in typed if _has_keys_and_constants(value, branch)]
    named = [branch for branch in position.selected(value) if branch in typed]
    if len(likely) == 1 and (not named or likely[0] in named):
        return likely[0]  # Validating the whole value at each level would take quadratic time.
    for branch in likely:
        if branch.fits(value):
            return branch
    # No branch fits exactly. The nearest one either decodes the value or gives the best error.
    return min(named or typed, key=lambda branch: _distance(value, branch))


def _has_keys_and_constants(value: Any, branch: Position) -> bool:
    """Say whether an object has a branch's keys and enum values, without validating it."""
    if not isinstance(value, dict):
        return True
    return value.keys() == branch.properties.keys() and all(
        value[key] in inner.schema["enum"]
        for key, inner in branch.properties.items()
        if "enum" in inner.schema
    )


def _expected_type(position: Position) -> str:
    """Name the type that a position takes, for an error message."""
    if position.step.json:
        return "a string that holds JSON"
    if position.step.map:
        return 'a list of {"key", "value"} objects'
    kind = position.types[0]
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"


def _distance(value: Any, branch: Position) -> tuple[int, ...]:
    """Count a value's faults against a branch. The counts sort the likeliest branch first."""
    if isinstance(value, list) and value:
        items = [item for item in branch.items.branches if has_type(value[0], item.types)]
        return min((_distance(value[0], item) for item in items), default=(sys.maxsize,))
    if not isinstance(value, dict):
        return ()
    properties = branch.properties
    wrong = [key for key in value.keys() & properties if not properties[key].fits(value[key])]
    enums = [properties[key].schema.get("enum", ()) for key in wrong]
    return (
        sum(len(enum) == 1 for enum in enums),  # A constant usually tells the branches apart.
        sum(map(bool, enums)),
        len(value.keys() - properties),
        len(wrong),
        len(properties.keys() - value - set(branch.step.optional)),
    )


def _refuse_unknown_keys(value: dict[str, Any], position: Position, path: Path) -> None:
    for key in value:
        if key not in position.properties:
            if key in position.step.grouped:
                raise mismatch((*path, key), f"goes inside the JSON in `{position.step.group}`.")
            known = ", ".join(position.properties) or "none"
            raise mismatch((*path, key[:80]), f"is not a known field. The fields are: {known}.")


def _object(value: dict[str, Any], position: Position, path: Path) -> Any:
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
            decoded[name] = decode(value[key], position.properties[key], (*path, key))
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


def _json(text: str, position: Position, path: Path) -> Any:
    """Parse a string that holds JSON. What is inside it is validated later, with the call."""
    try:
        return parse_untyped(text, path) if position.step.json == "any" else parse(text, path)
    except ArgumentError as error:
        raise ArgumentError(f"{error}{_shape_hint(position)}") from None


def _shape_hint(position: Position) -> str:
    """Return what the definition says that a folded string holds, to end an error with."""
    description: str = position.schema.get("description", "") if position.step.folded else ""
    return description.partition(notes.FOLDED)[2]


def _group(value: dict[str, Any], key: str, position: Position, path: Path) -> dict[str, Any]:
    """Return the optional fields that the budget folded into one string."""
    fields = _decode_added_key(value, key, position, path)
    if fields is None:
        return {}
    if not isinstance(fields, dict):
        contents = _shape_hint(position.properties[key])
        raise mismatch((*path, key), f"must hold a JSON object.{contents}")
    for name in fields:
        if name in position.fields.values():
            raise mismatch((*path, key), f"cannot hold `{name}`. Give it in its own field.")
        if name not in position.step.grouped:
            known = ", ".join(position.step.grouped)
            raise mismatch((*path, key), f"has no field `{name[:80]}`. Its fields are: {known}.")
    return fields


def _decode_added_key(
    value: dict[str, Any], key: str | None, position: Position, path: Path
) -> Any:
    """Decode a key that lowering added, if the object has one and it is set."""
    if key is None or value.get(key) is None:
        return None
    return decode(value[key], position.properties[key], (*path, key))


def _tuple(decoded: dict[str, Any], rest: Any, position: Position, path: Path) -> list[Any]:
    """Return the list that a tuple's object stands for. `rest` holds its further items."""
    if not isinstance(rest, list):
        raise mismatch((*path, str(position.step.others)), "must hold a JSON array.")
    keys = list(position.fields)
    for key in keys if rest else keys[: len(decoded)]:
        if key not in decoded:
            raise mismatch((*path, key), "is needed, because a later position has a value.")
    return [*decoded.values(), *rest]


def _map(pairs: list[Any], position: Position, path: Path) -> dict[str, Any]:
    """Return the object that a list of `{key, value}` pairs stands for."""
    decoded: dict[str, Any] = {}
    for index, item in enumerate(pairs):
        pair = decode(item, position.items, (*path, index))
        if pair.keys() != {"key", "value"}:
            raise mismatch((*path, index), "needs both `key` and `value`.")
        if pair["key"] in decoded:
            raise mismatch(path, f"repeats the key {pair['key'][:80]!r}. Give each key once.")
        decoded[pair["key"]] = pair["value"]
    return decoded
