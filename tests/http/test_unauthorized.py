"""`on_unauthorized`, and credential functions that are async."""

import asyncio
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.http.documents import BINARY, every_method, post, record
from tests.http.loopback import clients

PATIENCE = 10  # Seconds. Only a failing test waits this long.
PER_REQUEST = dict.fromkeys(["Idempotency-Key", "X-Request-Id"], lambda _: str(uuid.uuid4()))


@pytest.fixture(scope="module")
def api(generate_once):
    source = every_method()
    source["paths"]["/upload"] = post("upload", "multipart/form-data", record(file=BINARY))
    return generate_once(source)


class Vault:
    """Holds a token for each user. The API accepts only those that have been renewed."""

    def __init__(self):
        self.renewed, self.sent = [], []

    def token(self, context):
        return f"{'fresh' if context['user'] in self.renewed else 'stale'}-{context['user']}"

    def renew(self, context):
        self.renewed.append(context["user"])

    def answer(self, request):
        self.sent.append(token := request.headers["authorization"].removeprefix("Bearer "))
        return httpx2.Response(200 if token.startswith("fresh") else 401, json=self.sent)

    def toolset(self, api, answer=None, **options):
        defaults = {"credentials": {"Token": self.token}, "on_unauthorized": self.renew}
        given = clients(transport=httpx2.MockTransport(answer or self.answer))
        return api.module.toolset(context={"user": "one"}, **given | defaults | options)


def as_async(function):
    async def run(context):
        await asyncio.sleep(0)
        return function(context)

    return run


@pytest.mark.parametrize("form", [lambda function: function, as_async], ids=["plain", "async"])
def test_the_request_is_repeated_with_the_new_credential(api, send, form):
    vault = Vault()
    options = {"credentials": {"Token": form(vault.token)}, "on_unauthorized": form(vault.renew)}
    result = send(vault.toolset(api, **options), api.module.stubs.post(), context={"user": "two"})
    assert (vault.sent, vault.renewed) == (["stale-two", "fresh-two"], ["two"])
    assert result.output == '{"status":200,"body":["***","***"]}'


def test_the_request_is_not_repeated_if_the_credential_is_unchanged(api, send):
    vault, asked = Vault(), []
    upload = api.module.stubs.upload(file={"filename": "a", "text": "a"})
    tools = vault.toolset(api, on_unauthorized=asked.append, headers=PER_REQUEST)
    assert send(tools, upload).error.status == 401
    assert (vault.sent, asked) == (["stale-one"], [{"user": "one"}])


def test_the_request_is_repeated_only_once(api, send):
    vault, tokens = Vault(), iter(["first", "second", "third"])
    tools = vault.toolset(api, credentials={"Token": lambda _: next(tokens)})
    assert send(tools, api.module.stubs.post()).error.status == 401
    assert (vault.sent, vault.renewed) == (["first", "second"], ["one"])


@pytest.mark.parametrize(("status", "location"), [(303, "/done"), (307, "http://127.0.0.2/")])
def test_a_401_after_a_303_or_from_another_origin_repeats_nothing(api, send, status, location):
    vault = Vault()
    replies = [httpx2.Response(status, headers={"Location": location}), httpx2.Response(401)]
    result = send(vault.toolset(api, lambda _: replies.pop(0)), api.module.stubs.post())
    assert (result.error.status, vault.renewed) == (401, [])


def test_a_hook_may_call_the_api_even_if_that_gets_a_401_too(api, send):
    vault = Vault()

    def renew(context):
        assert tools.send(api.module.stubs.get()).error.status == 401
        vault.renew(context)

    tools = vault.toolset(api, on_unauthorized=renew)
    assert send(tools, api.module.stubs.post()).ok
    assert vault.renewed == ["one"]


def test_a_hook_that_raises_fails_the_call_without_showing_why(api):
    def fail(_):
        raise RuntimeError("private")

    result = Vault().toolset(api, on_unauthorized=fail).dispatch("get", "{}")
    assert str(result.error) == "private"
    assert "private" not in result.output


@pytest.mark.parametrize("caller", ["threads", "tasks"])
def test_calls_that_get_a_401_together_renew_once_for_each_user(api, caller):
    vault, users = Vault(), ["one", "two"] * 3
    together = threading.Barrier(len(users), timeout=PATIENCE)

    def answer(request):
        if "stale" in request.headers["authorization"]:
            together.wait()
        return vault.answer(request)

    async def gather():
        calls = (tools.adispatch("post", "{}", context={"user": user}) for user in users)
        return await asyncio.gather(*calls)

    def dispatch(user):
        return tools.dispatch("post", "{}", context={"user": user})

    tools = vault.toolset(
        api,
        answer,
        async_http_client=None,
        on_unauthorized=as_async(vault.renew),
        headers=PER_REQUEST,
    )
    with ThreadPoolExecutor(len(users)) as pool:
        results = asyncio.run(gather()) if caller == "tasks" else list(pool.map(dispatch, users))
    assert all(result.ok for result in results)
    assert sorted(vault.renewed) == ["one", "two"]


@pytest.mark.parametrize("without", ["http_client", "async_http_client"])
@pytest.mark.parametrize("through_handler", [False, True])
def test_async_functions_run_on_the_callers_loop(api, without, through_handler):
    vault, loops = Vault(), []

    def noting(function):
        return as_async(
            lambda context: loops.append(asyncio.get_running_loop()) or function(context)
        )

    async def main():
        assert (await tools.adispatch("get", "{}")).ok
        return asyncio.get_running_loop()

    handlers = {"get": lambda: tools.send(api.module.stubs.get())} if through_handler else {}
    options = {
        "credentials": {"Token": noting(vault.token)},
        "on_unauthorized": noting(vault.renew),
    }
    tools = vault.toolset(api, handlers=handlers, **options, **{without: None})
    assert [asyncio.run(main())] * 3 == loops
