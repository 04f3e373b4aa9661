"""Who can read a stored result, and for how long."""

import gc
import json
import os
import weakref
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from pydantic import BaseModel, SecretStr

import toolcast
from tests.results.support import ISSUES, fetch, read, serving
from tests.support import document, generate_into
from toolcast.dispatch.scheduler import Scheduler
from toolcast.dispatch.tool import Caller
from toolcast.dispatch.toolset import dispatcher_of
from toolcast.results.store import ResultStore, UserStore
from toolcast.testing import ScriptedModel, Turn


class Incomparable:
    def __eq__(self, other):
        raise ValueError("ambiguous")


@pytest.fixture
def tools(api):
    return serving(api, ISSUES, read_results=True, context={"tenant": "a"})


def test_an_equal_context_reads_a_result(tools):
    result_id = fetch(tools, context={"user": {"id": 1}})["result_id"]
    assert read(tools, result_id, "[0].id", context={"user": {"id": 1}}).value == 7000


@pytest.mark.parametrize(
    "other", [None, {"user": 2}, {"user": 1, "tenant": "b"}, {"user": Incomparable()}]
)
def test_any_other_context_gets_the_error_of_an_expired_id(tools, other):
    result_id = fetch(tools, context={"user": 1})["result_id"]
    refused = read(tools, result_id, context=other)
    assert not refused.ok
    assert refused.output == read(tools, "0" * 24, context=other).output


def test_a_context_that_is_reused_for_another_user_does_not_change_the_owner(tools):
    context = {"user": {"id": 1}}
    result_id = fetch(tools, context=context)["result_id"]
    context["user"]["id"] = 2
    assert not read(tools, result_id, context=context).ok


def test_another_toolset_cannot_read_a_result(api, tools):
    other = serving(api, ISSUES, read_results=True, context={"tenant": "a"})
    assert not read(other, fetch(tools)["result_id"]).ok


def test_a_host_keeps_its_clients_apart_with_a_scope(api):
    dispatcher = dispatcher_of(serving(api, ISSUES))

    def run(client, name, **arguments):
        job = dispatcher.with_reader.prepare_arguments(name, arguments, Caller(scope=client))
        Scheduler().run([job])
        return job.result

    result_id = json.loads(run("first", "fetch").output)["result_id"]
    assert run("first", "read_result", result_id=result_id).ok
    assert not run("second", "read_result", result_id=result_id).ok


@dataclass
class User:
    id: int


@dataclass(slots=True)
class SlotsUser:
    id: int


class ModelUser(BaseModel):
    id: int


class Session:
    pass


@pytest.mark.parametrize(
    "make",
    [
        User,
        SlotsUser,
        lambda id: ModelUser(id=id),
        lambda id: SimpleNamespace(user=User(id)),
        lambda id: SecretStr(f"token-{id}"),
    ],
)
def test_a_new_object_that_is_equal_is_the_same_user(tools, make):
    result_id = fetch(tools, context={"user": make(1)})["result_id"]
    gc.collect()
    assert read(tools, result_id, context={"user": make(1)}).ok
    assert not read(tools, result_id, context={"user": make(2)}).ok


@pytest.mark.parametrize("make", [object, Session])
def test_an_object_without_equality_is_only_itself(tools, make):
    held = make()
    kept, gone = (fetch(tools, context={"db": db})["result_id"] for db in (held, make()))
    assert read(tools, kept, context={"db": held}).ok
    assert not any(read(tools, id, context={"db": make()}).ok for id in (kept, gone) * 5)


def test_an_object_that_a_tool_changes_still_owns_its_results(tools):
    state = User(1)
    result_id = fetch(tools, context={"state": state})["result_id"]
    state.id += 1
    assert read(tools, result_id, context={"state": state}).ok


@pytest.mark.parametrize("wrap", [lambda db: db, lambda db: [db], User, SlotsUser])
def test_a_stored_result_keeps_no_object_of_its_context_alive(tools, wrap):
    session = Session()
    alive = weakref.ref(session)
    fetch(tools, context={"db": wrap(session)})
    del session
    gc.collect()
    assert alive() is None


def test_a_user_reads_a_result_in_a_later_request(api):
    tools = serving(api, ISSUES, read_results=True, user=lambda context: context["user"])
    result_id = fetch(tools, context={"user": "a", "db": Session()})["result_id"]
    assert read(tools, result_id, context={"user": "a", "db": Session()}).ok
    assert not read(tools, result_id, context={"user": "b"}).ok


class Member:
    def __init__(self, name):
        self.id = name


class Admin(Member):
    pass


def member(name, **attributes):
    vars(made := Member(name)).update(attributes)
    return made


def test_a_user_with_an_id_and_no_equality_reads_a_result_in_a_later_request(api):
    tools = serving(api, ISSUES, read_results=True, user=lambda context: context["user"])
    result_id = fetch(tools, context={"user": Member("a")})["result_id"]
    gc.collect()
    assert read(tools, result_id, context={"user": Member("a")}).ok


OTHER_USERS = [
    (1, True),
    (1, "1"),
    (Member(1), Member(True)),
    (Member(1), Admin(1)),
    (namedtuple("Buyer", "id")(1), namedtuple("Seller", "id")(1)),
    (member(1, _tenant="a"), member(1, _tenant="b")),
    ([Member(1)], [Admin(1)]),
]
LOOKALIKES = [
    (Member(None), Member(None)),
    (Session(), Session()),
    (member(1, key="a"), member(1, key="b")),
    (member(1, _db=Session()), member(1, _db=Session())),
]


@pytest.mark.parametrize(("first", "second"), OTHER_USERS + LOOKALIKES)
def test_a_user_who_only_looks_the_same_reads_nothing(api, first, second):
    tools = serving(api, ISSUES, read_results=True, user=lambda context: context["user"])
    result_id = fetch(tools, context={"user": first})["result_id"]
    assert read(tools, result_id, context={"user": first}).ok
    assert not read(tools, result_id, context={"user": second}).ok


@pytest.mark.parametrize(("first", "second"), OTHER_USERS)
def test_an_approved_call_does_not_run_for_a_user_who_only_looks_the_same(api, first, second):
    def run(input, user, turn="Done."):
        tools, client = serving(api, [1], user=lambda _: user), ScriptedModel(turn).client()
        return toolcast.run(client, tools, model="m", input=input, approve=lambda _: toolcast.PAUSE)

    paused = run("Go.", first, Turn(calls=[("fetch", {})]))
    resume = toolcast.Resume(paused.state, {paused.pending[0].id: True})
    assert run(resume, first).results[0].ok
    with suppress(ValueError):
        assert not run(resume, second).results[0].ok


@pytest.mark.parametrize("form", [str, Member, SecretStr, lambda name: ["acme", name]])
def test_a_paused_run_resumes_only_for_its_user(api, form):
    def run(input, name, turn="Done.", **options):
        tools = serving(api, [1], **options)
        given = {"context": {"user": name, "db": Session()}, "approve": lambda _: toolcast.PAUSE}
        return toolcast.run(ScriptedModel(turn).client(), tools, model="m", input=input, **given)

    def user(context):
        return form(context["user"])

    paused = run("Go.", "alice", Turn(calls=[("fetch", {})]), user=user)
    assert "alice" not in paused.state
    resume = toolcast.Resume(paused.state, {paused.pending[0].id: True})
    for name, options in [("bob", {"user": user}), ("alice", {})]:
        with pytest.raises(ValueError, match="another user"):
            run(resume, name, **options)
    assert run(resume, "alice", user=user).results[0].value == [1]


def test_callers_without_a_user_are_not_one_user(api):
    tools = serving(api, ISSUES, read_results=True, user=lambda context: context.get("user"))
    assert not read(tools, fetch(tools, context={"ip": 1})["result_id"], context={"ip": 2}).ok


def test_a_models_call_does_not_run_if_its_user_cannot_be_found(api):
    tools = serving(api, ISSUES, user=lambda context: context["user"])
    assert isinstance(tools.dispatch("fetch", "{}").error, KeyError)
    assert tools.send(api.module.stubs.fetch()).value == ISSUES


def test_a_full_store_forgets_the_result_that_was_used_longest_ago():
    store = UserStore(ResultStore(max_bytes=100_000), "a")
    first, second = (store.put_body(json.dumps("x" * 40_000)) for _ in range(2))
    assert store.body(first)
    third = store.put_body(json.dumps("x" * 40_000))
    assert [bool(store.body(key)) for key in (first, second, third)] == [True, False, True]


def test_a_result_larger_than_the_store_gets_no_id_and_evicts_nothing():
    store = UserStore(ResultStore(max_bytes=100_000), "a")
    kept = store.put_body("1")
    assert store.put_body("1" * 100_000) is None
    assert store.body(kept).value == 1


def test_threads_get_their_own_results():
    shared = ResultStore()

    def put_and_get(number):
        store = UserStore(shared, number)
        return store.body(store.put_body(str(number))).value

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(put_and_get, range(500))) == list(range(500))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_can_use_the_store():
    store = UserStore(ResultStore(), "a")
    before = store.put_body("1")
    if (child := os.fork()) == 0:
        works = store.body(before).value == store.body(store.put_body("1")).value == 1
        os._exit(0 if works else 1)
    assert os.waitpid(child, 0)[1] == 0
    assert store.put_body("2")


def test_a_hidden_value_that_is_a_function_does_not_lock_its_owner_out(tmp_path):
    tenant = {"name": "tenant", "in": "query", "schema": {"type": "string"}}
    source = document({"/things": {"get": {"operationId": "fetch", "parameters": [tenant]}}})
    api = generate_into(tmp_path, source, "--hide", "tenant")
    context = {"tenant": lambda context: f"team-of-{context['user']}"}
    tools = serving(api, ISSUES, read_results=True, context=context)
    result_id = fetch(tools, context={"user": 1})["result_id"]
    assert read(tools, result_id, "length(@)", context={"user": 1}).output == '{"body":40}'
    assert not read(tools, result_id, context={"user": 2}).ok
