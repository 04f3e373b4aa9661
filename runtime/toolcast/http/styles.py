"""OpenAPI's serialization styles: how one value is written in a path, query, header or form.

To add a style, add it here. The generator passes a parameter's `style` through as it is.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from toolcast.errors import ArgumentError
from toolcast.json import jsontext
from toolcast.package.routes import WireStyle

Escape = Callable[[str], str]
Pair = tuple[str, str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
# The characters that `allowReserved` leaves as they are. Those that end a value are still escaped.
_RESERVED_IN_A_VALUE = ":/?@!$'()*,"


def escape(text: str) -> str:
    """Percent-encode every character that has a meaning in a URL."""
    return quote(text, safe="")


def text_of(value: Any) -> str:
    """Write a scalar plainly, and anything nested as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, float | Decimal):
        return format(Decimal(jsontext.dump(value)), "f")  # Not every server reads an exponent.
    return jsontext.dump(value)


def path_text(name: str, value: Any, style: WireStyle) -> str:
    """Return the text for a path parameter. Raises ArgumentError if it would change the route."""
    value = serialized(value, style)
    kind, explode = style.style or "simple", bool(style.explode)
    keep = "/" if style.multi_segment else ""

    def escaped(text: str) -> str:
        return quote(text, safe=keep)

    if kind == "matrix":
        found = pairs(name, value, WireStyle(explode=explode))
        text = "".join(f";{key}={item}" if item else f";{key}" for key, item in found)
    elif kind == "label":
        text = "." + _joined(name, value, "." if explode else ",", escaped, explode=explode)
    else:
        text = _joined(name, value, _DELIMITERS.get(kind, ","), escaped, explode=explode)
    if {"", ".", ".."} & set(text.split("/")):
        raise ArgumentError(f"`{name}` cannot be empty, `.` or `..`, or have such a path segment.")
    return text


def header_text(name: str, value: Any, style: WireStyle) -> str:
    """Return the value of a header parameter. Raises ArgumentError if no header can hold it."""
    delimiter = _DELIMITERS.get(style.style or "", ",")
    text = _joined(name, serialized(value, style), delimiter, str, explode=bool(style.explode))
    if not fits_header(text):
        raise ArgumentError(
            f"`{name}` goes in a header, so it cannot hold a line break or a control character, "
            "or start or end with a space."
        )
    return text


def fits_header(text: str) -> bool:
    """Return whether a header can carry the text unchanged."""
    return text == text.strip(" \t") and not re.search(r"[\x00-\x08\x0a-\x1f\x7f]", text)


def cookie_text(text: str) -> str:
    """Escape only what would end a cookie or is illegal in one."""
    return quote(text, safe="!#$%&'()*+/:<=>?@[]^`{|}")


def query_parts(name: str, value: Any, style: WireStyle, taken: Collection[str]) -> list[str]:
    """Return the pieces that a parameter adds to a query, to be joined by `&`."""
    is_form = isinstance(value, dict) and style.media_type is None
    if style.style == "querystring" and not is_form:
        return [escape(text_of(serialized(value, style)))]
    return [f"{key}={text}" for key, text in pairs(name, value, style, taken)]


def cookie_parts(name: str, value: Any, style: WireStyle, taken: Collection[str]) -> list[str]:
    """Return the cookies that a parameter becomes, each as `name=value`."""
    found = pairs(name, value, style, taken, cookie_text if style.style == "cookie" else escape)
    return [f"{key.replace('=', '%3D')}={text}" for key, text in found]


def pairs(
    name: str, value: Any, style: WireStyle, taken: Collection[str] = (), escaped: Escape = escape
) -> list[Pair]:
    """Return the escaped names and values that a value becomes in a query, a cookie or a form.

    The keys of an exploded object become names, so a key that is in `taken` is an ArgumentError.
    """
    kind = style.style or "form"
    value = serialized(value, style)
    escaped_value = _reserved if style.allow_reserved and escaped is escape else escaped
    if kind == "deepObject":
        found = _brackets(name, value)
    elif _explodes(style):
        found = _exploded(name, value, taken)
    else:
        delimiter = _DELIMITERS.get(kind, ",")
        return [(escaped(name), _joined(name, value, delimiter, escaped_value))]
    return [(escaped(key), escaped_value(text)) for key, text in found]


def is_json(style: WireStyle) -> bool:
    """Return whether the value is written as JSON text."""
    return "json" in (style.media_type or "").lower()


def serialized(value: Any, style: WireStyle) -> Any:
    """Return a parameter that has `content` as one piece of text, and any other as it is."""
    if style.media_type is None:
        return value
    return jsontext.dump(value) if is_json(style) else text_of(value)


def read_query(name: str, style: WireStyle, query: Mapping[str, list[str]], shape: Any) -> Any:
    """Return a parameter's value in a parsed query, with text for its scalars, or None.

    This is the reverse of `pairs`. `shape` is `list`, `str`, or the keys of an object.
    """
    texts = query.get(name) or query.get(f"{name}[]")
    if style.style == "deepObject" and shape is not str:
        inside = (re.fullmatch(rf"{re.escape(name)}\[([^][]+)]", key) for key in query)
        fields = {key[1]: query[key[0]][-1] for key in inside if key}
        return (texts or list(fields.values()) if shape is list else fields) or None
    if shape is str or style.media_type:
        return texts[-1] if texts else None
    if _explodes(style):
        return texts if shape is list else {k: query[k][-1] for k in shape if k in query} or None
    if not texts:
        return None
    items = [item for text in texts for item in text.split(_DELIMITERS.get(style.style or "", ","))]
    return items if shape is list else dict(zip(items[::2], items[1::2], strict=False))


def _explodes(style: WireStyle) -> bool:
    return style.style in (None, "form", "cookie") if style.explode is None else style.explode


def _reserved(text: str) -> str:
    return quote(text, safe=_RESERVED_IN_A_VALUE)


def _joined(
    name: str, value: Any, delimiter: str, escaped: Escape, *, explode: bool = False
) -> str:
    """Write a list's items, or an object's keys and values, with a delimiter between them."""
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
    """Yield a pair for each item of a list, or for each field of an object."""
    for key, field in value.items() if isinstance(value, dict) else [(name, value)]:
        # Many servers read `owner[]` as `owner`.
        if key != name and (key in taken or key.partition("[")[0] in {*taken} - {name}):
            raise ArgumentError(f"`{name}` cannot have the key `{key}`, which is taken.")
        for item in field if isinstance(field, list | tuple) else [field]:
            yield key, text_of(item)


def _brackets(name: str, value: Any) -> Iterator[Pair]:
    """Yield the pairs of a `deepObject`, such as `items[0][price]`."""
    if not isinstance(value, dict | list | tuple):
        yield name, text_of(value)
    elif not value:
        yield name, ""
    else:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key == "" or {"[", "]"} & set(str(key)):
                raise ArgumentError(f"A key of `{name}` cannot be empty or hold a square bracket.")
            yield from _brackets(f"{name}[{key}]", item)
