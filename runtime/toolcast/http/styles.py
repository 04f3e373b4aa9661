"""OpenAPI's serialisation styles: one value as text for a path, query, header, cookie or form."""

import re
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from toolcast import jsontext
from toolcast.errors import ArgumentError
from toolcast.manifest import Style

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
    value = _serialised(value, style)
    kind, explode = style.get("style", "simple"), style.get("explode", False)
    keep = "/" if style.get("multi_segment") else ""

    def escaped(text: str) -> str:
        return quote(text, safe=keep)

    if kind == "matrix":
        found = pairs(name, value, {"explode": explode})
        text = "".join(f";{key}={item}" if item else f";{key}" for key, item in found)
    elif kind == "label":
        text = "." + _joined(name, value, "." if explode else ",", explode, escaped)
    else:
        text = _joined(name, value, _DELIMITERS.get(kind, ","), explode, escaped)
    if {"", ".", ".."} & {*text.split("/"), text_of(value)}:
        raise ArgumentError(f"`{name}` cannot be empty, `.` or `..`, or have such a path segment.")
    return text


def header_text(name: str, value: Any, style: Style) -> str:
    delimiter = _DELIMITERS.get(style.get("style", ""), ",")
    text = _joined(name, _serialised(value, style), delimiter, style.get("explode", False), str)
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
    value = _serialised(value, style)
    escaped_value = _reserved if style.get("allow_reserved") else escaped
    if kind == "deepObject":
        return [(escaped(key), escaped_value(text)) for key, text in _brackets(name, value)]
    if style.get("explode", kind in ("form", "cookie")):
        if isinstance(value, list | tuple):
            return [(escaped(name), escaped_value(text_of(item))) for item in value]
        if isinstance(value, dict):
            for key in value:
                if key != name and key in taken:
                    raise ArgumentError(f"`{name}` cannot have the key `{key}`, which is taken.")
            return [
                pair
                for key, item in value.items()
                for pair in pairs(key, _flat(item), {"style": "form"}, (), escaped)
            ]
    return [(escaped(name), _joined(name, value, _DELIMITERS.get(kind, ","), False, escaped_value))]


def _flat(value: Any) -> Any:
    return text_of(value) if isinstance(value, dict) else value


def _reserved(text: str) -> str:
    return quote(text, safe=_RESERVED_IN_A_VALUE)


def _serialised(value: Any, style: Style) -> Any:
    """A parameter with `content` is one piece of text, whatever its shape."""
    if "media_type" not in style:
        return value
    return jsontext.dump(value) if "json" in style["media_type"] else text_of(value)


def _joined(name: str, value: Any, delimiter: str, explode: bool, escaped: Escape) -> str:
    if isinstance(value, dict):
        groups = [[key, text_of(item)] for key, item in value.items()]
    elif isinstance(value, list | tuple):
        groups = [[text_of(item)] for item in value]
    else:
        return escaped(text_of(value))
    between = delimiter if delimiter in ",." else escaped(delimiter)
    parts = [[escaped(text) for text in group] for group in groups]
    if delimiter != "." and any(between in text for group in parts for text in group):
        raise ArgumentError(
            f"An item of `{name}` cannot hold {delimiter!r}, which separates items."
        )
    return between.join(("=" if explode else between).join(group) for group in parts)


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
