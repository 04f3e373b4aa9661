"""`current_call`, whose id serves as an idempotency key."""

import pytest

from generated import helpdesk
from tests.loop.support import calling, outputs
from tests.loop.test_pausing import deciding, pause_writes
from tests.support import HELPDESK
from toolcast import current_call
from toolcast.testing import MockAPI, ScriptedModel, Turn


def sync_id(key):
    return current_call().id


async def async_id(key):
    return current_call().id


@pytest.mark.parametrize("handler", [sync_id, async_id])
def test_the_id_is_the_same_each_time_a_state_is_resumed(non_streaming, notes, handler):
    tools = notes.module.toolset(handlers={"write": handler})
    first = non_streaming(ScriptedModel(calling("write a", "write b")), tools, approve=pause_writes)
    for _ in range(2):
        run = non_streaming(ScriptedModel("Done."), tools, deciding(first, True, True))
        assert outputs(run) == [call.id for call in first.pending]


def test_a_header_function_can_send_the_id(non_streaming):
    api, headers = MockAPI(HELPDESK), {"Idempotency-Key": lambda _: current_call().id}
    tools = helpdesk.toolset(http_client=api.client(), headers=headers)
    non_streaming(ScriptedModel(Turn(calls=[("get_ticket", {"ticketId": 7})]), "Done."), tools)
    assert api.requests[0].headers["Idempotency-Key"] == "call_1_1"


def test_dispatch_gives_each_call_an_id_of_its_own(notes):
    tools = notes.module.toolset(handlers={"look": sync_id})
    assert len({tools.dispatch("look", '{"key": "a"}').value for _ in range(2)} - {""}) == 2


def test_there_is_no_call_outside_a_tool(tools):
    tools.dispatch("ping", "")
    with pytest.raises(LookupError, match="No tool call is running"):
        current_call()
