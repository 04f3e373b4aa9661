"""Checks that a request holds the values of a call, each under its name, and no others.

Each part of the request is read as pairs of a name and a text. A list or an object may be written
in any of OpenAPI's styles: this finds a lost, changed or added value, and not a wrong style.
"""

import email
import email.policy
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote

import httpx2

from benchmarks.correctness.documents import Operation

Pairs = list[tuple[str, str]]


def same(left: Any, right: Any) -> bool:
    """Compare as JSON does, where 1 equals 1.0 and does not equal true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return left == right and isinstance(left, bool) == isinstance(right, bool)


def wire_faults(
    operation: Operation, call: dict[str, Any], request: httpx2.Request
) -> Iterator[str]:
    if request.method != operation.method:
        yield f"the method is {request.method}"
    template, _, fixed_query = operation.path.partition("#")[0].partition("?")
    path, _, query = request.url.raw_path.decode().partition("?")
    headers = {name.lower(): value for name, value in call.get("header", {}).items()}
    cookies = [
        text.partition("=") for text in request.headers.get("cookie", "").split("; ") if text
    ]
    parts = {
        "path": (call.get("path", {}), _path_pairs(template, path, operation)),
        "query": (dict(_pairs(fixed_query)) | call.get("query", {}), _pairs(query)),
        "headers": (headers, [pair for pair in request.headers.items() if pair[0] in headers]),
        "cookies": (call.get("cookie", {}), [(name, unquote(text)) for name, _, text in cookies]),
    }
    for part, (values, pairs) in parts.items():
        if pairs is None or not _holds_exactly(values, pairs):
            yield f"the {part} of {request.url} is read as {pairs}"
    if not _body_arrived(call, request):
        yield f"the body is {request.content!r}"


def _body_arrived(call: dict[str, Any], request: httpx2.Request) -> bool:
    if "body" not in call:
        return not request.content
    body, media_type = call["body"], request.headers.get("content-type", "")
    if media_type.startswith("multipart/"):
        head = f"Content-Type: {media_type}\r\n\r\n".encode()
        message = email.message_from_bytes(head + request.content, policy=email.policy.HTTP)
        pairs = [
            (
                part.get_param("name", header="content-disposition"),
                part.get_payload(decode=True).decode(),
            )
            for part in message.iter_parts()
        ]
        return _holds_exactly(body, pairs)
    text = request.content.decode()
    if "json" in media_type:
        return _is_json_of(body, text)
    return _holds_exactly(body, _pairs(text)) if isinstance(body, dict) else text == body


def _pairs(text: str) -> Pairs:
    return parse_qsl(text, keep_blank_values=True)


def _path_pairs(template: str, path: str, operation: Operation) -> Pairs | None:
    pieces = re.split(r"\{(.*?)\}", template)
    match = re.fullmatch("(.+?)".join(map(re.escape, pieces[::2])), path)
    if not match:
        return None
    styles = {source.name: source.style for source in operation.inputs if source.location == "path"}
    pairs = []
    for name, text in dict.fromkeys(zip(pieces[1::2], match.groups(), strict=True)):
        if styles.get(name) == "matrix":
            pairs += _pairs(text.replace(";", "&"))
        else:
            pairs.append((name, unquote(text[1:] if styles.get(name) == "label" else text)))
    return pairs


def _holds_exactly(values: dict[str, Any], pairs: Pairs) -> bool:
    return _without_each(list(values.items()), pairs) == []


def _without_each(values: list[tuple[str, Any]], pairs: Pairs | None) -> Pairs | None:
    """Return the pairs that are left once those that spell these values are taken, or None."""
    for name, value in values:
        pairs = None if pairs is None else _without(name, value, pairs)
    return pairs


def _without(name: str, value: Any, pairs: Pairs) -> Pairs | None:
    first = next((index for index, pair in enumerate(pairs) if pair[0] == name), None)
    if first is not None and _spells(value, pairs[first][1]):
        return pairs[:first] + pairs[first + 1 :]
    if isinstance(value, dict):
        styles = [[(f"{name}[{key}]", item) for key, item in value.items()], list(value.items())]
    elif isinstance(value, list):
        styles = [
            [(name + end.format(index), item) for index, item in enumerate(value)]
            for end in ("[{}]", "[]", "")
        ]
    else:
        return None
    rests = (_without_each(style, pairs) for style in styles)
    return next((rest for rest in rests if rest is not None), None)


def _spells(value: Any, text: str) -> bool:
    """Whether one text holds the value: plain, as JSON, or with delimiters between its items."""
    if isinstance(value, dict):
        items = [item for entry in value.items() for item in entry]
    else:
        items = value if isinstance(value, list) else [value]
    words = [item if isinstance(item, str) else json.dumps(item) for item in items]
    pattern = r"[,|\t .=]".join(map(re.escape, words))
    return bool(re.fullmatch(pattern, text)) or _is_json_of(value, text)


def _is_json_of(value: Any, text: str) -> bool:
    try:
        return same(value, json.loads(text))
    except ValueError:
        return False
