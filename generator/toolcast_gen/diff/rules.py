"""The rules of `toolcast diff`: their ids, their levels and the checks that report them.

To add a rule, put its id in `RULES` and write a function here with `@check`. The tests then ask for
a case in tests/pipeline/test_diff_rules.py and a row in docs/ci.md. Checks of nested values are
reached through `_arguments`.
"""

from collections.abc import Callable, Iterator

from toolcast.schema.view import reachable
from toolcast_gen.diff.arguments import compare_arguments
from toolcast_gen.diff.changes import Finding
from toolcast_gen.diff.folding import compare_folding
from toolcast_gen.diff.quoting import changed, code
from toolcast_gen.diff.routes import compare_routes, route_of
from toolcast_gen.diff.shaping import compare_hidden_fields, compare_metadata, compare_pins
from toolcast_gen.diff.snapshot import ToolVersion
from toolcast_gen.diff.wording import description_changed

# Users match on these ids and levels, so a released one never changes.
RULES = {
    "breaking": (
        "tool-removed",
        "tool-renamed",
        "argument-removed",
        "argument-renamed",
        "required-argument-added",
        "argument-now-required",
        "type-changed",
        "enum-narrowed",
        "constraint-narrowed",
    ),
    "risky": (
        "description-changed",
        "default-changed",
        "format-changed",
        "route-changed",
        "authentication-changed",
        "fields-changed",
        "read-only-changed",
        "context-changed",
        "pin-changed",
        "metadata-changed",
        "folding-changed",
        "definition-changed",
    ),
    "compatible": (
        "result-type-changed",
        "tool-added",
        "argument-added",
        "argument-now-optional",
        "type-widened",
        "enum-widened",
        "constraint-widened",
    ),
}
LEVEL_OF = {rule: level for level, rules in RULES.items() for rule in rules}

ToolCheck = Callable[[ToolVersion, ToolVersion], Iterator[Finding]]
CHECKS: list[ToolCheck] = []


def check(function: ToolCheck) -> ToolCheck:
    """Run this function on the old and the new version of every tool that both packages have."""
    CHECKS.append(function)
    return function


@check
def _name(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    if old.spec.name != new.spec.name:
        yield Finding("tool-renamed", "", f"The tool was named {code(old.spec.name)}.")


@check
def _description(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    was, now = old.spec.description or None, new.spec.description or None
    if was != now:
        yield description_changed("The description", "", was, now)


@check
def _read_only(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    if old.spec.read_only != new.spec.read_only:
        state = "now" if new.spec.read_only else "no longer"
        message = f"The tool is {state} read-only."
        yield Finding("read-only-changed", "", message, is_new_write=not new.spec.read_only)


@check
def _route(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    yield from compare_routes(old, new)


@check
def _set_by_the_application(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    for compare in (compare_pins, compare_hidden_fields, compare_metadata):
        yield from compare(old.spec, new.spec)


@check
def _folding(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    yield from compare_folding(old, new)


@check
def _result(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    was, now = ({".".join(path) for path in one.spec.fields} for one in (old, new))
    if was != now:
        seen = (", ".join(map(code, sorted(paths))) or "every field" for paths in (was, now))
        message = "Of the result, the model saw {} and now sees {}.".format(*seen)
        yield Finding("fields-changed", "", message)
    if old.spec.result_type != new.spec.result_type:
        message = changed("The result's type", old.spec.result_type, new.spec.result_type)
        yield Finding("result-type-changed", "", message)


@check
def _arguments(old: ToolVersion, new: ToolVersion) -> Iterator[Finding]:
    was, now = (
        (
            spec.arguments,
            [v for v in spec.supplied if v.argument],
            route_of(spec),
            spec.schema,
            reachable(spec.schema, spec.named_schemas),
        )
        for spec in (old.spec, new.spec)
    )
    if was != now:  # Most tools are unchanged, and walking their schemas is slow.
        yield from compare_arguments(old.spec, new.spec)
