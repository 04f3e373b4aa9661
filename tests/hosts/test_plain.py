"""The plain dialect. `Package.round_trip` also takes every lossless call through it."""

import json
import subprocess
import sys

import httpx2
import jsonschema_rs
import pytest

from tests.hosts.conftest import BODY
from tests.support import ROOT, Package, document, posting
from toolcast.dialects.plain import plain_schema
from toolcast.package.manifest import read_manifest
from toolcast.prose import first_sentence

TEXT = {"type": "string"}


def closed(required=(), **properties):
    head = {"type": "object", "properties": properties}
    return head | ({"required": [*required]} if required else {}) | {"additionalProperties": False}


def schema_of(tools, name="send"):
    return next(tool for tool in tools.mcp_tools() if tool["name"] == name)["inputSchema"]


def error_of(tools, name, arguments):
    return json.loads(tools.dispatch(name, arguments, plain=True).output)["error"]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "integer", "minimum": 1},
        {"type": ["string", "null"]},
        {"type": "string", "enum": ['3" disk', "tape"]},
        {"type": "object", "additionalProperties": TEXT},
        {"type": "object"},
        {},
        {"description": "Whatever you like."},
        closed(["a"], a=TEXT, b={"type": ["integer", "null"]}),
        closed(**{'say "hi"': TEXT}),
        closed(a=TEXT) | {"additionalProperties": TEXT},
        {"anyOf": [TEXT, {"type": "object"}]},
    ],
    ids=json.dumps,
)
def test_an_ordinary_schema_comes_back_as_it_was(generate, schema):
    tools = generate(posting({"type": "object", "properties": {"it": schema}})).toolset()
    assert schema_of(tools) == closed(it=schema)


def test_a_tuple_is_a_list(generate):
    pair = {"type": "array", "prefixItems": [TEXT, {"type": "integer"}], "minItems": 1}
    tools = generate(posting({"type": "object", "properties": {"it": pair}})).toolset()
    found = schema_of(tools)["properties"]["it"]
    assert (found["prefixItems"], found["minItems"]) == (pair["prefixItems"], 1)


def test_a_tuple_has_items_for_clients_that_need_them(generate):
    pair = {"type": "array", "prefixItems": [TEXT, {"type": "integer"}]}
    found = schema_of(generate(posting(closed(it=pair))).toolset())["properties"]["it"]
    assert (found["items"], found["maxItems"]) == ({"anyOf": pair["prefixItems"]}, 2)


@pytest.mark.parametrize("flags", [[], ["--profile", "portable"], ["--budget", 50_000]])
@pytest.mark.parametrize(
    "schema",
    [
        {"type": "string", "enum": [f"zone{number}" for number in range(1200)]},
        {"type": "string", "format": "uri", "pattern": "^(?!ftp)", "maxLength": 99},
        {"type": "array", "items": TEXT, "uniqueItems": True},
        {"type": "string", "description": "A JSON object, encoded as a string."},
    ],
    ids=["enum", "text", "list", "our words"],
)
def test_nothing_of_strict_mode_reaches_a_plain_host(generate, schema, flags):
    assert schema_of(generate(posting(closed(it=schema)), *flags).toolset()) == closed(it=schema)


def test_a_tools_description_is_whole_and_has_no_strict_note(generate):
    text = "Pass null to clear a field. " + "This is more. " * 100 + "The end."
    source = posting(closed(it={"type": ["string", "null"]}))
    source["paths"]["/things"]["post"]["description"] = text
    package = generate(source)
    assert package.definitions["send"]["description"].endswith("list the field in set_null.")
    assert package.toolset().mcp_tools()[0]["description"] == text


def test_a_folded_part_keeps_its_sketch(generate):
    source = posting(closed(probe=closed(["port"], port=TEXT), retry=closed(times=TEXT), a=TEXT))
    package = generate(source, "--budget", 85)
    assert "more_fields" in package.parameters()["properties"]
    assert schema_of(package.toolset())["properties"] == {
        "probe": {"type": "object", "description": "Shape: {port: string}"},
        "retry": {"type": "object", "description": "Shape: {times?: string}"},
        "a": TEXT,
    }
    error = error_of(package.toolset(), "send", {"probe": {}})
    assert error.endswith("The shape of `probe` is {port: string}.")


def test_a_repeated_part_is_written_once(generate):
    address = closed(**{f"line{number}": TEXT for number in range(9)})
    schema = schema_of(generate(posting(closed(home=address, work=address))).toolset())
    assert list(schema["$defs"].values()) == [address]


def test_branches_that_differ_only_further_inside_are_both_reached(generate):
    union = {"anyOf": [{"properties": {"x": {"properties": {key: TEXT}}}} for key in "pq"]}
    package = generate(posting(closed(it=union)))
    package.round_trip({"body": {"it": {"x": {"q": "1"}}}})
    assert "`it.x.r` is not a known" in error_of(package.toolset(), "send", {"it": {"x": {"r": 1}}})


def test_null_is_sent_and_a_missing_field_is_not(tickets, tools):
    assert tools.dispatch("update_ticket", {"id": 7, **BODY}, plain=True).ok
    assert tools.dispatch("update_ticket", '{"id": 7, "config": "c"}', plain=True).ok
    assert [json.loads(request.content) for request in tickets.sent] == [BODY, {"config": "c"}]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({}, "`id` is required."),
        ({"id": "7"}, "`id` must have one of the types"),
        ({"id": 7, "config": None}, "`config` must have one of the types"),
        ({"id": 7, "labels": {"area": 1}}, "`labels.area` must have one of the types"),
        ({"id": 7, "labels": [{"key": "a", "value": "b"}]}, "`labels` must have one of the types"),
        ({"id": 7, "set_null": ["assignee"]}, "`set_null` is not a known field."),
        ("[7]", "`arguments` must be an object"),
    ],
)
def test_a_wrong_call_is_refused_in_plain_terms(tickets, tools, arguments, advice):
    assert error_of(tools, "update_ticket", arguments).startswith(advice)
    assert not tickets.sent


def test_a_hidden_argument_cannot_be_set(tickets, tools):
    assert "tenant" not in json.dumps(tools.mcp_tools())
    assert "not a known field" in error_of(tools, "list_tickets", {"tenant": "south"})
    assert not tickets.sent


ADDRESS = {"type": "object", "properties": {"city": TEXT, "vip": {"type": "boolean"}, "zip": TEXT}}


@pytest.mark.parametrize("budget", [[], ["--budget", 60]])
@pytest.mark.parametrize("key", ["vip", "zip", "undeclared"])
def test_plain_arguments_set_nothing_that_strict_ones_cannot(generate, key, budget):
    source = posting({"type": "object", "properties": {"address": ADDRESS}})
    package = generate(source, "--drop", "address.vip", "--pin", 'address.zip="1"', *budget)
    tools = package.toolset()
    assert key in error_of(tools, "send", {"address": {key: True if key == "vip" else "2"}})
    assert tools.dispatch("send", {"address": {"city": "Oslo"}}, plain=True).ok
    assert [json.loads(one.content) for one in package.sent] == [
        {"address": {"city": "Oslo", "zip": "1"}}
    ]


def test_a_shortened_description_is_short_for_every_host(generate):
    field = {"type": "string", "description": "A note. Nobody reviewed this sentence."}
    tools = generate(
        posting({"type": "object", "properties": {"it": field}}), "--compact"
    ).toolset()
    assert schema_of(tools)["properties"]["it"]["description"] == "A note."


def test_names_that_anthropic_refuses_are_replaced_reversibly(generate):
    names = ["Date<", "date_below", "$top", "größe", "x" * 70, "x" * 71, "a.b-c"]
    parameters = [{"name": name, "in": "query", "schema": TEXT} for name in names]
    package = generate(document({"/": {"get": {"operationId": "send", "parameters": parameters}}}))
    assert list(schema_of(package.toolset())["properties"]) == [
        *("date_below_2", "date_below", "top", "gro_e"),
        *("x" * 64, "x" * 62 + "_2", "a.b-c"),
    ]
    query = {name: str(number) for number, name in enumerate(names)}
    assert dict(package.round_trip({"query": query}).url.params) == query


def test_errors_and_the_next_page_use_the_plain_name(tickets):
    link = {"Link": '</v1/tickets?page[number]=2>; rel="next"'}
    tools = tickets.toolset(
        answer=lambda _: httpx2.Response(200, json=[], headers=link), context={"tenant": "north"}
    )
    assert error_of(tools, "list_tickets", {"page_number": 0}).startswith("`page_number` must be")
    output = json.loads(tools.dispatch("list_tickets", {}, plain=True).output)
    assert output["next_page"] == {"page_number": 2}
    assert json.loads(tools.dispatch("list_tickets", {}).output)["next_page"] == {"page[number]": 2}


def test_annotations_claim_only_what_the_method_tells(tools):
    hints = {
        tool["name"]: tuple(
            tool["annotations"].get(f"{hint}Hint")
            for hint in ("readOnly", "destructive", "idempotent")
        )
        for tool in tools.mcp_tools()
    }
    assert hints == {
        "create_ticket": (False, None, False),
        "delete_ticket": (False, True, True),
        "get_ticket": (True, False, True),
        "list_tickets": (True, False, True),
        "replace_ticket": (False, True, True),
        "update_ticket": (False, True, False),
    }


def test_a_caller_may_edit_the_definitions(tools):
    before = json.dumps([tools.mcp_tools(), tools.responses_tools()])
    for tool in tools.mcp_tools():
        tool["annotations"].clear()
        for schema in tool["inputSchema"]["properties"].values():
            schema.clear()
    assert json.dumps([tools.mcp_tools(), tools.responses_tools()]) == before


@pytest.mark.parametrize("folder", sorted((ROOT / "tests" / "formats").glob("format_[12]_*")))
def test_a_released_package_shows_no_text_that_its_strict_definitions_lack(folder):
    package = Package(folder)
    for spec in read_manifest(package.read("manifest.json")).tools:
        strict = package.parameters(spec.name)
        plain = plain_schema(spec, strict)
        jsonschema_rs.meta.validate(plain)
        assert "encoded as a string" not in json.dumps(plain)
        for field in plain["properties"].values():
            text = field.get("description", "Shape:").partition("Shape:")[0].strip()
            assert json.dumps(first_sentence(text))[1:-1] in json.dumps(strict)


def test_a_released_package_has_the_plain_dialect():
    package = Package(ROOT / "tests" / "formats" / "format_1_openapi")
    arguments = {"ticketId": 7, "assignee": None, "labels": {"a": "b"}}
    assert package.toolset().dispatch("update_ticket", arguments, plain=True).ok
    assert json.loads(package.sent[0].content) == {"assignee": None, "labels": {"a": "b"}}


@pytest.mark.parametrize(
    ("module", "library", "extra"),
    [
        ("mcp", "mcp", "mcp"),
        ("integrations.langchain", "langchain_core", "langchain"),
        ("integrations.openai_agents", "agents", "openai-agents"),
        ("integrations.pydantic_ai", "pydantic_ai", "pydantic-ai"),
    ],
)
def test_a_host_is_imported_on_use_and_names_its_extra(module, library, extra):
    program = f"""
import sys, toolcast
assert {library!r} not in sys.modules
sys.modules[{library!r}] = None
toolcast.{module}
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert f"toolcast[{extra}]" in done.stderr.splitlines()[-1]
