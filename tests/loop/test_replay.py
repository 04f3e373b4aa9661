"""The history holds only what the API accepts as input."""

import json
import typing

import pydantic
import pytest
from openai.types.chat import ChatCompletionAssistantMessageParam, ChatCompletionMessage
from openai.types.responses import ResponseInputItemParam, ResponseOutputItem
from typing_extensions import get_type_hints, is_typeddict

import toolcast
from tests.loop.support import Loop, Server, calling, items_of, outputs, user
from tests.loop.test_call_fragments import reply
from toolcast.testing import ScriptedModel, Turn

HALF = "\ud83d"


def members(annotation):
    """The types inside unions and lists."""
    if typing.get_origin(annotation) in (None, typing.Literal):
        return [annotation]
    return [one for argument in typing.get_args(annotation) for one in members(argument)]


def samples(annotation, depth=0):
    """Values of an SDK output type, with every field set and each member of a union."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal:
        return [arguments[0]]
    if origin is list:
        return [samples(arguments[0], depth)]
    if origin is dict:
        return [{}]
    if origin is not None:
        return [sample for argument in arguments for sample in samples(argument, depth)]
    if isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel) and depth < 4:
        annotation.model_rebuild()
        fields = annotation.model_fields.items()
        options = {f.alias or name: samples(f.annotation, depth + 1) for name, f in fields}
        options = {name: values for name, values in options.items() if values}
        count = max(map(len, options.values()), default=1)
        return [{name: v[n % len(v)] for name, v in options.items()} for n in range(count)]
    return ["x"] if annotation in (str, int, float, bool) else []


def unknown_fields(value, annotations):
    """The fields of a value that none of these SDK input types has."""
    if isinstance(value, list):
        return [field for item in value for field in unknown_fields(item, annotations)]
    shapes = [get_type_hints(m) for one in annotations for m in members(one) if is_typeddict(m)]
    if not isinstance(value, dict) or not shapes:
        return []
    if value.get("type", "x") != "x":  # A sample has "x" where any string is allowed.
        tags = [typing.get_args(members(shape.get("type"))[0]) for shape in shapes]
        shapes = [s for s, tag in zip(shapes, tags, strict=True) if value["type"] in tag or not tag]
    found = []
    for key, item in value.items():
        known = [shape[key] for shape in shapes if key in shape]
        found += unknown_fields(item, known) if known else [f"{value.get('type')}.{key}"]
    return found


def test_each_responses_item_is_replayed_as_an_input_type(tools):
    items = samples(ResponseOutputItem)
    items.append({"type": "message", "role": "assistant", "content": []})
    assert "compaction.created_by" in unknown_fields(items, [ResponseInputItemParam])
    run = Loop("responses", "run")(Server({"output": items}), tools, max_turns=1)
    assert {item["type"] for item in run.history[1:]} == {item["type"] for item in items}
    assert unknown_fields(run.history[1:], [ResponseInputItemParam]) == []


def test_each_chat_message_is_replayed_as_an_input_type(tools):
    for message in samples(ChatCompletionMessage):
        assert unknown_fields(message, [ChatCompletionAssistantMessageParam])
        run = Loop("chat", "run")(Server({"choices": [{"message": message}]}), tools)
        assert unknown_fields(run.history[1], [ChatCompletionAssistantMessageParam]) == []


def test_a_stored_history_loses_its_output_fields_too(responses, tools):
    item = {"type": "compaction", "encrypted_content": "opaque"}
    model = ScriptedModel("Done.")
    responses(model, tools, [item | {"created_by": "someone"}, user("Go.")])
    assert model.requests[0]["input"][0] == item


def test_half_a_character_in_arguments_is_refused_and_the_run_goes_on(loop, tools, written):
    server = Server(reply(loop, ("1", "write", f'{{"key": "{HALF}"}}')), reply(loop))
    run = loop(server, tools)
    assert (run.outcome, written) == ("completed", [])
    assert "surrogate" in outputs(run)[0]["error"]


def test_half_a_character_anywhere_else_is_replaced(loop, tools):
    model = ScriptedModel(calling(f"look{HALF} a", text=f"a{HALF}b"), f"c{HALF}d")
    run = loop(model, tools, [user(f"Go{HALF}")])
    assert run.text == "c\ufffdd"
    assert items_of(model.requests[1])[0] == user("Go\ufffd")
    assert HALF not in json.dumps(run.history, ensure_ascii=False)


def test_a_character_that_a_stream_splits_arrives_whole(streaming, tools, written):
    split = "\ud83d\ude00"  # The scripted model sends eight code points in each event.
    turn = Turn(text=f"1234567{split}", calls=[("write", f'{{"key": "123456{split}"}}')])
    events = streaming.events(ScriptedModel(turn), tools, max_turns=1)
    text = "".join(event.text for event in events if isinstance(event, toolcast.Text))
    assert (text, events[-1].text, written) == ("1234567😀", "1234567😀", ["123456😀"])


@pytest.mark.parametrize("digits", ["1." + "3" * 4_299, "3" * 4_301])
def test_a_very_long_number_is_refused(tools, digits):
    result = tools.dispatch("write", f'{{"key": "a", "count": {digits}}}')
    assert "over 4,300 characters" in result.output
