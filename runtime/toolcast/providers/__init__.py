"""The message formats of model APIs. The adapters work on plain dicts and import no SDK."""

from typing import Any

from toolcast.providers.adapter import Adapter
from toolcast.providers.chat import Chat
from toolcast.providers.responses import Responses

ADAPTERS: dict[str, Adapter] = {"responses": Responses(), "chat": Chat()}


def adapter_for(reply: dict[str, Any]) -> Adapter:
    """Return the adapter of the API that a reply came from."""
    if "choices" in reply:
        return ADAPTERS["chat"]
    if "output" in reply:
        return ADAPTERS["responses"]
    raise ValueError("Expected a whole reply of the Responses or the Chat Completions API.")
