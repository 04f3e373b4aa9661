"""Which items each request replays, with and without server-side state."""

import openai
import pytest

from tests.loop.support import Loop, Server, calling, items_of, outputs, results_in, user
from toolcast.testing import ScriptedModel, Turn

SEARCHED = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"x": 1}}
UNKNOWN = {"type": "from_the_future", "id": "ff_1", "content": 3, "async": True, "note": None}
THOUGHT = {"type": "reasoning", "id": "rs_9", "summary": [], "encrypted_content": "opaque"}


def message(text, **rest):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": f"msg_{text}", "role": "assistant", "content": content, **rest}


def test_every_item_is_replayed_unchanged_and_in_order(responses, tools):
    call = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "ping"}
    call |= {"arguments": "{}", "async": False, "namespace": "ping"}
    items = [THOUGHT, SEARCHED, UNKNOWN, message("Wait.", phase="commentary"), call]
    model = ScriptedModel(Turn(items=items), "Done.")
    responses(model, tools)
    result = {"type": "function_call_output", "call_id": "c1", "output": '"pong"'}
    assert model.requests[1]["input"] == [user("Go."), *items, result]


def test_the_result_of_a_programmatic_call_names_its_caller(responses, tools):
    caller = {"type": "program", "caller_id": "p1"}
    call = {"type": "function_call", "call_id": "c1", "name": "ping", "arguments": "{}"}
    run = responses(ScriptedModel(Turn(items=[call | {"caller": caller}]), "Done."), tools)
    assert run.history[2]["caller"] == caller


@pytest.mark.parametrize("item", [SEARCHED, message("Wait.", phase="commentary")])
def test_the_run_continues_after_a_turn_with_no_call_and_no_answer(responses, tools, item):
    assert responses(ScriptedModel(Turn(items=[item]), "Done."), tools).text == "Done."


def test_commentary_is_not_part_of_the_answer(responses, tools):
    items = [message("Wait.", phase="commentary"), message("Done.", phase="final_answer")]
    assert responses(ScriptedModel(Turn(items=items)), tools).text == "Done."


def test_a_turn_cut_off_while_reasoning_can_be_continued(responses, tools):
    run = responses(ScriptedModel(Turn(items=[THOUGHT], ending="cut_off")), tools)
    assert run.outcome == "cut_off"
    responses.assert_can_continue(run, tools)


def test_store_false_asks_for_encrypted_reasoning_and_replays_it(responses, tools):
    model = ScriptedModel(calling("look a"), "Done.")
    responses(model, tools, request={"store": False, "include": ["file_search_call.results"]})
    last = model.requests[1]
    assert last["include"] == ["file_search_call.results", "reasoning.encrypted_content"]
    assert last["input"][1]["encrypted_content"]


def test_previous_response_id_sends_only_what_is_new(responses, tools):
    model = ScriptedModel("Hello.", calling("look a"), "Done.")
    first = responses(model, tools)
    request = {"previous_response_id": first.response_id, "instructions": "Be brief."}
    run = responses(model, tools, "More.", request=request)
    _, second, third = model.requests
    assert (second["previous_response_id"], second["input"]) == ("resp_1", [user("More.")])
    assert third["previous_response_id"] == "resp_2"
    assert [item["type"] for item in third["input"]] == ["function_call_output"]
    assert (third["instructions"], third["tools"]) == ("Be brief.", second["tools"])
    assert run.response_id == "resp_3"
    assert request["previous_response_id"] == "resp_1"


@pytest.mark.parametrize("state", [{"previous_response_id": None}, {"conversation": "conv_1"}])
def test_the_server_can_keep_state_from_the_first_turn(responses, tools, state):
    model = ScriptedModel(calling("look a"), "Done.")
    assert responses(model, tools, request=state).outcome == "completed"
    assert len(model.requests[1]["input"]) == 1


def test_a_chained_run_continues_from_its_history(responses, tools, written):
    model = ScriptedModel("Hello.", calling("write a"), "Done.")
    request = {"previous_response_id": responses(model, tools).response_id}
    short = responses(model, tools, request=request, max_turns=1)
    assert responses(model, tools, short.history, request=request).text == "Done."
    assert written == ["a"]


def test_nothing_is_chained_to_a_reply_that_was_not_stored(responses, tools):
    model = ScriptedModel("Hello.", calling("look a"), "Done.")
    request = {"previous_response_id": responses(model, tools).response_id, "store": False}
    responses(model, tools, request=request)
    assert model.requests[2]["previous_response_id"] == "resp_1"
    assert model.requests[2]["input"][0] == user("Go.")


def test_parsed_sdk_objects_are_input_without_what_the_sdk_added(each_api, tools):
    model = ScriptedModel(calling("look a", text="Hm."), "Done.")
    client, asked = model.client(), [user("Go.")]
    if each_api.api == "chat":
        reply = client.chat.completions.parse(model="m", messages=asked, tools=tools.chat_tools())
        said = [reply.choices[0].message]
    else:
        reply = client.responses.parse(model="m", input=asked, tools=tools.responses_tools())
        said = reply.output
    given = [*asked, *said, *tools.answer(reply)]
    run = each_api(model, tools, given)
    assert "parsed" not in str(items_of(model.requests[1]))
    assert outputs(run) == ["saw a"]
    assert len(run.history) == len(given) + 1


def test_a_message_may_hold_the_sdks_calls(tools):
    model = ScriptedModel(calling("look a"), "Done.")
    reply = model.client().chat.completions.create(model="m", messages=[user("Go.")])
    said = {"role": "assistant", "tool_calls": reply.choices[0].message.tool_calls}
    assert Loop("chat", "run")(model, tools, [said, *tools.answer(reply)]).text == "Done."


@pytest.mark.parametrize("driver", ["stream", "astream"])
def test_streamed_items_come_from_their_own_events_in_index_order(tools, driver):
    call = {"type": "function_call", "call_id": "c1", "name": "ping", "arguments": "{}"}
    bare = {"type": "reasoning", "id": "rs_9", "summary": []}
    events = [
        {"type": "response.output_item.done", "output_index": 1, "item": call},
        {"type": "response.output_item.done", "output_index": 0, "item": THOUGHT},
        {"type": "response.completed", "response": {"output": [bare, call]}},
    ]
    run = Loop("responses", driver)(Server(events), tools, max_turns=1)
    assert run.history[1:3] == [THOUGHT, call]
    assert results_in(run.history) == [("c1", "pong")]


def test_an_input_item_may_hold_sdk_objects_and_omitted_values(responses, tools):
    model = ScriptedModel("Hello.", "Done.")
    (said,) = model.client().responses.create(model="m", input="Hi.").output
    item = {"role": "assistant", "content": said.content, "phase": openai.omit}
    responses(model, tools, [item, user("Go.")])
    content = [{"type": "output_text", "text": "Hello.", "annotations": []}]
    assert model.requests[1]["input"][0] == {"role": "assistant", "content": content}
