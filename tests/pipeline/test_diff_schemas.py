"""Changes inside an argument's schema: fields, items, unions and constraints."""

import pytest

from tests.pipeline.support import INTEGER, NUMBER, STRING, changes_of, record, ref
from tests.support import posting


def sending(schema, **schemas):
    return posting(record(v=schema), schemas=schemas)


def found(folder, before, after):
    return [f"{change['rule']} {change['path']}" for change in changes_of(folder, before, after)]


def array(items):
    return {"type": "array", "items": items}


def mapping(values, **rest):
    return {"type": "object", "additionalProperties": values, **rest}


def pair(*positions):
    return {"type": "array", "prefixItems": list(positions), "items": False}


def either(*branches):
    return {"oneOf": list(branches)}


def tagged(kind, **fields):
    return record("kind", kind={"const": kind}, **fields)


def keyed(pattern):
    return {"type": "object", "patternProperties": {pattern: STRING}}


CAT, DOG = tagged("cat", age=INTEGER), tagged("dog", age=INTEGER)
NULLABLE = {"type": ["string", "null"]}
NOT_X = STRING | {"not": {"const": "x"}}

CHANGES = {
    "field of an item": (
        array(record(a=STRING)),
        array(record("a", a=STRING)),
        "argument-now-required v[].a",
    ),
    "field removed": (record(a=STRING, b=STRING), record(a=STRING), "argument-removed v.b"),
    "field now read-only": (
        record(a=STRING, b=STRING),
        record(a=STRING, b=STRING | {"readOnly": True}),
        "argument-removed v.b",
    ),
    "map value": (mapping(STRING), mapping(INTEGER), "type-changed v.*"),
    "map key": (
        mapping(STRING),
        mapping(STRING, propertyNames={"maxLength": 3}),
        "constraint-narrowed v.<key>",
    ),
    "key pattern": (keyed("^a"), keyed("^b"), "constraint-narrowed v"),
    "position": (pair(STRING, INTEGER), pair(STRING, STRING), "type-changed v[1]"),
    "free position": (pair(STRING, {}), pair(STRING, INTEGER), "type-changed v[1]"),
    "branches reordered": (either(CAT, DOG), either(DOG, CAT), "definition-changed "),
    "inside a branch": (
        either(CAT, DOG),
        either(tagged("dog", age=INTEGER | {"maximum": 30}), CAT),
        "constraint-narrowed v.age",
    ),
    "inside the second of two arrays": (
        either(array(STRING), array(record(a=STRING))),
        either(array(STRING), array(record(a=STRING, b=STRING))),
        "argument-added v[].b",
    ),
    "a branch's description": (
        either(CAT, DOG),
        either(CAT, DOG | {"description": "Barks."}),
        "description-changed v",
    ),
    "deprecated": (STRING, STRING | {"deprecated": True}, "description-changed v"),
    "another pattern": (
        STRING | {"pattern": "^a$"},
        STRING | {"pattern": "^b$"},
        "constraint-narrowed v",
    ),
    "the same whole numbers": (
        INTEGER | {"exclusiveMinimum": 0, "exclusiveMaximum": 10},
        INTEGER | {"minimum": 1, "maximum": 9},
        "definition-changed ",
    ),
}
NARROWINGS = {
    "null": (NULLABLE, STRING, "type"),
    "free": ({}, STRING, "type"),
    "fractions": (NUMBER, INTEGER, "type"),
    "a scalar branch": (either(STRING, INTEGER), STRING, "type"),
    "a tagged branch": (either(CAT, DOG), CAT, "type"),
    "a described branch": (
        either(CAT | {"description": "Purrs."}, DOG),
        CAT | {"description": "Purrs."},
        "type",
    ),
    "an enum": (STRING, STRING | {"enum": ["a"]}, "enum"),
    "a minimum": (NUMBER, NUMBER | {"minimum": -1}, "constraint"),
    "a maximum": (NUMBER | {"maximum": 5}, NUMBER | {"maximum": 0}, "constraint"),
    "an open end": (NUMBER | {"maximum": 5}, NUMBER | {"exclusiveMaximum": 5}, "constraint"),
    "a step": (NUMBER | {"multipleOf": 0.1}, NUMBER | {"multipleOf": 0.3}, "constraint"),
    "a count": (array(STRING), array(STRING) | {"minItems": 1}, "constraint"),
    "repeats": (array(STRING), array(STRING) | {"uniqueItems": True}, "constraint"),
    "a pattern": (STRING, STRING | {"pattern": "^a$"}, "constraint"),
    "a condition": (STRING, NOT_X, "constraint"),
}


@pytest.mark.parametrize("case", CHANGES)
def test_a_changed_schema_gives_the_expected_findings(tmp_path, case):
    before, after, expected = CHANGES[case]
    assert found(tmp_path, sending(before), sending(after)) == [expected]


@pytest.mark.parametrize("case", NARROWINGS)
def test_narrowing_and_its_reverse(tmp_path, case):
    wide, narrow, what = NARROWINGS[case]
    rule = "type-changed" if what == "type" else f"{what}-narrowed"
    assert found(tmp_path, sending(wide), sending(narrow)) == [f"{rule} v"]
    assert found(tmp_path, sending(narrow), sending(wide)) == [f"{what}-widened v"]


def test_a_bound_that_excludes_nothing_is_not_breaking(tmp_path):
    changes = changes_of(tmp_path, sending(STRING), sending(STRING | {"minLength": 0}))
    assert "breaking" not in [change["level"] for change in changes]


def test_moving_a_schema_to_components_is_no_change(tmp_path):
    assert found(tmp_path, sending(CAT), sending(ref("Cat"), Cat=CAT)) == []


def test_a_removed_union_branch_is_named(tmp_path):
    before = sending(either(ref("Cat"), ref("Dog"), tagged("eel")), Cat=CAT, Dog=DOG)
    (change,) = changes_of(tmp_path, before, sending(ref("Cat"), Cat=CAT))
    assert change["message"] == '`v` no longer takes `Dog | {kind: "eel"}`.'


def test_a_named_branch_is_followed_when_its_tag_changes(tmp_path):
    before, after = (
        sending(either(ref("Cat"), ref("Dog")), Cat=CAT, Dog=dog)
        for dog in (DOG, tagged("hound", age=INTEGER))
    )
    assert found(tmp_path, before, after) == ["enum-narrowed v.kind", "enum-widened v.kind"]


def test_a_shared_schema_is_reported_for_each_argument(tmp_path):
    before, after = (
        posting(record(home=ref("Place"), work=ref("Place")), schemas={"Place": record(zip=kind)})
        for kind in (STRING, INTEGER)
    )
    assert found(tmp_path, before, after) == ["type-changed home.zip", "type-changed work.zip"]


def test_a_recursive_schema_is_reported_once_by_its_shortest_path(tmp_path):
    def tree(size):
        node = record(children=array(ref("Node")), leaf=ref("Leaf"))
        leaf = record(owner=ref("Node"), size=size)
        return sending(record(far=ref("Node"), near=ref("Leaf")), Node=node, Leaf=leaf)

    assert found(tmp_path, tree(STRING), tree(INTEGER)) == ["type-changed v.near.size"]


def test_a_graph_with_very_many_paths_is_walked_once(tmp_path):
    def chain(end):
        links = {f"S{n}": record(a=ref(f"S{n + 1}"), b=ref(f"S{n + 1}")) for n in range(40)}
        return sending(ref("S0"), **links, S40=record(end=end))

    assert found(tmp_path, chain(STRING), chain(INTEGER)) == [f"type-changed v{'.a' * 40}.end"]
