"""Packages as each released format wrote them still load and run. Never regenerate them."""

import json
from datetime import date
from pathlib import Path

from tests.support import Package, toolcast
from toolcast import code_mode
from toolcast.package.manifest import FORMAT

HERE = Path(__file__).parent


def test_every_format_has_a_frozen_package():
    found = {json.loads(file.read_bytes())["format"] for file in HERE.glob("*/manifest.json")}
    assert found == set(range(1, FORMAT + 1))


def test_format_1_from_openapi():
    package = Package(HERE / "format_1_openapi")
    assert len(package.toolset().chat_tools()) == 5
    call = {"path": {"ticketId": 7}, "body": {"assignee": None, "labels": {"a": "b"}}}
    request = package.round_trip(call, "update_ticket", credentials={"ApiKey": "secret"})
    assert (request.url.path, request.headers["x-api-key"]) == ("/v1/tickets/7", "secret")
    assert json.loads(request.content) == call["body"]
    upload = {"path": {"ticketId": 7}, "body": {"file": {"filename": "a.txt", "text": "hello"}}}
    assert b'filename="a.txt"' in package.round_trip(upload, "attach_file").read()
    assert "No change" in toolcast("diff", package.folder, package.folder).output


def test_format_1_from_functions():
    tools = Package(HERE / "format_1_functions").toolset(context={"member": "m1"})
    result = tools.dispatch("renew", '{"loans": [{"key": "b1", "value": "2026-01-02"}]}')
    assert result.value == ["m1", {"b1": date(2026, 1, 2)}, 14]


def test_format_3_describes_replies_and_named_numbers():
    code = code_mode(Package(HERE / "format_3_replies").toolset())
    found = code.dispatch("find_functions", {"queries": ["start_job", "list_jobs"]}).value
    assert "-> {id: integer, state: 'running'|'done', priority: 1(Low)|2(High), " in found[0]
    assert "priority?: 1(Low)|2(High)" in found[0]
    assert found[1].count("Deprecated") == 1
