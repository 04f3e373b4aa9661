"""OpenAPI's serialisation styles: one value as text for a path, query, header, cookie or form."""

import re
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from toolcast.errors import ArgumentError
from toolcast.json import jsontext
from toolcast.package.manifest import Style

Escape = Callable[[str], str]
Pair = tuple[str, str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_RESERVED_IN_A_VALUE = ":/?@!$'()*,"  # `allowReserved` never frees a character that ends a value.


def escape(text: str) -> str:
    return quote(text, safe="")


def text_of(value: Any) -> str:
    """Write a scalar plainly, and anything nested as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, float | Decimal):
        return format(Decimal(jsontext.dump(value)), "f")  # Not every server reads an exponent.
    return jsontext.dump(value)


def path_text(name: str, value: Any, style: Style) -> str:
    value = serialised(value, style)
    kind, explode = style.get("style", "simple"), style.get("explode", False)
    keep = "/" if style.get("multi_segment") else ""

    def escaped(text: str) -> str:
        return quote(text, safe=keep)

    if kind == "matrix":
        found = pairs(name, value, {"explode": explode})
        text = "".join(f";{key}={item}" if item else f";{key}" for key, item in found)
    elif kind == "label":
        text = "." + _joined(name, value, "." if explode else ",", escaped, explode=explode)
    else:
        text = _joined(name, value, _DELIMITERS.get(kind, ","), escaped, explode=explode)
    if {"", ".", ".."} & set(text.split("/")):
        raise ArgumentError(f"`{name}` cannot be empty, `.` or `..`, or have such a path segment.")
    return text


def header_text(name: str, value: Any, style: Style) -> str:
    delimiter = _DELIMITERS.get(style.get("style", ""), ",")
    explode = style.get("explode", False)
    text = _joined(name, serialised(value, style), delimiter, str, explode=explode)
    if not fits_header(text):
        raise ArgumentError(
            f"`{name}` goes in a header, so it cannot hold a line break or a control character, "
            "or start or end with a space."
        )
    return text


def fits_header(text: str) -> bool:
    return text == text.strip(" \t") and not re.search(r"[\x00-\x08\x0a-\x1f\x7f]", text)


def cookie_text(text: str) -> str:
    """Escape only what would end a cookie or is illegal in one."""
    return quote(text, safe="!#$%&'()*+/:<=>?@[]^`{|}")


def pairs(
    name: str, value: Any, style: Style, taken: Collection[str] = (), escaped: Escape = escape
) -> list[Pair]:
    """Return escaped names and values. An object's keys may not pose as a name in `taken`."""
    kind = style.get("style", "form")
    value = serialised(value, style)
    escaped_value = _reserved if style.get("allow_reserved") and escaped is escape else escaped
    if kind == "deepObject":
        found = _brackets(name, value)
    elif style.get("explode", kind in ("form", "cookie")):
        found = _exploded(name, value, taken)
    else:
        delimiter = _DELIMITERS.get(kind, ",")
        return [(escaped(name), _joined(name, value, delimiter, escaped_value))]
    return [(escaped(key), escaped_value(text)) for key, text in found]


def is_json(style: Style) -> bool:
    return "json" in style.get("media_type", "").lower()


def serialised(value: Any, style: Style) -> Any:
    """A parameter with `content` is one piece of text, whatever its shape."""
    if "media_type" not in style:
        return value
    return jsontext.dump(value) if is_json(style) else text_of(value)


def _reserved(text: str) -> str:
    return quote(text, safe=_RESERVED_IN_A_VALUE)


def _joined(
    name: str, value: Any, delimiter: str, escaped: Escape, *, explode: bool = False
) -> str:
    between = delimiter if delimiter in ",." else escaped(delimiter)

    def written(item: Any) -> str:
        text = escaped(text_of(item))
        if delimiter != "." and between in text:  # A label's dot is also in every decimal number.
            raise ArgumentError(
                f"An item of `{name}` cannot hold {delimiter!r}, which separates items."
            )
        return text

    if isinstance(value, dict):
        if explode and any("=" in escaped(key) for key in value):
            raise ArgumentError(f"A key of `{name}` cannot hold '='.")
        inside = "=" if explode else between
        return between.join(written(key) + inside + written(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return between.join(map(written, value))
    return escaped(text_of(value))


def _exploded(name: str, value: Any, taken: Collection[str]) -> Iterator[Pair]:
    for key, field in value.items() if isinstance(value, dict) else [(name, value)]:
        # Many servers read `owner[]` as `owner`.
        if key != name and (key in taken or key.partition("[")[0] in {*taken} - {name}):
            raise ArgumentError(f"`{name}` cannot have the key `{key}`, which is taken.")
        for item in field if isinstance(field, list | tuple) else [field]:
            yield key, text_of(item)


def _brackets(name: str, value: Any) -> Iterator[Pair]:
    if not isinstance(value, dict | list | tuple):
        yield name, text_of(value)
    elif not value:
        yield name, ""
    else:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key == "" or {"[", "]"} & set(str(key)):
                raise ArgumentError(f"A key of `{name}` cannot be empty or hold a square bracket.")
            yield from _brackets(f"{name}[{key}]", item)
