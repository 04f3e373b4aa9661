"""Seeded property tests: no write is repeated unasked, and no call's context leaks."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import httpx2
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.http.documents import every_method, parameter
from tests.http.loopback import clients

seeded = settings(
    derandomize=True,
    max_examples=120,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
STATUSES = [200, 301, 302, 303, 307, 308, 401, 429, 500, 502, 503, 504]
ERRORS = [httpx2.ReadTimeout, httpx2.ReadError, httpx2.WriteTimeout, httpx2.RemoteProtocolError]
LOCATIONS = ["/v1/things", "/moved", "https://127.0.0.1/things", "http://127.0.0.2/things"]
REPLIES = st.lists(
    st.tuples(st.sampled_from(STATUSES + ERRORS), st.sampled_from(LOCATIONS)), max_size=6
)
METHODS = st.sampled_from(["post", "patch", "put", "delete"])


@pytest.fixture(scope="module")
def api(generate_once):
    source = every_method()
    source["paths"]["/things"]["parameters"] = [parameter("tenant", "query")]
    return generate_once(source, "--hide", "tenant")


def respond(reply, **headers):
    outcome, location = reply
    if outcome in ERRORS:
        raise outcome("")
    return httpx2.Response(outcome, headers={"Location": location, **headers})


@seeded
@given(method=METHODS, replies=REPLIES)
def test_a_write_is_sent_again_only_if_the_server_asks(api, dispatch, waits, method, replies):
    log, script, tokens = [], iter(replies), iter(["old-token", "new-token"])

    def answer(request):
        reply = next(script, (200, ""))
        log.append((request.method.lower(), reply[0]))
        return respond(reply)

    tools = api.module.toolset(
        context={"tenant": "a"},
        credentials={"Token": lambda _: next(tokens)},
        on_unauthorized=lambda _: None,
        **clients(transport=httpx2.MockTransport(answer), follow_redirects=True),
    )
    result = dispatch(tools, method, "{}")
    invitations = {307, 308, 401, 429}
    if method in ("put", "delete"):  # HTTP defines that repeating these changes nothing more.
        invitations |= {503, httpx2.ReadTimeout}
    for (earlier, reply), (later, _) in pairwise(log):
        assert later == "get" or (earlier == method and reply in invitations)
    last_write = [reply for sent, reply in log if sent == method][-1]
    if result.ok:
        assert last_write == 200 or json.loads(result.output)["redirected"]["status"] == 303


@settings(seeded, max_examples=40)
@given(
    scripts=st.lists(REPLIES, min_size=2, max_size=5), caller=st.sampled_from(["threads", "tasks"])
)
def test_nothing_of_one_calls_context_reaches_another(api, waits, scripts, caller):
    users = {f"user-{number}-": iter(script) for number, script in enumerate(scripts)}
    seen = []

    def answer(request):
        text = f"{request.url} {request.headers.multi_items()} {request.content}"
        named = {user for user in users if user in text}
        seen.append((named, text))
        user = min(named, default="")
        reply = next(users.get(user, iter([])), (200, ""))
        return respond(reply, **{"Set-Cookie": f"session={user}; Path=/", "Link": f"</{user}>"})

    def arguments(user):
        context = {"tenant": f"{user}tenant", "token": f"{user}token"}
        return {"name": "post", "arguments": json.dumps({"name": user}), "context": context}

    async def gather():
        return await asyncio.gather(*(tools.adispatch(**arguments(user)) for user in users))

    shared = clients(transport=httpx2.MockTransport(answer), cookies={"plan": "everyone"})
    tools = api.module.toolset(credentials={"Token": lambda context: context["token"]}, **shared)
    for _ in range(2):
        with ThreadPoolExecutor(len(users)) as pool:
            in_threads = (lambda user: tools.dispatch(**arguments(user)), users)
            results = asyncio.run(gather()) if caller == "tasks" else list(pool.map(*in_threads))
        for user, result in zip(users, results, strict=True):
            assert not any(other in result.output for other in users if other != user)
    assert all(len(named) <= 1 for named, _ in seen)
    assert all("plan=everyone" in text for _, text in seen if "Bearer" in text)
    assert all(dict(client.cookies) == {"plan": "everyone"} for client in shared.values())
