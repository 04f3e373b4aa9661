"""The interface that the loop and `answer` use for a model's API, and helpers for both APIs."""

import os
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from toolcast.jsontext import dump
from toolcast.results.result import Call, Result

Item = dict[str, Any]
ReplyStatus = Literal["completed", "refusal", "cut_off", "content_filter", "failed"]
WRONG_SHAPE = (AttributeError, LookupError, TypeError)
"""The exceptions that an adapter raises for JSON that does not have its API's shape."""


@dataclass(frozen=True)
class Usage:
    """Counts of tokens.

    Tokens read from the cache or written to it are part of the input, and reasoning tokens are
    part of the output.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        """The input and output tokens together."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in vars(self).items()})


@dataclass
class ModelReply:
    """One reply of the model, in a form that is the same for both APIs."""

    items: list[Item]  # What the reply adds to the history.
    calls: list[tuple[Call, Item]]  # Each call of ours, and its result item without the output.
    text: str
    status: ReplyStatus
    usage: Usage = field(default_factory=Usage)
    response_id: str | None = None
    server_continues: bool = False  # There is no final answer yet, as after a web search.
    unanswered: list[str] = field(default_factory=list)
    """The types of the items that only the application can answer, such as `computer_call`."""
    call_items: list[Item] = field(default_factory=list)
    """For each of `calls`, the object within `items` that holds it."""


class Assembler(Protocol):
    """Joins a stream's events into the reply that a request without streaming would have got."""

    def feed(self, event: Item) -> str:
        """Take one event, and return any text in it."""

    def reply(self, *, is_done: bool = False) -> Item | None:
        """Return the reply, or None if the stream ended before the reply did.

        `is_done` says that the server sent its closing `[DONE]`.
        """


class Provider(Protocol):
    """What `answer` needs to know of an API's messages."""

    is_plain: bool  # Whether the model's arguments are in the plain dialect.

    def read(self, reply: Item, namespaces: Container[str] = ()) -> ModelReply:
        """Read a whole reply. A call that it repeats under the same id is kept once.

        A call in a namespace is the application's to answer, unless that is one of `namespaces`.
        """

    def with_result(self, item: Item, result: Result) -> Item:
        """Complete one of the result items in `ModelReply.calls`."""


class Adapter(Provider, Protocol):
    """What the loop needs in order to drive one of OpenAI's APIs."""

    call_id_key: str  # A call's field for its id.
    result_id_key: str  # A result item's field for the id of its call.
    output_key: str  # A result item's field for the output.
    max_tools: int | None
    has_built_in_tools: bool

    def endpoint(self, client: Any) -> Any:
        """Return the SDK's resource whose `create` sends a request."""

    def definition(self, function: Item) -> Item:
        """Convert a definition from the Responses format."""

    def choice(self, name: str) -> Item:
        """Return the `tool_choice` that forces one function."""

    def subset(self, mode: str, choices: list[Item]) -> Item:
        """Return the `tool_choice` that allows only some tools."""

    def defaults(self, request: Item, *, stream: bool) -> Item:
        """Return the fields that the loop needs in a request, beside the application's own."""

    def history(self, items: list[Item]) -> Item:
        """Return the field of a request that holds these items."""

    def as_input(self, item: Item) -> Item:
        """Return an item without the fields that the API does not accept as input."""

    def calls_in(self, item: Item) -> list[tuple[Call, Item]]:
        """Return the function calls in an item, each with its result item without the output."""

    def for_replay(self, item: Item) -> Item:
        """Return an item in which the arguments of each call are a JSON object."""

    def assembler(self) -> Assembler:
        """Return an assembler for one stream."""


def as_dict(value: Any) -> Item:
    """Return an SDK object as the JSON that the server sent."""
    if isinstance(value, dict):
        return value
    if not hasattr(value, "to_dict"):
        raise TypeError(f"Expected a dict or an object of the SDK, not a {type(value).__name__}.")
    try:
        found: Item = value.to_dict(mode="json", warnings=False)
    except ValueError:  # JSON mode refuses half of a surrogate pair.
        found = value.to_dict(warnings=False)
    return found


def without(item: Item, *keys: str) -> Item:
    return {key: value for key, value in item.items() if key not in keys}


def output_text(output: str | list[Item]) -> str:
    """Return the text of a result item's output, which may be a list of parts with an image."""
    return output if isinstance(output, str) else "".join(p.get("text") or "" for p in output)


def error_in(reply: Item) -> str:
    """Return a reply's error message. Gateways send errors with status 200, in various shapes."""
    error = reply.get("error") or ""
    return str(error.get("message") or error if isinstance(error, dict) else error)


def usage_of(reply: Item, input_word: str, output_word: str) -> Usage:
    """Read a reply's usage. The APIs differ only in their words for input and output."""
    usage = reply.get("usage") or {}
    read, written = (usage.get(f"{word}_tokens") or 0 for word in (input_word, output_word))
    input_details = usage.get(f"{input_word}_tokens_details") or {}
    output_details = usage.get(f"{output_word}_tokens_details") or {}
    thinking = max((usage.get("total_tokens") or 0) - read - written, 0)  # As Gemini reports it.
    return Usage(
        input_tokens=read,
        output_tokens=written + thinking,
        cached_tokens=input_details.get("cached_tokens") or 0,
        cache_write_tokens=input_details.get("cache_write_tokens") or 0,
        reasoning_tokens=output_details.get("reasoning_tokens") or thinking,
    )


def new_call_id() -> str:
    return f"call_{os.urandom(12).hex()}"


def call_of(call_id: Any, fields: Item) -> Call:
    """Read a call. A compatible server may leave out fields, or send arguments as an object."""
    arguments = fields.get("arguments")
    return Call(
        id=str(call_id or ""),
        name=fields.get("name") or "",
        arguments=arguments or "" if isinstance(arguments, str | None) else dump(arguments),
    )
