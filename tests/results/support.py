"""Helpers that make a tool return a body, and read it back as a model would."""

import json

import httpx2
from hypothesis import strategies as st

from tests.loop.support import items_of, results_in
from tests.support import document
from toolcast.testing import ScriptedModel, Turn

API = document(
    {"/things": {"get": {"operationId": "fetch"}}},
    security=[{"Token": []}, {}],
    components={"securitySchemes": {"Token": {"type": "http", "scheme": "bearer"}}},
)

# Repeating a short text gives long values with many escapes, at little cost to Hypothesis.
TEXTS = st.builds(str.__mul__, st.text('a "\n\0…😀', max_size=4), st.sampled_from([1, 1, 20, 300]))
KEYS = st.sampled_from(["id", "name", "title", "status", "body", "next_cursor", "url"]) | TEXTS
SCALARS = st.none() | st.booleans() | st.floats(-1e300, 1e300) | st.integers(0, 10**300) | TEXTS
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.builds(list.__mul__, st.lists(inner, max_size=4), st.sampled_from([1, 1, 6]))
        | st.dictionaries(KEYS, inner, max_size=6)
    ),
    max_leaves=15,
)


def issue(number):
    user = {"login": f"user{number}", "id": number, "avatar_url": f"https://a.example/{'a' * 200}"}
    return {
        "url": f"https://a.example/issues/{number}",
        "body": f"Report {number}. " * 150,
        "user": user,
        "labels": [{"id": 1, "name": "bug", "description": "Something is broken. " * 9}],
        "milestone": None,
        "id": 7000 + number,
        "title": f"Crash number {number}",
        "state": "open" if number % 2 else "closed",
        "created_at": f"2026-01-01T10:{number % 60:02}:00Z",
    }


ISSUES = [issue(number) for number in range(40)]


def serving(api, body, *, status=200, **options):
    """A toolset whose `fetch` gets this JSON body."""
    return api.toolset(answer=lambda _: httpx2.Response(status, json=body), **options)


def fetch(tools, **options):
    return json.loads(tools.dispatch("fetch", "{}", **options).output)


def read(tools, result_id, query=None, offset=None, **options):
    arguments = {"result_id": result_id, "query": query, "offset": offset}
    return tools.dispatch("read_result", json.dumps(arguments), **options)


def read_whole(tools, result_id, query=None, *, limit=16_000):
    """Rebuild a value by following each `next_offset` and `rest_query`."""

    def follow(given):
        return read_whole(tools, result_id, given.replace("<your query>", query or ""), limit=limit)

    whole, offset = None, 0
    while offset is not None:
        result = read(tools, result_id, query, offset)
        assert result.ok, result.output
        assert len(result.output) <= limit
        page = json.loads(result.output)
        part = page["body"]
        if "rest_query" in page:
            rest = follow(page["rest_query"])
            if part is None:
                return json.loads(rest)
            if isinstance(part, list):
                part = [rest]
            else:
                part = {
                    follow(page["key_query"]) if "key_query" in page else next(iter(part)): rest
                }
        whole = part if not offset else whole | part if isinstance(part, dict) else whole + part
        offset = page.get("next_offset")
    return whole


def reading(result_id, query=None, offset=None):
    """A turn that calls `read_result`."""
    arguments = {"result_id": result_id, "query": query, "offset": offset}
    return Turn(calls=[("read_result", arguments)])


class Reactive(ScriptedModel):
    """A model whose turns come from `script(outputs)`, a generator. The list stays up to date."""

    def __init__(self, script):
        super().__init__()
        self._outputs = []
        self._script = script(self._outputs)

    def _answer(self, request):
        items = items_of(json.loads(request.content))
        self._outputs[:] = [output for _, output in results_in(items)]
        self._turns.append(next(self._script, Turn(text="Done.")))
        return super()._answer(request)
