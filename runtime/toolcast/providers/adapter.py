"""What the loop needs from an API."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from toolcast.json.jsontext import dump
from toolcast.results.result import Call

Item = dict[str, Any]
Ending = Literal["completed", "refusal", "cut_off", "content_filter", "failed"]
WRONG_SHAPE = (AttributeError, LookupError, TypeError)
"""What an adapter raises on JSON that is not of its API."""


@dataclass(frozen=True)
class Usage:
    """Tokens. Cached ones are part of the input, and reasoning ones part of the output."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in vars(self).items()})


@dataclass
class Turn:
    """One reply of the model."""

    items: list[Item]  # To replay as they are.
    calls: list[tuple[Call, Item]]  # Each with the result item that answers it, less the output.
    text: str
    ending: Ending
    usage: Usage = field(default_factory=Usage)
    response_id: str | None = None
    goes_on: bool = False  # No call of ours and no answer yet: the server has more to do.


class Assembler(Protocol):
    """Joins a stream's events into the reply that a plain request would have given."""

    def feed(self, event: Item) -> str:
        """Take one event, and return any text in it."""

    def reply(self) -> Item | None:
        """Return the reply, or None if the stream ended before the reply did."""


class Adapter(Protocol):
    history_key: str
    output_key: str
    max_tools: int | None
    has_built_in_tools: bool

    def endpoint(self, client: Any) -> Any: ...
    def definition(self, function: Item) -> Item: ...
    def choice(self, name: str) -> Item: ...
    def subset(self, mode: str, choices: list[Item]) -> Item: ...
    def defaults(self, request: Item, *, stream: bool) -> Item: ...
    def read(self, reply: Item) -> Turn: ...
    def as_sent(self, item: Item) -> Item: ...
    def calls_in(self, item: Item) -> list[tuple[Call, Item]]: ...
    def assembler(self) -> Assembler: ...


def plain(value: Any) -> Item:
    """Return an SDK object as the JSON that the server sent."""
    if isinstance(value, dict):
        return value
    if not hasattr(value, "to_dict"):
        raise TypeError(f"Expected a dict or an object of the SDK, not a {type(value).__name__}.")
    found: Item = value.to_dict(mode="json", warnings=False)
    return found


def without(item: Item, *keys: str) -> Item:
    return {key: value for key, value in item.items() if key not in keys}


def error_in(reply: Item) -> str:
    """Gateways report errors with status 200 too, and not all in OpenAI's shape."""
    error = reply.get("error") or ""
    return str(error.get("message") or error if isinstance(error, dict) else error)


def usage_of(reply: Item, input_word: str, output_word: str) -> Usage:
    usage = reply.get("usage") or {}
    return Usage(
        usage.get(f"{input_word}_tokens") or 0,
        usage.get(f"{output_word}_tokens") or 0,
        (usage.get(f"{input_word}_tokens_details") or {}).get("cached_tokens") or 0,
        (usage.get(f"{output_word}_tokens_details") or {}).get("reasoning_tokens") or 0,
    )


def call_of(call_id: Any, fields: Item) -> Call:
    """A compatible server may leave out fields, or send arguments as an object."""
    arguments = fields.get("arguments") or ""
    return Call(
        id=call_id or "",
        name=fields.get("name") or "",
        arguments=arguments if isinstance(arguments, str) else dump(arguments),
    )
