"""One turn of a script."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Turn:
    """What a scripted model does when it is next asked."""

    text: str = ""
    calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    """Tool names with their arguments. A string is sent as it is, so it can be broken JSON."""
    items: Sequence[Mapping[str, Any]] = ()
    """Further output items for the Responses API, such as a `web_search_call`."""
    ending: Literal["completed", "refusal", "cut_off", "content_filter", "broken_stream"] = (
        "completed"
    )
    status: int = 200
    """Any other status is an API error in place of a reply."""


def calls_of(turn: Turn, number: int) -> list[dict[str, str]]:
    return [
        {
            "id": f"call_{number}_{index}",
            "name": name,
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        for index, (name, arguments) in enumerate(turn.calls, start=1)
    ]


def pieces(text: str) -> list[str]:
    """Split text as a stream might, with no regard for words."""
    return [text[start : start + 8] for start in range(0, len(text), 8)]
