"""The items of a conversation, and which of them the next request must send."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from toolcast.providers.adapter import Adapter, Item, ModelReply, as_dict, new_call_id
from toolcast.providers.surrogates import repair
from toolcast.results.result import Call

_SERVER_STATE_KEYS = ("previous_response_id", "conversation", "store")
"""The fields of a request that say what the server remembers."""


class History:
    """The items so far, and the ids under which the server may have stored some of them."""

    def __init__(self, adapter: Adapter, input: str | Sequence[Any], request: Item) -> None:
        given = [{"role": "user", "content": input}] if isinstance(input, str) else input
        items = (_as_json(item if isinstance(item, Mapping) else as_dict(item)) for item in given)
        self._adapter = adapter
        self.items: list[Item] = [adapter.for_replay(repair(adapter.as_input(i))) for i in items]
        self.server_state = _as_json(
            {key: request[key] for key in _SERVER_STATE_KEYS if key in request}
        )
        self.held_by_server = 0  # This many items need not be sent again.
        self._call_ids = {call.id for call in self.calls()}

    def calls(self) -> list[Call]:
        return [call for item in self.items for call, _ in self._adapter.calls_in(item)]

    def outputs_of(self, tool: str) -> list[object]:
        """Return the output of each answered call of a tool, oldest first."""
        outputs: list[object] = []
        waiting: list[Item] = []  # For each call, the fields that identify its result.
        for item in self.items:
            calls = self._adapter.calls_in(item)
            waiting += (fields for call, fields in calls if call.name == tool)
            if answered := [fields for fields in waiting if fields.items() <= item.items()]:
                waiting.remove(answered[0])
                outputs.append(item.get(self._adapter.output_key))
        return outputs

    def request(self) -> Item:
        """Return the fields of the next request that carry the conversation."""
        return {**self.server_state, **self._adapter.history(self.items[self.held_by_server :])}

    def make_call_ids_unique(self, reply: ModelReply) -> None:
        """Replace each id that is missing or already used, as compatible servers send them."""
        for position, (call, result_item) in enumerate(reply.calls):
            call_id = call.id if call.id and call.id not in self._call_ids else new_call_id()
            self._call_ids.add(call_id)
            if call_id == call.id:
                continue
            reply.calls[position] = replace(call, id=call_id), result_item
            if not self._server_keeps_state():  # If it does, results need the ids that it stored.
                reply.call_items[position][self._adapter.call_id_key] = call_id
                result_item[self._adapter.result_id_key] = call_id

    def add(self, reply: ModelReply, results: list[Item]) -> None:
        """Add a reply and its results together, so that the history has no unanswered call."""
        self.items += map(self._adapter.for_replay, reply.items)
        self._call_ids.update(call.id for call, _ in reply.calls)
        if self._server_keeps_state():
            self.held_by_server = len(self.items)
            if "previous_response_id" in self.server_state:
                self.server_state["previous_response_id"] = reply.response_id
        self.items += results

    def _server_keeps_state(self) -> bool:
        state = self.server_state
        chained = "previous_response_id" in state and state.get("store") is not False
        return chained or bool(state.get("conversation"))


def _as_json(value: Any) -> Any:
    """Convert what the SDK accepts in a request to plain JSON, which a paused run can save."""
    if isinstance(value, str | None):
        return value
    if isinstance(value, Mapping):
        from openai import NotGiven, Omit

        return {k: _as_json(v) for k, v in value.items() if not isinstance(v, Omit | NotGiven)}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return [_as_json(item) for item in value] if isinstance(value, Iterable) else value


def calls_with_ids(adapter: Adapter, items: list[Item], ids: list[str]) -> list[tuple[Call, Item]]:
    """Return the calls in some items under these ids. Their result items keep the items' ids."""
    calls = [call for item in items for call in adapter.calls_in(item)]
    if len(calls) > len(ids):  # The others are in namespaces of the application's.
        calls = [(call, item) for call, item in calls if call.id in ids]
    return [(replace(call, id=new), item) for (call, item), new in zip(calls, ids, strict=True)]
