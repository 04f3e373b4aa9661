"""A call is validated against its source's schema, also where flattening is not exact."""

import json
from contextlib import suppress

import pytest

from tests.lowering.schemas import COUNT, TEXT, obj, ref
from tests.support import as_json, posting

CLOSED = {"unevaluatedProperties": False}
NO_OTHERS = {"additionalProperties": False}
NAMED = {
    "Named": obj(name=TEXT),
    "Closed": obj(name=TEXT) | NO_OTHERS,
    "Loose": {"properties": {"a": COUNT}},
    "Maybe": {"type": ["string", "null"]},
    "Word": TEXT,
    "Stored": obj(["id", "name"], id=COUNT | {"readOnly": True}, name=TEXT),
}


def is_sent(package, value):
    """Try the value as the product spells it, as it is, and as JSON text."""
    tools = package.toolset()
    spellings = [{"it": value}, {"it": json.dumps(value)}]
    with suppress(ValueError):
        spellings.append(tools.encode("send", {"body": {"it": value}}))
    package.sent.clear()
    for arguments in spellings:
        tools.dispatch("send", json.dumps(arguments))
    return as_json({"it": value}) in [as_json(json.loads(r.content)) for r in package.sent]


CASES = {
    "a closed part beside another": (
        {"allOf": [ref("Named") | CLOSED, obj(age=COUNT)]},
        [{"name": "a"}],
        [{"age": 1}],
    ),
    "a property that only a failed condition declares": (
        obj(kind=TEXT) | CLOSED | {"if": obj(kind={"const": "card"}), "then": obj(number=TEXT)},
        [{"kind": "card", "number": "1"}, {"kind": "cash"}],
        [{"kind": "cash", "number": "1"}],
    ),
    "an inner schema that evaluates every property": (
        obj(a=TEXT) | CLOSED | {"allOf": [{"additionalProperties": COUNT}]},
        [{"b": 1}],
        [{"b": "x"}],
    ),
    "unevaluated items": (
        {"type": "array", "contains": TEXT, "unevaluatedItems": COUNT},
        [["a", 1]],
        [["a", True]],
    ),
    "property names with no type": (
        {"propertyNames": {"maxLength": 1}},
        [{"a": 1}, 5],
        [{"ab": 1}],
    ),
    "a closed object with no type": (NO_OTHERS, [{}, 5], [{"a": 1}]),
    "one pattern in two parts": (
        {"allOf": [{"patternProperties": {"^a": COUNT | {k: 1}}} for k in ("minimum", "maximum")]},
        [{"a": 1}],
        [{"a": 0}, {"a": 2}],
    ),
    "no type is inferred under not": ({"not": ref("Loose")}, [{"a": "x"}], [5, {"a": 1}]),
    "null under a condition": ({"type": ["string", "null"], "not": {"const": None}}, ["a"], [None]),
    "null outside an enum": ({"type": ["string", "null"], "enum": ["a"]}, ["a"], [None]),
    "a type beside a reference": (ref("Maybe") | TEXT, ["a"], [None]),
    "const beside enum": ({"anyOf": [{"enum": ["a"], "const": "b"}, COUNT]}, [1], ["a", "b"]),
    "a union whose branch is included": (
        {"allOf": [ref("Word")], "anyOf": [ref("Word") | {"maxLength": 1}]},
        ["a"],
        ["ab", 1],
    ),
    "oneOf is exact under not": (
        COUNT | {"not": {"oneOf": [{"minimum": 1}, {"minimum": 5}]}},
        [0, 5],
        [1],
    ),
    "several matches in a oneOf": ({"oneOf": [COUNT, {"type": "number"}]}, [1], ["a"]),
    "an empty enum": (TEXT | {"enum": []}, ["a"], [1]),
    "a closed object that is extended in a condition": (
        {"type": "array", "contains": {"allOf": [ref("Closed"), obj(age=COUNT)]}},
        [[{"name": "a", "age": 1}]],
        [[{"name": "a", "other": 1}]],
    ),
    "readOnly is not required in a condition": (
        {"type": "array", "contains": ref("Stored")},
        [[{"name": "a"}]],
        [[{}]],
    ),
}


@pytest.mark.parametrize(("schema", "valid", "invalid"), CASES.values(), ids=CASES)
def test_only_valid_values_are_sent(generate, schema, valid, invalid):
    package = generate(posting(obj(["it"], it=schema), schemas=NAMED))
    assert [value for value in valid + invalid if is_sent(package, value)] == valid


def test_a_schema_that_flattens_exactly_is_stored_once(generate):
    either = {"oneOf": [obj(a=TEXT), obj(b=TEXT)], "allOf": [ref("Named")]} | CLOSED
    manifest = generate(posting(obj(it=either), schemas=NAMED)).read("manifest.json")
    assert "allOf" not in json.dumps(manifest)


def test_a_value_with_too_many_alternatives_is_still_validated(generate):
    unions = [{"anyOf": [obj([f"{n}{b}"], **{f"{n}{b}": TEXT}) for b in "abcd"]} for n in range(6)]
    package = generate(posting(obj(["it"], it={"allOf": unions})))
    assert "too-many-alternatives" in package.printed
    assert is_sent(package, {f"{n}a": "x" for n in range(6)})
    assert "`it.5a` is required" in package.refusal(
        {"it": json.dumps({f"{n}a": "x" for n in range(5)})}
    )


def test_a_file_passes_the_conditions_of_its_multipart_body(generate):
    file = {"type": "string", "format": "binary"}
    body = obj(kind=TEXT) | CLOSED | {"if": {"required": ["kind"]}, "then": obj(file=file)}
    package = generate(posting(body, media_type="multipart/form-data"))
    assert (
        b"hello"
        in package.round_trip(
            {"body": {"kind": "a", "file": {"filename": "a", "text": "hello"}}}
        ).content
    )


def test_an_error_names_the_unevaluated_property(generate):
    package = generate(posting({"allOf": [ref("Named") | CLOSED, obj(age=COUNT)]}, schemas=NAMED))
    assert "'age' was unexpected" in package.refusal({"age": 1})


@pytest.mark.parametrize(
    ("quoted", "meant"),
    [
        (
            COUNT | {"minimum": "1", "maximum": " 50", "default": "20"},
            {"minimum": 1, "maximum": 50, "default": 20},
        ),
        (
            {"type": "number", "maximum": "1e2", "exclusiveMaximum": "true"},
            {"maximum": 100, "exclusiveMaximum": True},
        ),
        (
            {"type": "number", "multipleOf": ".5", "default": "1.5"},
            {"multipleOf": 0.5, "default": 1.5},
        ),
        (TEXT | {"maxLength": "3", "default": 10}, {"maxLength": 3, "default": "10"}),
        ({"type": "boolean", "default": "False"}, {"default": False}),
        (
            {"type": "array", "minItems": "1", "uniqueItems": "true", "default": "[1]"},
            {"minItems": 1, "uniqueItems": True, "default": [1]},
        ),
        (COUNT | {"enum": ["1", "2"]}, {"enum": [1, 2]}),
        ({"allOf": [COUNT], "default": "5"}, {"default": 5}),
    ],
)
def test_quotes_around_a_bound_or_a_default_change_nothing(generate, quoted, meant):
    packages = [
        generate(posting(obj(it=one)), "--fail-on-warning") for one in (quoted, quoted | meant)
    ]
    assert as_json(packages[0].read("manifest.json")) == as_json(packages[1].read("manifest.json"))


@pytest.mark.parametrize("text", ["NaN", "1,000", "", "1e999", "true"])
def test_text_that_is_no_number_is_no_bound(generate, text):
    package = generate(posting(obj(["it"], it=COUNT | {"maximum": text})))
    assert "malformed-keyword" in package.printed
    assert package.parameters()["properties"]["it"] == COUNT
