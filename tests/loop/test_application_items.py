"""Output items that only the application can answer."""

import pytest

from tests.loop.support import Loop, Server, calling, outputs
from tests.loop.test_compatible_servers import chunks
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
