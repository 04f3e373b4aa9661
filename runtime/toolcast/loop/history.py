"""The items of a conversation, and which of them the next request must send."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from toolcast import jsontext
from toolcast.providers.adapter import Adapter, Item, ModelReply, as_dict, new_call_id, output_text
from toolcast.providers.repairs import repair
from toolcast.results.result import Call

_SERVER_STATE_KEYS = ("previous_response_id", "conversation", "store")
"""The fields of a request that say what the server remembers."""

_MISSING_RESULT = re.compile(r"No tool output found for function call ([\w-]+)")
_NOT_KEPT = (
    "The earlier run ended at this call, and its result was not kept. "
    "It may have taken effect, so check before you repeat it."
)
_REMOVED = "Removed to save room."
_DATA_URL = re.compile(r"data:image/[\w.+-]+;base64,")
_LIKE_AN_IMAGE = " " * 6_000  # About as many tokens as a large image costs.
_SMALL_OUTPUT = 50  # Tokens. The line in its place would save nothing.


class ResponseId(str):
    """The id of a reply, with what the run that chains to it needs and the server does not have.

    A run that ends at `stop_at` or `max_turns` makes no request with its last results. The server
    refuses a chain without them, so the next run sends them first. Nor does it keep `tools`.
    """

    unsent: list[Item]
    found_tools: list[str]


class History:
    """The items so far, and the ids under which the server may have stored some of them."""

    def __init__(self, adapter: Adapter, input: str | Sequence[Any], request: Item) -> None:
        given = [{"role": "user", "content": input}] if isinstance(input, str) else input
        items = [_as_json(item if isinstance(item, Mapping) else as_dict(item)) for item in given]
        self.found_tools: list[str] = []  # Those of earlier runs that the server does not hold.
        if isinstance(previous := request.get("previous_response_id"), ResponseId):
            self.found_tools = previous.found_tools
            answered = {item.get(adapter.result_id_key) for item in items}
            items[:0] = (i for i in previous.unsent if i[adapter.result_id_key] not in answered)
        self._adapter = adapter
        self.items: list[Item] = [adapter.for_replay(repair(adapter.as_input(i))) for i in items]
        self.server_state = _as_json(
            {key: request[key] for key in _SERVER_STATE_KEYS if key in request}
        )
        self.held_by_server = 0  # This many items need not be sent again.
        self._call_ids = {call.id for item in self.items for call, _ in adapter.calls_in(item)}

    def request(self) -> Item:
        """Return the fields of the next request that carry the conversation."""
        return {**self.server_state, **self._adapter.history(self.items[self.held_by_server :])}

    def outputs_of(self, tool: str) -> list[object]:
        """Return the output of each answered call of a tool, oldest first."""
        key = self._adapter.output_key
        return [self.items[at].get(key) for call, at in self._results() if call.name == tool]

    def outputs(self) -> list[Any]:
        """Return every result's output, also if its call is only in the server's history."""
        results = (item for item in self.items if self._adapter.result_id_key in item)
        return [item.get(self._adapter.output_key) or "" for item in results]

    def may_have_result_ids(self) -> bool:
        """Whether a result has a `result_id`, or the server holds results that we cannot see."""
        texts = map(output_text, self.outputs())
        return self._continues_stored_items() or any('"result_id"' in text for text in texts)

    def added_tools(self) -> set[str]:
        """Return the names of the tools that `additional_tools` items have added."""
        additions = (item for item in self.items if item.get("type") == "additional_tools")
        return {tool.get("name") for item in additions for tool in item.get("tools") or ()}

    def add_tools(self, definitions: list[Item]) -> None:
        """Add tools at the end, which leaves the cached start of the request as it is."""
        item = {"type": "additional_tools", "role": "developer", "tools": definitions}
        ends_in_trigger = bool(self.items) and self.items[-1].get("type") == "compaction_trigger"
        self.items.insert(len(self.items) - ends_in_trigger, item)

    def make_call_ids_unique(self, reply: ModelReply) -> None:
        """Replace each id that is missing or already used, as compatible servers send them."""
        for position, (call, result_item) in enumerate(reply.calls):
            call_id = call.id if call.id and call.id not in self._call_ids else new_call_id()
            self._call_ids.add(call_id)
            if call_id == call.id:
                continue
            reply.calls[position] = replace(call, id=call_id), result_item
            if not self.is_kept_by_server():  # If it does, results need the ids that it stored.
                reply.call_items[position][self._adapter.call_id_key] = call_id
                result_item[self._adapter.result_id_key] = call_id

    def add(self, reply: ModelReply, results: list[Item]) -> None:
        """Add a reply and its results together, so that the history has no unanswered call."""
        self.items += map(self._adapter.for_replay, reply.items)
        self._call_ids.update(call.id for call, _ in reply.calls)
        if self.is_kept_by_server():
            self.held_by_server = len(self.items)
            if "previous_response_id" in self.server_state:
                self.server_state["previous_response_id"] = reply.response_id
        self.items += results

    def answer_for_earlier_run(self, error: Exception) -> bool:
        """If the server refused a request for an earlier run's unanswered call, answer that call.

        This is for a `conversation`, and for a `ResponseId` that was stored as plain text.
        """
        if not (self._continues_stored_items() and (missing := _MISSING_RESULT.search(str(error)))):
            return False
        if any(item.get("call_id") == missing[1] for item in self.items):
            return False
        output = jsontext.dump({"note": _NOT_KEPT})
        answer = {"type": "function_call_output", "call_id": missing[1], "output": output}
        self.items.insert(self.held_by_server, answer)
        return True

    def shorten(self, budget: int, store: Callable[[Call, str], str | None], keep: str) -> None:
        """Past `budget` tokens, replace the oldest results with a line that has their `result_id`.

        A change loses the prompt cache from there on. So it goes down to half of the budget, and
        is put off while it would save little. The results of the tool `keep` stay, and so do those
        that the model has not seen yet.
        """
        size = _tokens(self.items)
        if size <= budget:
            return
        key, seen = self._adapter.output_key, self._last_of_the_model()
        old = [
            (call, at, tokens)
            for call, at in self._results()
            if at < seen and call.name != keep
            if (tokens := _tokens(self.items[at].get(key))) > _SMALL_OUTPUT
        ]
        if sum(tokens for _, _, tokens in old) < budget / 5:
            return
        for call, at, tokens in old:
            result_id = store(call, output_text(self.items[at][key]))
            line = {"note": _REMOVED, **({"result_id": result_id} if result_id else {})}
            self.items[at] = {**self.items[at], key: jsontext.dump(line)}
            size -= tokens - _tokens(self.items[at][key])
            if size <= budget / 2:
                break

    def _results(self) -> Iterator[tuple[Call, int]]:
        """Yield each answered call, with the position of its result."""
        waiting: dict[object, list[Call]] = {}  # A server that keeps state may repeat an id.
        for position, item in enumerate(self.items):
            if calls := self._adapter.calls_in(item):
                for call, _ in calls:
                    waiting.setdefault(call.id, []).append(call)
            elif same_id := waiting.get(item.get(self._adapter.result_id_key)):
                yield same_id.pop(0), position

    def _last_of_the_model(self) -> int:
        """Return the position of the last item that the model wrote."""
        for position, item in reversed(list(enumerate(self.items))):
            if item.get("role") == "assistant" or self._adapter.calls_in(item):
                return position
        return 0

    def _continues_stored_items(self) -> bool:
        return any(map(self.server_state.get, ("previous_response_id", "conversation")))

    def is_kept_by_server(self) -> bool:
        """Whether the server stores each turn, so that a request sends only what is new."""
        state = self.server_state
        chained = "previous_response_id" in state and state.get("store") is not False
        return chained or bool(state.get("conversation"))


def response_id(reply: ModelReply, results: list[Item], found_tools: list[str]) -> str | None:
    """Return the id to which a later run can chain, if this reply turns out to be the last."""
    if not (reply.response_id and (results or found_tools)):
        return reply.response_id
    chainable = ResponseId(reply.response_id)
    chainable.unsent, chainable.found_tools = results, found_tools
    return chainable


def _tokens(value: Any) -> float:
    """Estimate the tokens of some history. A model does not read the base64 of an image."""

    def as_read(part: Any) -> Any:
        return _LIKE_AN_IMAGE if isinstance(part, str) and _DATA_URL.match(part) else part

    return jsontext.estimate_tokens(jsontext.map_scalars(value, as_read))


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
