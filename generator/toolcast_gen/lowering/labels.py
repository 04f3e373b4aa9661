"""Labels the variants of a union, so that a model can tell which is which."""

from collections import Counter
from collections.abc import Mapping, Sequence

from toolcast.schema.view import TAG, TITLE, Alternative, Schema, choice_of
from toolcast_gen.schemas.flat import SchemaName
from toolcast_gen.text import naming, prose

_MAX_LABEL = 100


def variant_labels(variants: Sequence[Alternative], named: Mapping[str, Schema]) -> list[str]:
    """Return each variant's title or else its name, or "" where that would add nothing."""
    if sum(not _is_constant(one.schema) for one in variants) < 2:
        return [""] * len(variants)
    kinds = Counter(one.schema["type"] for one in variants)
    labels = [_label(one, named, is_alone=kinds[one.schema["type"]] == 1) for one in variants]
    uses = Counter(labels)
    return [label if uses[label] == 1 else "" for label in labels]


def _label(variant: Alternative, named: Mapping[str, Schema], *, is_alone: bool) -> str:
    """Return one variant's label, or "" if its description or its constants already say it.

    `is_alone` says that no other variant has this one's type.
    """
    fields = variant.schema.get("properties", {}).values()
    schemas = [variant.schema, *(choice_of(field, named).only or {} for field in fields)]
    constants = [str(schema["enum"][0]) for schema in schemas if _is_constant(schema)]
    constants += map(str, variant.annotations.get(TAG, ())[1:])
    label: str = variant.annotations.get(TITLE, "")
    if not label and not constants and not is_alone:
        label = SchemaName.parse(variant.name).short_title
    known = " ".join([variant.annotations.get("description", ""), *constants])
    is_new = not label.isascii() or not prose.repeats(_spaced(label), _spaced(known))
    return prose.truncated(label, _MAX_LABEL) if is_new else ""


def _is_constant(schema: Schema) -> bool:
    return len(schema.get("enum", ())) == 1


def _spaced(text: str) -> str:
    return " ".join(naming.words(text))
