"""Calls that are given the same mutable object run one after another."""

import asyncio
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import pytest
from pydantic import BaseModel, SecretStr
from sqlalchemy import create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from tests.loop.support import WAIT, calling, outputs
from tests.support import generate_into
from toolcast.testing import ScriptedModel


@dataclass(frozen=True)
class Holder:
    value: object


class FrozenUser(BaseModel, frozen=True):
    name: str


class Base(DeclarativeBase):
    pass


class Row(Base):
    __tablename__ = "rows"
    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str]


@pytest.fixture(scope="module")
def with_handler(tmp_path_factory):
    package = generate_into(
        tmp_path_factory.mktemp("shared"), Path(__file__).with_name("shared.py")
    )

    def toolset(handler, a, b=None, **options):
        handlers = dict.fromkeys(["first", "second", "both"], handler)
        return package.module.toolset(handlers=handlers, context={"a": a, "b": b}, **options)

    return toolset


def script(*calls):
    return ScriptedModel(calling(*calls), "Done.")


def recording(log):
    """A handler whose earlier calls are slower, so that any overlap shows in the log."""

    def handler(key, **_):
        log.append(key)
        time.sleep(0.03 / len(log))
        log.append(key)

    return handler


def test_forty_turns_share_a_sqlalchemy_session(non_streaming, with_handler, tmp_path):
    def add(a, key):
        a.add(Row(key=key))
        a.commit()
        return len(a.scalars(select(Row)).all())

    engine = create_engine(f"sqlite:///{tmp_path}/rows.db")
    Base.metadata.create_all(engine)
    model = ScriptedModel(*[calling("first a", "first b", "first c")] * 40)
    with Session(engine) as session:
        run = non_streaming(model, with_handler(add, session), max_turns=40)
        assert session.scalars(select(Row.key).order_by(Row.id)).all() == list("abc") * 40
    engine.dispose()
    assert outputs(run) == list(range(1, 121))


@pytest.mark.parametrize(
    "wrap", [lambda one: one, Holder, lambda one: (1, one), lambda one: one.add]
)
def test_one_object_under_two_keys_is_shared(non_streaming, with_handler, wrap):
    log, shared = [], set()
    non_streaming(
        script("first a", "second b", "first c"), with_handler(recording(log), shared, wrap(shared))
    )
    assert log == list("aabbcc")


def test_a_call_waits_for_each_earlier_one_that_it_shares_with(non_streaming, with_handler):
    log = []
    non_streaming(script("first a", "both b", "second c"), with_handler(recording(log), [], []))
    assert log == list("aabbcc")


def test_async_tools_take_turns_too(non_streaming, with_handler):
    async def handler(a, key):
        a.append(key)
        await asyncio.sleep(0.01)
        a.append(key)

    non_streaming(script("first a", "first b"), with_handler(handler, log := []))
    assert log == list("aabb")


@pytest.mark.parametrize("is_async", [False, True])
def test_answer_keeps_the_order(with_handler, is_async):
    tools = with_handler(recording(log := []), [])
    reply = script("first a", "first b").client().responses.create(model="m")
    asyncio.run(tools.aanswer(reply)) if is_async else tools.answer(reply)
    assert log == list("aabb")


def test_other_calls_overtake_a_waiting_one(non_streaming, with_handler):
    meeting = threading.Barrier(2, timeout=WAIT)
    tools = with_handler(lambda key, **_: key == "b" or meeting.wait(), [], [])
    run = non_streaming(script("first a", "first b", "second c"), tools, max_parallel=2)
    assert all(result.ok for result in run.results)


@pytest.mark.parametrize(
    "value",
    [
        *("name", 7, None, uuid4(), Decimal(1), SecretStr("token"), frozenset("ab"), Path("a")),
        *(Holder(("a", 1)), FrozenUser(name="a"), threading.Lock(), logging.getLogger()),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_immutable_or_thread_safe_value_is_not_waited_for(each_api, with_handler, value):
    meeting = threading.Barrier(2, timeout=WAIT)
    run = each_api(script("first a", "first b"), with_handler(lambda **_: meeting.wait(), value))
    assert sorted(outputs(run)) == [0, 1]


def test_thread_safe_opts_out(non_streaming, with_handler):
    meeting = threading.Barrier(2, timeout=WAIT)
    tools = with_handler(lambda **_: meeting.wait(), [], thread_safe=["a"])
    assert sorted(outputs(non_streaming(script("first a", "first b"), tools))) == [0, 1]


def test_thread_safe_names_an_injected_parameter(with_handler):
    with pytest.raises(ValueError, match="no injected parameter named 'session'"):
        with_handler(print, [], thread_safe=["session"])


def test_an_object_stays_in_use_while_a_timed_out_call_runs(non_streaming, with_handler):
    release, started = threading.Event(), []

    def handler(key, **_):
        started.append(key)
        return key != "a" or release.wait(WAIT)

    model = ScriptedModel(calling("first a", "first b", "second c"), calling("both d"), "Done.")
    run = non_streaming(model, with_handler(handler, [], []), call_timeout=0.3)
    release.set()
    assert sorted(started) == ["a", "c"]
    assert ["still using" in str(output) for output in outputs(run)] == [False, True, False, True]


def test_a_cancelled_async_call_frees_its_object(with_handler):
    async def handler(a, key):
        return key == "b" or await asyncio.Event().wait()

    reply = script("first a", "first b").client().responses.create(model="m")
    _, second = asyncio.run(with_handler(handler, []).aanswer(reply, call_timeout=0.2))
    assert second["output"] == "true"


def test_an_object_stays_in_use_for_later_answers_and_dispatches(with_handler):
    release = threading.Event()
    tools = with_handler(lambda key, **_: key != "a" or release.wait(WAIT), [])
    tools.answer(script("first a").client().responses.create(model="m"), call_timeout=0.2)
    assert "still using" in tools.dispatch("first", {"key": "b"}).output
    release.set()


def test_calls_from_several_threads_take_turns(with_handler):
    tools = with_handler(recording(log := []), [])
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda key: tools.dispatch("first", {"key": key}).ok, "abcd"))
    assert log[::2] == log[1::2]


def test_a_call_may_pass_its_object_to_a_call_of_its_own(non_streaming, with_handler):
    tools = with_handler(
        lambda key, **_: key == "inner" or tools.dispatch("first", {"key": "inner"}).ok, []
    )
    assert outputs(non_streaming(script("first outer"), tools)) == [True]


def test_a_blocking_call_does_not_wait_for_its_own_event_loop(with_handler):
    async def main():
        started, release = asyncio.Event(), asyncio.Event()

        async def handler(a, key):
            started.set()
            await release.wait()

        tools = with_handler(handler, [])
        holder = asyncio.create_task(tools.adispatch("first", {"key": "a"}))
        await started.wait()
        blocked = tools.dispatch("first", {"key": "b"})
        release.set()
        return (await holder).ok, "still using" in blocked.output

    assert asyncio.run(main()) == (True, True)
