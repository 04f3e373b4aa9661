"""Each host's real agent behind one interface. Its model makes `calls` in one turn, and is done.

A paused run is kept only as the bytes in `saved`. Every step builds its tools and its agent anew,
as another process would. `waiting` holds the ids of the calls that a person is shown.
"""

import asyncio
import json
import pickle
from itertools import chain

import agents
import pydantic_ai
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from pydantic_ai import messages
from pydantic_ai.models.function import FunctionModel

import toolcast
from toolcast import integrations
from toolcast.testing import ScriptedModel, Turn


class Driver:
    """The calls get the ids c0, c1 and so on. Arguments are plain, or else JSON text."""

    def __init__(self, tools, calls, **options):
        self.tools, self.options = tools, options
        self.more_tools = []  # Toolsets that the agent gets beside `tools`, each by itself.
        self.calls = {f"c{number}": call for number, call in enumerate(calls)}
        self.saved, self.waiting, self.outputs = None, [], []

    def start(self, context=None):
        self.saved = None
        self.step(None, context)
        return self

    def resume(self, answers, context=None):
        self.step(answers, context)
        return self

    def adapted(self, adapter):
        return [adapter(tools, **self.options) for tools in (self.tools, *self.more_tools)]

    def script(self, is_resumed):
        items = [
            {"type": "function_call", "call_id": id, "name": name, "arguments": self.strict(id)}
            for id, (name, _) in self.calls.items()
        ]
        return ScriptedModel(*([] if is_resumed else [Turn(items=items)]), "Done.")

    def strict(self, id):
        name, given = self.calls[id]
        if isinstance(given, str):
            return given
        if name in ("pay", "read_result", "run_code"):  # These are the same in both dialects.
            return json.dumps(given)
        return json.dumps(self.tools.encode(name, self.tools.decode(name, given, plain=True)))

    def read_outputs(self, script):
        sent = script.requests[-1]["input"] if script.requests else []
        by_id = {item["call_id"]: item["output"] for item in sent if "output" in item}
        self.outputs = [by_id[id] for id in sorted(by_id)]


class Loop(Driver):
    def step(self, answers, context):
        script = self.script(answers is not None)
        input = "Go." if answers is None else toolcast.Resume(self.saved, answers)
        options = {"model": "m", "input": input, "context": context, **self.options}
        run = self.run(script, options)
        self.saved, self.waiting = run.pending and run.state, [call.id for call in run.pending]
        self.read_outputs(script)

    def run(self, script, options):
        return toolcast.run(script.client(), self.tools, **options)


class AsyncLoop(Loop):
    def run(self, script, options):
        return asyncio.run(toolcast.arun(script.async_client(), self.tools, **options))


class OpenAIAgents(Driver):
    def offered(self):
        return [*chain(*self.adapted(integrations.openai_agents.tools))]

    def step(self, answers, context):
        script = self.script(answers is not None)
        model = agents.OpenAIResponsesModel("m", script.async_client())
        agent = agents.Agent(name="desk", tools=self.offered(), model=model)
        result = asyncio.run(self.run(agent, answers, context))
        self.waiting = [item.call_id for item in result.interruptions]
        self.saved = self.waiting and result.to_state().to_string()
        self.read_outputs(script)

    async def run(self, agent, answers, context):
        if answers is None:
            return await agents.Runner.run(agent, "Go.", context=context)
        state = await agents.RunState.from_string(agent, self.saved, context_override=context)
        for item in state.get_interruptions():
            if answers.get(item.call_id) is True:
                state.approve(item)
            elif item.call_id in answers:
                state.reject(item)
        return await agents.Runner.run(agent, state)


class PydanticAI(Driver):
    def offered(self):
        return self.adapted(integrations.pydantic_ai.toolset)

    def step(self, answers, context):
        asked = [messages.ToolCallPart(*call, tool_call_id=id) for id, call in self.calls.items()]

        def reply(history, _):
            parts = asked if len(history) == 1 else [messages.TextPart("Done.")]
            return messages.ModelResponse(parts=parts)

        output_type = [str, pydantic_ai.DeferredToolRequests]
        agent = pydantic_ai.Agent(
            FunctionModel(reply), toolsets=self.offered(), output_type=output_type
        )
        options = {"user_prompt": "Go."}
        if answers is not None:
            options = {
                "message_history": messages.ModelMessagesTypeAdapter.validate_json(self.saved),
                "deferred_tool_results": pydantic_ai.DeferredToolResults(approvals=answers),
            }
        result = asyncio.run(agent.run(deps=context, **options))
        self.saved = result.all_messages_json()
        self.waiting = [call.tool_call_id for call in getattr(result.output, "approvals", [])]
        parts = [part for message in result.all_messages() for part in message.parts]
        returned = {p.tool_call_id: p.content for p in parts if p.part_kind == "tool-return"}
        self.outputs = [returned[id] for id in sorted(returned)]


class FakeChatModel(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


class LangChain(Driver):
    """`create_agent`, which gives each call a node of its own."""

    is_async = False
    bare_answers = False  # Whether to answer without the interrupt's id.
    durability = "async"

    def asked(self):
        calls = [{"name": name, "args": args, "id": id} for id, (name, args) in self.calls.items()]
        return AIMessage("", tool_calls=calls)

    def graph(self, offered, saver, is_resumed):
        replies = [AIMessage("Done.")] if is_resumed else [self.asked(), AIMessage("Done.")]
        return create_agent(FakeChatModel(messages=iter(replies)), offered, checkpointer=saver)

    def step(self, answers, context):
        if answers is None:
            input = {"messages": "Go."}
        elif not answers:
            input = None
        elif self.bare_answers:
            input = Command(resume=next(iter(answers.values())))
        else:
            input = Command(resume={self.interrupt_ids[id]: answers[id] for id in answers})
        saver = self.saver()
        offered = [*chain(*self.adapted(integrations.langchain.tools))]
        graph = self.graph(offered, saver, answers is not None)
        invoke = graph.ainvoke if self.is_async else graph.invoke
        config = {"configurable": {"thread_id": "1"}}
        state = invoke(input, config, context=context, durability=self.durability)
        state = asyncio.run(state) if self.is_async else state
        self.saved = pickle.dumps([dict(saver.storage["1"]), dict(saver.writes), dict(saver.blobs)])
        self.interrupt_ids = {
            shown.value["id"]: shown.id for shown in state.get("__interrupt__", [])
        }
        self.waiting = list(self.interrupt_ids)
        returned = {m.tool_call_id: m.content for m in state["messages"] if type(m) is ToolMessage}
        self.outputs = [returned[id] for id in sorted(returned)]

    def saver(self):
        saver = InMemorySaver()
        if self.saved:
            stores = saver.storage["1"], saver.writes, saver.blobs
            for store, content in zip(stores, pickle.loads(self.saved), strict=True):
                store.update(content)
        return saver


class AsyncLangChain(LangChain):
    is_async = True


class OneToolNode(LangChain):
    """A graph that runs all the calls in one node."""

    def graph(self, offered, saver, is_resumed):
        graph = StateGraph(MessagesState)
        graph.add_sequence([("model", lambda _: {"messages": self.asked()}), ToolNode(offered)])
        return graph.add_edge(START, "model").compile(checkpointer=saver)


class AsyncOneToolNode(OneToolNode):
    is_async = True


class Subgraph(AsyncOneToolNode):
    bare_answers = True

    def graph(self, offered, saver, is_resumed):
        graph = StateGraph(MessagesState).add_node(
            "inner", super().graph(offered, None, is_resumed)
        )
        return graph.add_edge(START, "inner").compile(checkpointer=saver)


GRAPHS = [LangChain, AsyncLangChain, OneToolNode, AsyncOneToolNode, Subgraph]
FRAMEWORKS = [OpenAIAgents, PydanticAI, *GRAPHS]
