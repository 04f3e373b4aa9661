"""Calls the functions that the docs' examples only define, with real SDKs on mock transports."""

import json

import anthropic
import httpx2
import openai

from generated import helpdesk
from tests.docs.runner import BLOCK
from tests.hosts.test_anthropic import message
from tests.support import ROOT


def run_recipe(page, word, **names):
    """Run the one example of a page that has this word, and return what it defines."""
    blocks = BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8"))
    [recipe] = [text for language, _, text in blocks if language == "python" and word in text]
    exec(recipe, names)
    return names


def mock_client(answer):
    return httpx2.Client(transport=httpx2.MockTransport(answer))


def test_the_conversation_with_anthropic():
    replies = iter([message(("a", "get_ticket", {"ticketId": 7})), message(stop_reason="end_turn")])
    model = mock_client(lambda _: httpx2.Response(200, json=next(replies)))
    client = anthropic.Anthropic(api_key="none", base_url="http://127.0.0.1", http_client=model)
    tools = helpdesk.toolset(http_client=mock_client(lambda _: httpx2.Response(200, json=7)))
    messages = [{"role": "user", "content": "Go."}]

    reply = run_recipe("hosts.md", "def converse", tools=tools)["converse"](client, messages)

    assert reply.stop_reason == "end_turn"
    assert messages[2]["content"][0]["content"] == '{"status":200,"body":7}'


def test_the_search_with_openai_embeddings():
    def embeddings(request):
        texts = json.loads(request.content)["input"]
        near = [float("attach" in text.lower() or text == "screenshot") for text in texts]
        data = [{"index": index, "embedding": [x, 1 - x]} for index, x in enumerate(near)]
        return httpx2.Response(200, json={"data": data})

    http = mock_client(embeddings)
    client = openai.OpenAI(api_key="none", base_url="http://127.0.0.1", http_client=http)

    names = run_recipe("search.md", "embeddings.create", OpenAI=lambda: client, helpdesk=helpdesk)

    assert names["tools"].search("screenshot", limit=1) == ["attach_file"]
