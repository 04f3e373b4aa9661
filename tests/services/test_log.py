"""The one line at INFO that each call leaves."""

import logging
import re

import pytest

import toolcast
from tests.hosts.drivers import AsyncLoop, Loop
from tests.services.conftest import eventually
from tests.services.hosts import HOSTS, WITH_APPROVAL, aanswer, answer, mcp, reply

LINE = re.compile(r"Call '(.+)' of '(.*)' (\w+(?: \(\w+\))?) in \d+\.\d{3} s")
VALUE = "a-private-value"


@pytest.fixture
def tools(shop, database):
    return shop.toolset(resources={"db": database.sync}, context=database.context)


@pytest.fixture
def logged(caplog):
    """`logged()` gives the id, the tool and the outcome of each call so far."""
    caplog.set_level(logging.INFO, "toolcast")

    def lines():
        ours = (r for r in caplog.records if (r.name, r.levelno) == ("toolcast", logging.INFO))
        texts = [record.getMessage() for record in ours]
        assert VALUE not in "".join(texts)
        return [LINE.fullmatch(text).groups() for text in texts if text.startswith("Call")]

    return lines


def ordering(ending):
    return "order", {"name": VALUE, "ending": ending}


def outcomes(logged, tool="order"):
    return [outcome for _, name, outcome in logged() if name == tool]


@pytest.mark.parametrize("host", HOSTS)
def test_each_call_has_one_line_with_its_outcome(tools, logged, host):
    for ending in ["refuse", "bad_commit", "return", VALUE]:
        host(tools, [ordering(ending)])
    failures = ["failed (ToolError)", "failed (IntegrityError)"]
    assert outcomes(logged) == [*failures, "succeeded", "refused (ArgumentError)"]


@pytest.mark.parametrize("host", WITH_APPROVAL)
def test_a_denied_call_has_one_line(tools, logged, host):
    host(tools, [ordering("return")], approve=lambda _: VALUE)
    assert outcomes(logged) == ["denied (ToolError)"]


@pytest.mark.parametrize("host", [answer, aanswer, mcp])
def test_a_call_that_ends_after_its_timeout_has_one_line(tools, database, logged, host):
    host(tools, [ordering("hang")], call_timeout=0.2)
    database.context["released"].set()
    eventually(lambda: not database.connections_out())
    assert outcomes(logged) == ["failed (timeout)"]


@pytest.mark.parametrize("driver", [Loop, AsyncLoop])
def test_a_pause_neither_repeats_nor_delays_a_line(tools, logged, driver):
    calls = [ordering("return"), ("ping", {}), ("order", "{")]
    agent = driver(tools, calls, approve=lambda call: not call.read_only and toolcast.PAUSE).start()
    before = [("c1", "ping", "denied (ToolError)"), ("c2", "order", "refused (ArgumentError)")]
    assert logged() == before
    agent.resume({}).resume({"c0": True})
    assert logged() == [*before, ("c0", "order", "succeeded")]


@pytest.mark.parametrize("driver", [Loop, AsyncLoop])
def test_a_resumed_program_repeats_no_line(tools, logged, driver):
    code = "ping()\ntry:\n    skus()\nexcept Exception:\n    order(name='a', ending='return')"
    verdicts = {"ping": True, "skus": False, "order": toolcast.PAUSE}
    calls = [("run_code", {"code": code})]
    agent = driver(toolcast.code_mode(tools), calls, approve=lambda c: verdicts[c.name]).start()
    agent.resume({}).resume({"c0_3": True})
    assert logged() == [
        ("c0_1", "ping", "succeeded"),
        ("c0_2", "skus", "denied (ToolError)"),
        ("c0_3", "order", "succeeded"),
        ("c0", "run_code", "succeeded"),
    ]


def test_an_unknown_tool_over_mcp_has_one_line(tools, logged):
    with pytest.raises(ExceptionGroup):
        mcp(tools, [("unknown", {})])
    assert outcomes(logged, "unknown") == ["refused (ArgumentError)"]


def test_the_line_has_the_id_that_the_tool_saw(shop, logged):
    tools = shop.toolset(handlers={"ping": lambda: toolcast.current_call().id})
    assert [(tools.dispatch("ping", {}).value, "ping", "succeeded")] == logged()


@pytest.mark.parametrize("line_break", ["\n", "\r", "\u2028", "\x85", "\x1b[1G"])
def test_a_model_cannot_forge_a_line(tools, logged, caplog, line_break):
    forged = f"x{line_break}Call 1 of order succeeded" * 1000
    turn = reply([(forged, {}), ("ping", {})])
    turn["output"][1]["call_id"] = forged
    tools.answer(turn)
    assert len(logged()) == 2
    assert all(text.isprintable() and len(text) < 200 for text in caplog.messages)
