"""Output items that only the application can answer."""

import pytest

from tests.loop.support import Loop, Server, calling, outputs
from tests.loop.test_compatible_servers import chunks
from toolcast import PAUSE, Resume
from toolcast.testing import ScriptedModel, Turn

APPROVAL = {"type": "mcp_approval_request", "id": "mcpr_1", "name": "edit", "arguments": "{}"}
CUSTOM = {"type": "custom_tool_call", "call_id": "c", "name": "ping", "input": "text"}
SHELL = {"type": "shell_call", "call_id": "c", "environment": {"type": "local"}}
CALLS = ["computer_call", "local_shell_call", "apply_patch_call", "future_call"]
ITEMS = [
    *(APPROVAL, CUSTOM, SHELL),
    *({"type": kind, "call_id": "c"} for kind in CALLS),
    {"type": "tool_search_call", "call_id": "c", "execution": "client"},
]


@pytest.mark.parametrize("item", ITEMS, ids=lambda item: item["type"])
@pytest.mark.parametrize("text", ["", "One moment."])
def test_the_run_ends_and_the_log_names_the_item(tools, caplog, item, text):
    run = Loop("responses", "run")(ScriptedModel(Turn(items=[item], text=text)), tools)
    assert (run.outcome, run.history[1], run.calls) == ("needs_application", item, [])
    assert item["type"] in caplog.text


def test_the_turns_own_calls_run_and_the_application_can_continue(responses, tools):
    model = ScriptedModel(calling("write a", items=[APPROVAL]), "Done.")
    run = responses(model, tools)
    assert (run.outcome, outputs(run)) == ("needs_application", ["wrote a"])
    answer = {"type": "mcp_approval_response", "approval_request_id": "mcpr_1", "approve": True}
    assert responses(model, tools, [*run.history, answer]).text == "Done."


@pytest.mark.parametrize(
    "items",
    [
        [SHELL, {"type": "shell_call_output", "call_id": "c", "output": []}],
        [SHELL | {"environment": {"type": "container_reference", "container_id": "k"}}],
        [{"type": "tool_search_call", "call_id": None, "execution": "server"}],
        [{"type": "clock_call", "call_id": "c"}],
    ],
)
def test_a_call_that_the_server_runs_does_not_end_the_run(tools, items):
    assert (
        Loop("responses", "run")(ScriptedModel(Turn(items=items), "Done."), tools).text == "Done."
    )


@pytest.mark.parametrize("driver", ["run", "stream"])
def test_a_custom_chat_call_is_not_taken_for_the_function_of_that_name(tools, driver):
    call = {"id": "c", "type": "custom", "custom": {"name": "ping", "input": "text"}}
    whole = {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]}
    run = Loop("chat", driver)(Server(chunks([call]) if driver == "stream" else whole), tools)
    assert (run.outcome, run.calls) == ("needs_application", [])
    assert run.history[-1]["tool_calls"] == [call]


def test_answer_leaves_such_an_item_to_the_application(tools):
    assert tools.answer({"output": [CUSTOM]}) == []


NAMESAKE = {
    "type": "function_call",
    "call_id": "theirs",
    "namespace": "sandbox",
    "name": "write",
    "arguments": '{"key": "x"}',
}


def test_a_call_in_another_namespace_is_left_to_the_application(responses, tools, written):
    model = ScriptedModel(calling("write a", items=[NAMESAKE]), "Done.")
    paused = responses(model, tools, approve=lambda call: PAUSE)
    (waiting,) = paused.pending
    run = responses(model, tools, Resume(paused.state, {waiting.id: True}))
    assert (run.outcome, written) == ("needs_application", ["a"])
    answer = {"type": "function_call_output", "call_id": "theirs", "output": "A dry run."}
    assert responses(model, tools, [*run.history, answer]).text == "Done."


def test_answer_takes_a_namespace_only_if_it_stands_for_a_deferred_function(tools, written):
    deferred = NAMESAKE | {"namespace": "write"}
    namespace = {"type": "namespace", "name": "write", "tools": [{"name": "write"}]}
    assert tools.answer({"output": [NAMESAKE]}) == []
    assert tools.answer({"output": [deferred], "tools": [namespace]}) == []
    assert written == []
    assert len(tools.answer({"output": [deferred]})) == len(written) == 1


def anthropic_message(stop_reason, **fields):
    block = {"type": "tool_use", "id": "toolu_1", "name": "write", "input": {"key": "a"}, **fields}
    return {"stop_reason": stop_reason, "content": [block]}


def test_a_member_of_one_of_anthropics_toolsets_is_not_ours(tools, written):
    assert tools.answer(anthropic_message("tool_use", toolset_name="browser")) == written == []


@pytest.mark.parametrize("reason", ["schema_enforcement_failed", "from_the_future", None])
def test_no_call_of_anthropics_runs_after_an_ending_that_is_not_good(tools, written, reason):
    (result,) = tools.answer(anthropic_message(reason))
    assert (result["is_error"], written) == (True, [])
