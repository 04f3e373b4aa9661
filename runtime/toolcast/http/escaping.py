"""Turns one value into text, and escapes text for a URL, a header or a cookie."""

import re
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from toolcast import jsontext

# What `allowReserved` leaves as it is. A character that would end the value is still escaped.
RESERVED_IN_A_PATH = ":@!$&'()*+,"
RESERVED_IN_A_QUERY = ":/?@!$'()*,"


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
