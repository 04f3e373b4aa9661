"""A definition must not mislead, in either dialect."""

import json

import pytest

from tests.lowering.schemas import COUNT, TEXT, obj, ref
from tests.support import document, generate_into, posting


def both_dialects(package):
    return package.parameters(), package.toolset().mcp_tools()[0]["inputSchema"]


@pytest.mark.parametrize("flags", [[], ["--compact"]])
@pytest.mark.parametrize(
    "names",
    [
        {"x-enumNames": ["Calm", "Urgent"]},
        {"x-enum-varnames": ["Calm", "Urgent"]},
        {"x-enumNames": {"0": "Calm", "5": "Urgent"}},
        {"x-enumNames": {"Calm": 0, "Urgent": 5}},
        {"x-ms-enum": {"values": [{"value": 0, "name": "Calm"}, {"value": 5, "name": "Urgent"}]}},
    ],
)
def test_a_numbered_enum_shows_its_names(generate, names, flags):
    level = COUNT | {"enum": [0, 5], "description": "A level. It sorts the queue."} | names
    body = obj(level=ref("Level") | {"description": "How soon. Ask first."})
    package = generate(posting(body, schemas={"Level": level}), *flags)
    for schema in both_dialects(package):
        assert schema["properties"]["level"]["description"].endswith(" 0 = Calm, 5 = Urgent.")


LEVELS, NAMES = COUNT | {"enum": [0, 5]}, {"x-enum-varnames": ["Calm", "Urgent"]}


@pytest.mark.parametrize(
    ("parameter", "said"),
    [
        ({"schema": LEVELS} | NAMES, "0 = Calm, 5 = Urgent."),
        ({"schema": {"type": "array", "items": LEVELS} | NAMES}, "0 = Calm, 5 = Urgent."),
        ({"schema": ref("Level") | NAMES}, "0 = Calm, 5 = Urgent."),
        ({"schema": {"allOf": [ref("Level")]} | NAMES}, "0 = Calm, 5 = Urgent."),
        ({"schema": {"allOf": [LEVELS | NAMES, {"enum": [5]}]}}, "5 = Urgent."),
    ],
    ids=["parameter", "list", "reference", "allOf", "fewer values"],
)
def test_names_may_stand_outside_their_enum(generate, parameter, said):
    operation = {"operationId": "send", "parameters": [{"name": "n", "in": "query"} | parameter]}
    source = document({"/a": {"get": operation}}, components={"schemas": {"Level": LEVELS}})
    for dialect in both_dialects(generate(source)):
        assert dialect["properties"]["n"]["description"] == said


@pytest.mark.parametrize(
    "enum",
    [
        {"enum": ["a", "b"], "x-enumNames": ["Calm", "Urgent"]},
        {"enum": [0, 5], "x-enumNames": ["Calm"]},
        {"enum": [0, 5], "x-enumNames": ["Calm", "Urgent"], "description": "0: Calm; 5: Urgent"},
    ],
    ids=["words", "too few names", "already said"],
)
def test_names_that_add_nothing_or_do_not_line_up_are_left_out(generate, enum):
    assert "= Calm" not in json.dumps(generate(posting(obj(level=enum))).parameters())


@pytest.mark.parametrize(
    ("fields", "name"),
    [(["tags_to_add", "tags_to_delete"], "Tags"), (["allow", "deny"], "Value")],
)
def test_a_shared_shape_is_named_for_all_its_uses(generate, fields, name):
    tags = {"type": "array", "items": obj(key=TEXT, value=TEXT)}
    package = generate(posting(obj(**dict.fromkeys(fields, tags))))
    assert list(package.parameters()["$defs"]) == [name]


@pytest.mark.parametrize(
    ("fields", "target", "names"),
    [
        (["tags_to_add", "tags_to_delete"], "TagsToAdd", ["Tags", "Value"]),
        (["allow", "deny"], "Rules/properties/allow", ["Value", "Value"]),
        (["user", "owner"], "User", ["User", "User"]),
    ],
)
def test_a_referenced_shape_is_not_named_after_one_use(generate, fields, target, names):
    tags = {"type": "array", "items": obj(**{f"field_{n}": TEXT for n in range(12)})}
    schemas = {"TagsToAdd": tags, "User": tags, "Rules": obj(allow=tags)}
    package = generate(posting(obj(**dict.fromkeys(fields, ref(target))), schemas=schemas))
    assert [name for dialect in both_dialects(package) for name in dialect["$defs"]] == names


@pytest.mark.parametrize("schema", [{"type": ["string", "null"]}, ref("Id")])
def test_a_path_parameter_is_never_null(generate, schema):
    parameter = {"name": "id", "in": "path", "description": "Which.", "schema": schema}
    paths = {"/a/{id}": {"get": {"operationId": "send", "parameters": [parameter]}}}
    schemas = {"Id": {"anyOf": [TEXT, {"type": "null"}]}}
    for dialect in both_dialects(generate(document(paths, components={"schemas": schemas}))):
        assert dialect["properties"]["id"] == {"type": "string", "description": "Which."}


def test_a_value_with_no_type_says_how_to_write_a_number_and_a_text(generate):
    package = generate(posting(obj(it={})))
    assert '4 is a number, and "4"' in package.parameters()["properties"]["it"]["description"]
    for written, meant in [("4", 4), ('"4"', "4")]:
        assert package.toolset().decode("send", {"it": written}) == {"body": {"it": meant}}


def test_a_default_that_is_named_none_is_no_talk_of_null(tmp_path):
    mode = {"type": ["string", "null"], "default": "None"}
    package = generate_into(tmp_path, posting({"type": "object", "properties": {"mode": mode}}))
    assert "set_null" not in package.parameters()["properties"]["mode"]["description"]
