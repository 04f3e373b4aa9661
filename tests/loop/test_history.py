"""Which items each request replays, with and without server-side state."""

import pickle

import openai
import pytest

from tests.loop.support import Loop, Server, calling, items_of, outputs, results_in, user
from toolcast import PAUSE, Resume, RunError
from toolcast.jsontext import estimate_tokens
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


@pytest.mark.parametrize("options", [{"stop_at": "look"}, {"max_turns": 1}])
def test_a_chain_gets_the_results_that_the_earlier_run_never_sent(responses, tools, options):
    model = ScriptedModel(calling("write a", "look b"), "Done.")
    first = responses(model, tools, **options)
    request = {"previous_response_id": pickle.loads(pickle.dumps(first.response_id))}
    assert responses(model, tools, "More.", request=request).text == "Done."
    assert model.requests[1]["input"] == [*first.history[-2:], user("More.")]


def test_results_that_the_application_passes_on_are_sent_once(tools):
    loop, model = Loop("responses", "run"), ScriptedModel(calling("look a"), "Done.")
    first = loop(model, tools, stop_at="look")
    loop(model, tools, first.history[-1:], request={"previous_response_id": first.response_id})
    assert model.requests[1]["input"] == first.history[-1:]


@pytest.mark.parametrize("key", ["previous_response_id", "conversation"])
def test_an_id_that_was_stored_as_text_can_be_continued_too(responses, tools, written, key):
    model = ScriptedModel(calling("write a", "look b"), "Done.")
    start = {key: "conv_1" if key == "conversation" else None}
    first = responses(model, tools, stop_at="look", request=start)
    run = responses(model, tools, request={key: start[key] or f"{first.response_id}"}, max_turns=1)
    assert (run.text, len(run.usage_by_turn), written) == ("Done.", 1, ["a"])
    assert ["not kept" in output["note"] for output in outputs(run)] == [True, True]


def test_an_unanswered_call_in_the_input_is_the_applications_mistake(tools):
    call = {"type": "function_call", "call_id": "c1", "name": "ping", "arguments": "{}"}
    with pytest.raises(RunError, match="No tool output"):
        Loop("responses", "run")(ScriptedModel("Done."), tools, [call])


def test_a_compaction_trigger_is_sent_once(responses, tools):
    compacted = {"type": "compaction", "id": "cmp_1", "encrypted_content": "opaque"}
    model, trigger = ScriptedModel(Turn(items=[compacted]), "Done."), {"type": "compaction_trigger"}
    responses(model, tools, [user("Go."), trigger])
    assert [request["input"][1:] for request in model.requests] == [[trigger], [compacted]]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"request": {"background": True}}, "background"),
        ({"request": {"extra_body": {"background": True}}}, "background"),
        ({"history_budget": 0}, "at least 1"),
        ({"history_budget": 9, "request": {"conversation": "conv_1"}}, "the server keeps"),
    ],
)
def test_what_the_loop_cannot_do_is_refused_before_any_request(responses, tools, options, words):
    with pytest.raises(ValueError, match=words):
        responses(ScriptedModel(), tools, **options)


def long_results(notes, **options):
    return notes.module.toolset(handlers={"look": lambda key: [key] * 500}, **options)


LOOKS = [calling(f"look key{number}") for number in range(30)]


def test_old_results_give_way_in_a_few_large_steps(each_api, notes):
    model, tools = ScriptedModel(*LOOKS, "Done."), long_results(notes)
    run = each_api(model, tools, max_turns=31, history_budget=12_000)
    assert max(estimate_tokens(items_of(request)) for request in model.requests) <= 12_000
    assert 0 < len(model.cache_misses) <= 4
    assert [result.value for result in run.results] == [[f"key{n}"] * 500 for n in range(30)]
    assert outputs(run)[-1] == ["key29"] * 500
    assert "Removed" not in run.recording

    asking = Turn(calls=[("read_result", {"result_id": outputs(run)[0]["result_id"]})])
    later = each_api(ScriptedModel(asking, "Done."), tools, [*run.history, user("And?")])
    assert later.results[0].value == ["key0"] * 500


@pytest.mark.parametrize("status", ["open", 200])
def test_a_removed_value_is_kept_whole_even_if_it_looks_like_a_reply(responses, notes, status):
    issue = {"id": 7, "status": status, "body": "Text. " * 100}
    tools = notes.module.toolset(handlers={"look": lambda key: issue})
    run = responses(ScriptedModel(*LOOKS[:2], "Done."), tools, history_budget=10)
    asking = Turn(calls=[("read_result", {"result_id": outputs(run)[0]["result_id"]})])
    assert responses(ScriptedModel(asking, "Done."), tools).results[0].value == issue


def test_a_result_stays_until_the_model_has_seen_it(each_api, notes):
    model = ScriptedModel(calling("look a", "look b"), calling("look c"), "Done.")
    each_api(model, long_results(notes, read_results=False), history_budget=10)
    second, third = ([output for _, output in results_in(items_of(r))] for r in model.requests[1:])
    assert second == [["a"] * 500, ["b"] * 500]
    assert third == [{"note": "Removed to save room."}] * 2 + [["c"] * 500]


def test_a_removed_digest_keeps_its_id_and_the_budget_survives_a_pause(each_api, notes):
    model, tools = ScriptedModel(*LOOKS[:2], "Done."), long_results(notes, max_output=900)
    paused = each_api(
        model, tools, history_budget=10, approve=lambda call: "key0" in call.arguments or PAUSE
    )
    run = each_api(model, tools, Resume(paused.state, {paused.pending[0].id: True}))
    assert outputs(run)[0] == {
        "note": "Removed to save room.",
        "result_id": outputs(paused)[0]["result_id"],
    }


def test_an_image_does_not_count_as_its_base64_against_the_history_budget(responses, tools):
    image = {"type": "input_image", "image_url": "data:image/png;base64," + "A" * 400_000}
    model = ScriptedModel(*(calling(f"look {letter * 5_000}") for letter in "abc"), "Done.")
    responses(model, tools, [{"role": "user", "content": [image]}], history_budget=10_000)
    assert (len(model.requests), model.cache_misses) == (4, [])
