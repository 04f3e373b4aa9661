"""Writes what both dialects say about a value: its source's text, and the notes that follow it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from toolcast import names, prose
from toolcast.jsontext import dump
from toolcast.package.model import HttpRoute, bare_media_type
from toolcast.schema.paths import Keys, fields_in, format_path
from toolcast.schema.sketch import NUMBER_SIZES, sketch
from toolcast.schema.view import (
    ENUM_NAMES,
    TAG,
    TITLE,
    Alternative,
    NamedSchemas,
    Schema,
    choice_of,
    is_constant,
    short_title,
)

MAX_QUOTED = 300  # Characters of a schema or of values that a description may quote.
_MAX_LISTED_VALUES = 20
_MAX_LABEL = 100
_MAX_SEARCHED_FIELDS = 300
_NESTED_WARNINGS_ROOM = 120  # Characters.
_SKETCH_TO_DESCRIPTION_LENGTH = 2.5
_TERSE_SKETCH_LENGTH = 60
# Formats that tell a model nothing beyond the type.
_SILENT_FORMATS = {*NUMBER_SIZES, "binary", "string", "password", ""}
_PATCH_NOTES = {
    "application/merge-patch+json": (
        "Sends a JSON merge patch: a list is replaced whole, so include every item that must stay."
    ),
    "application/strategic-merge-patch+json": (
        "Sends a strategic merge patch: a list with a merge key is merged by that key, and any "
        "other list is replaced whole."
    ),
    "application/json-patch+json": (
        "Sends a JSON patch: a list of {op, path, value}. A list at a path is replaced whole, so "
        "address its items, as in /items/0, or /items/- to append."
    ),
    "application/apply-patch+yaml": (
        "Sends an apply patch: a field that you applied before and leave out is removed, and a "
        "list with no merge key is replaced whole."
    ),
}


@dataclass(frozen=True)
class Describer:
    """Writes descriptions, with as much of the source's text as `--compact` and `--budget` keep."""

    compact: bool = False
    length: int | None = None  # The characters that the budget leaves for a field's description.

    def shortened(self, text: str) -> str:
        text = prose.summary(text) if self.compact else text
        return text if self.length is None else prose.shorten_keeping_essentials(text, self.length)

    def description(
        self, annotations: Schema, note: str, tag: Sequence[Any] = (), *, required: bool = True
    ) -> str:
        """Return a value's text, then a dialect's `note`, then its default and discriminator."""
        text = self.shortened(annotations.get("description", ""))
        added = [enum_names_note(annotations, text), note]
        if annotations.get("deprecated") and "deprecated" not in text.lower():
            added.append("Deprecated.")
        if annotations.get("default") is not None and not required and self.length != 0:
            added.append(_default_note(annotations["default"], text))
        if tag:
            name, *values = (word if isinstance(word, str) else dump(word) for word in tag)
            added.append(f"Set {name} to {' or '.join(values)}.")
        return prose.join_sentences(text, *added)

    @property
    def sketch_length(self) -> int:
        """The characters for the sketch of a folded value. A longer one gives only names."""
        return int((self.length or 0) * _SKETCH_TO_DESCRIPTION_LENGTH)

    def folded_note(self, introduction: str, schema: Schema, named_schemas: NamedSchemas) -> str:
        """Say what a folded value holds, and which of its fields warn of a loss.

        With no room for descriptions, even the list of its names is cut.
        """
        shape = sketch(schema, named_schemas, self.sketch_length)
        shape = shape if self.length else prose.cut_at_sentence(shape, _TERSE_SKETCH_LENGTH)
        warnings = warnings_inside(schema, named_schemas).items()
        warned = (f"{format_path(keys)}: {warning}" for keys, warning in warnings)
        return prose.join_sentences(f"{introduction} {shape}", *warned)


def warnings_inside(schema: Schema, named_schemas: NamedSchemas) -> dict[Keys, str]:
    """Return what a value's fields say of replacing or deleting, by the path of each.

    Of the fields further inside, only the nearest that fit a small room count. A folded value can
    hold thousands, and each warning takes the place of fields that the budget could keep.
    """
    found: dict[Keys, str] = {}
    room = _NESTED_WARNINGS_ROOM
    waiting: list[tuple[Keys, list[Schema]]] = [((), [schema])]
    for path, schemas in waiting:  # The list grows, so the nearest fields are seen first.
        for name, fields in fields_in(schemas, named_schemas).items():
            annotations = choice_of({"anyOf": fields[:1]}, named_schemas).annotations
            warning = " ".join(prose.warnings_in(annotations.get("description", "")))
            cost = len(format_path([*path, name]) + warning) if path else 0
            if warning and cost <= room:
                found[*path, name], room = warning, room - cost
            if len(waiting) < _MAX_SEARCHED_FIELDS:
                waiting.append(((*path, name), fields))
    return found


def patch_note(route: HttpRoute) -> str:
    """Return what a caller must know of the kind of patch that a route sends, if it sends one."""
    return _PATCH_NOTES.get(bare_media_type(route.body.media_type), "") if route.body else ""


def required_in_part_note(part: str) -> str:
    return f"Required if any {part} field is given."


def enum_note(values: list[Any]) -> str:
    """Describe an enum that the definition does not hold."""
    if len(values) <= _MAX_LISTED_VALUES:
        return f"One of {_quoted(values)}."
    return f"One of {len(values):,} fixed values, such as {_quoted(values[:_MAX_LISTED_VALUES])}."


def enum_names_note(annotations: Schema, description: str = "") -> str:
    """Say which number of an enum means what, unless the description has it all."""
    pairs = [(str(value), name) for value, name in annotations.get(ENUM_NAMES, ())]
    words = set(re.findall(r"-?\w+", description)) if pairs else set()
    if all(words.issuperset(pair) for pair in pairs):
        return ""
    return f"{', '.join(f'{value} = {name}' for value, name in pairs)}."


def _default_note(value: Any, description: str) -> str:
    """Return a sentence that gives a default, or "" if the description already gives it."""
    quoted = _quoted([value])
    stated = re.search(
        r"(?i)default(?: value)?(?: is|s to|:) [`'\"]?(.*?)[`'\"]?(?:\.?\s|\.?$)", description
    )
    return "" if stated and stated[1] == quoted else f"Default: {quoted}."


def _quoted(values: list[Any]) -> str:
    plain = [
        v if isinstance(v, str) and re.fullmatch(r"[A-Za-z][\w-]*", v) else dump(v) for v in values
    ]
    return prose.excerpt(", ".join(plain), MAX_QUOTED)


def is_uninformative(keyword: str, value: Any) -> bool:
    """Say whether a constraint only restates the type, as the range of a 32-bit integer does."""
    if keyword == "format":
        return value in _SILENT_FORMATS
    if isinstance(value, str | list | dict):
        return False
    return bool(abs(value) >= 2**53 - 1 or abs(value) in (2**31 - 1, 2**31, 2**32 - 1))


def tag_to_describe(schema: Schema, annotations: Schema, named_schemas: NamedSchemas) -> list[Any]:
    """Return a branch's discriminator and its values, unless a constant already shows them."""
    if TAG not in annotations:
        return []
    declared = schema.get("properties", {}).get(annotations[TAG][0], {})
    field = choice_of(declared, named_schemas).only or {}
    return list(annotations[TAG]) if "type" in field and not is_constant(field) else []


def is_named_for_one_use(name: str, fields: Collection[str]) -> bool:
    """Say whether a named schema has the name of one of several fields that hold it.

    `TagsToAdd` would then mislead about `tags_to_delete`. One word that a document chose, such as
    `User` for `user` and `owner`, names a kind of thing.
    """
    title, uses = names.snake(short_title(name)), set(map(names.snake, fields))
    return len(uses) > 1 and title in uses and ("_" in title or "@" in name)


def variant_labels(variants: Sequence[Alternative], named: NamedSchemas) -> list[str]:
    """Return each variant's title or else its name, or "" where that would add nothing."""
    if sum(not is_constant(variant.schema) for variant in variants) < 2:
        return [""] * len(variants)
    kinds = Counter(variant.schema["type"] for variant in variants)
    labels = [
        _label(variant, named, is_alone=kinds[variant.schema["type"]] == 1) for variant in variants
    ]
    uses = Counter(labels)
    return [label if uses[label] == 1 else "" for label in labels]


def _label(variant: Alternative, named: NamedSchemas, *, is_alone: bool) -> str:
    """Return one variant's label, or "" if its description or its constants already say it.

    `is_alone` says that no other variant has this one's type.
    """
    fields = variant.schema.get("properties", {}).values()
    schemas = [variant.schema, *(choice_of(field, named).only or {} for field in fields)]
    constants = [str(schema["enum"][0]) for schema in schemas if is_constant(schema)]
    constants += map(str, variant.annotations.get(TAG, ())[1:])
    label: str = variant.annotations.get(TITLE, "")
    if not label and not constants and not is_alone:
        label = short_title(variant.name)
    known = " ".join([variant.annotations.get("description", ""), *constants])
    label_words, known_words = (" ".join(names.words(text)) for text in (label, known))
    is_new = not label.isascii() or not prose.repeats(label_words, known_words)
    return prose.cut_at_sentence(label, _MAX_LABEL) if is_new else ""
