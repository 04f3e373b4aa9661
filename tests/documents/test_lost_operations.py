"""Everything that a document offers gives a tool or a warning."""

import json
from contextlib import chdir

import pytest

from tests.support import document, generate_into, toolcast, write_source
from toolcast.testing import MockAPI

HEAD = "openapi: 3.1.0\ninfo: {title: T, version: '1'}\nservers: [{url: 'http://127.0.0.1'}]\n"
JSON_HEAD = '{"openapi": "3.1.0", "paths": '


def swagger(**parts):
    return {"swagger": "2.0", "info": {"title": "T", "version": "1"}, **parts}


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.yaml", HEAD + "paths:\n  /x: {get: {}}\n  /x: {put: {}}", "#/paths/~1x"),
        ("a.yaml", HEAD + "paths: {/x: {get: {summary: a}, 'get': {}}}", "#/paths/~1x/get"),
        ("a.yaml", HEAD + "paths: {/x: {get: {}}}\npaths: {/y: {get: {}}}", "#/paths"),
        ("a.json", JSON_HEAD + '{"/x": {"get": {}}, "\\/x": {"put": {}}}}', "#/paths/~1x"),
        ("a.json", JSON_HEAD + '{"/x": {"get": {"a": [{"b": 1, "b": 2}]}}}}', "/get/a/0/b"),
    ],
)
def test_a_repeated_key_is_reported_at_its_place(tmp_path, name, text, place):
    printed = generate_into(tmp_path, text, name=name).printed
    assert "repeated-key" in printed
    assert f"{place}\n" in printed


def test_a_repeated_key_is_reported_in_any_file(tmp_path):
    write_source(tmp_path, "get: {summary: a}\nget: {summary: b}", "item.yaml")
    package = generate_into(tmp_path, document({"/x": {"$ref": "item.yaml"}}))
    assert "item.yaml#/get" in package.printed


def test_a_key_that_loses_nothing_is_not_reported(tmp_path):
    paths = "paths:\n  /x: &x {get: {summary: a, summary: a}}\n  /y: {<<: *x, get: {summary: b}}"
    assert "warning" not in generate_into(tmp_path, HEAD + paths).printed


def test_a_method_is_read_in_any_case(tmp_path):
    item = {key: {"operationId": f"op_{n}"} for n, key in enumerate(["Put", "POST", "post"])}
    package = generate_into(tmp_path, document({"/x": item}))
    sent = [package.round_trip({}, f"op_{n}") for n in range(3)]
    assert [request.method for request in sent] == ["PUT", "POST", "POST"]
    assert {str(request.url) for request in sent} == {"http://127.0.0.1/v1/x"}


@pytest.mark.parametrize(
    "item",
    [
        {"x-amazon-apigateway-any-method": {}},
        {"x-yc-apigateway-any-method": {"operationId": "proxy"}},
        {"ANY": {}},
        {"propfind": {"responses": {}}},
        {"connect": {"summary": "Open a tunnel."}},
    ],
)
def test_an_operation_without_a_method_is_skipped_with_a_warning(tmp_path, item):
    source = document({"/x": {"get": {}, "x-owner": {"team": "a"}}, "/y": item})
    package = generate_into(tmp_path, source)
    assert "unknown-method" in package.printed
    assert len(package.read("manifest.json")["skipped"]) == 1
    assert "warning" not in generate_into(tmp_path, source, "--exclude", "path:/y").printed


@pytest.mark.parametrize(
    "rest",
    [
        "  /y:\n  get: {summary: Lost}",
        "  /y:\n    /z: {get: {summary: Lost}}",
        "  /y: [{get: {summary: Lost}}]",
        "  /y: {allOf: [{get: {summary: Lost}}]}",
        "  /y: ./y.yaml",
        "      post: {summary: Lost}",
        "/y: {get: {summary: Lost}}",
    ],
)
def test_a_misplaced_operation_is_reported(tmp_path, rest):
    package = generate_into(tmp_path, f"{HEAD}paths:\n  /x:\n    get:\n      summary: Kept\n{rest}")
    assert "misplaced-operation" in package.printed
    assert "1 tool, 1 warning" in package.printed


def test_paths_beside_a_reference_are_read(tmp_path):
    text = HEAD + "x-more: {/y: {get: {}}}\npaths: {$ref: '#/x-more', /x: {get: {}}}"
    assert "2 tools;" in generate_into(tmp_path, text).printed


@pytest.mark.parametrize(
    "operation",
    [
        {"parameters": {"name": "a", "in": "query"}},
        {"parameters": [{"name": "a", "in": "body"}, {"name": "b", "in": "body"}]},
        {"parameters": [{"name": "a", "in": "formData"}, {"name": "b", "in": "body"}]},
        {"parameters": [{"name": "a", "in": "formData"}], "requestBody": {"content": {}}},
        {"requestBody": {"schema": {"type": "string"}}},
    ],
)
def test_an_argument_that_cannot_be_sent_is_reported(tmp_path, operation):
    assert "dropped" in generate_into(tmp_path, document({"/x": {"post": operation}})).printed


def test_operations_under_x_ms_paths_send_their_query_once(tmp_path):
    comp = {"name": "comp", "in": "query", "type": "string", "enum": ["list"]}
    overloads = {
        "/x": {"get": {"operationId": "again"}},
        "/x?op=b": {"get": {"operationId": "fixed"}},
        "/x?op=b&comp=list": {"get": {"operationId": "declared", "parameters": [comp]}},
        "/x?_overload=copy": {"get": {"operationId": "overload"}},
    }
    source = swagger(host="127.0.0.1", paths={"/x": {"get": {}}}, **{"x-ms-paths": overloads})
    package = generate_into(tmp_path, source)
    for name, query in {"get_x": "", "again": "", "fixed": "op=b", "overload": ""}.items():
        assert package.round_trip({}, name).url.query.decode() == query
    request = package.round_trip({"query": {"comp": "list"}}, "declared")
    assert request.url.query == b"op=b&comp=list"
    assert "comp" in package.refusal({"comp": None}, "declared")


@pytest.mark.parametrize(
    ("host", "variables"),
    [
        ({"hostTemplate": "127.0.0.{n}/a", "parameters": [{"$ref": "#/parameters/N"}]}, {}),
        ({"hostTemplate": "{at}/a", "useSchemePrefix": False}, {"at": "https://127.0.0.1"}),
    ],
)
def test_a_parameterized_host_is_the_server(tmp_path, host, variables):
    parts = {"x-ms-parameterized-host": host, "parameters": {"N": {"name": "n", "default": "1"}}}
    package = generate_into(tmp_path, swagger(basePath="/b", paths={"/x": {"get": {}}}, **parts))
    request = package.round_trip({}, "get_x", server_variables=variables)
    assert request.url == "https://127.0.0.1/a/b/x"


def test_a_credential_given_as_a_default_or_an_example_is_not_written(tmp_path):
    text = {"type": "string"}
    parameters = [
        {"name": "subscription-key", "in": "header", "schema": text | {"default": "s3cret"}},
        {"name": "jwt", "in": "query", "schema": text, "example": "s3cret"},
        {"name": "as", "in": "query", "schema": text, "example": "sk-s3cret0123456789"},
        {"name": "auth", "in": "query", "schema": {"enum": ["a", "b"], "default": "b"}},
    ]
    fields = {"client_secret": text | {"default": "s3cret"}, "db": {"default": "a://b:s3cret@c"}}
    fields |= {"jwt": {"allOf": [{"default": "s3cret"}]}, "by": {"default": {"pwd": ["s3cret"]}}}
    parameters.append({"name": "login", "in": "query", "schema": {"properties": fields}})
    package = generate_into(tmp_path, document({"/x": {"get": {"parameters": parameters}}}))
    assert "s3cret" not in json.dumps([package.definitions, package.read("manifest.json")])
    assert "efault" in package.parameters("get_x")["properties"]["auth"]["description"]


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ([], "get_pets_by_id"),
        (["--prefix", "zoo_"], "zoo_get_pets_by_id"),
        (["--rename", "get_pets_by_id=get_pets", "--rename", "get_pets=every"], "get_pets"),
    ],
)
def test_the_mock_api_takes_a_tools_name(tmp_path, flags, name):
    paths = {"/pets": {"get": {}}, "/pets/{id}": {"get": {}}}
    file = write_source(tmp_path, document(paths), f"{name}.json")
    api = MockAPI(file)
    tools = generate_into(tmp_path, file, *flags).module.toolset(http_client=api.client())
    api.reply(name, json={"name": "Rex"})
    assert tools.dispatch(name, {"id": "1"}).value == {"name": "Rex"}


@pytest.mark.parametrize("arguments", [[], ["../api.json"]])
def test_lint_reads_the_configuration(tmp_path, arguments):
    token = {"name": "token", "in": "query", "schema": {"type": "string"}}
    operation = {"operationId": "9f86d081884c7d659a2feaa0c55ad015", "parameters": [token]}
    operation["responses"] = {"200": {"description": "Done."}}
    write_source(tmp_path, document({"/x": {"get": operation}}))
    (tmp_path / "below").mkdir()
    with chdir(tmp_path / "below"):
        assert "3 warnings" in toolcast("lint", "../api.json").output
        settings = "hide = ['token']\nnames = 'route'\ndescribe = {get_x = 'Get it.'}"
        head = "[[toolsets]]\nsource = 'api.json'\noutput = 'out'\n"
        write_source(tmp_path, head + settings, "toolcast.toml")
        assert "api.json: 0 errors, 0 warnings." in toolcast("lint", *arguments).output
