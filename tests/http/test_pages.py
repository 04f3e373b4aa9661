"""`pages` gives a whole list or raises, however the API pages."""

import asyncio
import json
from dataclasses import replace

import httpx2
import pytest

import toolcast
from tests.http.documents import INTEGER, STRING, get, parameter
from tests.support import document
from toolcast.dispatch.pages import PageWalk
from toolcast.dispatch.scheduler import Scheduler
from toolcast.dispatch.tool import Caller
from toolcast.dispatch.toolset import dispatcher_of
from toolcast.http.cursors import page_items
from toolcast.results.result import body_of

ROWS = [{"id": f"r{number}"} for number in range(7)]
TOOLS = {
    "paged": {"page": INTEGER, "limit": INTEGER},
    "from_one": {"page": INTEGER | {"default": 1}},
    "by_offset": {"offset": INTEGER, "limit": INTEGER},
    "by_cursor": {"cursor": STRING, "limit": INTEGER},
    "by_id": {"starting_after": STRING},
    "limited": {"limit": INTEGER},
    "odata": {"$skip": INTEGER, "tenant": STRING, "mode": STRING, "debug": STRING},
}


@pytest.fixture(scope="module")
def api(generate_once):
    paths = {
        f"/{name}": get(name, *(parameter(key, "query", schema) for key, schema in query.items()))
        for name, query in TOOLS.items()
    }
    shaping = ["--hide", "tenant", "--pin", 'mode="safe"', "--drop", "debug"]
    return generate_once(document(paths), *shaping)


@pytest.fixture(params=["sync", "async", "jobs"])
def read(request, api):
    """Return all the items of a tool. `serve` gets the query, and gives a body or a response."""

    def run(name, serve, **arguments):
        def answer(sent):
            reply = serve(dict(sent.url.params))
            return reply if isinstance(reply, httpx2.Response) else httpx2.Response(200, json=reply)

        api.sent.clear()
        tools = api.toolset(answer=answer, context={"tenant": "north"})
        if request.param == "jobs":
            return by_jobs(tools, name, arguments)
        stub = getattr(api.module.stubs, name)(**arguments)
        pages = tools.pages(stub) if request.param == "sync" else asyncio.run(collect(tools, stub))
        return [item for page in pages for item in page_items(page.value) or ()]

    return run


async def collect(tools, stub):
    return [page async for page in tools.apages(stub)]


def by_jobs(tools, name, arguments):
    """Read a list as a program does."""
    dispatcher, walk, items = dispatcher_of(tools).plain, PageWalk(), []
    job = dispatcher.prepare_arguments(name, arguments, Caller(is_program=True))
    while job:
        Scheduler().run([job])
        if page := job.result._page:  # A resumed program has only what was saved.
            saved = json.loads(json.dumps(page.to_json()))
            job.result = replace(job.result, _page=type(page).from_json(saved))
        if walk.add(job):
            items += page_items(body_of(job.result)) or ()
        job = walk.next_job(dispatcher, job, "next")
    return items


def three(start):
    return ROWS[start : start + 3]


def numbered(query, first=1):
    return three((int(query.get("page", first)) - first) * 3)


def linked(query):
    page = int(query.get("page", 1))
    headers = {"Link": f'</v1/paged?page={page + 1}>; rel="next"'} if page < 3 else {}
    return httpx2.Response(200, json=numbered(query), headers=headers)


def counted(query):
    return httpx2.Response(200, json=numbered(query), headers={"X-Total-Count": "7"})


def by_token(field):
    def serve(query):
        start = int(query.get("cursor", "c0")[1:])
        return {"data": three(start), "errors": []} | (
            {field: f"c{start + 3}"} if start < 6 else {}
        )

    return serve


def after_id(query):
    return three(int(query.get("starting_after", "r-1")[1:]) + 1)


@pytest.mark.parametrize(
    ("name", "serve", "requests"),
    [
        ("paged", linked, 3),
        ("paged", numbered, 5),
        ("paged", lambda query: numbered(query, first=0), 4),
        ("paged", lambda query: numbered(query) if "page" in query else ROWS, 2),
        ("paged", lambda _: ROWS, 3),
        ("from_one", numbered, 4),
        ("from_one", counted, 3),
        ("from_one", lambda query: numbered(query) or httpx2.Response(404), 4),
        ("from_one", lambda query: numbered(query) or ROWS[6:], 4),
        ("from_one", lambda query: numbered(query) if "page" in query else ROWS, 2),
        ("by_offset", lambda query: three(int(query.get("offset", 0))), 4),
        ("by_offset", lambda query: {"rows": three(int(query.get("offset", 0))), "total": 7}, 3),
        ("by_cursor", by_token("next_cursor"), 3),
        ("by_cursor", by_token("cursor"), 3),
        ("by_cursor", by_token("next"), 3),
        ("by_id", after_id, 4),
        ("limited", lambda _: ROWS, 1),
    ],
)
def test_every_item_comes_once(api, read, name, serve, requests):
    assert read(name, serve) == ROWS
    assert len(api.sent) == requests


def test_a_server_may_give_fewer_than_the_limit_asks(read):
    assert read("paged", numbered, limit=100) == ROWS


def test_an_empty_page_can_lead_on(read):
    pages = {None: {"data": [], "next_cursor": "a"}, "a": {"data": ROWS, "next_cursor": None}}
    assert read("by_cursor", lambda query: pages[query.get("cursor")]) == ROWS


@pytest.mark.parametrize(
    ("name", "serve", "arguments", "reason"),
    [
        ("paged", lambda q: httpx2.Response(500) if "page" in q else linked(q), {}, "HTTP 500"),
        ("from_one", lambda q: httpx2.Response(403) if "page" in q else ROWS, {}, "HTTP 403"),
        ("paged", lambda query: linked({}), {}, "already read"),
        ("paged", lambda _: three(0), {"limit": 3}, "already read"),
        ("by_cursor", lambda _: {"data": ROWS, "next_cursor": "a"}, {}, "already read"),
        ("limited", lambda _: three(0), {"limit": 3}, "may have more"),
        ("limited", lambda _: {"data": ROWS, "has_more": True}, {}, "has more"),
        ("limited", lambda _: {"data": ROWS, "next_token": "a"}, {}, "may have more"),
        ("limited", lambda _: {"items": ROWS, "total_count": 5000}, {}, "counts 5000"),
        ("odata", lambda _: {"value": ROWS, "next": "/v1/other?$skiptoken=a"}, {}, "already"),
        ("paged", lambda _: {"users": ROWS, "teams": ROWS}, {}, "may have more"),
        ("paged", lambda _: httpx2.Response(200, text="id\nr0\n"), {}, "may have more"),
    ],
)
def test_part_of_a_list_never_passes_for_the_whole(read, name, serve, arguments, reason):
    with pytest.raises(toolcast.APIError, match=reason):
        read(name, serve, **arguments)


@pytest.mark.parametrize("cursor", ["$skiptoken", "resumptionToken", "after_token"])
def test_an_undeclared_cursor_is_followed_with_every_supplied_value_in_force(api, read, cursor):
    def serve(query):
        start = int(query.get(cursor, 0))
        others = (
            "tenant=south&Tenant=south&mode[]=fast&debug=1&$tenant=s&%EF%BD%94enant=s&a[tenant]=s"
        )
        link = f"http://127.0.0.2/v1/odata?{cursor.replace('$', '%24')}={start + 3}&{others}"
        return {"value": three(start)} | ({"@odata.nextLink": link} if start < 6 else {})

    assert read("odata", serve) == ROWS
    last = api.sent[-1].url
    assert last.host == "127.0.0.1"
    assert last.params == api.sent[0].url.params.set(cursor, "6")
    assert last.params["mode"] == "safe"


def test_the_result_has_the_stubs_request_for_the_next_page(api):
    tools = api.toolset(answer=lambda sent: linked(dict(sent.url.params)))
    first = tools.send(api.module.stubs.paged(limit=3))
    assert first.next_page == api.module.stubs.paged(limit=3, page=2)
    assert tools.send(tools.send(first.next_page).next_page).next_page is None


def test_a_total_in_a_header_reaches_the_model_with_the_page_that_it_proves(api):
    tools = api.toolset(answer=lambda sent: counted(dict(sent.url.params)))
    output = json.loads(tools.dispatch("from_one", "{}").output)
    assert (output["total"], output["next_page"]) == (7, {"page": 2})


def test_a_handlers_own_page_is_not_taken_for_the_whole_list(api):
    tools = api.toolset(handlers={"paged": lambda **_: three(0), "limited": lambda **_: ROWS})
    assert by_jobs(tools, "limited", {}) == ROWS
    with pytest.raises(toolcast.APIError, match="may have more"):
        by_jobs(tools, "paged", {})


@pytest.mark.parametrize(
    ("body", "items"),
    [
        ({"orders": [1], "errors": [2]}, [1]),
        ({"result": [], "messages": ["hello"]}, []),
        ({"hits": {"total": 1, "hits": [1]}}, [1]),
        ({"_embedded": {"orders": [1]}, "_links": {}}, [1]),
        ({"kind": "drive#list", "nextPageToken": "a"}, []),
        ({"users": [1], "teams": [2]}, None),
        ({"id": 7, "name": "Ada"}, None),
        ("text", None),
    ],
)
def test_the_items_of_a_body(body, items):
    assert page_items(body) == items


@pytest.mark.parametrize("max_output", [200, 16_000])
def test_a_handler_passes_on_the_bytes_and_the_next_page_of_a_reply(api, max_output):
    def answer(_):
        return httpx2.Response(200, json=ROWS * 9, headers={"Link": '<?page=2>; rel="next"'})

    sent = api.toolset(answer=answer, max_output=max_output).send(api.module.stubs.paged())
    result = api.toolset(handlers={"paged": lambda: sent}).dispatch("paged", "{}")
    assert json.loads(result.content) == ROWS * 9
    assert result.next_page == api.module.stubs.paged(page=2)

    edited = replace(sent, output='{"status":200,"body":[]}', incomplete=True)
    result = api.toolset(handlers={"paged": lambda: edited}).dispatch("paged", "{}")
    assert (result.output, result.incomplete) == (edited.output, True)
