"""The turns that a `ScriptedModel` plays back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

ScriptedEnding = Literal["completed", "refusal", "cut_off", "content_filter", "broken_stream"]


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One reply of a `ScriptedModel`. Each reply reports 10 input and 5 output tokens."""

    text: str = ""
    """The model's text, its refusal, or the message of an API error."""
    calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    """Tool names with their arguments. A string is sent as it is, so it can be broken JSON."""
    items: Sequence[Mapping[str, Any]] = ()
    """Further output items for the Responses API, such as a `web_search_call`."""
    ending: ScriptedEnding = "completed"
    """How the reply ends. "broken_stream" drops the connection before the reply is finished."""
    status: int = 200
    """The HTTP status. With any but 200, the API returns an error and no reply."""
