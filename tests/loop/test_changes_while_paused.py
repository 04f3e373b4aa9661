"""An approved call runs exactly as it was approved, or not at all."""

import hashlib
import json
import sys
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import count
from types import MappingProxyType, SimpleNamespace

import httpx2
import pytest
from pydantic import BaseModel, SecretStr

from tests.loop.support import Loop
from tests.loop.test_pausing import deciding
from tests.support import document
from toolcast import PAUSE
from toolcast.testing import ScriptedModel, Turn

loop = Loop("responses", "run")
_modules = count()

FUNCTION = '''
from toolcast import Injected

def refund(log: Injected[list], user: Injected[object], order: str, scope: str = "one"):
    """Refund an order."""
    log.append(order)
'''


@dataclass(frozen=True)
class User:
    name: str
    session: object = None


def api(path="/refunds", method="post", description="Refund.", **properties):
    fields = {"order": {"type": "string"}, "all": {"type": "boolean", "default": False}}
    schema = {"type": "object", "properties": fields | properties}
    operation = {
        "operationId": "refund",
        "description": description,
        "parameters": [{"name": "tenant", "in": "query", "schema": {"type": "string"}}],
        "requestBody": {"content": {"application/json": {"schema": schema}}},
        "responses": {},
    }
    schemes = {"securitySchemes": {"Token": {"type": "http", "scheme": "bearer"}}}
    return document({path: {method: operation}}, components=schemes, security=[{"Token": []}])


def pause(tools, arguments=None, **options):
    turn = Turn(calls=[("refund", arguments or {"order": "A-1"})])
    run = loop(ScriptedModel(turn), tools, approve=lambda _: PAUSE, **options)
    assert run.outcome == "paused"
    return run


def runs(paused, tools, **options):
    (result,) = loop(ScriptedModel("Done."), tools, deciding(paused, True), **options).results
    return result.ok


@pytest.mark.parametrize(
    "changed",
    [
        api(path="/payouts"),
        api(method="delete"),
        api(all={"type": "boolean", "default": True}),
        api(order={"type": "string", "maxLength": 2}),
        api() | {"servers": [{"url": "http://127.0.0.1/v2"}]},
        json.loads(json.dumps(api()).replace('"refund"', '"payout"')),
    ],
    ids=["path", "method", "default", "schema", "server", "name"],
)
def test_a_call_is_refused_if_a_new_package_changes_its_effect(generate, changed):
    package = generate(changed)
    assert not runs(pause(generate(api()).toolset()), package.toolset())
    assert package.sent == []


def test_a_package_that_changed_in_other_ways(generate):
    package = generate(api(description="Pay back.", note={"type": "string", "default": ""}))
    assert runs(pause(generate(api()).toolset()), package.toolset())
    assert json.loads(package.sent[0].content) == {"order": "A-1"}


def test_another_server(generate, caplog):
    package = generate(api())
    paused = pause(package.toolset(base_url="http://a:one@127.0.0.1/test"))
    assert runs(paused, package.toolset(base_url="http://a:two@127.0.0.1/test/"))
    assert not runs(paused, package.toolset(base_url="http://127.0.0.1/live"))
    assert "Changed since the pause: server" in caplog.text


def test_another_base_url_on_the_client(generate):
    package = generate(api() | {"servers": []})
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200))
    test, live = (
        package.toolset(http_client=httpx2.Client(base_url=url, transport=transport))
        for url in ("http://127.0.0.1/test", "http://127.0.0.1/live")
    )
    assert (runs(pause(test), test), runs(pause(test), live)) == (True, False)


@pytest.mark.parametrize("wrap", [str, SecretStr])
def test_another_hidden_value(generate, wrap):
    tools = generate(api(), "--hide", "tenant").toolset()
    paused = pause(tools, context={"tenant": wrap("one")})
    assert runs(paused, tools, context={"tenant": wrap("one"), "unused": 1})
    assert not runs(paused, tools, context={"tenant": wrap("two")})
    assert not runs(paused, tools)


def test_another_hidden_value_from_a_function_or_inside_an_argument(generate):
    payer = {"type": "object", "properties": {"id": {"type": "string"}, "note": {"type": "string"}}}
    package = generate(api(payer=payer), "--hide", "payer.id")
    tools = package.toolset(context={"payer.id": lambda context: context["user"]})
    paused = pause(tools, {"payer": {"note": "Late."}}, context={"user": "ada"})
    assert [runs(paused, tools, context={"user": user}) for user in ("ada", "bo")] == [True, False]


@pytest.mark.parametrize("flags", [("--pin", 'tenant="two"'), ("--drop", "tenant"), ()])
def test_another_pinned_value(generate, flags):
    tools = generate(api(), "--pin", 'tenant="one"').toolset()
    assert runs(pause(tools), tools)
    assert not runs(pause(tools), generate(api(), *flags).toolset())


def test_a_renewed_credential_is_used(generate):
    package = generate(api())
    paused = pause(package.toolset(credentials={"Token": "old-token"}))
    assert runs(paused, package.toolset(credentials={"Token": "new-token"}))
    assert package.sent[0].headers["Authorization"] == "Bearer new-token"


def test_a_credential_that_is_chosen_for_another_user(generate):
    tools = generate(api()).toolset(
        credentials={"Token": lambda c: f"{c['user']}-{c['request_id']}"}
    )
    paused = pause(tools, context={"user": "ada", "request_id": 1})
    assert runs(paused, tools, context={"user": "ada", "request_id": 2})
    assert not runs(paused, tools, context={"user": "bo", "request_id": 1})


def test_a_credential_that_is_chosen_for_another_account_of_one_user(generate):
    options = {"user": lambda c: c["user"], "credentials": {"Token": lambda c: c["merchant_id"]}}
    tools = generate(api()).toolset(**options)
    paused = pause(tools, context={"user": "ada", "merchant_id": "one"})
    assert runs(paused, tools, context={"user": "ada", "merchant_id": "one"})
    assert not runs(paused, tools, context={"user": "ada", "merchant_id": "two"})


def test_a_resource_that_is_chosen_for_another_tenant(generate, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    package = generate(FUNCTION, name="refunds_by_tenant.py")
    tools = package.module.toolset(resources={"log": lambda c: nullcontext([c["tenant"]])})
    paused = pause(tools, context={"user": "ada", "tenant": "one"})
    assert runs(paused, tools, context={"user": "ada", "tenant": "one"})
    assert not runs(paused, tools, context={"user": "ada", "tenant": "two"})


@pytest.mark.parametrize("name", ["Stripe-Account", "X-Merchant-Id", "X-On-Behalf-Of", "Sudo"])
@pytest.mark.parametrize("source", ["text", "function", "client"])
def test_another_account_in_a_header(generate, name, source):
    package = generate(api())

    def tools(account, version):
        others = dict.fromkeys(["User-Agent", "X-Request-Id", "X-Api-Key"], version)
        if source == "client":
            transport = httpx2.MockTransport(lambda _: httpx2.Response(200))
            client = httpx2.Client(transport=transport, headers={name: account, **others})
            return package.toolset(http_client=client)
        value = account if source == "text" else lambda _: account
        return package.toolset(headers={name: value, **others})

    paused = pause(tools("ada", "1"))
    assert runs(paused, tools("ada", "2"))
    assert not runs(paused, tools("bo", "1"))


def test_a_state_holds_no_secret_and_no_unsalted_hash(generate):
    tools = generate(api(), "--hide", "tenant").toolset(
        credentials={"Token": "secret-1"}, base_url="http://a:secret-2@127.0.0.1"
    )
    options = {"context": {"tenant": "secret-3"}, "request": {"extra_headers": {"A": "secret-4"}}}
    first, second = (pause(tools, **options).state for _ in range(2))
    assert "secret-" not in first
    assert hashlib.sha256(b"secret-3").hexdigest() not in first
    (call,) = json.loads(first)["reply"]["calls"]
    assert not any(value in second for value in call["hashes"].values())


def test_another_file_under_the_same_handle(generate, tmp_path):
    source, path = api(), tmp_path / "receipt.pdf"
    schema = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}
    body = {"content": {"multipart/form-data": {"schema": schema}}}
    source["paths"]["/refunds"]["post"]["requestBody"] = body
    tools = generate(source).toolset(files={"receipt": path})
    path.write_bytes(b"one")
    paused = pause(tools, {"file": {"handle": "receipt"}})
    assert runs(paused, tools)
    path.write_bytes(b"two")
    assert not runs(paused, tools)


@pytest.fixture
def functions(generate, tmp_path, monkeypatch):
    """Each call rewrites one module, as a new release of an application would."""
    name = f"refunds_{next(_modules)}"
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def build(source=FUNCTION, *flags):
        sys.modules.pop(name, None)
        return generate(source, *flags, name=f"{name}.py").module.toolset()

    return build


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        ("ada", "ada", True),
        ("ada", "bo", False),
        (7, "7", False),
        (User("ada", object()), User("ada", object()), True),
        (User("ada"), User("bo"), False),
        (SecretStr("old-token"), SecretStr("new-token"), True),
    ],
)
def test_injected_values_are_compared_unless_mutable_or_secret(functions, before, after, is_same):
    tools, log = functions(), ["another list"]
    paused = pause(tools, context={"log": [], "user": before})
    assert runs(paused, tools, context={"log": log, "user": after}) == is_same
    assert ("A-1" in log) == is_same


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ('"one"', '"all"', False),
        ("Refund an", "Pay back an", True),
        ('"one"', '"one", n: int = 1', True),
    ],
)
def test_a_function_that_was_edited(functions, old, new, is_same):
    context = {"log": [], "user": "ada"}
    paused = pause(functions(), context=context)
    assert runs(paused, functions(FUNCTION.replace(old, new)), context=context) == is_same


def test_another_pinned_value_of_a_function(functions):
    context = {"log": [], "user": "ada"}
    paused = pause(functions(FUNCTION, "--pin", 'scope="one"'), context=context)
    assert runs(paused, functions(FUNCTION, "--pin", 'scope="one"'), context=context)
    assert not runs(paused, functions(FUNCTION, "--pin", 'scope="all"'), context=context)


@dataclass
class Member:
    name: str
    visits: list
    request: int = field(default=0, compare=False)


class Account(BaseModel):
    number: int


class Claims(BaseModel, extra="allow"):
    scope: str = "all"


class Slotted:
    __slots__ = ("_nick",)

    def __init__(self, nick):
        self._nick = nick


class Row:
    """Like an ORM's object or a session, it has state beside what identifies it."""

    def __init__(self, user_id, opened=0):
        self.user_id, self.opened = user_id, opened


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        (Member("ada", []), Member("bo", []), False),
        (Member("ada", []), Member("ada", [1], request=2), True),
        (User("a", Member("ada", [])), User("a", Member("bo", [])), False),
        (Account(number=1), Account(number=2), False),
        (Account(number=1), Account(number=1), True),
        ({"who": "ada"}, {"who": "bo"}, False),
        (Row(1), Row(2), False),
        (MappingProxyType({"id": 1}), MappingProxyType({"id": 2}), False),
        (Claims(sub="ada"), Claims(sub="bo"), False),
        (SimpleNamespace(name="A", shop_id=1), SimpleNamespace(name="A", shop_id=2), False),
        (SimpleNamespace(userId=1, opened=1), SimpleNamespace(userId=2, opened=1), False),
        (SimpleNamespace(userId=1, opened=1), SimpleNamespace(userId=1, opened=2), True),
        (Slotted("ada"), Slotted("bo"), False),
        (Slotted("ada"), Slotted("ada"), True),
        (Row(1), Row(1, opened=5), True),
        (SimpleNamespace(user=Row(1)), SimpleNamespace(user=Row(2)), False),
    ],
)
def test_a_mutable_user_is_compared_by_its_fields(functions, before, after, is_same):
    tools = functions()
    paused = pause(tools, context={"log": [], "user": before})
    assert runs(paused, tools, context={"log": [], "user": after}) == is_same


def test_without_its_hook_a_resumed_run_pauses_every_later_write(generate):
    package = generate(api())
    tools, model = package.toolset(), ScriptedModel(Turn(calls=[("refund", {"order": "A-2"})]))
    run = loop(model, tools, deciding(pause(tools), False))
    assert (run.outcome, run.pending[0].decoded["body"], package.sent) == (
        "paused",
        {"order": "A-2"},
        [],
    )
