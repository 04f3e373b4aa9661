"""Compares what the application sets for a tool: pins, hidden fields and metadata."""

from collections.abc import Iterator

from toolcast.jsontext import dump
from toolcast.package.model import ToolSpec
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.quoting import code


def compare_pins(old: ToolSpec, new: ToolSpec) -> Iterator[Finding]:
    was, now = ({v.keys: v for v in spec.supplied if v.pin} for spec in (old, new))
    for keys, value in (was | now).items():
        before, after = (pins[keys].pin if keys in pins else None for pins in (was, now))
        if before != after:
            yield Finding(
                "pin-changed", value.path, _change("The pin of", value.path, before, after)
            )


def compare_hidden_fields(old: ToolSpec, new: ToolSpec) -> Iterator[Finding]:
    was, now = (
        [value.context_key for value in spec.supplied if value.context_key and not value.argument]
        for spec in (old, new)
    )
    for key in dict.fromkeys(was + now):
        if (key in was) != (key in now):
            state = "now" if key in now else "no longer"
            yield Finding("context-changed", key, f"The context {state} supplies {code(key)}.")


def compare_metadata(old: ToolSpec, new: ToolSpec) -> Iterator[Finding]:
    for key in old.metadata | new.metadata:
        before, after = (
            dump(spec.metadata[key]) if key in spec.metadata else None for spec in (old, new)
        )
        if before != after:
            yield Finding("metadata-changed", "", _change("The metadata", key, before, after))


def _change(what: str, name: str, before: str | None, after: str | None) -> str:
    """Say how a value changed. Each side is JSON text, or None if there is no value."""
    was, now = ("not set" if text is None else code(text) for text in (before, after))
    return f"{what} {code(name)} was {was} and is {now}."
