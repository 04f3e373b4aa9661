"""Draws valid calls from a document's own schemas.

A draw follows the common keywords, and jsonschema-rs then judges it by all of them. A value that it
rejects is drawn again, with fewer optional fields. hypothesis-jsonschema does not serve here, since
it cannot follow recursive references, which large documents are full of.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import jsonschema_rs
from referencing.exceptions import Unresolvable
from rstr import Xeger

from benchmarks.correctness.documents import Document, Input, Operation

ATTEMPTS = 12
OPTIONAL_DEPTH = 6
MAX_DEPTH = 30
LETTERS = "abcdefgh"
# Each has a meaning somewhere in a URL or in JSON, so it survives only if it is escaped.
URL_MARKS = "é&=?#%+/"
JSON_MARKS = URL_MARKS + ' ,"\\\n'
FORMATS = {
    "date": "2026-01-31",
    "date-time": "2026-01-31T09:30:00Z",
    "time": "09:30:00Z",
    "duration": "P1D",
    "email": "name@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}

Schema = dict[str, Any]


class CannotSample(Exception):
    """The message is the reason, by which the report counts."""


class ReadOnly(CannotSample):
    """A request leaves such a field out, even where it is required."""


def sample_call(document: Document, operation: Operation, seed: str, full: bool) -> dict[str, Any]:
    """Return a call with only the required values, or with optional ones too if it is `full`."""
    random = Random(f"{seed} {operation} {full}")
    call: dict[str, Any] = {}
    for source in operation.inputs:
        if not (source.required or full):
            continue
        try:
            value = _valid_value(document, source, random, full)
        except (jsonschema_rs.ValidationError, Unresolvable, re.error) as error:
            raise CannotSample("a malformed schema") from error
        if source.location != "body":
            call.setdefault(source.location, {})[source.name] = value
        elif source.required or value != {}:
            call["body"] = value
    return call


def _valid_value(document: Document, source: Input, random: Random, full: bool) -> Any:
    if source.encoding == "other" or source.location == "querystring":
        raise CannotSample("a media type that the sampler does not write")
    is_json = source.encoding in ("json", "any")
    marks = "" if source.location in ("header", "cookie") else JSON_MARKS if is_json else URL_MARKS
    failure = CannotSample("lack of a valid draw")
    schema = document.json_schema(source.schema)
    validator = jsonschema_rs.Draft202012Validator(schema, validate_formats=False)
    for attempt in range(ATTEMPTS):
        sampler = Sampler(document, random, marks, is_json, optional=0.75**attempt if full else 0)
        try:
            value = sampler.draw([source.schema])
        except CannotSample as error:
            failure = error
        else:
            if validator.is_valid(value) and _can_be_sent(source, value):
                return value
    raise failure


def _can_be_sent(source: Input, value: Any) -> bool:
    """Whether HTTP can carry the value in this place."""
    if source.location == "body":
        return isinstance(value, str) or source.encoding != "text"
    if source.location in ("header", "cookie") and isinstance(value, str):
        return value.isascii() and value.isprintable() and value == value.strip()
    if source.location == "path" and isinstance(value, str):
        return {"", ".", ".."}.isdisjoint(value.split("/"))  # A server would resolve these away.
    return source.location != "path" or value not in ({}, [])  # These leave an empty segment.


@dataclass(frozen=True)
class Sampler:
    document: Document
    random: Random
    marks: str
    is_json: bool  # Only JSON can carry null, or an empty list or object.
    optional: float  # The chance that an optional field is drawn.
    depth: int = 0

    def draw(self, schemas: list[Any]) -> Any:
        """Return a value that is likely to fit all of these schemas."""
        if self.depth > MAX_DEPTH:
            raise CannotSample("required values that nest without end")
        seen: set[str] = set()
        parts = [part for schema in schemas for part in self._parts(schema, seen)]
        merged = {key: value for part in parts for key, value in part.items()}
        if self.depth and merged.get("readOnly"):
            raise ReadOnly("a read-only value")
        types = _types(parts, merged)
        if "file" in types or merged.get("format") == "binary" or "contentMediaType" in merged:
            raise CannotSample("an upload")
        allows_null = "null" in types or _nullable(schemas)
        if self.is_json and self.depth and allows_null and self.random.random() < self.optional / 5:
            return None
        types = [name for name in types if name != "null"]
        if not types:
            if self.is_json and self.depth:
                return None
            raise CannotSample("lack of a valid draw")
        if listed := _listed_values(parts):
            return merged["x-tag"] if merged.get("x-tag") in listed else self.random.choice(listed)
        match self.random.choice(types):
            case "object":
                return self._object(parts, merged)
            case "array":
                return self._array(parts, merged)
            case "boolean":
                return self.random.random() < 0.5
            case "integer" | "number" as kind:
                return self._number(kind, merged)
        return self._text(merged)

    def _parts(self, schema: Any, seen: set[str]) -> Iterator[Schema]:
        """Yield each schema that applies, through references, `allOf` and one branch of a union."""
        if schema is False:
            raise CannotSample("lack of a valid draw")
        if schema is True:
            return
        if not isinstance(schema, dict):
            raise CannotSample("a malformed schema")
        if (reference := schema.get("$ref")) and reference not in seen:
            seen.add(reference)
            yield from self._parts(self.document.lookup(reference), seen)
        yield schema
        for member in schema.get("allOf", []):
            yield from self._parts(member, seen)
        discriminator = schema.get("discriminator")
        discriminator = discriminator if isinstance(discriminator, dict) else {}
        tags = {target: tag for tag, target in discriminator.get("mapping", {}).items()}
        unions = [schema[key] for key in ("oneOf", "anyOf") if schema.get(key)]
        for branches in unions or ([[{"$ref": target} for target in tags]] if tags else []):
            # A subtype that extends this schema has already chosen its branch.
            entered = [b for b in branches if isinstance(b, dict) and b.get("$ref") in seen]
            branch = self.random.choice(entered or branches)
            yield from self._parts(branch, seen)
            if discriminator and (target := branch.get("$ref")):
                tag = tags.get(target, target.rpartition("/")[2])
                yield {"x-tags": {discriminator["propertyName"]: tag}}

    def _object(self, parts: list[Schema], merged: Schema) -> dict[str, Any]:
        fields: dict[str, list[Any]] = {}
        required: list[str] = []
        for part in parts:
            for name, schema in part.get("properties", {}).items():
                fields.setdefault(name, []).append(schema)
            required += part["required"] if isinstance(part.get("required"), list) else []
        for name, tag in merged.get("x-tags", {}).items():
            if name in fields:
                fields[name].append({"x-tag": tag})
                required.append(name)
        others = merged.get("additionalProperties", not fields)
        fields |= {name: [others or True] for name in required if name not in fields}
        if others is not False and "patternProperties" not in merged:
            fields["extra"] = fields.get("extra", [others])
        inner = replace(self, depth=self.depth + 1)
        chance = self.optional * 0.7**self.depth if self.depth < OPTIONAL_DEPTH else 0
        least = merged.get("minProperties", 0 if self.is_json or not self.depth else 1)
        value = {}
        for name, schemas in fields.items():
            if name in required or len(value) < least or self.random.random() < chance:
                try:
                    value[name] = inner.draw(schemas)
                except ReadOnly:
                    continue
                except CannotSample:
                    if name in required:
                        raise
        if not value and self.depth and not self.is_json:
            raise CannotSample("lack of a valid draw")
        return value

    def _array(self, parts: list[Schema], merged: Schema) -> list[Any]:
        inner = replace(self, depth=self.depth + 1)
        if "prefixItems" in merged:
            return [inner.draw([schema]) for schema in merged["prefixItems"]]
        least = merged.get("minItems", 0 if self.is_json else 1)
        wanted = (
            self.random.choice([0, 1, 1, 2]) if self.optional and self.depth < OPTIONAL_DEPTH else 0
        )
        count = min(max(least, wanted), merged.get("maxItems", math.inf))
        if merged.get("uniqueItems"):
            count = min(count, max(least, 1))
        items = [part["items"] for part in parts if "items" in part] or [True]
        return [inner.draw(items) for _ in range(count)]

    def _number(self, kind: str, merged: Schema) -> float:
        def bounds(*keys: str) -> list[float]:
            return [merged[key] for key in keys if type(merged.get(key)) in (int, float)]

        high = min(bounds("maximum", "exclusiveMaximum"), default=None)
        low = max(bounds("minimum", "exclusiveMinimum"), default=min(0, (high or 0) - 1))
        high = low + 100 if high is None else min(high, low + 100)
        if step := merged.get("multipleOf"):
            return step * (math.floor(low / step) + 1)
        if kind == "number":
            return round(self.random.uniform(low, high), 3)
        return math.ceil(low) + self.random.randint(0, max(0, int(high - low)))

    def _text(self, merged: Schema) -> str:
        if "x-tag" in merged:
            return merged["x-tag"]
        if merged.get("format") in FORMATS and (
            self.random.random() < 0.5 or "pattern" not in merged
        ):
            return FORMATS[merged["format"]]
        if "pattern" in merged:
            return Xeger(self.random, star_plus_limit=4).xeger(merged["pattern"])
        length = min(max(merged.get("minLength", 0), 6), merged.get("maxLength", 6_000))
        return "".join(self.random.choices(LETTERS + self.marks, k=length))


def _nullable(schemas: list[Any]) -> bool:
    return all(isinstance(schema, dict) and schema.get("nullable") for schema in schemas)


def _types(parts: list[Schema], merged: Schema) -> list[str]:
    """The types that every part allows. Where none states one, the keywords imply it."""
    stated = [part["type"] for part in parts if "type" in part]
    stated = [names if isinstance(names, list) else [names] for names in stated]
    if stated:
        return [name for name in stated[0] if all(name in names for names in stated)] or stated[-1]
    if merged.keys() & {"properties", "additionalProperties", "required"}:
        return ["object"]
    return ["array"] if "items" in merged else ["string"]


def _listed_values(parts: list[Schema]) -> list[Any]:
    lists = [
        [p["const"]] if "const" in p else p["enum"] for p in parts if p.keys() & {"const", "enum"}
    ]
    common = (
        [value for value in lists[0] if all(value in other for other in lists)] if lists else []
    )
    return [value for value in common if value is not None]
