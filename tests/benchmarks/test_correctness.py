"""The count of strict tools and lossless calls passes a right package, and fails a wrong one."""

import json
import subprocess
import sys

import httpx2
import pytest

from benchmarks.correctness.checking import check_package
from benchmarks.correctness.documents import Document, Operation
from benchmarks.correctness.sampling import sample_call
from benchmarks.correctness.strictness import strict_faults
from benchmarks.correctness.wire import wire_faults
from tests.support import HELPDESK, ROOT, document, generate_into, posting, write_source

TEXT = {"type": "string"}
FAULTY_TOOLSET = """
def toolset(right=toolset, **options):
    tools = right(**options)
    original = tools.{method}
    tools.{method} = lambda *given, **options: {change}
    return tools
"""


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def nested(depth):
    return closed(inner=nested(depth - 1)) if depth else TEXT


def faults_of(schema):
    return list(strict_faults({"name": "f", "strict": True, "parameters": closed(value=schema)}))


@pytest.fixture
def package(tmp_path):
    return generate_into(tmp_path, HELPDESK).folder


def test_a_right_package_passes(package):
    findings = check_package(HELPDESK, package)

    assert findings.faults == []
    assert findings.counts["Strict tools"] == findings.counts["Operations"] == 5
    assert findings.counts["Lossless"] == findings.counts["Calls"] >= 7
    assert findings.not_sampled == {"an upload": 2}


def test_a_broken_definition_fails(package):
    definitions = json.loads((package / "responses.json").read_bytes())
    del definitions[0]["parameters"]["additionalProperties"]
    (package / "responses.json").write_text(json.dumps(definitions))

    findings = check_package(HELPDESK, package)

    assert findings.faults == ["POST /tickets/{ticketId}/attachments: # is an open object"]
    assert findings.counts["Strict tools"] == 4


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        (["--drop", "list_tickets:status"], "GET /tickets: ArgumentError"),
        (["--exclude", "get_ticket"], "GET /tickets/{ticketId}: it has no tool"),
    ],
)
def test_a_call_that_cannot_be_written_fails(tmp_path, flags, fault):
    findings = check_package(HELPDESK, generate_into(tmp_path, HELPDESK, *flags).folder)

    assert findings.faults[0].startswith(fault)


@pytest.mark.parametrize(
    ("method", "change", "fault"),
    [
        ("decode", "original(*given, **options) | {'body': {}}", "it decodes to"),
        (
            "dispatch",
            "original(given[0], {'text': 'other'}, **options)",
            "the body is",
        ),
        ("dispatch", "[original(*given, **options) for _ in 'ab'][0]", "2 requests were sent"),
    ],
)
def test_a_lossy_call_fails(tmp_path, method, change, fault):
    source = write_source(tmp_path, posting(closed(text=TEXT)))
    package = generate_into(tmp_path, source).folder
    with (package / "__init__.py").open("a", encoding="utf-8") as module:
        module.write(FAULTY_TOOLSET.format(method=method, change=change))

    findings = check_package(source, package)

    assert findings.counts["Lossless"] == 0 < findings.counts["Calls"]
    assert fault in findings.faults[0]


@pytest.mark.parametrize(
    ("schema", "fault"),
    [
        ({}, "has no type"),
        (True, "is a boolean schema"),
        ({"oneOf": [TEXT]}, "has oneOf"),
        ({"type": "array"}, "has no items"),
        ({"type": "array", "items": TEXT, "uniqueItems": True}, "has uniqueItems"),
        (closed(a=TEXT) | {"required": []}, "require exactly its properties"),
        ({"$ref": "#", "description": "A."}, "has keywords beside $ref"),
        ({"$ref": "#/properties/value"}, "not a top-level definition"),
        (TEXT | {"format": "uri"}, "has the format uri"),
        (TEXT | {"pattern": "^(?!a)b$"}, "looks around"),
        (TEXT | {"enum": ['a"b']}, "a quote or a line break"),
        (TEXT | {"enum": [1]}, "rule out"),
        ({"type": "integer", "enum": list(range(1001))}, "1001 enum values"),
        (nested(10), "is nested 11 deep"),
    ],
)
def test_each_strict_rule_is_checked(schema, fault):
    assert any(fault in found for found in faults_of(schema))


def test_a_schema_at_the_limits_is_strict():
    assert faults_of({"anyOf": [nested(9), {"type": "integer", "enum": list(range(1000))}]}) == []


@pytest.mark.parametrize(
    ("url", "body", "lossless"),
    [
        ("/a/x%2Fy?tags=1&tags=2&q=a%2Bb", {"on": True, "owner": None}, True),
        ("/a/x%2Fy?tags=1,2&q=a%2Bb", {"on": True, "owner": None}, True),
        ("/a/x?tags=1,2&q=a%2Bb", {"on": True, "owner": None}, False),
        ("/a/x%2Fy?tags=1&q=a%2Bb", {"on": True, "owner": None}, False),
        ("/a/x%2Fy?tags=2&tags=1&q=a%2Bb", {"on": True, "owner": None}, False),
        ("/a/x%2Fy?tags=1,2&q=a+b", {"on": True, "owner": None}, False),
        ("/a/x%2Fy?tags=1,2&q=.a%2Bb", {"on": True, "owner": None}, False),
        ("/a/x%2Fy?tags=1,2&q=a%2Bb&page=1", {"on": True, "owner": None}, False),
        ("/a/x%2Fy?tags=1,2&q=a%2Bb", {"on": True}, False),
        ("/a/x%2Fy?tags=1,2&q=a%2Bb", {"on": 1, "owner": None}, False),
    ],
)
def test_a_request_must_hold_exactly_the_call(url, body, lossless):
    call = {
        "path": {"id": "x/y"},
        "query": {"tags": [1, 2], "q": "a+b"},
        "body": {"on": True, "owner": None},
    }
    request = httpx2.Request("PUT", f"http://127.0.0.1{url}", json=body)

    assert (not list(wire_faults(Operation("PUT", "/a/{id}", []), call, request))) == lossless


def test_the_seed_decides_the_calls():
    source = Document(HELPDESK)
    [update] = [operation for operation in source.operations() if operation.method == "PATCH"]
    first, again, other = (sample_call(source, update, seed, full=True) for seed in "001")

    assert first == again != other


def test_the_command_counts_a_folder_and_exits_with_1_for_a_fault(tmp_path):
    write_source(tmp_path, posting(closed(name=TEXT)), "good.json")
    write_source(tmp_path, {"type": "string"}, "part.json")
    write_source(tmp_path, "openapi: 3.1.0\npaths: [", "damaged.yaml")
    command = [sys.executable, "-m", "benchmarks.correctness", tmp_path]

    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert "| All | 1 | 1 | 2 | 2 | 2 | 0 |\n\nFaults: 1\n" in done.stdout
    assert "part.json" not in done.stdout
    assert done.stderr.startswith("damaged.yaml: it could not be checked")
    assert done.returncode == 1


def test_a_damaged_document_is_not_held_against_the_package(tmp_path):
    stray = {"name": "key", "in": "path", "required": True, "schema": TEXT}
    parameters = [stray, {"$ref": "#/components/parameters/missing"}]
    source = write_source(tmp_path, document({"/a/{id}": {"get": {"parameters": parameters}}}))

    findings = check_package(source, generate_into(tmp_path, source).folder)

    assert (findings.faults, findings.counts["Lossless"]) == ([], 2)
