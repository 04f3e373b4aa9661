"""One pair of documents for each rule. That rule must be the only one reported."""

import pytest

from tests.pipeline.support import (
    INTEGER,
    NUMBER,
    STRING,
    changes_of,
    getting,
    operation,
    query,
    record,
    replying,
)
from tests.support import ROOT, Configured, document
from toolcast_gen.diff.changes import LEVEL_OF, RULES


def taking(schema, **rest):
    return getting(query("q", schema, **rest))


def secured(header):
    scheme = {"type": "apiKey", "in": "header", "name": header}
    return getting() | {"components": {"securitySchemes": {"Key": scheme}}}


ONE = getting()
TWO = document({"/things": {"get": operation("find"), "delete": operation("clear")}})
OPTIONAL, REQUIRED = taking(STRING), taking(STRING, required=True)
FEW, MORE = taking(STRING | {"enum": ["a"]}), taking(STRING | {"enum": ["a", "b"]})
SHORT, LONG = taking(STRING | {"maxLength": 5}), taking(STRING | {"maxLength": 9})
COUNTING = replying(INTEGER)
HEADER = query("q") | {"in": "header"}

BREAKING = {
    "tool-removed": (TWO, ONE, "The tool for `DELETE /things` is gone."),
    "tool-renamed": (ONE, getting(name="search"), "The tool was named `find`."),
    "argument-removed": (OPTIONAL, ONE, "`q` is gone."),
    "argument-renamed": (
        (getting(query("q"), HEADER), "--drop", "q_header"),
        OPTIONAL,
        "`q` was named `q_query`.",
    ),
    "required-argument-added": (ONE, REQUIRED, "`q` is new, and required."),
    "argument-now-required": (OPTIONAL, REQUIRED, "`q` is now required."),
    "type-changed": (
        OPTIONAL,
        taking(INTEGER),
        "The type of `q` changed from `string` to `integer`.",
    ),
    "enum-narrowed": (MORE, FEW, '`q` no longer takes `"b"`.'),
    "constraint-narrowed": (LONG, SHORT, "The maxLength of `q` changed from `9` to `5`."),
}
RISKY = {
    "description-changed": (
        getting(summary="Find."),
        getting(summary="Search."),
        "The description changed from `Find.` to `Search.`.",
    ),
    "default-changed": (
        taking(INTEGER | {"default": 0}),
        taking(INTEGER),
        "The default of `q` changed from `0` to none.",
    ),
    "format-changed": (
        OPTIONAL,
        taking(STRING | {"format": "date"}),
        "The format of `q` changed from none to `date`.",
    ),
    "route-changed": (
        getting(summary="Find."),
        getting(summary="Find.", path="/items"),
        "The route changed from `GET /things` to `GET /items`.",
    ),
    "authentication-changed": (
        secured("A"),
        secured("B"),
        "Authentication changed from `Key (header A)` to `Key (header B)`.",
    ),
    "reply-changed": (
        replying(record(id=INTEGER, name=STRING)),
        replying(record(id=INTEGER)),
        "The reply no longer has `name`.",
    ),
    "fields-changed": (
        ONE,
        (ONE, "--fields", "find=name,id"),
        "Of the result, the model saw every field and now sees `id`, `name`.",
    ),
    "read-only-changed": (
        (TWO, "--mark-read-only", "clear"),
        TWO,
        "The tool is no longer read-only.",
    ),
    "context-changed": (ONE, (REQUIRED, "--hide", "q"), "The context now supplies `q`."),
    "pin-changed": (
        (OPTIONAL, "--pin", 'q="a"'),
        (OPTIONAL, "--pin", 'q="b"'),
        'The pin of `q` was `"a"` and is `"b"`.',
    ),
    "metadata-changed": (
        ONE,
        Configured(ONE, 'metadata = {find = {risk = "low"}}'),
        'The metadata `risk` was not set and is `"low"`.',
    ),
    "folding-changed": (
        getting(query("a"), query("b"), query("c"), query("d")),
        (getting(query("a"), query("b"), query("c"), query("d")), "--budget", 1),
        "Folded into JSON strings: `a`, `b`, `c`, `d`.",
    ),
    "definition-changed": (
        getting(query("a"), query("b")),
        getting(query("b"), query("a")),
        "The model sees a different definition of the same calls.",
    ),
}
COMPATIBLE = {
    "result-type-changed": (
        COUNTING,
        (COUNTING, "--result-types"),
        "The result's type changed from none to `int`.",
    ),
    "tool-added": (ONE, TWO, "The tool for `DELETE /things` is new."),
    "argument-added": (ONE, OPTIONAL, "`q` is new, and optional."),
    "argument-now-optional": (REQUIRED, OPTIONAL, "`q` is now optional."),
    "type-widened": (
        taking(INTEGER),
        taking(NUMBER),
        "The type of `q` changed from `integer` to `number`.",
    ),
    "enum-widened": (FEW, MORE, '`q` now also takes `"b"`.'),
    "constraint-widened": (SHORT, LONG, "The maxLength of `q` changed from `5` to `9`."),
}
CASES = {"breaking": BREAKING, "risky": RISKY, "compatible": COMPATIBLE}
each_rule = pytest.mark.parametrize(
    ("level", "rule"), [(level, rule) for level, cases in CASES.items() for rule in cases]
)


@each_rule
def test_each_case_reports_only_its_rule(tmp_path, level, rule):
    before, after, message = CASES[level][rule]
    changes = changes_of(tmp_path, before, after)
    assert [(c["level"], c["rule"], c["message"]) for c in changes] == [(level, rule, message)]


def test_every_rule_has_a_case():
    for level, rules in RULES.items():  # test_diff_calls.py has the rules for recorded calls.
        assert tuple(CASES[level]) == tuple(r for r in rules if not r.startswith("recorded-call"))


def test_the_docs_list_every_rule():
    page = (ROOT / "docs" / "ci.md").read_text(encoding="utf-8")
    assert [rule for rule, level in LEVEL_OF.items() if f"| `{rule}` | {level} |" not in page] == []
