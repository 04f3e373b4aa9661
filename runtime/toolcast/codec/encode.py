"""Encodes a value in the source's terms as the strict arguments that decode to it."""

from typing import Any

from toolcast import jsontext
from toolcast.codec.position import Path, Position, mismatch
from toolcast.errors import ArgumentError
from toolcast.schema.view import has_type


class Encoder:
    """Encodes one value. Make a new one for each value, since it caches by `id()`."""

    def __init__(self) -> None:
        # Results are cached, or a recursive union would take exponential time. Each entry keeps
        # its value alive, so that Python cannot reuse the id.
        self._tried: dict[tuple[str, int], tuple[Any, Any]] = {}

    def encode(self, value: Any, position: Position, path: Path = ()) -> Any:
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

    def _choose(self, value: Any, position: Position, path: Path) -> Any:
        """Encode a value with the first branch of a union that can express it."""
        branches = position.branches
        if value is None and not any(branch.step.json == "any" for branch in branches):
            return None
        if len(branches) == 1:
            return self._single(value, branches[0], path)
        for branch in branches:
            try:
                encoded = self._single(value, branch, path)
            except ArgumentError:
                continue
            if branch.fits(encoded):
                return encoded
        raise mismatch(path, "fits no alternative by its declared fields alone.")

    def _single(self, value: Any, position: Position, path: Path) -> Any:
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

    def _object(self, value: dict[str, Any], others: Any, position: Position, path: Path) -> Any:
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
