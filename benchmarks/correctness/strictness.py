"""The rules of OpenAI's strict mode, from its documentation and from public error reports."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import jsonschema_rs

_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
KEYWORDS = {
    "string": {"minLength", "maxLength", "pattern", "format"},
    "number": _BOUNDS | {"format"},
    "integer": _BOUNDS | {"format"},
    "boolean": set(),
    "null": set(),
    "array": {"items", "minItems", "maxItems"},
    "object": {"properties", "required", "additionalProperties"},
}
ANNOTATIONS = {"description", "title"}
FORMATS = set("date-time time date duration email hostname ipv4 ipv6 uuid".split())
LIMITS = {"properties": 5_000, "enum values": 1_000, "characters in names and values": 120_000}
MAX_DEPTH = 10


def strict_faults(definition: dict[str, Any]) -> Iterator[str]:
    """Yield each reason for which the API would refuse this function."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", definition["name"]):
        yield "the name is not allowed"
    if definition.get("strict") is not True:
        yield "strict is not true"
    if not jsonschema_rs.meta.is_valid(definition["parameters"]):
        yield "the parameters are not a JSON Schema"
        return
    root = dict(definition["parameters"])
    shared = root.pop("$defs", {})
    if root.get("type") != "object" or "enum" in root:
        yield "the root is not a plain object"
    tops = {"#": root} | {f"#/$defs/{name}": schema for name, schema in shared.items()}
    totals = Counter({"characters in names and values": sum(map(len, shared))})
    for top, schema in tops.items():
        for place, node, depth in _nodes(schema, top, 0):
            if not isinstance(node, dict):
                yield f"{place} is a boolean schema"
                continue
            yield from (f"{place} {fault}" for fault in _node_faults(node, set(tops)))
            if depth > MAX_DEPTH:
                yield f"{place} is nested {depth} deep"
            names, values = node.get("properties", {}), _literals(node)
            totals["properties"] += len(names)
            totals["enum values"] += len(node.get("enum", []))
            totals["characters in names and values"] += _characters([*names, *values])
    yield from (f"{totals[what]} {what}" for what, most in LIMITS.items() if totals[what] > most)


def _nodes(node: Any, place: str, depth: int) -> Iterator[tuple[str, Any, int]]:
    """Only objects count as a level, and references are not followed."""
    fields = node if isinstance(node, dict) else {}
    depth += "properties" in fields
    yield place, node, depth
    for name, child in fields.get("properties", {}).items():
        yield from _nodes(child, f"{place}/properties/{name}", depth)
    for index, child in enumerate(fields.get("anyOf", [])):
        yield from _nodes(child, f"{place}/anyOf/{index}", depth)
    if "items" in fields:
        yield from _nodes(fields["items"], f"{place}/items", depth)


def _node_faults(node: dict[str, Any], targets: set[str]) -> Iterator[str]:
    if "$ref" in node:
        if len(node) > 1:
            yield "has keywords beside $ref"
        if node["$ref"] not in targets:
            yield "refers to something that is not a top-level definition"
        return
    types = [node["type"]] if isinstance(node.get("type"), str) else node.get("type", [])
    if not types and "anyOf" not in node:
        yield "has no type"
    allowed = {"type", "enum", "const"}.union(*map(KEYWORDS.get, types)) if types else {"anyOf"}
    yield from (f"has {keyword}" for keyword in sorted(node.keys() - allowed - ANNOTATIONS))
    if "object" in types:
        if node.get("additionalProperties") is not False:
            yield "is an open object"
        if "properties" not in node or set(node.get("required", [])) != set(node["properties"]):
            yield "does not list and require exactly its properties"
    if "array" in types and "items" not in node:
        yield "has no items"
    if "string" in types and node.get("format", "date") not in FORMATS:
        yield f"has the format {node['format']}"
    if "pattern" in node and not _is_simple(node["pattern"]):
        yield "has a pattern that looks around, or that Python cannot compile"
    elif values := _literals(node):
        siblings = {key: value for key, value in node.items() if key not in ("enum", "const")}
        if not all(map(jsonschema_rs.Draft202012Validator(siblings).is_valid, values)):
            yield "lists a value that its other keywords rule out"
        if any(isinstance(value, str) and re.search('["\n]', value) for value in values):
            yield "lists a value with a quote or a line break"
        if len(values) > 250 and _characters(values) > 15_000:
            yield "has an enum that is too long"


def _literals(node: dict[str, Any]) -> list[Any]:
    return [node["const"]] if "const" in node else node.get("enum", [])


def _characters(values: list[Any]) -> int:
    return sum(len(value) for value in values if isinstance(value, str))


def _is_simple(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except re.error:
        return False
    return not re.search(r"(?<!\\)\(\?<?[=!]", pattern)
