"""Compares which branch of a union each value of its discriminator must fit."""

from collections.abc import Iterable, Iterator, Mapping

from toolcast.jsontext import dump
from toolcast.schema.view import TAG, Schema, choice_of
from toolcast_gen.diff.branches import Branch
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.quoting import code
from toolcast_gen.schemas.flat import refused_tags

NamedSchemas = Mapping[str, Schema]


def compare_discriminators(
    pairs: dict[Branch, Branch], old_named: NamedSchemas, new_named: NamedSchemas, path: str
) -> Iterator[Finding]:
    """Report the values that a branch starts or stops refusing because they select another."""
    narrowed = _newly_refused(pairs.items(), old_named, new_named)
    widened = _newly_refused([(now, was) for was, now in pairs.items()], new_named, old_named)
    for name, value in sorted(narrowed | widened):
        subject = f"{code(path)} with {code(f'{name}: {value}')}"
        if (name, value) in narrowed:
            message = f"{subject} can no longer fit a branch that it could before."
            yield Finding("constraint-narrowed", path, message)
        else:
            yield Finding("constraint-widened", path, f"{subject} may fit further branches.")


def _newly_refused(
    pairs: Iterable[tuple[Branch, Branch]], named_before: NamedSchemas, named_after: NamedSchemas
) -> set[tuple[str, str]]:
    """Return each discriminator and value that a branch refuses and did not before.

    The values of an added branch or enum member are left out, since other rules report them.
    """
    refused, selecting = set(), set()
    for before, after in pairs:
        name, *values = after.annotations.get(TAG, [""])
        selecting |= {(name, dump(value)) for value in values}
        already = refused_tags(before.annotations, named_before)
        for name, value in refused_tags(after.annotations, named_after) - already:
            declared = before.schema.get("properties", {}).get(name, {})
            enum = (choice_of(declared, named_before).only or {}).get("enum")
            if enum is None or value in map(dump, enum):
                refused.add((name, value))
    return refused & selecting
