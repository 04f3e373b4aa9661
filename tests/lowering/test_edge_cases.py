"""Behaviour of lowering and the codec that only a rare schema shows."""

import json

import pytest

from tests.lowering.schemas import COUNT, TEXT, assert_survives, obj, ref
from tests.support import posting, toolcast, write_source


def test_a_tuple_that_needs_more_items_than_it_types_can_be_written(generate):
    row = {"type": "array", "prefixItems": [TEXT, COUNT], "minItems": 3}
    assert_survives(generate(posting(obj(row=row))), {"row": ["a", 1, True]})


def test_a_value_that_mixes_two_branches_cannot_be_encoded(generate):
    tools = generate(posting(obj(pet={"anyOf": [obj(a=TEXT), obj(b=TEXT)]}))).toolset()
    with pytest.raises(ValueError, match=r"`\S*pet\S*` "):
        tools.encode("send", {"body": {"pet": {"a": "x", "b": "y"}}})


def test_a_further_field_cannot_repeat_a_declared_one(generate):
    package = generate(posting(obj(item=obj(size=COUNT) | {"additionalProperties": COUNT})))
    repeated = {"additional_properties": [{"key": "size", "value": 1}]}
    assert "Give it in its own field." in package.refusal({"item": repeated})


def test_a_fault_in_a_map_of_recursive_values_is_reported_with_its_path(generate):
    children = {"type": "object", "additionalProperties": ref("Node")}
    node = obj(size=COUNT | {"minimum": 1}, children=children)
    package = generate(posting(obj(root=ref("Node")), schemas={"Node": node}))
    root = {"children": [{"key": "a", "value": {"size": 0}}]}
    assert package.refusal({"root": root}) == "`root.children.a.size` must be at least 1."


def test_a_recursive_schema_with_no_usable_name_gets_a_plain_one(generate):
    package = generate(posting(obj(root=ref("-")), schemas={"-": obj(next=ref("-"))}))
    assert list(package.parameters()["$defs"]) == ["Value"]


def test_list_counts_a_shared_schema_once(tmp_path):
    large = obj(**{f"field{number}": TEXT for number in range(150)})
    source = posting(obj(first=ref("Large"), second=ref("Large")), schemas={"Large": large})
    printed = toolcast("list", write_source(tmp_path, source)).output
    (line,) = [line for line in printed.splitlines() if "largest" in line]
    assert "first" in line
    assert "second." not in line


def test_a_budget_cuts_the_tools_description_less_than_a_fields(generate):
    prose = " ".join(f"This is sentence number {number}." for number in range(30))
    source = posting(obj(a=TEXT | {"description": prose}))
    source["paths"]["/things"]["post"]["description"] = prose
    definition = generate(source, "--budget", 200).definitions["send"]
    of_field = definition["parameters"]["properties"]["a"]["description"]
    assert len(of_field) * 1.5 < len(definition["description"]) < len(prose)


def test_a_small_object_has_no_string_for_a_single_field(generate):
    large = obj(**{f"field{number}": TEXT for number in range(60)})
    package = generate(posting(obj(["id"], id=COUNT, large=large)), "--budget", 1)
    assert list(package.parameters()["properties"]) == ["id", "large"]
    assert json.loads(package.round_trip({"body": {"id": 1, "large": {}}}).content)["large"] == {}


def test_the_range_of_a_javascript_integer_is_not_shown(generate):
    package = generate(posting(obj(["id"], id=COUNT | {"maximum": 2**53 - 1})))
    assert package.parameters()["properties"]["id"] == COUNT


def test_a_field_that_needs_others_names_them_all(generate):
    card = obj(number=TEXT, month=COUNT, year=COUNT)
    card["dependentRequired"] = {"number": ["month", "year"]}
    package = generate(posting(obj(["card"], card=card)))
    assert "number needs month, year." in package.parameters()["properties"]["card"]["description"]


def test_a_field_may_allow_only_null(generate):
    assert_survives(generate(posting(obj(["none"], none={"type": "null"}))), {"none": None})


def test_union_branches_with_the_same_optional_field_get_no_tag(generate):
    branches = [
        obj(["id"], id=COUNT | bound, note=TEXT) for bound in ({"maximum": 1}, {"minimum": 9})
    ]
    tools = generate(posting(obj(["value"], value={"anyOf": branches}))).toolset()
    for number in (1, 9):
        arguments = tools.encode("send", {"body": {"value": {"id": number}}})
        assert arguments == {"value": {"id": number, "note": None}}


def test_list_ends_in_a_large_recursive_schema(tmp_path):
    node = obj(**{f"field{number}": TEXT for number in range(150)}, next=ref("Node"))
    source = posting(obj(root=ref("Node")), schemas={"Node": node})
    assert "root." in toolcast("list", write_source(tmp_path, source)).output
