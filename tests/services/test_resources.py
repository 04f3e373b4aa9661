"""`resources` with real pools, for each mix of sync and async function, manager and host."""

import asyncio
import json
import sqlite3
import threading
from contextlib import asynccontextmanager, closing, contextmanager, nullcontext, suppress

import pytest
from sqlalchemy import text

import toolcast
from tests.hosts.drivers import FRAMEWORKS, AsyncLoop, Loop
from tests.services.conftest import eventually
from tests.services.hosts import HOSTS, WITH_APPROVAL, aanswer, answer, in_a_program, reply
from tests.support import HELPDESK

FAILURES = ["refuse", "crash", "exit", "not_json", "bad_commit"]
INTERNAL = {"error": "The tool failed with an internal error."}

each_function = pytest.mark.parametrize("prefix", ["", "a"], ids=["def", "async_def"])
each_caller = pytest.mark.parametrize("host", [answer, aanswer])


@pytest.fixture(params=["sync", "async_"])
def begin(request, database):
    return getattr(database, request.param)


@pytest.fixture
def tools(shop, database, begin):
    return shop.toolset(resources={"db": begin}, context=database.context)


def ordering(name, ending="return", tool="order"):
    return tool, {"name": name, "ending": ending}


@each_function
@pytest.mark.parametrize("host", HOSTS)
def test_only_a_call_that_succeeds_is_committed(tools, database, host, prefix):
    for ending in [*FAILURES, "return"]:
        (output,) = host(tools, [ordering(ending, ending, prefix + "order")])
        assert ("error" in output) == (ending != "return")
        assert database.orders() == (["return"] if ending == "return" else [])


@each_caller
@pytest.mark.parametrize(
    ("tool", "begin"), [("order", "sync"), ("aorder", "async_")], indirect=["begin"]
)
def test_more_calls_than_connections_wait_for_the_pool(tools, database, host, tool):
    names = [f"order {number}" for number in range(8)]
    calls = [ordering(name, tool=tool) for name in names] + [ordering("no", "refuse", tool)]
    assert list(map(json.loads, host(tools, calls))) == [*names, {"error": "Refused."}]
    assert database.orders() == names


@pytest.mark.parametrize("host", WITH_APPROVAL)
def test_nothing_is_opened_for_a_call_that_does_not_run_or_need_it(shop, database, host):
    tools = shop.toolset(resources={"db": database.sync})
    calls = [ordering("denied"), ordering("invalid", "no such ending"), ("ping", {})]
    denied, invalid, pong = host(tools, calls, approve=lambda call: call.read_only)
    assert ("denied" in denied, "error" in invalid, pong) == (True, True, '"pong"')
    assert database.opened == 0


@pytest.mark.parametrize("driver", [Loop, AsyncLoop, *FRAMEWORKS])
def test_a_paused_call_opens_nothing_until_it_is_approved(shop, database, driver):
    tools = shop.toolset(resources={"db": database.sync})
    agent = driver(tools, [ordering("a")], approve=lambda _: toolcast.PAUSE).start()
    assert (agent.waiting, database.opened) == (["c0"], 0)
    agent.resume({"c0": True})
    assert (database.orders(), database.opened) == (["a"], 1)


@pytest.mark.parametrize("driver", [Loop, AsyncLoop])
def test_a_resumed_program_opens_nothing_for_the_calls_that_it_replays(tools, database, driver):
    code = "order(name='a', ending='return')\naorder(name='b', ending='return')"

    def approve(call):
        return call.name == "order" or toolcast.PAUSE

    agent = driver(toolcast.code_mode(tools), [("run_code", {"code": code})], approve=approve)
    agent.start()
    assert (database.orders(), database.opened) == (["a"], 1)
    agent.resume({agent.waiting[0]: True})
    assert (database.orders(), database.opened) == (["a", "b"], 2)


@each_function
@each_caller
def test_a_result_is_written_while_its_rows_can_still_be_loaded(shop, database, host, prefix):
    tools = shop.toolset(resources={"db": database.sync})
    assert host(tools, [(prefix + "skus", {})]) == ['{"skus":["taken"]}']
    assert not database.connections_out()


def watched(begin, left):
    """Return a resource like `begin`, which sets `left` once its transaction has ended."""

    @contextmanager
    def sync(context):
        try:
            with begin(context) as session:
                yield session
        finally:
            left.set()

    @asynccontextmanager
    async def async_(context):
        try:
            async with begin(context) as session:
                yield session
        finally:
            left.set()

    return sync if begin.__name__ == "sync" else async_


@each_function
@pytest.mark.parametrize("host", [answer, aanswer, in_a_program(answer), in_a_program(aanswer)])
def test_a_call_that_times_out_is_rolled_back(shop, database, begin, host, prefix):
    left = threading.Event()
    tools = shop.toolset(resources={"db": watched(begin, left)}, context=database.context)
    host(tools, [("ping", {})])  # So that no import takes the time.
    (output,) = host(tools, [ordering("late", "hang", prefix + "order")], call_timeout=0.3)
    assert "timed out" in output
    database.context["released"].set()  # The sync function now returns as if all were well.
    assert left.wait(10) or not database.opened
    eventually(lambda: not database.connections_out())
    assert database.orders() == []


@each_function
def test_a_call_that_is_cancelled_is_rolled_back(shop, database, begin, prefix):
    left = threading.Event()
    tools = shop.toolset(resources={"db": watched(begin, left)}, context=database.context)

    async def cancel():
        task = asyncio.create_task(tools.aanswer(reply([ordering("a", "hang", prefix + "order")])))
        await asyncio.to_thread(database.context["hanging"].wait, 10)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        database.context["released"].set()
        assert await asyncio.to_thread(left.wait, 10)

    asyncio.run(cancel())
    assert database.orders() == []


@each_function
@each_caller
def test_a_call_that_times_out_waiting_for_a_connection_never_runs(shop, database, host, prefix):
    left, ran = threading.Event(), []

    @contextmanager
    def slow(context):
        database.context["released"].wait(10)
        try:
            yield
        finally:
            left.set()

    async def async_handler(**_):
        ran.append(True)

    handlers = {"order": lambda **_: ran.append(True), "aorder": async_handler}
    tools = shop.toolset(resources={"db": slow}, handlers=handlers)
    assert "timed out" in host(tools, [ordering("a", tool=prefix + "order")], call_timeout=0.2)[0]
    assert not left.is_set()
    database.context["released"].set()
    assert left.wait(10)
    assert not ran


@contextmanager
def swallowing(context):
    with suppress(BaseException):
        yield


@asynccontextmanager
async def async_swallowing(context):
    with suppress(BaseException):
        yield


@each_function
@each_caller
@pytest.mark.parametrize("audit", [swallowing, async_swallowing])
@pytest.mark.parametrize("order", [1, -1], ids=["inside", "outside"])
def test_no_manager_can_hide_a_failure(shop, database, begin, host, prefix, audit, order):
    tools = shop.toolset(resources=dict([("db", begin), ("audit", audit)][::order]))
    for ending in ["refuse", "bad_commit", "return"]:
        (output,) = host(tools, [ordering(ending, ending, prefix + "audited")])
        assert ("error" in output) == (ending != "return")
    assert database.orders() == ["return"]


@contextmanager
def failing_enter(context):
    raise OSError("Down.")
    yield


@asynccontextmanager
async def failing_async_enter(context):
    raise OSError("Down.")
    yield


@contextmanager
def failing_exit(context):
    yield
    raise OSError("Down.")


@asynccontextmanager
async def failing_async_exit(context):
    yield
    raise OSError("Down.")


BROKEN = [failing_enter, failing_async_enter, failing_exit, failing_async_exit, lambda _: 1 / 0]


@each_function
@each_caller
@pytest.mark.parametrize("audit", BROKEN)
def test_a_resource_that_fails_rolls_back_the_one_before(
    shop, database, begin, host, prefix, audit
):
    tools = shop.toolset(resources={"db": begin, "audit": audit})
    assert json.loads(host(tools, [ordering("a", tool=prefix + "audited")])[0]) == INTERNAL
    assert database.orders() == []


@each_function
@each_caller
@pytest.mark.parametrize("audit", BROKEN)
@pytest.mark.parametrize("order", [1, -1], ids=["before", "after"])
def test_a_connection_that_is_taken_at_once_is_given_back(
    shop, database, host, prefix, audit, order
):
    taken = []  # So that the garbage collector does not give it back.

    def connect(context):
        taken.append(database.engine.connect())
        return taken[-1]

    tools = shop.toolset(resources=dict([("db", connect), ("audit", audit)][::order]))
    assert "error" in host(tools, [ordering("a", tool=prefix + "audited")])[0]
    assert not database.connections_out()


def test_a_value_that_is_no_context_manager_is_named(shop):
    error = shop.toolset(resources={"db": lambda _: []}).dispatch(*ordering("a")).error
    assert str(error) == "resources['db'] returned a list, not a context manager."


def test_a_hidden_argument_cannot_be_a_resource(generate):
    api = generate(HELPDESK, "--hide", "ticketId")
    with pytest.raises(ValueError, match="no injected parameter named 'ticketId'"):
        api.toolset(resources={"ticketId": nullcontext})


@each_caller
def test_a_sync_function_runs_in_the_thread_of_its_resource(shop, database, host):
    def count(db, **_):
        return db.execute("SELECT count(*) FROM orders").fetchone()[0]

    resources = {"db": lambda _: closing(sqlite3.connect(database.path)), "audit": async_swallowing}
    tools = shop.toolset(resources=resources, handlers={"audited": count})
    assert host(tools, [ordering("a", tool="audited")]) == ["1"]


def test_async_resources_of_sync_callers_share_one_event_loop(shop):
    async def loop_of(db, **_):
        assert db is asyncio.get_running_loop()
        loops.append(db)

    loops, resources = [], {"db": lambda _: nullcontext(asyncio.get_running_loop())}
    tools = shop.toolset(resources=resources, handlers={"aorder": loop_of})
    answer(tools, [ordering("a", tool="aorder")] * 2)
    assert loops[0] is loops[1]


@each_caller
def test_a_sync_wrapper_of_an_async_function_runs_on_its_resources_loop(shop, database, host):
    async def select(db):
        return await db.scalar(text("SELECT 7"))

    handlers = {"order": lambda db, **_: select(db)}
    tools = shop.toolset(resources={"db": database.async_}, handlers=handlers)
    assert host(tools, [ordering("a")]) == ["7"]
    assert not database.connections_out()


def test_an_async_function_may_make_a_sync_call_with_resources(shop, database):
    async def outer(**_):
        return tools.dispatch(*ordering("inner", tool="aorder")).value

    resources = {"db": database.async_, "audit": nullcontext}
    tools = shop.toolset(resources=resources, handlers={"aaudited": outer})
    assert answer(tools, [ordering("a", tool="aaudited")], call_timeout=10) == ['"inner"']
    assert database.orders() == ["inner"]


def test_no_context_replaces_a_resource(tools, database):
    assert tools.dispatch(*ordering("a"), context={"db": "another"}).ok
    assert database.orders() == ["a"]
