"""The decoded call that a hook sees shares no object with what the tool is given."""

import json

import pytest

from tests.loop.support import Loop
from tests.support import generate_into, posting
from toolcast.testing import ScriptedModel, Turn

ROWS = {"type": "array", "items": {"type": "array", "items": {"type": "integer"}}}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    schema = {"type": "object", "properties": {"rows": ROWS}}
    return generate_into(tmp_path_factory.mktemp("isolation"), posting(schema))


def sending_rows():
    return ScriptedModel(Turn(calls=[("send", {"rows": [[1]]})]), "Done.")


@pytest.mark.parametrize("driver", ["run", "arun"])
def test_a_hook_that_edits_a_nested_value_does_not_change_the_request(package, driver):
    def approve(call):
        assert call.decoded == {"body": {"rows": [[1]]}}
        call.decoded["body"]["rows"][0].append(2)
        return True

    run = Loop("responses", driver)(sending_rows(), package.toolset(), approve=approve)
    assert run.results[0].ok
    assert json.loads(package.sent[-1].content) == {"rows": [[1]]}


def test_a_handler_that_edits_a_nested_value_does_not_change_the_recorded_call(package):
    tools = package.toolset(handlers={"send": lambda rows: rows[0].pop()})
    run = Loop("responses", "run")(sending_rows(), tools)
    assert run.results[0].value == 1
    assert run.calls[0].decoded == {"body": {"rows": [[1]]}}
