"""Each framework's real agent runs our tools. One set of tests covers all of them."""

import asyncio
import itertools
import json
from dataclasses import dataclass

import agents
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai import messages
from pydantic_ai.models.function import FunctionModel

import toolcast
from tests.hosts.conftest import BODY
from tests.support import generate_into, posting
from toolcast import integrations
from toolcast.testing import ScriptedModel, Turn


class OpenAIAgents:
    """Each driver's model makes `calls` in one turn, and then says "Done."."""

    def __init__(self, tools, calls, **options):
        strict = [
            (name, tools.encode(name, tools.decode(name, given, plain=True)))
            for name, given in calls
        ]
        self.script = ScriptedModel(Turn(calls=strict), "Done.")
        self.agent = agents.Agent(
            name="desk",
            tools=integrations.openai_agents.tools(tools, **options),
            model=agents.OpenAIResponsesModel("m", self.script.async_client()),
        )

    def start(self, context=None):
        self.result = asyncio.run(agents.Runner.run(self.agent, "Go.", context=context))
        return self.result.final_output

    def resume(self, *, approved):
        state = self.result.to_state()
        [waiting] = self.result.interruptions
        state.approve(waiting) if approved else state.reject(waiting)
        return asyncio.run(agents.Runner.run(self.agent, state)).final_output

    def outputs(self):
        return [item["output"] for item in self.script.requests[-1]["input"] if "output" in item]


class PydanticAI:
    def __init__(self, tools, calls, **options):
        turns = iter(
            [[messages.ToolCallPart(*call) for call in calls], [messages.TextPart("Done.")]]
        )
        self.agent = pydantic_ai.Agent(
            FunctionModel(lambda *_: messages.ModelResponse(parts=next(turns))),
            toolsets=[integrations.pydantic_ai.toolset(tools, **options)],
            output_type=[str, pydantic_ai.DeferredToolRequests],
        )

    def start(self, context=None):
        self.result = asyncio.run(self.agent.run("Go.", deps=context))
        return self.result.output

    def resume(self, *, approved):
        [waiting] = self.result.output.approvals
        decided = pydantic_ai.DeferredToolResults(approvals={waiting.tool_call_id: approved})
        history = self.result.all_messages()
        run = self.agent.run(message_history=history, deferred_tool_results=decided)
        return asyncio.run(run).output

    def outputs(self):
        parts = [part for message in self.result.all_messages() for part in message.parts]
        return [part.content for part in parts if isinstance(part, messages.ToolReturnPart)]


class FakeChatModel(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


class LangChain:
    def __init__(self, tools, calls, **options):
        made = [
            {"name": name, "args": given, "id": f"c{n}"} for n, (name, given) in enumerate(calls)
        ]
        model = FakeChatModel(messages=iter([AIMessage("", tool_calls=made), AIMessage("Done.")]))
        offered = integrations.langchain.tools(tools, **options)
        self.agent = create_agent(model, offered, checkpointer=InMemorySaver())

    def start(self, context=None):
        return self.send({"messages": "Go."}, context)

    def resume(self, *, approved):
        return self.send(Command(resume=approved), None)

    def send(self, input, context):
        self.state = self.invoke(input, {"configurable": {"thread_id": "1"}}, context=context)
        return self.state["messages"][-1].content

    def invoke(self, *given, **options):
        return self.agent.invoke(*given, **options)

    def outputs(self):
        return [one.content for one in self.state["messages"] if isinstance(one, ToolMessage)]


class AsyncLangChain(LangChain):
    def invoke(self, *given, **options):
        return asyncio.run(self.agent.ainvoke(*given, **options))


@pytest.fixture(params=[OpenAIAgents, PydanticAI, LangChain, AsyncLangChain])
def framework(request):
    return request.param


DELETE = [("delete_ticket", {"id": 7})]


def test_a_call_arrives_whole(framework, tickets, tools):
    agent = framework(tools, [("update_ticket", {"id": 7, **BODY})])
    assert agent.start() == "Done."
    assert json.loads(tickets.sent[0].content) == BODY
    assert agent.outputs() == ['{"status":200,"body":{"id":7}}']


def test_failures_reach_the_model_and_the_run_goes_on(framework, tools):
    agent = framework(tools, [("get_ticket", {"id": 404})] * 3)
    assert agent.start() == "Done."
    assert ["No such ticket." in output for output in agent.outputs()] == [True] * 3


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
    assert len(json.loads(agent.outputs()[0])["body"]) == 40


@pytest.mark.parametrize(("verdict", "requests"), [(True, 1), (False, 0), ("Not today.", 0)])
def test_the_hook_is_asked_once_and_obeyed(framework, tickets, tools, verdict, requests):
    seen = []
    agent = framework(tools, DELETE, approve=lambda call: seen.append(call) or verdict)
    assert agent.start() == "Done."
    assert [(call.decoded, dict(call.metadata)) for call in seen] == [
        ({"path": {"id": 7}}, {"risk": "loses-data"})
    ]
    assert len(tickets.sent) == requests
    assert ("Not today." in agent.outputs()[0]) == (verdict == "Not today.")


@pytest.mark.parametrize("approved", [True, False])
def test_a_pause_becomes_the_frameworks_own_approval(framework, tickets, tools, approved):
    agent = framework(tools, DELETE, approve=lambda _: toolcast.PAUSE)
    assert agent.start() != "Done."
    assert not tickets.sent
    assert agent.resume(approved=approved) == "Done."
    assert len(tickets.sent) == approved


def test_calls_that_share_an_object_do_not_overlap(framework, desk):
    log = []
    calls = [("note", {"number": number}) for number in range(4)]
    agent = framework(desk.toolset(context={"log": log}), calls)
    assert agent.start() == "Done."
    assert agent.outputs() == ["0", "1", "2", "3"]
    assert log[::2] == log[1::2]


def test_langchain_takes_the_context_from_its_configuration(tickets, tools):
    tool = next(one for one in integrations.langchain.tools(tools) if one.name == "list_tickets")
    tool.invoke({}, {"configurable": {"tenant": "south"}})
    assert tickets.sent[0].url.params["tenant"] == "south"


def test_langchain_denies_a_pause_outside_a_graph(tickets, tools):
    offered = integrations.langchain.tools(tools, approve=lambda _: toolcast.PAUSE)
    tool = next(one for one in offered if one.name == "delete_ticket")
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
    agent = OpenAIAgents(amounts.toolset(), [], **options)
    script = ScriptedModel(Turn(calls=[("send", exact)]), "Done.")
    agent.agent.model = agents.OpenAIResponsesModel("m", script.async_client())
    for one in (agent, PydanticAI(amounts.toolset(), [("send", exact)], **options)):
        one.start()
        assert amounts.sent.pop().content.decode() == approved[-1] == exact


@pytest.mark.parametrize("arguments", ["{broken", "[]", '{"amount": 1, "amount": 2}'])
def test_arguments_that_pydantic_ai_cannot_pass_on_are_a_failed_call(amounts, arguments):
    agent = PydanticAI(amounts.toolset(), [("send", arguments)])
    assert agent.start() == "Done."
    assert list(json.loads(agent.outputs()[0])) == ["error"]
    assert not amounts.sent
