"""Quirks of real documents, many of which the specifications do not allow."""

import json

import pytest

from tests.lowering.schemas import COUNT, TEXT, assert_survives, obj, ref
from tests.support import document, posting


def offered(package):
    return package.parameters()["properties"]


def test_all_of_is_one_object_without_its_read_only_parts(generate):
    schemas = {"Base": obj(["id", "name"], id=COUNT, name=TEXT | {"maxLength": 9})}
    extra = obj(id={"readOnly": True}, name={"maxLength": 3}, age=COUNT)
    package = generate(posting({"allOf": [ref("Base"), extra]}, schemas=schemas))
    assert list(offered(package)) == ["name", "age"]
    assert offered(package)["name"] == {"type": "string", "maxLength": 3}
    assert_survives(package, {"name": "abc", "age": 1})


def test_closed_members_of_all_of_still_merge(generate):
    members = [obj(**{name: TEXT}) | {"additionalProperties": False} for name in "ab"]
    assert_survives(generate(posting({"allOf": members})), {"a": "x", "b": "y"})


def test_read_only_means_nothing_on_a_parameter(generate):
    parameter = {"name": "id", "in": "query", "schema": COUNT | {"readOnly": True}}
    package = generate(
        document({"/a": {"get": {"operationId": "send", "parameters": [parameter]}}})
    )
    assert package.round_trip({"query": {"id": 1}}).url.query == b"id=1"


@pytest.mark.parametrize(
    "schema",
    [ref("Word"), {"allOf": [ref("Word")]}, {"oneOf": [TEXT, COUNT]}, TEXT | {"enum": ["a"]}],
)
def test_nullable_beside_anything_allows_null(generate, schema):
    source = posting(
        obj(["it"], it=schema | {"nullable": True}), schemas={"Word": TEXT}, version="3.0.3"
    )
    assert_survives(generate(source), {"it": None}, {"it": "a"})


@pytest.mark.parametrize(("version", "enforced"), [("3.0.3", False), ("3.1.0", True)])
def test_a_constraint_beside_a_reference_applies_from_openapi_3_1(generate, version, enforced):
    source = posting(
        obj(it=ref("Word") | {"maxLength": 1}), schemas={"Word": TEXT}, version=version
    )
    assert generate(source).toolset().dispatch("send", '{"it": "ab"}').ok != enforced


def test_boolean_exclusive_bounds(generate):
    share = {
        "type": "number",
        "minimum": 0,
        "exclusiveMinimum": False,
        "maximum": 1,
        "exclusiveMaximum": True,
    }
    package = generate(posting(obj(["it"], it=share), version="3.0.3"))
    assert offered(package)["it"] == {"type": "number", "minimum": 0, "exclusiveMaximum": 1}


@pytest.mark.parametrize(
    ("schema", "types"),
    [
        ({"properties": {"a": TEXT}}, ["object"]),
        ({"items": TEXT}, ["array"]),
        ({"enum": ["a", 1]}, ["string", "integer"]),
        ({"type": ["boolean", "number"]}, ["boolean", "number"]),
        ({"type": "array", "items": [TEXT, COUNT]}, ["object"]),
    ],
)
def test_a_type_is_what_the_keywords_imply(generate, schema, types):
    it = offered(generate(posting(obj(["it"], it=schema))))["it"]
    assert [branch["type"] for branch in it.get("anyOf", [it])] == types


def test_an_enum_of_scalars_on_an_array_applies_to_its_items(generate):
    tags = {"type": "array", "enum": ["a", "b"], "items": TEXT}
    assert offered(generate(posting(obj(it=tags))))["it"]["items"]["enum"] == ["a", "b"]


def test_enum_values_that_break_their_siblings_are_left_out(generate):
    words = TEXT | {"enum": ["a", "long"], "maxLength": 1}
    assert offered(generate(posting(obj(["it"], it=words))))["it"] == {
        "type": "string",
        "enum": ["a"],
    }


def test_a_required_name_that_is_not_declared_is_free_form(generate):
    package = generate(posting(obj(["a", "ghost"], a=TEXT)))
    assert_survives(package, {"a": "x", "ghost": [1]})
    assert "`ghost` is required" in package.refusal({"a": "x"})


def test_properties_beside_a_union_are_part_of_each_branch(generate):
    package = generate(posting(obj(["name"], name=TEXT) | {"oneOf": [obj(a=TEXT), obj(b=COUNT)]}))
    assert_survives(package, {"name": "n", "a": "x"}, {"name": "n", "b": 1})


def test_a_union_of_requirements_keeps_the_body_flat(generate):
    either = {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    package = generate(posting(obj(a=TEXT, b=TEXT) | either))
    assert list(offered(package)) == ["a", "b"]
    assert package.definitions["send"]["description"].endswith("Give a or b.")
    assert_survives(package, {"b": "x"})
    assert "is required" in package.refusal({})


def test_a_constant_beside_a_union_removes_the_other_branches(generate):
    branches = [obj(["kind"], kind={"const": kind}, **{kind: TEXT}) for kind in "ab"]
    package = generate(posting({"allOf": [{"oneOf": branches}, obj(kind={"const": "b"})]}))
    assert list(offered(package)) == ["kind", "b"]


@pytest.mark.parametrize("start", ["Pet", "Cat"])
def test_a_cycle_from_parent_to_child_stops_at_the_repeat(generate, start):
    schemas = {
        "Pet": obj(name=TEXT, friend=ref("Pet")) | {"oneOf": [ref("Cat"), ref("Dog")]},
        "Cat": {"allOf": [ref("Pet"), obj(lives=COUNT)]},
        "Dog": {"allOf": [ref("Pet"), obj(tricks=COUNT)]},
    }
    package = generate(posting(obj(it=ref(start)), schemas=schemas))
    assert_survives(package, {"it": {"name": "a", "lives": 9, "friend": {"tricks": 1}}})


@pytest.mark.parametrize("discriminator", ["kind", {"propertyName": "kind"}])
def test_a_parent_with_a_discriminator_offers_its_subtypes(generate, discriminator):
    schemas = {
        "Pet": obj(["kind"], kind=TEXT, friend=ref("Pet")) | {"discriminator": discriminator},
        "Cat": {"allOf": [ref("Pet"), obj(lives=COUNT)]},
        "Lion": {"allOf": [ref("Cat"), obj(mane=TEXT)]},
    }
    package = generate(posting(obj(pet=ref("Pet"), cat=ref("Cat")), schemas=schemas))
    assert "Set kind to Lion." in json.dumps(package.parameters())
    lion = {"kind": "Lion", "lives": 1, "mane": "long", "friend": {"kind": "Cat", "lives": 9}}
    assert_survives(package, {"pet": lion}, {"pet": {"kind": "Pet"}, "cat": {"kind": "Cat"}})


def test_an_untyped_schema_is_a_map_only_if_its_values_are_typed(generate):
    fields = obj(free={"additionalProperties": True}, counts={"additionalProperties": COUNT})
    package = generate(posting(fields))
    assert offered(package)["counts"]["type"] == ["array", "null"]
    assert_survives(package, {"free": 7, "counts": {"a": 1}})


@pytest.mark.parametrize(
    "schemas",
    [
        {"A": ref("A")},
        {"A": ref("B"), "B": {"allOf": [ref("A")]}},
        {"A": {"anyOf": [ref("A"), TEXT]}},
        {"A": {"anyOf": [ref("B"), TEXT]}, "B": {"anyOf": [ref("A"), COUNT]}},
    ],
)
def test_references_that_only_form_a_cycle(generate, schemas):
    assert_survives(generate(posting(obj(it=ref("A")), schemas=schemas)), {"it": "x"})


def test_a_property_declared_under_a_condition_is_offered(generate):
    condition = {"if": obj(["kind"], kind={"const": "card"}), "then": obj(["number"], number=TEXT)}
    package = generate(posting(obj(kind=TEXT) | condition))
    assert_survives(package, {"kind": "card", "number": "1"}, {"kind": "cash"})
    assert "`number` is required" in package.refusal({"kind": "card"})


def test_an_open_map_takes_a_key_that_matches_no_pattern(generate):
    package = generate(posting(obj(it={"type": "object", "patternProperties": {"^x-": COUNT}})))
    assert_survives(package, {"it": {"x-a": 1, "other": 2}})


def test_pattern_properties_are_a_map(generate):
    counts = {"type": "object", "patternProperties": {"^x-": COUNT}, "additionalProperties": False}
    package = generate(posting(obj(it=counts)))
    assert_survives(package, {"it": {"x-a": 1}})
    refusal = package.refusal({"it": [{"key": "a", "value": 1}]})
    assert refusal == "`it.a` is not a known field. The fields are: any that matches ^x-."


def test_anchors_and_recursive_references(generate):
    schemas = {
        "Word": TEXT | {"$anchor": "word"},
        "Tree": obj(name={"$ref": "#word"}, child={"$recursiveRef": "#"}),
    }
    package = generate(posting(ref("Tree"), schemas=schemas))
    assert "JSON" not in json.dumps(package.parameters())
    assert_survives(package, {"child": {"child": {"name": "x"}}})


@pytest.mark.parametrize(
    ("schema", "rule", "value"),
    [
        (ref("Missing"), "dangling-reference", [1]),
        ({"$ref": "missing.yaml#/A"}, "dangling-reference", [1]),
        ({"$ref": "http://127.0.0.1:9/a.json"}, "remote-reference", [1]),
        (COUNT | {"minimum": "one"}, "malformed-keyword", 0),
        (COUNT | {"enum": ["a"]}, "malformed-keyword", 0),
        ({"type": "text"}, "malformed-keyword", [1]),
        ({"type": "object", "properties": [1]}, "malformed-keyword", {"a": 1}),
        ("string", "malformed-keyword", "x"),
        (TEXT | {"pattern": r"^[\w-.]+$"}, "invalid-pattern", "a b"),
        (COUNT | {"default": "ten"}, "invalid-default", 1),
        (COUNT | {"minimum": 5, "maximum": 1}, "contradiction", 3),
        (COUNT | {"exclusiveMinimum": 1, "exclusiveMaximum": 2}, "contradiction", 3),
        ({"allOf": [TEXT, COUNT]}, "contradiction", 3),
        (
            {"allOf": [{"oneOf": [obj(**{f"{n}{b}": TEXT}) for b in "abcd"]} for n in range(9)]},
            "too-many-alternatives",
            {"0a": "x"},
        ),
    ],
)
def test_a_malformed_schema_warns_and_the_tool_still_works(generate, schema, rule, value):
    package = generate(posting(obj(it=schema, sound=COUNT)))
    assert f"warning: {rule}" in package.printed
    assert "api.json#/paths/~1things/post/requestBody" in package.printed
    assert "remedy:" in package.printed
    assert_survives(package, {"it": value, "sound": 1})
    assert "`sound` must be an integer" in package.refusal({"sound": "x"})


def test_path_slots_and_parameters_that_disagree(generate):
    parameters = [
        {"name": "unused", "in": "path", "schema": TEXT},
        {"$ref": "#/nowhere"},
        {"in": "query"},
    ]
    operation = {"operationId": "send", "parameters": parameters}
    package = generate(document({"/a/{id}?fixed=1#variant": {"get": operation}}))
    assert offered(package) == {"id": {"type": "string"}}
    assert package.round_trip({"path": {"id": "x"}}).url == "http://127.0.0.1/v1/a/x?fixed=1"
    for rule in (
        "undeclared-path-parameter",
        "unused-path-parameter",
        "dangling-reference",
        "malformed-parameter",
    ):
        assert rule in package.printed


def test_an_operations_parameter_overrides_its_path_items(generate):
    def shelf(schema):
        return [{"name": "shelf", "in": "path", "schema": schema}]

    item = {"parameters": shelf(COUNT), "get": {"operationId": "send", "parameters": shelf(TEXT)}}
    assert offered(generate(document({"/{shelf}": item}))) == {"shelf": TEXT}


def test_many_warnings_do_not_flood_the_terminal(generate):
    source = posting(obj(**{f"f{n}": ref(f"Missing{n}") for n in range(50)}))
    assert "and 47 more" in generate(source).printed
    assert generate(source, "--verbose").printed.count("points at nothing") == 50
