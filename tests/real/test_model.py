"""A real model, served by llama.cpp, picks a generated tool whose call reaches Prefect."""

import pytest
from openai import OpenAI

import toolcast
from tests.support import generate_into
from toolcast.testing import ScriptedModel, Turn

# Few and short, since one thread reads some ten tokens a second.
TOOLS = {
    "create_variable": "Create a new variable with a name and a value.",
    "delete_variable_by_name": "Delete a variable.",
    "read_variable_by_name": "Read the value of a variable.",
}
TOKEN_LIMITS = {"chat": "max_completion_tokens", "responses": "max_output_tokens"}


@pytest.fixture(scope="module")
def tools(prefect, tmp_path_factory):
    flags = ["--drop=x-prefect-api-version", "--drop=tags"]
    for name, description in TOOLS.items():
        flags += [f"--include={name}", f"--describe={name}={description}"]
    document = prefect.get("/api/openapi.json")
    package = generate_into(tmp_path_factory.mktemp("variables"), document, *flags)
    headers = {"Authorization": prefect.authorization}
    with package.module.toolset(base_url=f"{prefect.url}/api", headers=headers) as tools:
        yield tools


@pytest.fixture
def client(llama):
    with OpenAI(base_url=f"{llama.url}/v1", api_key="unused", max_retries=0, timeout=900) as client:
        yield client


def whole(client, tools, **options):
    return toolcast.run(client, tools, **options)


def streamed(client, tools, **options):
    *events, run = toolcast.stream(client, tools, **options)
    pieces = [event.text for event in events if isinstance(event, toolcast.Text)]
    assert [e for e in events if not isinstance(e, toolcast.Text)] == run.calls + run.results
    assert len(pieces) > 1
    assert "".join(pieces) == run.text
    return run


def asking(task, api):
    request = {"temperature": 0, TOKEN_LIMITS[api]: 100}
    return {"model": "smollm2", "input": task, "api": api, "max_turns": 3, "request": request}


def assert_answered_after(run, tool):
    assert [call.name for call in run.calls] == [tool], run.history
    assert run.results[0].ok, run.history
    assert run.outcome == "completed", run.history
    assert run.text.strip()
    assert run.usage.output_tokens > 0


@pytest.mark.parametrize(
    ("api", "drive", "name", "value"),
    [("chat", whole, "mascot", "pangolin"), ("responses", streamed, "venue", "Lisbon")],
    ids=["chat", "responses-streamed"],
)
def test_the_answer_holds_what_only_the_server_knew(
    prefect, client, tools, api, drive, name, value
):
    prefect.request("POST", "/api/variables/", json={"name": name, "value": value})

    run = drive(client, tools, **asking(f'What is the value of the variable "{name}"?', api))

    assert_answered_after(run, "read_variable_by_name")
    assert value in run.text


@pytest.mark.parametrize(
    ("api", "drive", "name", "value"),
    [("responses", whole, "colour", "teal"), ("chat", streamed, "fruit", "mango")],
    ids=["responses", "chat-streamed"],
)
def test_the_server_holds_what_the_model_wrote(prefect, client, tools, api, drive, name, value):
    task = f'Create a variable with the name "{name}" and the value "{value}".'

    run = drive(client, tools, **asking(task, api))

    assert_answered_after(run, "create_variable")
    assert prefect.get(f"/api/variables/name/{name}")["value"] == value


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("arguments", ['{"name": ', ""], ids=["broken", "empty"])
def test_a_conversation_goes_on_after_arguments_that_are_not_json(client, tools, api, arguments):
    """llama.cpp parses the calls in a history, and answers 500 if it cannot."""
    script = ScriptedModel(Turn(calls=[("read_variable_by_name", arguments)]))
    options = asking('What is the value of the variable "mascot"?', api) | {"max_turns": 1}
    first = toolcast.run(script.client(), tools, **options)
    assert not first.results[0].ok
    history = [item for item in first.history if item.get("type") != "reasoning"]  # The script's.

    run = toolcast.run(client, tools, **options | {"input": history})

    assert run.usage.output_tokens > 0
