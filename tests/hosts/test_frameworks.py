"""Each framework's real agent runs our tools. One set of tests covers all of them."""

import asyncio
import base64
import inspect
import itertools
import json
from dataclasses import dataclass

import agents
import httpx2
import pydantic_ai
import pytest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from pydantic_ai import messages
from pydantic_ai.models.function import FunctionModel

import toolcast
from tests.hosts.conftest import BODY, PAGE, answer
from tests.hosts.drivers import AsyncLangChain, LangChain, OpenAIAgents, PydanticAI
from tests.pipeline.support import STRING, getting, query, record
from tests.support import generate_into, posting
from toolcast import integrations
from toolcast.testing import ScriptedModel, Turn


@pytest.fixture(params=[OpenAIAgents, PydanticAI, LangChain, AsyncLangChain])
def framework(request):
    return request.param


DELETE = [("delete_ticket", {"id": 7})]


def test_a_call_arrives_whole(framework, tickets, tools):
    agent = framework(tools, [("update_ticket", {"id": 7, **BODY})])
    agent.start()
    assert json.loads(tickets.sent[0].content) == BODY
    assert agent.outputs == ['{"status":200,"body":{"id":7}}']


def test_failures_reach_the_model_and_the_run_goes_on(framework, tools):
    agent = framework(tools, [("get_ticket", {"id": 404})] * 3)
    agent.start()
    assert ["No such ticket." in output for output in agent.outputs] == [True] * 3


@dataclass(slots=True)
class Request:
    tenant: str


@pytest.mark.parametrize(
    ("context", "options"),
    [
        ({"tenant": "south"}, {}),
        (Request("south"), {}),
        ("south", {"context": lambda name: {"tenant": name}}),
    ],
    ids=["mapping", "object", "function"],
)
def test_the_frameworks_context_reaches_the_tool(framework, tickets, tools, context, options):
    agent = framework(tools, [("list_tickets", {})], **options)
    agent.start(context)
    assert tickets.sent[0].url.params["tenant"] == "south"
    assert len(json.loads(agent.outputs[0])["body"]) == 40


@pytest.mark.parametrize(("verdict", "requests"), [(True, 1), (False, 0), ("Not today.", 0)])
def test_the_hook_is_asked_once_and_obeyed(framework, tickets, tools, verdict, requests):
    seen = []
    agent = framework(tools, DELETE, approve=lambda call: seen.append(call) or verdict)
    agent.start()
    assert [(call.decoded, dict(call.metadata)) for call in seen] == [
        ({"path": {"id": 7}}, {"risk": "loses-data"})
    ]
    assert len(tickets.sent) == requests
    assert ("Not today." in agent.outputs[0]) == (verdict == "Not today.")


@pytest.mark.parametrize("is_first", [True, False])
def test_one_read_result_reads_for_all_of_an_agents_toolsets(
    framework, tools, desk, is_first, caplog
):
    digest = json.loads(framework(tools, [("list_tickets", {})]).start().outputs[0])
    reading = {"result_id": digest["result_id"], "query": "[39].body", "offset": 0}
    first, second = (tools, desk.toolset()) if is_first else (desk.toolset(), tools)
    agent = framework(first, [("read_result", reading)], approve=lambda _: False)
    agent.more_tools = [second]
    assert json.loads(agent.start().outputs[0]) == {"body": PAGE[39]["body"]}
    assert "collision" not in caplog.text
    assert "no result" in agent.start({"tenant": "south"}).outputs[0]
    assert "no result" in framework(desk.toolset(), [("read_result", reading)]).start().outputs[0]


@pytest.mark.parametrize("driver", [PydanticAI, LangChain])
@pytest.mark.parametrize(
    ("data", "media_type"), [(b"\x89PNG\r\n\x1a\n", "image/png"), (b"%PDF-\xff", "application/pdf")]
)
def test_an_image_or_a_pdf_follows_the_text(driver, tickets, data, media_type):
    def download(_):
        return httpx2.Response(200, content=data, headers={"Content-Type": media_type})

    tools = tickets.toolset(answer=download, media=True)
    [[text, shown]] = driver(tools, [("get_ticket", {"id": 7})]).start().outputs
    assert "handle" in str(text)
    if driver is PydanticAI:
        assert (shown.data, shown.media_type) == (data, media_type)
    else:
        assert (base64.b64decode(shown["base64"]), shown["mime_type"]) == (data, media_type)


def test_read_results_false_removes_the_reader(tickets):
    tools = tickets.toolset(answer=answer, read_results=False)
    for offered in (integrations.langchain.tools(tools), integrations.openai_agents.tools(tools)):
        assert [tool.name for tool in offered] == tools.names


def test_langchains_private_method_is_as_we_override_it():
    parameters = inspect.signature(BaseTool._to_args_and_kwargs).parameters
    assert list(parameters) == ["self", "tool_input", "tool_call_id"]


def test_langgraphs_private_names_are_as_the_journal_has_them():
    from langgraph._internal import _constants as theirs
    from langgraph._internal._scratchpad import PregelScratchpad

    from toolcast.integrations import langgraph_journal as ours

    keys = [ours.CHECKPOINTER, ours.READ_STATE, ours.RESUME_MAP, ours.SCRATCHPAD]
    names = ["CHECKPOINTER", "READ", "RESUME_MAP", "SCRATCHPAD"]
    assert keys == [getattr(theirs, f"CONFIG_KEY_{name}") for name in names]
    assert (ours.INTERRUPT, ours.RESUME) == (theirs.INTERRUPT, theirs.RESUME)
    assert ours.INPUT_TASK == theirs.NULL_TASK_ID
    assert all(key.startswith(ours.OWN_KEYS) for key in [*keys, theirs.CONFIG_KEY_CHECKPOINT_NS])
    assert "get_null_resume" in inspect.signature(PregelScratchpad).parameters


def test_calls_that_share_an_object_do_not_overlap(framework, desk):
    log = []
    calls = [("note", {"number": number}) for number in range(4)]
    agent = framework(desk.toolset(context={"log": log}), calls)
    agent.start()
    assert agent.outputs == ["0", "1", "2", "3"]
    assert log[::2] == log[1::2]


def test_langchain_takes_the_context_from_its_configuration(tickets, tools):
    tool = next(t for t in integrations.langchain.tools(tools) if t.name == "list_tickets")
    tool.invoke({}, {"configurable": {"tenant": "south"}})
    assert tickets.sent[0].url.params["tenant"] == "south"


def test_langchain_denies_a_pause_outside_a_graph(tickets, tools):
    offered = integrations.langchain.tools(tools, approve=lambda _: toolcast.PAUSE)
    tool = next(t for t in offered if t.name == "delete_ticket")
    reply = tool.invoke({"type": "tool_call", "id": "a", "name": tool.name, "args": {"id": 7}})
    assert (reply.status, tickets.sent) == ("error", [])


def test_the_call_that_was_approved_is_the_one_that_runs(framework, tickets):
    numbers, approved = itertools.count(), []

    def approve(call):
        approved.append(call.decoded["query"]["tenant"])
        return True

    tools = tickets.toolset(context={"tenant": lambda _: f"tenant-{next(numbers)}"})
    framework(tools, [("list_tickets", {})], approve=approve).start()
    assert approved == [tickets.sent[0].url.params["tenant"]]


@pytest.fixture(scope="module")
def amounts(tmp_path_factory):
    schema = {"type": "object", "properties": {"amount": {"type": "number"}}}
    return generate_into(tmp_path_factory.mktemp("amounts"), posting(schema))


def test_the_agents_sdk_and_pydantic_ai_round_no_number(amounts):
    exact, approved = '{"amount":0.12345678901234567890123}', []
    options = {"approve": lambda call: approved.append(call.arguments) or True}
    for driver in (OpenAIAgents, PydanticAI):
        driver(amounts.toolset(), [("send", exact)], **options).start()
        assert amounts.sent.pop().content.decode() == approved[-1] == exact


@pytest.mark.parametrize("arguments", ["{broken", "[]", '{"amount": 1, "amount": 2}'])
def test_arguments_that_pydantic_ai_cannot_pass_on_are_a_failed_call(amounts, arguments):
    agent = PydanticAI(amounts.toolset(), [("send", arguments)])
    agent.start()
    assert list(json.loads(agent.outputs[0])) == ["error"]
    assert not amounts.sent


def test_an_agents_context_does_not_replace_a_toolsets_secret(framework, generate):
    chat = generate(getting(query("token")), "--hide", "token")
    agent = framework(chat.toolset(context={"token": "the-chats"}), [("find", {})])
    agent.start({"token": "for-another-tool"})
    assert "error" in agent.outputs[0]
    assert chat.sent == []


def continued_by_agents(tools, output, arguments):
    call = {"type": "function_call", "call_id": "0", "name": "send", "arguments": "{}"}
    history = [call, {"type": "function_call_output", "call_id": "0", "output": output}]
    client = ScriptedModel(Turn(calls=[("send", arguments)]), "Done.").async_client()
    offered = integrations.openai_agents.tools(tools, approve=lambda _: True)
    agent = agents.Agent("desk", tools=offered, model=agents.OpenAIResponsesModel("m", client))
    asyncio.run(agents.Runner.run(agent, history))


def continued_by_pydantic_ai(tools, output, arguments):
    history = [
        messages.ModelResponse([messages.ToolCallPart("send", {}, "0")]),
        messages.ModelRequest([messages.ToolReturnPart("send", output, "0")]),
    ]
    parts = iter([messages.ToolCallPart("send", arguments), messages.TextPart("Done.")])
    model = FunctionModel(lambda *_: messages.ModelResponse([next(parts)]))
    agent = pydantic_ai.Agent(model, toolsets=[integrations.pydantic_ai.toolset(tools)])
    asyncio.run(agent.run("Go on.", message_history=history))


def continued_by_langchain(tools, output, arguments):
    driver = LangChain(tools, [("send", arguments)])
    graph = driver.graph(integrations.langchain.tools(tools), None, is_resumed=False)
    asyncio.run(graph.ainvoke({"messages": [ToolMessage(output, tool_call_id="0")]}))


@pytest.mark.parametrize(
    "run", [continued_by_agents, continued_by_pydantic_ai, continued_by_langchain]
)
def test_a_list_that_was_cut_in_another_process_is_not_written_back(run, generate):
    source, whole = (
        posting(record("ids", ids={"type": "array", "items": STRING})),
        [*map(str, range(9000))],
    )
    earlier = generate(source).toolset(answer=lambda _: httpx2.Response(200, json=whole))
    output = earlier.dispatch("send", {"ids": []}).output
    later = generate(source)
    for ids in (json.loads(output)["body"], whole):
        run(later.toolset(), output, {"ids": ids})
    assert [json.loads(request.content) for request in later.sent] == [{"ids": whole}]


@pytest.mark.parametrize("approve", [None, lambda _: True])
def test_what_one_of_an_agents_toolsets_cut_is_not_written_through_another(generate, approve):
    source = posting(record("ids", ids={"type": "array", "items": STRING}))
    reply = httpx2.Response(200, json=[*map(str, range(9000))])
    reader, writer = generate(getting()).toolset(answer=lambda _: reply), generate(source)
    shown = json.loads(reader.dispatch("find", {}).output)["body"]
    for framework in (OpenAIAgents, PydanticAI):
        agent = framework(writer.toolset(), [("send", json.dumps({"ids": shown}))], approve=approve)
        agent.more_tools = [reader]
        assert "only a part" in agent.start().outputs[0]
