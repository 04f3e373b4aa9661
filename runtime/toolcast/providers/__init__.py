"""The message formats of model APIs. The adapters work on plain dicts and import no SDK."""

from typing import Any

from toolcast.providers.adapter import Adapter, Provider
from toolcast.providers.anthropic import Anthropic
from toolcast.providers.chat import Chat
from toolcast.providers.responses import Responses

ADAPTERS: dict[str, Adapter] = {"responses": Responses(), "chat": Chat()}


def provider_of(reply: dict[str, Any]) -> Provider:
    """Return the provider of the API that a reply came from."""
    if "choices" in reply:
        return ADAPTERS["chat"]
    if "output" in reply:
        return ADAPTERS["responses"]
    if "stop_reason" in reply and "content" in reply:
        return Anthropic()
    raise ValueError(
        "Expected a whole reply of the Responses or the Chat Completions API, or a whole message "
        "of Anthropic's."
    )
