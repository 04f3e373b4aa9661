"""A tool that calls sys.exit fails its own call, and the process goes on."""

import asyncio
import json

import pytest

import toolcast
from toolcast.testing import ScriptedModel, Turn

SOURCE = '''
import asyncio
import sys
from typing import Annotated
from pydantic import AfterValidator

def leave(text: str) -> str:
    """Exit."""
    sys.exit(2)

async def leave_async(text: str) -> str:
    """Exit from a coroutine."""
    sys.exit(2)

async def cancel_itself() -> None:
    """Await a task that was cancelled."""
    raise asyncio.CancelledError

def leave_in_validator(text: Annotated[str, AfterValidator(lambda _: sys.exit(2))]) -> str:
    """Exit before the call."""
    return text
'''
each_tool = pytest.mark.parametrize("name", ["leave", "leave_async", "leave_in_validator"])


@pytest.fixture
def tools(functions):
    return functions(SOURCE).toolset()


@each_tool
def test_dispatch_returns_an_error(tools, name):
    arguments = '{"text": "a"}'
    for result in (tools.dispatch(name, arguments), asyncio.run(tools.adispatch(name, arguments))):
        assert json.loads(result.output) == {"error": "The tool failed with an internal error."}
        assert isinstance(result.error, Exception)
        assert result.error.__cause__.code == 2


@each_tool
def test_a_run_goes_on(tools, name):
    model = ScriptedModel(*[Turn(calls=[(name, {"text": "a"})]), "Sorry."] * 2)
    runs = [
        toolcast.run(model.client(), tools, model="m", input="Go."),
        asyncio.run(toolcast.arun(model.async_client(), tools, model="m", input="Go.")),
    ]
    assert [(run.outcome, run.results[0].ok) for run in runs] == [("completed", False)] * 2


def test_a_cancellation_inside_a_tool_does_not_reach_a_sync_caller(tools):
    assert isinstance(tools.dispatch("cancel_itself", "{}").error, RuntimeError)
