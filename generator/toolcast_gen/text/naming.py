"""Legal, readable names for tools, Python identifiers and classes."""

import hashlib
import keyword
import re
import unicodedata
from collections.abc import Container

from toolcast import names
from toolcast.dialects.strict import OPENAI

_SIGNS = {"+": "plus ", "-": "minus "}
_COMPARISONS = {"<=": " at most", ">=": " at least", "<": " below", ">": " above"}


def ascii_words(text: str) -> tuple[str, ...]:
    """Split a name in any casing into its ASCII words."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text)
        text = "".join(
            c if c.isascii() else " " for c in decomposed if not unicodedata.combining(c)
        )
    return names.words(text)


def ascii_snake(text: str) -> str:
    return "_".join(ascii_words(text)).lower()


def pascal(text: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in ascii_words(text))


def short_hash(text: str, length: int = 8) -> str:
    """Return hex digits that are the same for the same text in every run."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def shortened(name: str, origin: str) -> str:
    """Cut a tool name that is too long, and keep it unique with a hash of the tool's origin."""
    if len(name) <= OPENAI.max_name_length:
        return name
    suffix = f"_{short_hash(origin)}"
    return name[: OPENAI.max_name_length - len(suffix)].rstrip("_") + suffix


def route_name(method: str, path: str) -> str:
    """`GET /pets/{id}` gives `get_pets_by_id`."""
    return ascii_snake(f"{method} {path.replace('{', ' by ')}")


def parameter_name(name: str) -> str:
    """`+1` gives `plus_1`, `X-Rows` gives `x_rows` and `Date<` gives `date_below`."""
    spoken = re.sub(r"^[-+](?=[0-9])", lambda sign: _SIGNS[sign[0]], name)
    return ascii_snake(re.sub(r"[<>]=?$", lambda sign: _COMPARISONS[sign[0]], spoken)) or "value"


def identifier(name: str, reserved: Container[str], taken: Container[str]) -> str:
    """Make a name legal in Python, and different from the names in `taken`."""
    name = name.replace("-", "_")
    if name[0].isdigit():
        name = f"n{name}"
    if keyword.iskeyword(name) or name in reserved:
        name += "_"
    return names.unused(name, taken)
