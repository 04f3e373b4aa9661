"""`lint` on OpenAPI documents, and the flags `--validate` and `--fail-on-warning`."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.pipeline.support import CONFIGURATION, STRING, contents, getting, query, record, ref
from tests.support import HELPDESK, toolcast, write_source

INVALID = getting(summary="Find.", colour="red")
WARNED = getting(query("q", STRING | {"maxLength": "long"}))
VERSIONS = ["3.0.3", "3.1.0", "3.2.0"]


def lint(folder, source):
    return toolcast("lint", write_source(folder, source))


def test_a_good_document_is_clean():
    assert toolcast("lint", HELPDESK).output == f"{HELPDESK}: 0 errors, 0 warnings.\n"


@pytest.mark.parametrize("version", VERSIONS)
def test_the_validators_findings_are_errors(tmp_path, version):
    done = lint(tmp_path, INVALID | {"openapi": version})
    assert done.exit_code == 1
    assert "error: invalid-document" in done.output
    assert "api.json#/paths/~1things/get\n" in done.output and "'colour'" in done.output
    assert "Failed validating" not in done.output


@pytest.mark.parametrize(
    ("schema", "place"),
    [
        (record(a=STRING | {"default": 1}), "properties/a/default"),
        (record(a=STRING) | {"default": {"a": 1}}, "default/a"),
        (record(a=STRING | {"maxLength": "long"}), "properties/a/maxLength"),
    ],
)
def test_a_finding_in_a_schema_has_its_place_in_the_document(tmp_path, schema, place):
    errors = lint(tmp_path, getting(query("q", schema))).output.partition("warning:")[0]
    assert f"api.json#/paths/~1things/get/parameters/0/schema/{place}\n" in errors


def test_swagger_is_validated(tmp_path):
    swagger = {"swagger": "2.0", "info": INVALID["info"], "paths": INVALID["paths"]}
    assert "'colour'" in lint(tmp_path, swagger).output


def test_huge_or_undescribed_tools_get_warnings(tmp_path):
    done = lint(tmp_path, getting(*(query(f"parameter_{n}") for n in range(400))))
    assert done.exit_code == 0
    assert "warning: huge-schema" in done.output
    assert "find has no description.\n  remedy: Say when to use the tool" in done.output


def test_a_long_list_of_warnings_is_cut_unless_verbose(tmp_path):
    source = getting(*(query(f"p{n}", STRING | {"default": [n]}) for n in range(5)))
    arguments = ["generate", write_source(tmp_path, source), "-o", tmp_path / "out"]
    assert "and 2 more, which --verbose lists" in toolcast(*arguments).stderr
    assert toolcast(*arguments, "--verbose").stderr.count("api.json#") == 5


@pytest.mark.parametrize(("key", "source"), [("validate", INVALID), ("fail-on-warning", WARNED)])
def test_a_failed_check_exits_with_1_and_writes_nothing(project, key, source):
    assert toolcast("generate", f"--{key}").exit_code == 0
    assert toolcast("list", f"--{key}").exit_code == 0
    write_source(project, source)
    before = contents(project / "generated")
    assert toolcast("generate", f"--{key}").exit_code == 1
    assert toolcast("generate", "api.json", "-o", "generated/new", f"--{key}").exit_code == 1
    (project / "toolcast.toml").write_text(f"{CONFIGURATION}{key} = true")
    assert toolcast("generate").exit_code == 1
    assert contents(project / "generated") == before

    (project / "toolcast.toml").write_text(CONFIGURATION)
    assert toolcast("generate").exit_code == 0
    assert toolcast("check", f"--{key}").exit_code == 1
    assert toolcast("list").exit_code == 0
    assert toolcast("list", f"--{key}").exit_code == 1


def test_validating_changes_no_output(generate):
    assert contents(generate(HELPDESK, "--validate").folder) == contents(generate(HELPDESK).folder)


def test_a_document_in_several_files(project, monkeypatch):
    write_source(project, {"Name": {"$ref": "text.json"}}, "my spec/parts/shared.json")
    write_source(project, STRING, "my spec/parts/text.json")
    source = getting(query("q", {"$ref": "parts/shared.json#/Name"}), summary="Find.")
    write_source(project, source, "my spec/api.json")
    (project / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert toolcast("lint", "../my spec/api.json").output.endswith("0 errors, 0 warnings.\n")


def test_a_dangling_reference_is_a_short_error(tmp_path):
    done = lint(tmp_path, getting(query("q", ref("Lost"))))
    assert done.exit_code == 1
    assert "dangling-reference" in done.output
    assert "Validation stopped: /components/schemas/Lost cannot be followed." in done.output


@pytest.fixture(scope="module")
def server():
    """Yield the URL of a loopback server, and the list of paths that it was asked for."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}/remote.json", requests
        listening.shutdown()


def defaulted(schema):
    """Add a default, which the validator checks with a second library that also resolves $ref."""
    return getting(query("q", schema | {"default": {"a": "x"}}))


REMOTE = {
    "schema": lambda url: getting(query("q", {"$ref": url})),
    "parameter": lambda url: getting({"$ref": url}),
    "response": lambda url: getting(responses={"200": {"$ref": url}}),
    "default": lambda url: defaulted(record(a={"$ref": url})),
    "default of a map": lambda url: defaulted({"additionalProperties": {"$ref": url}}),
    "default by pattern": lambda url: defaulted({"patternProperties": {"a": {"$ref": url}}}),
    "dynamic": lambda url: defaulted(record(a={"$dynamicRef": url})),
    "base": lambda url: defaulted(record(a={"$ref": "other.json"}) | {"$id": url}),
    "discriminator": lambda url: defaulted(
        {"oneOf": [record()], "discriminator": {"propertyName": "a", "mapping": {"x": url}}}
    ),
    "dialect": lambda url: defaulted({"$schema": url}) | {"jsonSchemaDialect": url},
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("case", REMOTE)
def test_a_remote_reference_is_never_fetched(project, server, case, version):
    url, requests = server
    requests.clear()
    write_source(project, REMOTE[case](url) | {"openapi": version})
    done = toolcast("generate", "--validate")
    assert requests == []
    if case in ("schema", "parameter", "response"):
        assert done.exit_code == 1
        assert "not fetched" in done.stderr
