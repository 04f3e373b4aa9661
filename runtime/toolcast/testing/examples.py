"""Builds a sample reply for an operation, from the document's examples or else its schemas."""

import math
from typing import Any

import httpx2

from toolcast.documents.nodes import Node
from toolcast.documents.openapi import Operation

# Deeper than this, only required properties appear. Otherwise some replies would be huge.
_FULL_DEPTH = 3
_MAX_DEPTH = 12
_FORMATTED = {
    "date": "2026-01-02",
    "date-time": "2026-01-02T03:04:05Z",
    "time": "03:04:05Z",
    "email": "someone@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def documented_reply(operation: Operation, status: int | None = None) -> httpx2.Response:
    """Return the documented reply for `status`, or by default for the lowest 2xx status."""
    responses = dict(operation.node["responses"].entries())
    if status is None:
        first = min((key for key in responses if key.startswith("2")), default="200")
        status = int(first) if first.isdecimal() else 200
    keys = (str(status), f"{status // 100}XX", "default")
    response = next((responses[key] for key in keys if key in responses), None)
    if response is None or status == 204 or operation.method == "HEAD":
        return httpx2.Response(status)
    content = _content(response.followed_or_empty())
    if not content:
        return httpx2.Response(status)
    listed = next((name for name in content if "json" in name), next(iter(content)))
    value = _example(content[listed].followed_or_empty())
    media_type = "application/json" if "*" in listed else listed
    headers = {"content-type": media_type}
    if isinstance(value, str) and "json" not in media_type:
        return httpx2.Response(status, text=value, headers=headers)
    return httpx2.Response(status, json={} if value is None else value, headers=headers)


def _content(response: Node) -> dict[str, Node]:
    """Return the objects that hold a response's schema and examples, by media type."""
    if "schema" not in response and "examples" not in response:
        return dict(response["content"].entries())
    examples = response["examples"].entries()  # Swagger 2.0
    content = {name: response.with_value({"example": example.value}) for name, example in examples}
    return content or {"application/json": response}


def _example(media: Node) -> Any:
    if "example" in media:
        return media["example"].followed_or_empty().value
    for _, node in media["examples"].entries():
        example = node.followed_or_empty()
        for key in ("value", "dataValue"):
            if key in example:
                return example.get(key)
    return _sample(media["schema"], ())


def _sample(node: Node, ancestors: tuple[str, ...]) -> Any:
    """Return a value for a schema, or None. `ancestors` stops a schema that contains itself."""
    schema = node.followed_or_empty()
    if (
        len(ancestors) > _MAX_DEPTH
        or _location(schema) in ancestors
        or not isinstance(schema.value, dict)
    ):
        return None
    for key in ("example", "const", "default"):
        if schema.get(key) is not None:
            return schema.get(key)
    for item in (*schema["examples"].elements(), *schema["enum"].elements()):
        return item.value
    ancestors = (*ancestors, _location(schema))
    branches = [*schema["oneOf"].elements(), *schema["anyOf"].elements()]
    branches.sort(key=lambda branch: branch.get("type") == "null")
    parts = [_sample(part, ancestors) for part in (*schema["allOf"].elements(), *branches[:1])]
    parts = [part for part in (*parts, _sample_of_type(schema, ancestors)) if part is not None]
    if parts and all(isinstance(part, dict) for part in parts):
        return {key: value for part in parts for key, value in part.items()}
    return parts[0] if parts else None


def _sample_of_type(schema: Node, ancestors: tuple[str, ...]) -> Any:
    kinds = [*schema["type"].texts(), schema.text("type")]
    if "object" in kinds or "properties" in schema:
        return _object(schema, ancestors)
    if "array" in kinds or "items" in schema:
        item = _sample(schema["items"], ancestors)
        return [] if item is None else [item] * min(_number(schema, "minItems", 1) or 1, 10)
    if "string" in kinds:
        return _FORMATTED.get(schema.text("format")) or _text(schema)
    if "integer" in kinds or "number" in kinds:
        lowest = max(_number(schema, "minimum", 1), _number(schema, "exclusiveMinimum", 0) + 1)
        return min(lowest, _number(schema, "maximum", lowest))
    return True if "boolean" in kinds else None


def _object(schema: Node, ancestors: tuple[str, ...]) -> dict[str, Any]:
    required = schema["required"].texts()
    found = {}
    for name, child in schema["properties"].entries():
        if child.flag("writeOnly") or (name not in required and len(ancestors) > _FULL_DEPTH):
            continue
        value = _sample(child, ancestors)
        if value is not None or name in required:
            found[name] = value
    return found


def _text(schema: Node) -> str:
    text = "string".ljust(min(_number(schema, "minLength", 0), 1_000), "x")
    return text[: _number(schema, "maxLength", len(text))]


def _number(schema: Node, keyword: str, default: int) -> int:
    value = schema.get(keyword)
    return math.ceil(value) if type(value) in (int, float) and math.isfinite(value) else default


def _location(node: Node) -> str:
    return f"{node.file}{node.at}"
