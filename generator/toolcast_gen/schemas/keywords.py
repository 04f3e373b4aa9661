"""Reads one schema object's own keywords as JSON Schema 2020-12.

Older spellings and common mistakes are repaired where the author's meaning is clear. Any other
malformed keyword is ignored with a warning.
"""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from toolcast.documents.nodes import Node
from toolcast.jsontext import dump, map_scalars, parse
from toolcast.names import has_credential_format, is_credential_name
from toolcast.schema.view import (
    ENUM_NAMES,
    NULL_IS_DEFAULT,
    NUMERIC,
    TYPES,
    Schema,
    compile_schema,
    has_type,
    is_constant,
)
from toolcast_gen.diagnostics import Diagnostics
from toolcast_gen.text import markdown

_NAMING_KEYWORDS = ("x-enumNames", "x-enum-varnames", "x-enum-names", "enumNames", "x-ms-enum")
_NUMBER = re.compile(r"-?[\d.]+")
_MAX_STEPS_TO_AN_ENUM = 6
_BESIDE_A_LEGACY_REFERENCE = {
    *("$ref", "description", "default", "deprecated"),
    *("readOnly", "writeOnly", "nullable", "x-nullable"),
}


# Most schemas have only these keywords, and are read by a shorter way.
COMMON = frozenset(["type", "format", "description", "title", "example", "examples"])
BOUNDS = [
    ("minimum", "maximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
    ("minProperties", "maxProperties"),
]
_COUNTS = (*(name for pair in BOUNDS[1:] for name in pair), "minContains", "maxContains")
_NEVER_TEXT = frozenset([*NUMERIC, *_COUNTS, "uniqueItems"])
_DECIMAL = re.compile(r"[-+]?([0-9]{1,400}|[0-9]*\.[0-9]+|[0-9]+\.)([eE][-+]?[0-9]+)?")
# A pattern copied from JavaScript or Ruby with its slashes. It is anchored, so as written it
# matches nothing. Without an anchor, the slashes may be those of a path.
_REGEX_LITERAL = re.compile(r"/(?P<pattern>(?:\^|\\A).*|.*[^\\]\$)/(?P<flags>[gimsux]*)")
_TYPE_SPELLINGS = {"file": "string", "int": "integer", "float": "number", "bool": "boolean"}


def repaired(node: Node, *, legacy: bool) -> Node:
    """Return a schema in the form that `PartReader` expects.

    `legacy` means before OpenAPI 3.1, where constraints beside a `$ref` are ignored.
    """
    if legacy and node.text("$ref"):
        return node.with_value(
            {k: v for k, v in node.value.items() if k in _BESIDE_A_LEGACY_REFERENCE}
        )
    return _with_enum_on_items(_with_one_reference(node))


def _with_one_reference(node: Node) -> Node:
    """A part has one reference, so move a `$dynamicRef` beside a `$ref` into `allOf`."""
    if "$ref" not in node or "$dynamicRef" not in node:
        return node
    members = [
        *(member.value for member in node["allOf"].elements()),
        {"$dynamicRef": node.get("$dynamicRef")},
    ]
    return node.with_value(node.value | {"allOf": members})


def _with_enum_on_items(node: Node) -> Node:
    """Move an array's enum of scalars to its items, which is what the author meant."""
    values, items = node.get("enum"), node.get("items")
    if node.get("type") != "array" or not isinstance(values, list) or not isinstance(items, dict):
        return node
    if any(isinstance(value, list) for value in values):
        return node
    rest = {keyword: value for keyword, value in node.value.items() if keyword != "enum"}
    return node.with_value(rest | {"items": {"enum": values, **items}})


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value == int(value)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def is_json(value: Any) -> bool:
    """Say whether a value can be written as JSON, which rules out NaN and half a character."""
    try:
        dump(value).encode()
    except ValueError:
        return False
    return True


_WELL_FORMED: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(NUMERIC, _is_number),
    **dict.fromkeys(_COUNTS, _is_count),
    "multipleOf": lambda value: _is_number(value) and value > 0,
    "uniqueItems": lambda value: isinstance(value, bool),
    "format": lambda value: isinstance(value, str),
    "pattern": lambda value: isinstance(value, str),
    "required": _is_names,
    "dependentRequired": lambda v: isinstance(v, dict) and all(map(_is_names, v.values())),
    "enum": lambda value: isinstance(value, list) and bool(value) and is_json(value),
}


@cache
def compiles(pattern: str) -> bool:
    try:
        compile_schema({"pattern": pattern})
    except ValueError:
        return False
    return True


def as_type(value: Any, types: Sequence[str]) -> Any:
    """Undo wrong quoting: "50" for an integer is 50, and 50 for a string is "50".

    A value that has one of `types` already, or has no such reading, is returned as it is.
    """
    if not is_json(value) or has_type(value, list(types)):
        return value
    if not isinstance(value, str):  # A float's own digits are lost by now: 1.10 would be "1.1".
        return dump(value) if "string" in types and isinstance(value, int) else value
    text, meant = value.strip(), None
    with suppress(ValueError):
        if _DECIMAL.fullmatch(text):
            meant = int(text) if text.lstrip("+-").isdecimal() else float(text)
        else:
            meant = parse(text.lower() if text.isalpha() else text)
    is_typed = meant is not None and is_json(meant) and has_type(meant, list(types))
    return normalized(meant) if is_typed else value


def constraints(node: Node, diagnostics: Diagnostics) -> Schema:
    """Return the validation keywords that hold no subschema. `type` is always a list."""
    if node.value.keys() <= COMMON and node.get("type") in TYPES and "format" not in node.value:
        return {"type": [node.value["type"]]}
    written = node.value if node.value.keys() <= COMMON else _modernized(node)
    own: Schema = {}
    for keyword, value in written.items():
        if keyword not in _WELL_FORMED or value is None or value is False:
            continue
        if not _WELL_FORMED[keyword](value):
            diagnostics.warn("malformed-keyword", node[keyword], f"{keyword} is ignored.")
        elif keyword == "pattern" and not compiles(value):
            message = f"The pattern {value!r} does not compile, so it is not enforced."
            diagnostics.warn("invalid-pattern", node[keyword], message)
        else:
            own[keyword] = value
    if types := _types(node, diagnostics):
        own["type"] = types
    if _is_file(node):
        own = {"type": ["string"], **own, "format": "binary"}
    if "enum" in own:
        _repair_enum(own, node, diagnostics)
    return {keyword: normalized(value) for keyword, value in own.items()}


def annotations(node: Node, own: Schema, diagnostics: Diagnostics) -> Schema:
    """Return the description, default and flags. `own` is the result of `constraints`."""
    found: Schema = {}
    names_a_constant = is_constant(own) and not isinstance(own["enum"][0], str)
    text = node.text("description") or (node.text("title") if names_a_constant else "")
    if text := text and markdown.clean(text):
        found["description"] = text
    if (default := node.get("default")) is not None:
        default = as_type(default, own.get("type", TYPES))
        if is_json(default) and has_type(default, own.get("type", TYPES)):
            if "enum" in own or not _holds_credential(default, _name_of(node)):
                found["default"] = normalized(default)
        else:
            diagnostics.warn("invalid-default", node["default"], "The default has the wrong type.")
    found |= enum_names(node)
    for flag in ("deprecated", NULL_IS_DEFAULT):
        if node.flag(flag):
            found[flag] = True
    return found


def unit_description(node: Node) -> Schema:
    """Return the description of a number or of a base64 text, for the unit that it may give."""
    text = node.text("description")
    is_wanted = text and (re.search("integer|number", str(node.get("type"))) or "ase64" in text)
    return {"description": text} if is_wanted else {}


def enum_names(node: Node) -> Schema:
    """Return the annotation that pairs an enum's numbers with the names that extensions give.

    They may stand a little outside the enum: on its parameter, on its list or beside its `$ref`.
    """
    if node.value.keys().isdisjoint(_NAMING_KEYWORDS) or not (holder := _enum_holder(node)):
        return {}
    own, written = constraints(holder, Diagnostics()), holder.get("enum")
    entries = node["x-ms-enum"]["values"].elements()
    pairs = [(e.get("value"), e.get("name") or e.get("description")) for e in entries]
    for names in map(node.get, _NAMING_KEYWORDS):
        if not pairs and isinstance(names, dict):  # Some map values to names, and some the reverse.
            pairs = [*names.items(), *((value, name) for name, value in names.items())]
        # A nullable enum may list null, which has no name.
        for values in (written, [value for value in written if value is not None]):
            if not pairs and isinstance(names, list) and len(names) == len(values):
                pairs = list(zip(values, names, strict=True))
    numbers = {str(value): value for value in own.get("enum", ()) if _NUMBER.fullmatch(str(value))}
    named = [
        [numbers[text], markdown.clean(name)]
        for value, name in pairs
        if (text := str(normalized(value))) in numbers and isinstance(name, str)
    ]
    return {ENUM_NAMES: named} if named else {}


def _enum_holder(node: Node) -> Node | None:
    """Return the schema that lists the values of a parameter, a list or a wrapped reference."""
    for _ in range(_MAX_STEPS_TO_AN_ENUM):
        if isinstance(node.get("enum"), list):
            return node
        inner = (node[keyword] for keyword in ("schema", "items") if keyword in node)
        node = next(inner, None) or next(node["allOf"].elements(), node.followed_or_empty())
    return None


def _holds_credential(default: Any, name: str) -> bool:
    """Say whether a default may hold a working credential, which no generated file may."""
    if isinstance(default, dict):
        return any(_holds_credential(value, key) for key, value in default.items())
    if isinstance(default, list):
        return any(_holds_credential(item, name) for item in default)
    if not default or not isinstance(default, str):
        return False
    # A random default is usually an id, so only a known format counts.
    return is_credential_name(name) or has_credential_format(default)


def _name_of(node: Node) -> str:
    """Return the name of the property or the named schema that a schema describes."""
    if node.text("format") == "password":
        return "password"
    return re.sub(r"(/(allOf|anyOf|oneOf)/[0-9]+)+$", "", node.at).rpartition("/")[2]


def has_const_outside_enum(written: Schema) -> bool:
    values = written.get("enum")
    has_both = "const" in written and isinstance(values, list) and bool(values)
    return has_both and written["const"] not in written["enum"]


def says_nullable(node: Node) -> bool:
    return node.flag("nullable") or node.flag("x-nullable")


def normalized(value: Any) -> Any:
    """Turn 1.0 into 1, and a YamlList into a plain list, since the validator needs one."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)
    return map_scalars(value, normalized) if isinstance(value, dict | list) else value


def _modernized(node: Node) -> Schema:
    """Return a schema's keywords, with older and mistaken spellings replaced."""
    written = dict(node.value)
    for keyword in _NEVER_TEXT.intersection(written):
        written[keyword] = as_type(written[keyword], ("number", "boolean"))
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if written.get(exclusive) is True:
            written[exclusive] = written.pop(bound, None)
    if literal := _REGEX_LITERAL.fullmatch(node.text("pattern")):
        flags = re.sub("[gu]", "", literal["flags"])
        written["pattern"] = (f"(?{flags})" if flags else "") + literal["pattern"]
    if "const" in written:
        written["enum"] = [written["const"]]
    if isinstance(written.get("required"), bool):  # In Swagger it belongs to the parameter.
        del written["required"]
    if isinstance(written.get("required"), list):
        texts = getattr(written["required"], "texts", written["required"])
        written["required"] = list(texts)
    if isinstance(older := written.get("dependencies"), dict):
        names = {name: others for name, others in older.items() if isinstance(others, list)}
        newer = node.get("dependentRequired")
        written["dependentRequired"] = names | (newer if isinstance(newer, dict) else {})
    return written


def _types(node: Node, diagnostics: Diagnostics) -> list[str]:
    if "type" not in node:
        return []
    written = node.get("type")
    if written in TYPES:
        return [written]
    listed = written if isinstance(written, list) else [written or ""]
    spelled = ["null" if name is None else str(name).lower() for name in listed]
    types = list(dict.fromkeys(_TYPE_SPELLINGS.get(name, name) for name in spelled))
    if not set(types) <= set(TYPES):
        diagnostics.warn("malformed-keyword", node["type"], f"{written!r} is not a type.")
        return []
    return types


def _is_file(node: Node) -> bool:
    raw = "contentMediaType" in node and "contentEncoding" not in node
    marked = node.get("format") == "binary" or (raw and "json" not in node.text("contentMediaType"))
    return node.get("type") == "file" or (marked and node.get("type") in (None, "string"))


def _repair_enum(own: Schema, node: Node, diagnostics: Diagnostics) -> None:
    """Undo wrong quoting of an enum's values, and drop an enum of the wrong type."""
    values, types = own["enum"], own.get("type", TYPES)
    if set(types) - {"null"} == {"string"}:
        texts = getattr(values, "texts", None) or [dump(value) for value in values]
        spelled = zip(values, texts, strict=True)
        values = [text if isinstance(value, int | float) else value for value, text in spelled]
    elif not any(has_type(value, types) for value in values if value is not None):
        values = [as_type(value, types) for value in values]
    if any(value is None or has_type(value, types) for value in values):
        own["enum"] = list({dump(value): value for value in values}.values())
    else:
        del own["enum"]
        diagnostics.warn("malformed-keyword", node["enum"], "No value of the enum has its type.")
