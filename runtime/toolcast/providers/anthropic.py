"""Anthropic's Messages API, for `answer`. The loop does not drive it."""

from collections.abc import Container

from toolcast.jsontext import dump
from toolcast.package.model import ToolSpec
from toolcast.providers.adapter import Item, ModelReply, ReplyStatus
from toolcast.results import files
from toolcast.results.result import Call, Result
from toolcast.schema.view import Schema

# Any other reason, such as `max_tokens` or `schema_enforcement_failed`, counts as cut off. So does
# None, which means that the message is still being streamed.
_STATUSES: dict[str | None, ReplyStatus] = {
    **dict.fromkeys(("tool_use", "end_turn", "stop_sequence", ""), "completed"),
    "refusal": "refusal",
}


def anthropic_definition(spec: ToolSpec, schema: Schema) -> Item:
    """Return an entry for `tools=`. `schema` is in the plain dialect."""
    return {"name": spec.name, "description": spec.description, "input_schema": schema}


def is_call(block: Item) -> bool:
    """Say whether a block calls a tool, other than one of Anthropic's own toolsets."""
    return block.get("type") == "tool_use" and not block.get("toolset_name")


class Anthropic:
    """The `Provider` for Anthropic's messages."""

    is_plain = True  # Anthropic's strict mode refuses many real tools, so we use its ordinary one.

    def read(self, reply: Item, namespaces: Container[str] = ()) -> ModelReply:
        calls = dict.fromkeys(
            (block["id"], block["name"], dump(block["input"]))
            for block in reply["content"]
            if is_call(block)
        )
        return ModelReply(
            items=[],
            calls=[
                (Call(id=id, name=name, arguments=text), {"type": "tool_result", "tool_use_id": id})
                for id, name, text in calls
            ],
            text="",
            status=_STATUSES.get(reply["stop_reason"], "cut_off"),
        )

    def with_result(self, item: Item, result: Result) -> Item:
        media = [_media_block(file) for file in files.accepted_by_host(result.media)]
        content = [{"type": "text", "text": result.output}, *media] if media else result.output
        return {**item, "content": content, "is_error": not result.ok}


def _media_block(file: files.File) -> Item:
    source = {"type": "base64", "media_type": file.media_type, "data": files.in_base64(file)}
    return {"type": "document" if file.media_type == files.PDF else "image", "source": source}
