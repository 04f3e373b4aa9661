"""`lint` on lists of tool definitions."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pipeline.support import INTEGER, STRING
from tests.support import ROOT, toolcast, write_source
from toolcast.dialects import strict


def closed(**properties):
    rest = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **rest}


def tool(parameters=None, **rest):
    parameters = closed() if parameters is None else parameters
    return {"type": "function", "name": "f", "strict": True, "parameters": parameters, **rest}


def taking(schema):
    return tool(closed(v=schema))


def for_chat(flat):
    return {"type": flat["type"], "function": {k: v for k, v in flat.items() if k != "type"}}


def nested(levels):
    return closed(v=nested(levels - 1)) if levels else STRING


def enum(count, width=1):
    return STRING | {"enum": [str(n).zfill(width) for n in range(count)]}


def lint(folder, tools):
    return toolcast("lint", write_source(folder, tools, "tools.json"))


V = "parameters/properties/v"
FAULTS = [
    ("strict-tool", "strict", tool(strict=False)),
    ("strict-name", "name", tool(name="a.b")),
    ("strict-name", "name", tool(name="a" * 65)),
    ("strict-root", "parameters", tool(STRING)),
    ("strict-root", "parameters", tool() | {"parameters": None}),
    ("strict-root", "parameters", tool(closed() | {"anyOf": [closed()]})),
    ("strict-type", V, taking({"description": "Anything."})),
    ("strict-type", V, taking(True)),
    ("strict-type", V, taking({"const": "a"})),
    ("strict-type", f"{V}/items", taking({"type": "array"})),
    ("strict-keyword", V, taking({"oneOf": [STRING, INTEGER]})),
    ("strict-keyword", V, taking(STRING | {"nullable": True})),
    ("strict-keyword", V, taking({"type": "array", "items": STRING, "uniqueItems": True})),
    ("strict-keyword", V, taking(INTEGER | {"minimum": 0, "exclusiveMinimum": True})),
    ("strict-object", V, taking(closed() | {"additionalProperties": STRING})),
    ("strict-object", V, taking({"type": "object", "additionalProperties": False})),
    ("strict-required", V, taking(closed(a=STRING) | {"required": []})),
    ("strict-required", V, taking(closed() | {"required": ["a"]})),
    ("strict-ref", V, taking({"$ref": "#", "description": "Again."})),
    ("strict-ref", V, taking({"$ref": "#/properties/v"})),
    ("strict-enum", V, taking(STRING | {"enum": ['"']})),
    ("strict-enum", V, taking(STRING | {"enum": [1]})),
    ("strict-enum", V, taking(STRING | {"enum": ["a"], "pattern": "^b$"})),
    ("strict-enum", V, taking(enum(251, width=60))),
    ("strict-format", V, taking(STRING | {"format": "uri"})),
    ("strict-pattern", V, taking(STRING | {"pattern": "^(?!a)"})),
    ("strict-pattern", V, taking(STRING | {"pattern": r"\p{L}"})),
    ("strict-limit", "parameters" + "/properties/v" * 10, tool(nested(11))),
    ("strict-limit", "parameters", taking(enum(1_001))),
    ("strict-limit", "parameters", taking(STRING | {"const": "a" * 120_000})),
    ("strict-limit", "parameters", tool(closed(**{f"p{n}": STRING for n in range(5_001)}))),
]


@pytest.mark.parametrize(("rule", "place", "faulty"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_fault_has_its_rule_place_and_remedy(tmp_path, rule, place, faulty):
    for definition, at in ((faulty, "#/0"), (for_chat(faulty), "#/0/function")):
        done = lint(tmp_path, [definition])
        assert done.exit_code == 1
        assert done.output.startswith(f"error: {rule}\n")
        assert f"tools.json{at}/{place}\n" in done.output
        assert f"remedy: {strict.REMEDIES[rule]}" in done.output
        assert done.output.endswith(": 1 error, 0 warnings.\n")


def test_every_rule_has_a_test_case():
    assert {fault[0] for fault in FAULTS} == strict.REMEDIES.keys()


def test_valid_strict_definitions_get_no_findings(tmp_path):
    shared = closed(v={"$ref": "#/$defs/A"}, again={"anyOf": [{"$ref": "#"}, {"type": "null"}]})
    functions = [
        tool(shared | {"$defs": {"A": nested(10)}}),
        taking(enum(1_000)),
        taking({"type": "integer", "format": "int64"}),
        taking(STRING | {"anyOf": [STRING | {"format": "date"}], "maxLength": 10}),
        taking(STRING | {"pattern": r"^\(?=$", "title": "V", "default": "="}),
    ]
    others = [
        {"type": "web_search"},
        {"type": "tool_search", "execution": "client", "parameters": {"type": "object"}},
        {"type": "custom", "name": "grammar"},
        {"type": "namespace", "name": "inner", "tools": [tool(name="f0")]},
    ]
    named = [one | {"name": f"f{n}"} for n, one in enumerate(functions)]
    assert lint(tmp_path, named + others).output.endswith(": 0 errors, 0 warnings.\n")


@pytest.mark.parametrize("name", ["chat.json", "responses.json"])
def test_generated_tools_are_clean(name):
    done = toolcast("lint", ROOT / "generated" / "helpdesk" / name)
    assert done.output.endswith(": 0 errors, 0 warnings.\n")


def test_every_fault_is_reported_at_once(tmp_path):
    link = STRING | {"format": "uri"}
    untyped = {"items": {"oneOf": [link, link, link, link]}}
    inner = {"type": "namespace", "tools": [taking(link)]}
    done = lint(tmp_path, [taking(untyped), tool(), inner, for_chat(tool(type="fn", name="g"))])
    assert re.findall(r"tools\.json#/(.*)", done.output) == [
        *(f"0/{V}/items/oneOf/{n}" for n in range(4)),
        f"2/tools/0/{V}",
        f"0/{V}/items",
        "1/name",
        "3/type",
        f"0/{V}",
    ]


@pytest.mark.parametrize(
    ("tools", "said"),
    [
        ([taking({"type": ["string", "null"], "enum": ["a"]})], "the enum does not"),
        ([for_chat(tool(name=f"f{n}")) for n in range(129)], "request takes 128"),
    ],
)
def test_a_definition_that_openai_may_accept_gets_only_a_warning(tmp_path, tools, said):
    done = lint(tmp_path, tools)
    assert done.exit_code == 0
    assert said in done.output


@pytest.mark.parametrize("text", ["", "[", "{}", '"tools"'])
def test_a_file_that_is_not_a_list_is_an_error(tmp_path, text):
    assert lint(tmp_path, text).exit_code == 2


WORDS = "type properties required items anyOf oneOf enum const $ref $defs pattern format minimum"
LEAVES = st.sampled_from([None, True, 0, 1.5, "", "(", "#", *strict.OPENAI.constraints])
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(WORDS.split()), inner),
    max_leaves=12,
)


@settings(deadline=None, database=None, derandomize=True)
@given(SCHEMAS, st.sampled_from(list(strict.OPENAI.constraints)))
def test_checking_arbitrary_json_never_raises(schema, kind):
    typed = schema | {"type": kind} if isinstance(schema, dict) else schema
    for definition in (tool(schema), taking(schema), taking(typed)):
        assert {one.rule for one in strict.violations(definition)} <= strict.REMEDIES.keys()
