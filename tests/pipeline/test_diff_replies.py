"""What `diff` finds in replies."""

import pytest

from tests.pipeline.support import (
    INTEGER,
    NUMBER,
    STRING,
    changes_of,
    diff_of,
    getting,
    operation,
    record,
    ref,
    reply,
    replying,
)
from tests.support import document

NULLABLE = {"type": ["string", "null"]}


def array(items):
    return {"type": "array", "items": items}


def pets(**cat):
    kinds = {"cat": cat, "dog": {"age": INTEGER}}
    return {"oneOf": [record("kind", kind={"const": k}, **fields) for k, fields in kinds.items()]}


def paths(folder, before, after):
    return [c["path"] for c in changes_of(folder, before, after) if c["rule"] == "reply-changed"]


CASES = {
    "a lost field": (record(a=STRING, b=STRING), record(a=STRING), ["b"]),
    "a new field": (record(a=STRING), record(a=STRING, b=STRING), []),
    "another type": (record(a=STRING), record(a=INTEGER), ["a"]),
    "now null": (record(a=STRING), record(a=NULLABLE), ["a"]),
    "never null": (record(a=NULLABLE), record(a=STRING), []),
    "now a fraction": (record(a=INTEGER), record(a=NUMBER), ["a"]),
    "now known": (record(a={}), record(a=STRING), []),
    "in items": (
        array(record(a=record(b=STRING, c=STRING))),
        array(record(a=record(c=STRING))),
        ["[].a.b"],
    ),
    "in a map": (
        {"type": "object", "additionalProperties": record(a=STRING)},
        {"type": "object", "additionalProperties": record(a=INTEGER)},
        ["*.a"],
    ),
    "a map now has fields": (
        {"type": "object", "additionalProperties": STRING},
        record(a=STRING, b=INTEGER),
        ["b"],
    ),
    "a list now wrapped": (array(record(a=STRING)), record(items=array(record(a=STRING))), [""]),
    "in one branch": (pets(age=INTEGER), pets(), ["age"]),
    "split into branches": (
        record(a=STRING, b=STRING),
        {"oneOf": [record("a", a=STRING), record("b", b=STRING)]},
        [],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_only_what_a_reader_would_miss_is_reported(tmp_path, case):
    before, after, expected = CASES[case]
    assert paths(tmp_path, replying(before), replying(after)) == expected


def test_a_cycle_is_reported_once_by_its_shortest_path(tmp_path):
    def source(size):
        node = record(children=array(ref("Node")), leaf=ref("Leaf"))
        return replying(ref("Node"), Node=node, Leaf=record(owner=ref("Node"), size=size))

    assert paths(tmp_path, source(STRING), source(INTEGER)) == ["leaf.size"]


def test_a_field_beyond_a_limit_is_not_lost(tmp_path):
    many = {f"f{number}": STRING for number in range(1_000)}
    before = record(last=STRING, inner=record(a=STRING))
    assert paths(tmp_path, replying(before), replying(record(**many, **before["properties"]))) == []


def test_a_shared_shape_is_one_item(tmp_path):
    def source(**fields):
        shapes = {
            "get": ref("Issue"),
            "list": array(ref("Issue")),
            "find": record(hit=ref("Issue")),
        }
        routes = {f"/{n}": {"get": operation(n, responses=reply(s))} for n, s in shapes.items()}
        return document(routes, components={"schemas": {"Issue": record(id=INTEGER, **fields)}})

    printed = diff_of(tmp_path, source(state=STRING), source()).stdout
    assert printed.count("[reply-changed]") == 1
    assert "3 tools: find (`hit.state`), get, list (`[].state`)" in printed


def test_a_reported_path_can_be_given_to_fields(tmp_path, generate):
    before = replying(array(record(id=INTEGER, tags=array(record(a=STRING, b=STRING)))))
    (path,) = paths(
        tmp_path, before, replying(array(record(id=INTEGER, tags=array(record(b=STRING)))))
    )
    assert generate(before, "--fields", f"find={path}").read("manifest.json")["tools"][0][
        "fields"
    ] == [["tags", "a"]]


def test_a_field_that_fields_leaves_out_is_not_lost(tmp_path):
    source = replying(record(a=STRING, b=STRING))
    changes = changes_of(tmp_path, source, (source, "--fields", "find=a"))
    assert [change["rule"] for change in changes] == ["fields-changed"]


def test_a_lost_header(tmp_path):
    before = getting(responses=reply(STRING, headers={"X-Total": {"schema": INTEGER}}))
    (change,) = changes_of(tmp_path, before, replying(STRING))
    assert change["message"] == "The reply no longer has the header `x-total`."


def test_the_last_reply_of_a_package_can_be_lost_too(tmp_path):
    described, silent = replying(record(a=STRING)), getting()
    assert paths(tmp_path, described, silent) == [""]
    assert paths(tmp_path, silent, described) == []
