"""Schemas that are shared, recursive, or past one of OpenAI's limits."""

import json
from functools import reduce

from tests.lowering.schemas import COUNT, TEXT, assert_survives, obj, ref
from tests.support import posting


def enum(count, prefix="v"):
    return {"type": "string", "enum": [f"{prefix}{n}" for n in range(count)]}


def test_a_recursive_schema_moves_to_defs(generate):
    node = obj(["name"], name=TEXT, children={"type": "array", "items": ref("Node")})
    package = generate(posting(obj(root=ref("Node")), schemas={"Node": node}))
    assert list(package.parameters()["$defs"]) == ["Node"]
    assert_survives(package, {"root": {"name": "a", "children": [{"name": "b", "children": []}]}})


def test_recursion_through_all_of_terminates(generate):
    node = obj(name=TEXT, child={"allOf": [ref("Node"), obj(age=COUNT)]})
    package = generate(posting(ref("Node"), schemas={"Node": node}))
    assert_survives(package, {"child": {"age": 1, "child": {"child": {"age": 3, "name": "c"}}}})


def test_a_graph_is_not_expanded_into_a_tree(generate):
    schemas = {f"S{n}": obj(left=ref(f"S{n + 1}"), right=ref(f"S{n + 1}")) for n in range(60)}
    package = generate(posting(ref("S0"), schemas=schemas | {"S60": TEXT}))
    assert len(json.dumps(package.parameters())) < 30_000
    assert "JSON" not in json.dumps(package.parameters())


def test_a_repeated_inline_schema_is_written_once(generate):
    address = obj(**{name: TEXT | {"description": f"The {name}."} for name in ("street", "city")})
    package = generate(posting(obj(billing=address, shipping=address)))
    assert json.dumps(package.parameters()).count("The street.") == 1
    assert_survives(package, {"billing": {"city": "a"}, "shipping": {"street": "b"}})


def test_deep_objects_move_to_defs_and_keep_their_structure(generate):
    schema = reduce(lambda inner, _: obj(down=inner), range(25), obj(bottom=COUNT))
    package = generate(posting(schema))
    assert len(package.parameters()["$defs"]) == 2
    assert '"bottom": {' in json.dumps(package.parameters())
    assert_survives(package, reduce(lambda inner, _: {"down": inner}, range(25), {"bottom": 1}))


def test_repeated_enums_are_shared_before_any_is_given_up(generate):
    package = generate(posting(obj(**{f"f{n}": enum(400) for n in range(5)})))
    assert [len(shared["enum"]) for shared in package.parameters()["$defs"].values()] == [400]
    assert "size-limit" not in package.printed


def test_the_largest_enum_is_given_up_first_and_still_enforced(generate):
    package = generate(posting(obj(["big", "small"], big=enum(900), small=enum(200, "s"))))
    big, small = package.parameters()["properties"].values()
    assert ("enum" in big, "enum" in small) == (False, True)
    assert "One of 900 fixed values" in big["description"]
    assert "size-limit" in package.printed
    assert_survives(package, {"big": "v899", "small": "s1"})
    assert "`big` must be one of" in package.refusal({"big": "v900", "small": "s1"})


def test_an_enum_over_the_per_enum_limit_is_described_and_enforced(generate):
    package = generate(posting(obj(["it"], it=enum(300, "x" * 60))))
    assert "enum" not in package.parameters()["properties"]["it"]
    assert "`it` must be one of" in package.refusal({"it": "other"})


def test_the_deepest_object_becomes_a_json_string_and_is_still_validated(generate):
    def wide(prefix, **more):
        return obj(**{f"{prefix}{n}": COUNT for n in range(2_000)}, **more)

    package = generate(posting(wide("a", middle=wide("b", deep=wide("c"), colour=enum(3)))))
    middle = package.parameters()["properties"]["middle"]["properties"]
    assert middle["deep"]["type"] == ["string", "null"]
    assert "enum" in middle["colour"]
    assert_survives(package, {"middle": {"b1": 1, "deep": {"c1": 2}}})
    assert "`middle.deep.c1`" in package.refusal({"middle": {"deep": '{"c1": "x"}'}})


def test_a_tool_that_cannot_fit_is_skipped_with_its_reason(generate):
    source = posting(obj(**{f"f{n}": COUNT for n in range(5_001)}))
    source["paths"]["/ping"] = {"get": {}}
    package = generate(source)
    (skipped,) = package.read("manifest.json")["skipped"]
    assert skipped["source"] == "POST /things"
    assert "5,001 properties" in skipped["reason"]
    assert "1 tool, 1 skipped" in package.printed


def test_a_value_that_must_contain_itself_is_reported(generate):
    package = generate(posting(ref("Loop"), schemas={"Loop": obj(["next"], next=ref("Loop"))}))
    assert "endless-recursion" in package.printed
