"""Who can read a stored result, and for how long."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.results.support import ISSUES, fetch, read, serving
from tests.support import document, generate_into
from toolcast.dispatch.scheduler import Scheduler
from toolcast.dispatch.tool import Caller
from toolcast.dispatch.toolset import dispatcher_of
from toolcast.results.store import Owner, ResultStore

NOBODY = Owner({})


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


def test_a_full_store_forgets_the_result_that_was_used_longest_ago():
    store = ResultStore(max_bytes=100_000)
    first, second = (store.put("é" * 20_000, NOBODY) for _ in range(2))
    assert store.get(first, NOBODY)
    third = store.put("é" * 20_000, NOBODY)
    assert [bool(store.get(one, NOBODY)) for one in (first, second, third)] == [True, False, True]


def test_a_result_larger_than_the_store_gets_no_id_and_evicts_nothing():
    store = ResultStore(max_bytes=100_000)
    kept = store.put("1", NOBODY)
    assert store.put("x" * 100_000, NOBODY) is None
    assert store.get(kept, NOBODY) == "1"


def test_threads_get_their_own_results():
    store = ResultStore()

    def put_and_get(number):
        owner = Owner({"user": number})
        return store.get(store.put(str(number), owner), owner)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(put_and_get, range(500))) == list(map(str, range(500)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_can_use_the_store():
    store = ResultStore()
    before = store.put("1", NOBODY)
    if (child := os.fork()) == 0:
        works = store.get(before, NOBODY) == store.get(store.put("1", NOBODY), NOBODY) == "1"
        os._exit(0 if works else 1)
    assert os.waitpid(child, 0)[1] == 0
    assert store.put("2", NOBODY)


def test_a_hidden_value_that_is_a_function_does_not_lock_its_owner_out(tmp_path):
    tenant = {"name": "tenant", "in": "query", "schema": {"type": "string"}}
    source = document({"/things": {"get": {"operationId": "fetch", "parameters": [tenant]}}})
    api = generate_into(tmp_path, source, "--hide", "tenant")
    context = {"tenant": lambda context: f"team-of-{context['user']}"}
    tools = serving(api, ISSUES, read_results=True, context=context)
    result_id = fetch(tools, context={"user": 1})["result_id"]
    assert read(tools, result_id, "length(@)", context={"user": 1}).output == '{"body":40}'
    assert not read(tools, result_id, context={"user": 2}).ok
