"""The approval hook."""

import pytest

from generated import helpdesk
from tests.loop.support import calling, outputs
from tests.support import HELPDESK
from toolcast import ToolError
from toolcast.testing import MockAPI, ScriptedModel, Turn


def test_the_hook_sees_each_valid_call_decoded_before_any_runs(loop):
    api, seen = MockAPI(HELPDESK), []

    def approve(call):
        seen.append((call.name, call.decoded, call.read_only, call.context, len(api.requests)))
        return True

    update = {"ticketId": 7, "status": None, "set_null": ["assignee"]}
    calls = [("get_ticket", {"ticketId": 7}), ("get_ticket", {}), ("update_ticket", update)]
    tools = helpdesk.toolset(http_client=api.client(), context={"app": 1})
    loop(ScriptedModel(Turn(calls=calls), "Done."), tools, approve=approve, context={"user": 2})
    path, context = {"path": {"ticketId": 7}}, {"app": 1, "user": 2}
    assert seen == [
        ("get_ticket", path, True, context, 0),
        ("update_ticket", {**path, "body": {"assignee": None}}, False, context, 0),
    ]
    assert len(api.requests) == 2


def test_a_denied_call_gets_the_reason_and_the_rest_run(loop, tools, written):
    async def approve(call):
        return call.decoded["key"] == "b" or "a is locked."

    run = loop(ScriptedModel(calling("write a", "write b"), "Done."), tools, approve=approve)
    assert outputs(run) == [
        {"error": "The call was denied and did not run: a is locked."},
        "wrote b",
    ]
    assert written == ["b"]


@pytest.mark.parametrize("verdict", [False, None, "", 1, "yes"])
def test_only_true_approves(non_streaming, tools, written, verdict):
    run = non_streaming(
        ScriptedModel(calling("write a"), "Done."), tools, approve=lambda _: verdict
    )
    assert "denied" in outputs(run)[0]["error"]
    assert written == []


@pytest.mark.parametrize("error", [KeyError("secret"), ToolError("Not today.")])
def test_a_hook_that_raises_denies_the_call(non_streaming, tools, written, error):
    def approve(_):
        raise error

    run = non_streaming(ScriptedModel(calling("write a"), "Done."), tools, approve=approve)
    assert (run.results[0].error, written) == (error, [])
    assert "secret" not in run.results[0].output


def test_a_hook_cannot_change_what_runs(each_api, tools, written):
    def approve(call):
        call.decoded["key"] = "b"
        return True

    each_api(ScriptedModel(calling("write a"), "Done."), tools, approve=approve)
    assert written == ["a"]
