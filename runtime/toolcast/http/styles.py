"""OpenAPI's serialization styles: how a value is written in a path, query, header or form.

A new style needs changes in this file only. The generator passes `style` through as it is.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from toolcast import jsontext
from toolcast.errors import ArgumentError
from toolcast.package.model import WireStyle

Escape = Callable[[str], str]
Pair = tuple[str, str]

_DELIMITERS: dict[str | None, str] = {
    "spaceDelimited": " ",
    "pipeDelimited": "|",
    "tabDelimited": "\t",  # Swagger's `tsv`.
}


# What `allowReserved` leaves as it is. A character that would end the value is still escaped.
_RESERVED_IN_A_PATH = ":@!$&'()*+,"
_RESERVED_IN_A_QUERY = ":/?@!$'()*,"


def text_of(value: Any) -> str:
    """Write a scalar plainly, null as nothing, and a list or an object as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, float | Decimal):
        return format(Decimal(jsontext.dump(value)), "f")  # Not every server reads an exponent.
    return jsontext.dump(value)


def escape(text: str) -> str:
    """Percent-encode every character that has a meaning in a URL."""
    return quote(text, safe="")


def escape_except(reserved: str, text: str) -> str:
    """Percent-encode text, except some reserved characters and escapes that it already has."""
    return re.sub(r"%(?![0-9a-fA-F]{2})", "%25", quote(text, safe=reserved + "%"))


def escape_cookie(text: str) -> str:
    """Escape only what would end a cookie or is illegal in one."""
    return quote(text, safe="!#$%&'()*+/:<=>?@[]^`{|}")


def fits_header(text: str) -> bool:
    """Return whether a header can carry the text unchanged."""
    return text == text.strip(" \t") and not re.search(r"[\x00-\x08\x0a-\x1f\x7f]", text)


def path_text(name: str, value: Any, style: WireStyle) -> str:
    """Return the text for a path parameter. Raises ArgumentError if it would change the route."""
    value, explode = _prepared(name, value, style), bool(style.explode)
    slash = "/" if style.multi_segment else ""
    escaped: Escape = partial(quote, safe=slash)
    if style.allow_reserved:
        escaped = partial(escape_except, _RESERVED_IN_A_PATH + slash)
    if style.style == "matrix":
        found = pairs(name, value, WireStyle(explode=explode), escaped=escaped)
        text = "".join(f";{key}={item}" if item else f";{key}" for key, item in found)
    elif style.style == "label":
        text = "." + _joined(name, value, "." if explode else ",", escaped, explode=explode)
    else:
        text = _joined(name, value, _DELIMITERS.get(style.style, ","), escaped, explode=explode)
    # A server may decode the escapes that `allowReserved` lets through before it finds the route.
    if {"", ".", ".."} & set((unquote(text) if style.allow_reserved else text).split("/")):
        raise ArgumentError(f"`{name}` cannot be empty, `.` or `..`, or have such a path segment.")
    return text


def header_text(name: str, value: Any, style: WireStyle) -> str:
    """Return the value of a header parameter. Raises ArgumentError if no header can hold it."""
    delimiter = _DELIMITERS.get(style.style, ",")
    text = _joined(name, _prepared(name, value, style), delimiter, str, explode=bool(style.explode))
    if not fits_header(text):
        raise ArgumentError(
            f"`{name}` goes in a header, so it cannot hold a line break or a control character, "
            "or start or end with a space."
        )
    return text


def query_parts(name: str, value: Any, style: WireStyle, taken: Collection[str]) -> list[str]:
    """Return the pieces that a parameter adds to a query, to be joined by `&`."""
    if style.style != "querystring":
        return [f"{key}={text}" for key, text in pairs(name, value, style, taken)]
    if not isinstance(value, dict) or style.media_type:
        return [escape(text_of(_prepared(name, value, style)))]
    for key in value:
        require_free(name, key, taken)
    return [form_text(value, style.fields, taken)]


def cookie_parts(name: str, value: Any, style: WireStyle, taken: Collection[str]) -> list[str]:
    """Return the cookies that a parameter becomes, each as `name=value`."""
    escaped = escape_cookie if style.style == "cookie" else escape
    found = pairs(name, value, style, taken, escaped)
    return [f"{key.replace('=', '%3D')}={text}" for key, text in found]


def form_text(
    fields: Mapping[str, Any], encodings: Mapping[str, WireStyle], taken: Collection[str] = ()
) -> str:
    """Write an object as `application/x-www-form-urlencoded`."""
    taken = {*taken, *fields}
    found = []
    for name, value in fields.items():
        style = encodings.get(name, WireStyle())
        if style.style:
            found += pairs(name, value, style, taken)
            continue
        for item in form_values(value, style):
            text = jsontext.dump(item) if style.is_json else text_of(item)
            found.append((escape(name), escape(text)))
    return "&".join(map("=".join, found))


def form_values(value: Any, style: WireStyle) -> list[Any]:
    """Return the values that a form field without a style is sent as: one for each list item.

    A list whose content type is JSON stays whole, unless `explode` says otherwise.
    """
    stays_whole = style.is_json and not style.explode
    return list(value) if isinstance(value, list | tuple) and not stays_whole else [value]


def pairs(
    name: str, value: Any, style: WireStyle, taken: Collection[str] = (), escaped: Escape = escape
) -> list[Pair]:
    """Return the escaped names and values that a value becomes in a query, a cookie or a form.

    The keys of an exploded object become names, so a key that is in `taken` is an ArgumentError.
    """
    value = _prepared(name, value, style)
    escaped_value = escaped
    if style.allow_reserved and escaped is escape:
        escaped_value = partial(escape_except, _RESERVED_IN_A_QUERY)
    if style.style == "deepObject":
        found = _brackets(name, value)
    elif style.explodes:
        found = _exploded(name, value, taken)
    else:
        delimiter = _DELIMITERS.get(style.style, ",")
        return [(escaped(name), _joined(name, value, delimiter, escaped_value))]
    return [(escaped(key), escaped_value(text)) for key, text in found]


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
    if style.explodes:
        return texts if shape is list else {k: query[k][-1] for k in shape if k in query} or None
    if not texts:
        return None
    items = [item for text in texts for item in text.split(_DELIMITERS.get(style.style, ","))]
    return items if shape is list else dict(zip(items[::2], items[1::2], strict=False))


def require_free(name: str, key: str, taken: Collection[str]) -> None:
    """Raise ArgumentError if a key of the object `name` would be read as another parameter."""
    # Many servers read `owner[]` as `owner`.
    if key != name and (key in taken or key.partition("[")[0] in {*taken} - {name}):
        raise ArgumentError(f"`{name}` cannot have the key `{key}`, which is taken.")


def _prepared(name: str, value: Any, style: WireStyle) -> Any:
    """Write the parts of a value that its style does not: its `content`, or its inner lists."""
    if style.media_type is None:
        return _inner_lists_joined(name, value, style.nested)
    if "urlencoded" in style.media_type and isinstance(value, dict):
        return form_text(value, style.fields)
    return jsontext.dump(value) if style.is_json else text_of(value)


def _inner_lists_joined(name: str, value: Any, styles: Sequence[str]) -> Any:
    """Join each list inside a list. Swagger gives every level its own `collectionFormat`."""
    if not styles or not isinstance(value, list | tuple):
        return value
    delimiter = _DELIMITERS.get(styles[0], ",")
    inner = (_inner_lists_joined(name, item, styles[1:]) for item in value)
    return [_joined(name, item, delimiter, str) for item in inner]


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
        require_free(name, key, taken)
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
