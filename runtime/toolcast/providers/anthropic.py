"""Anthropic's Messages API, for `answer`. The loop does not drive it."""

from toolcast.jsontext import dump
from toolcast.package.model import ToolSpec
from toolcast.providers.adapter import Item, ModelReply, ReplyStatus
from toolcast.results.result import Call, Result
from toolcast.schema.view import Schema

_STATUSES: dict[str | None, ReplyStatus] = {
    None: "cut_off",  # The message is still being streamed.
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refusal",
}


def anthropic_definition(spec: ToolSpec, schema: Schema) -> Item:
    """Return an entry for `tools=`. `schema` is in the plain dialect."""
    return {"name": spec.name, "description": spec.description, "input_schema": schema}


class Anthropic:
    """The `Provider` for Anthropic's messages."""

    is_plain = True  # Anthropic's strict mode refuses many real tools, so we use its ordinary one.

    def read(self, reply: Item) -> ModelReply:
        blocks = [block for block in reply["content"] if block.get("type") == "tool_use"]
        calls = dict.fromkeys((one["id"], one["name"], dump(one["input"])) for one in blocks)
        return ModelReply(
            items=[],
            calls=[
                (Call(id=id, name=name, arguments=text), {"type": "tool_result", "tool_use_id": id})
                for id, name, text in calls
            ],
            text="",
            status=_STATUSES.get(reply["stop_reason"], "completed"),
        )

    def with_result(self, item: Item, result: Result) -> Item:
        return {**item, "content": result.output, "is_error": not result.ok}
