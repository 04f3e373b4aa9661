"""Rewrites in combination, and schemas that could grow exponentially."""

import importlib
import json
from functools import reduce

import pytest

from tests.lowering.schemas import COUNT, TEXT, assert_survives, obj, ref
from tests.support import posting, toolcast, write_source

NULL = {"type": "null"}


def array(items, **rest):
    return {"type": "array", "items": items, **rest}


def fixed(*positions):
    return {"type": "array", "prefixItems": list(positions), "minItems": len(positions)}


def offered(package):
    return package.parameters()["properties"]["it"]


def test_tuples_in_a_union_keep_their_order(generate):
    package = generate(posting(obj(it={"oneOf": [fixed(TEXT, COUNT), fixed(TEXT, COUNT, TEXT)]})))
    assert_survives(package, {"it": ["a", 1]}, {"it": ["a", 1, "b"]})
    written = '{"it": {"item_1": "a", "item_2": 1, "item_3": "b"}}'
    assert package.toolset().decode("send", written) == {"body": {"it": ["a", 1, "b"]}}


def test_items_merged_with_a_tuple_constrain_each_position(generate):
    package = generate(posting(obj(it={"allOf": [array({"maxLength": 1}), fixed(TEXT, COUNT)]})))
    assert "`it[0]` must have at most 1" in package.refusal({"it": {"item_1": "ab", "item_2": 1}})


def test_a_tuple_ends_before_a_position_that_allows_no_value(generate):
    package = generate(posting(obj(["it"], it={"prefixItems": [TEXT, False, COUNT]})))
    assert offered(package) == array(TEXT, maxItems=1)


def test_additional_properties_from_all_of_make_an_untyped_schema_a_map(generate):
    package = generate(posting(obj(["it"], it={"additionalProperties": {"allOf": [COUNT]}})))
    assert offered(package)["items"]["properties"]["value"] == COUNT


def test_the_keys_of_a_map_are_text_whatever_the_source_says(generate):
    counts = {"type": "object", "additionalProperties": COUNT, "propertyNames": COUNT}
    assert_survives(generate(posting(obj(it=counts))), {"it": {"1": 2}})


def test_a_required_key_takes_the_schema_of_its_pattern(generate):
    counts = {"type": "object", "required": ["a"], "patternProperties": {"^a": COUNT}}
    package = generate(posting(obj(it=counts)))
    assert "JSON" not in json.dumps(offered(package))
    assert_survives(package, {"it": {"a": 1, "ab": 2}})


def test_a_schema_under_dependencies_is_offered_and_enforced(generate):
    package = generate(posting(obj(a=TEXT) | {"dependencies": {"a": obj(["b"], b=TEXT)}}))
    assert_survives(package, {"a": "x", "b": "y"})
    assert "`b` is required" in package.refusal({"a": "x"})


def test_read_only_applies_in_a_nullable_union_and_under_a_condition(generate):
    body = obj(["id"], id={"anyOf": [ref("Id"), NULL]}, name=TEXT)
    body |= {"if": {"required": ["name"]}, "then": obj(serial=ref("Id"))}
    package = generate(posting(body, schemas={"Id": TEXT | {"readOnly": True}}))
    assert list(package.parameters()["properties"]) == ["name"]
    assert_survives(package, {"name": "a"})


@pytest.mark.parametrize("beside", [{"maxLength": 32}, {"pattern": "^[0-9a-f]{32}$"}])
def test_a_format_is_left_out_if_another_constraint_contradicts_it(generate, beside):
    package = generate(posting(obj(["it"], it=TEXT | {"format": "uuid"} | beside)))
    assert offered(package) == TEXT | beside | {"description": "Format: uuid."}


@pytest.mark.parametrize(
    ("schema", "contradicts"),
    [
        (array(False, minItems=1), True),
        ({"type": "number", "minimum": 0.1, "maximum": 0.2, "multipleOf": 0.5}, True),
        ({"type": "number", "minimum": 0.25, "maximum": 0.3, "multipleOf": 0.1}, False),
    ],
)
def test_constraints_that_no_value_meets_are_reported(generate, schema, contradicts):
    assert ("contradiction" in generate(posting(obj(it=schema))).printed) == contradicts


def test_a_subtype_may_add_nothing_to_a_parent_that_declares_nothing(generate):
    schemas = {"Pet": {"type": "object", "discriminator": "kind"}, "Cat": {"allOf": [ref("Pet")]}}
    assert_survives(generate(posting(obj(it=ref("Pet")), schemas=schemas)), {"it": {"kind": "Cat"}})


def test_two_schemas_with_the_same_name_stay_distinct(generate):
    body = obj(a={"$ref": "#/definitions/Id"}, b=ref("Id"))
    package = generate(posting(body, schemas={"Id": COUNT}, definitions={"Id": TEXT}))
    assert_survives(package, {"a": "x", "b": 1})


def test_an_embedded_schema_finds_its_own_definitions(generate):
    body = obj(["it"], it={"$ref": "#/$defs/Size"}) | {"$defs": {"Size": COUNT}}
    assert offered(generate(posting(body))) == COUNT


def test_a_long_union_of_constants_is_still_an_enum(generate):
    package = generate(posting(obj(it={"oneOf": [{"const": f"v{n}"} for n in range(1_200)]})))
    assert "One of 1,200 fixed values" in offered(package)["description"]
    assert "`it` must be one of" in package.refusal({"it": "other"})


def test_unions_of_unions_are_not_expanded_into_a_tree(tmp_path):
    schemas = {
        f"{side}{n}": {"anyOf": [ref(f"A{n + 1}"), ref(f"B{n + 1}")]}
        for n in range(30)
        for side in "AB"
    }
    source = posting(obj(it=ref("A0")), schemas=schemas | {"A30": TEXT, "B30": COUNT})
    assert toolcast("list", write_source(tmp_path, source)).exit_code == 0


def test_properties_beside_nested_unions_are_not_copied_without_end(generate):
    either = {"oneOf": [obj(**{name: TEXT}) for name in "abcde"]}
    package = generate(posting(reduce(lambda inner, _: obj(it=inner) | either, range(9), COUNT)))
    assert_survives(package, reduce(lambda inner, _: {"it": inner, "e": "x"}, range(9), 1))


def test_a_fault_deep_in_a_recursive_union_is_found_quickly(generate):
    groups = [obj(["op"], op={"const": op}, of=array(ref("Rule"))) for op in ("all", "any", "none")]
    rule = {"oneOf": [*groups, obj(["n"], n=COUNT | {"minimum": 5})]}
    package = generate(posting(obj(it=ref("Rule")), schemas={"Rule": rule}))
    value = reduce(lambda inner, _: {"op": "none", "of": [inner]}, range(30), {"n": 1})
    assert package.refusal({"it": value}) == f"`it{'.of[0]' * 30}.n` must be at least 5."


def test_an_error_in_the_whole_body_is_not_blamed_on_its_additional_properties(generate):
    body = obj(a=TEXT) | {"additionalProperties": COUNT, "minProperties": 1}
    assert generate(posting(body)).refusal({}).startswith("`body` must have at least 1")


def test_aliases_of_free_objects_and_nested_lists_keep_their_members(generate):
    schemas = {"Free": {"type": "object"}, "Nested": array({"anyOf": [ref("Nested"), TEXT]})}
    package = generate(posting(obj(a=ref("Free"), b=ref("Nested")), schemas=schemas))
    importlib.import_module(f"{package.module.__name__}.types")
    written = (package.folder / "types.py").read_text(encoding="utf-8")
    assert "Free: TypeAlias = dict[str, Any]" in written
    assert 'Nested: TypeAlias = list[Union["Nested", str]]' in written
