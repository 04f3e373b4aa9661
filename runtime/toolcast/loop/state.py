"""The stored form of a paused run.

Applications keep these states, so every later release must read each format. `tests/formats/`
has samples.
"""

import hashlib
import json
from typing import Any, Literal, NotRequired, TypedDict, cast

from toolcast.providers.adapter import Item

FORMAT = 1


class SavedCall(TypedDict):
    id: str
    status: Literal["waiting", "approved", "failed"]
    hashes: NotRequired[dict[str, str]]  # If waiting or approved: see `call_facts.py`.
    output: NotRequired[str]  # If failed, because it was invalid or denied.


class SavedReply(TypedDict):
    """The reply whose calls wait. It is not in the history yet."""

    items: list[Item]
    calls: list[SavedCall]
    text: str
    response_id: str | None
    unanswered: list[str]


class SavedRun(TypedDict):
    options: dict[str, Any]  # Those that a resumed run inherits.
    history: list[Item]
    server_state: Item
    held_by_server: int
    usage_by_turn: list[dict[str, int]]
    offer: dict[str, Any]
    reply: SavedReply
    salt: str


def write_state(saved: SavedRun) -> str:
    body = json.loads(json.dumps(saved))  # As it will be read, so that the checksum matches.
    state = {"format": FORMAT, "checksum": _checksum(body), **body}
    return json.dumps(state, separators=(",", ":"))


def read_state(text: str) -> SavedRun:
    """Return a saved run, or raise ValueError if the text is not one or has changed."""
    if not isinstance(text, str | bytes):
        raise ValueError(f"Resume needs the text of run.state, not {type(text).__name__}.")
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"The saved state is damaged: it is not JSON ({error}).") from None
    if not isinstance(body, dict) or type(number := body.pop("format", None)) is not int:
        raise ValueError("This is not the state of a paused run: it has no format number.")
    if number != FORMAT:
        raise ValueError(
            f"The saved state has format {number}, and this toolcast reads format {FORMAT}. "
            "Upgrade toolcast."
        )
    if body.pop("checksum", None) != _checksum(body):
        raise ValueError("The saved state is damaged: it has changed since the run paused.")
    return cast("SavedRun", body)


def _checksum(body: object) -> str:
    """Hash the value and not its text, since a database's JSON column may rewrite the text."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
