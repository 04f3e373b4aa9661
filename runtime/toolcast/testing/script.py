"""One turn of a script."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Ending = Literal["completed", "refusal", "cut_off", "content_filter", "broken_stream"]


@dataclass(frozen=True, kw_only=True)
class Turn:
    """What a scripted model does when it is next asked."""

    text: str = ""
    calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    """Tool names with their arguments. A string is sent as it is, so it can be broken JSON."""
    items: Sequence[Mapping[str, Any]] = ()
    """Further output items for the Responses API, such as a `web_search_call`."""
    ending: Ending = "completed"
    status: int = 200
    """Any other status is an API error in place of a reply."""
