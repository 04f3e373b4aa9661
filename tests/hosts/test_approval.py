"""The hook sees every call that runs, and an answer binds exactly the call that was shown."""

import asyncio
import json
import pickle
import random
import subprocess
import sys
import time

import agents
import pydantic_ai
import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph._internal import _constants as langgraphs
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, RetryPolicy, interrupt

from tests.hosts import drivers
from tests.support import ROOT, generate_into
from toolcast import PAUSE, integrations
from toolcast.integrations import langgraph_journal
from toolcast.testing import ScriptedModel, Turn

BANK = """
openapi: 3.1.0
info: {title: Bank, version: '1'}
servers: [{url: 'http://127.0.0.1/v1'}]
paths:
  /payments:
    post:
      operationId: pay
      parameters:
        - {name: account, in: query, schema: {type: string}}
        - {name: amount, in: query, required: true, schema: {type: number}}
"""
ADA, BO = {"account": "ada"}, {"account": "bo"}
THREAD = {"configurable": {"thread_id": "1"}}

each_framework = pytest.mark.parametrize("driver", drivers.FRAMEWORKS)
each_host = pytest.mark.parametrize(
    "driver", [drivers.Loop, drivers.AsyncLoop, *drivers.FRAMEWORKS]
)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return generate_into(tmp_path_factory.mktemp("bank"), BANK, "--hide", "account")


@pytest.fixture
def bank(package):
    package.sent.clear()
    return package


def paying(driver, bank, *amounts, approve=lambda _: PAUSE):
    return driver(bank.toolset(), [("pay", {"amount": n}) for n in amounts], approve=approve)


def paid(bank):
    return [
        (json.loads(sent.url.params["amount"]), sent.url.params["account"]) for sent in bank.sent
    ]


def amount_of(call):
    return call.decoded["query"]["amount"]


@each_host
@pytest.mark.parametrize("seed", range(6))
def test_the_rule_holds_whatever_the_hook_and_the_person_do(driver, bank, seed):
    """With an odd seed, the hook's verdicts and the account change between resumes."""
    chance, is_unsteady = random.Random(f"{driver.__name__} {seed}"), seed % 2
    amounts = range(5)
    heard = {amount: [] for amount in amounts}  # The hook's verdicts, each with the account.
    answers = {}

    def new_verdicts():
        return [chance.choice([True, False, PAUSE, PAUSE, PAUSE]) for _ in amounts]

    def approve(call):
        amount = amount_of(call)
        time.sleep(delays[amount])
        if amount not in dict(paid(bank)):
            heard[amount].append((verdicts[amount], call.decoded["query"]["account"]))
        return verdicts[amount]

    verdicts, delays = new_verdicts(), [chance.random() / 200 for _ in amounts]
    run = paying(driver, bank, *amounts, approve=approve).start(ADA)
    while run.waiting:
        assert answers.keys().isdisjoint(run.waiting), "A person was asked twice."
        given = {id: chance.random() < 0.7 for id in run.waiting}
        answers |= given
        chance.shuffle(delays)
        verdicts = new_verdicts() if is_unsteady else verdicts
        run.resume(given, chance.choice([ADA, BO]) if is_unsteady else ADA)

    sent = dict(paid(bank))
    assert len(sent) == len(bank.sent), "A write was sent twice."
    assert ['"status":200' in output for output in run.outputs] == [n in sent for n in amounts]
    for amount, account in sent.items():
        verdict, account_heard = heard[amount][-1]
        assert (verdict is not False, account_heard) == (True, account)
        assert answers.get(f"c{amount}", verdict) is True
        if f"c{amount}" in answers:
            assert account == next(shown for said, shown in heard[amount] if said is PAUSE)
    if not is_unsteady:
        assert sorted(sent) == [n for n in amounts if answers.get(f"c{n}", verdicts[n]) is True]


@each_framework
@pytest.mark.parametrize(
    ("answer", "verdict", "context", "words"),
    [
        (True, PAUSE, ADA, '"status":200'),
        (True, True, BO, "changed"),
        (True, "Over the limit.", ADA, "Over the limit."),
        (False, True, ADA, ""),
    ],
)
def test_a_resumed_call_needs_the_person_and_the_hook(
    driver, bank, answer, verdict, context, words
):
    run = paying(driver, bank, 5).start(ADA)
    run.options["approve"] = lambda _: verdict
    run.resume({"c0": answer}, context)
    assert (run.waiting, words in run.outputs[0]) == ([], True)
    assert paid(bank) == ([(5, "ada")] if verdict is PAUSE else [])


@pytest.mark.parametrize("driver", [drivers.Loop, drivers.OpenAIAgents, *drivers.GRAPHS[:4]])
def test_without_its_hook_a_call_that_nobody_answered_keeps_waiting(driver, bank):
    run = paying(driver, bank, 5, 5000).start(ADA)
    run.options = {}
    run.resume({"c0": False}, ADA)
    assert (run.waiting, paid(bank)) == (["c1"], [])
    run.resume({"c1": True}, ADA)
    assert paid(bank) == [(5000, "ada")]


def test_a_paused_run_resumes_in_another_process(bank, tmp_path):
    runs = []
    for amount, driver in enumerate(
        [drivers.OpenAIAgents, drivers.PydanticAI, drivers.OneToolNode]
    ):
        run = paying(driver, bank, 9, amount, approve=lambda call: amount_of(call) == 9 or PAUSE)
        runs.append(run.start(ADA))
        run.tools = run.options = None
    (tmp_path / "runs").write_bytes(pickle.dumps((bank.folder, runs)))
    program = """if True:
        import pickle, sys, toolcast
        from tests.support import Package
        folder, runs = pickle.load(open(sys.argv[1], "rb"))
        bank = Package(folder)
        for run in runs:
            run.tools, run.options = bank.toolset(), {"approve": lambda _: toolcast.PAUSE}
            run.resume({"c1": True}, {"account": "ada"})
        print(*[sent.url.params["amount"] for sent in bank.sent])
    """
    command = [sys.executable, "-c", program, tmp_path / "runs"]
    assert subprocess.check_output(command, cwd=ROOT, text=True) == "0 1 2\n"


@pytest.mark.parametrize("driver", [drivers.OpenAIAgents, drivers.PydanticAI])
def test_an_approval_whose_record_is_lost_runs_nothing(driver, bank):
    run = paying(driver, bank, 5).start(ADA)
    saved = run.saved if isinstance(run.saved, str) else run.saved.decode()
    run.saved = saved.replace("toolcast_fingerprints", "lost")
    assert "no record" in run.resume({"c0": True}, ADA).outputs[0]
    assert not bank.sent


@pytest.mark.parametrize("driver", [drivers.OpenAIAgents, drivers.PydanticAI])
def test_an_approved_number_keeps_its_digits(driver, bank):
    amount = "0.12345678901234567890123"
    run = driver(bank.toolset(), [("pay", f'{{"amount":{amount}}}')], approve=lambda _: PAUSE)
    run.start(ADA).resume({"c0": True}, ADA)
    assert [sent.url.params["amount"] for sent in bank.sent] == [amount]


@pytest.mark.parametrize("placing", ["alone", "namespace", "deferred"])
def test_always_approve_replaces_only_the_question(bank, placing):
    def approve(call):
        return PAUSE if amount_of(call) < 100 else "Too much."

    def turn(amount):
        call = {"type": "function_call", "call_id": f"c{amount}", "name": "pay"}
        call |= {"namespace": {"namespace": "bank", "deferred": "pay"}.get(placing)}
        return Turn(items=[call | {"arguments": json.dumps({"amount": amount})}])

    offered = integrations.openai_agents.tools(bank.toolset(), approve=approve)
    if placing == "namespace":
        offered = agents.tool_namespace(name="bank", description="The bank.", tools=offered)
    if placing == "deferred":
        offered[0].defer_loading = True
        offered.append(agents.ToolSearchTool())
    client = ScriptedModel(turn(5), turn(5000), turn(6), "Done.").async_client()
    agent = agents.Agent("desk", tools=offered, model=agents.OpenAIResponsesModel("m", client))

    async def scenario():
        state = (await agents.Runner.run(agent, "Go.", context=ADA)).to_state()
        state.approve(state.get_interruptions()[0], always_approve=True)
        await agents.Runner.run(agent, await agents.RunState.from_string(agent, state.to_string()))

    asyncio.run(scenario())
    assert paid(bank) == [(5, "ada"), (6, "ada")]


class WithOwnApproval(drivers.PydanticAI):
    def offered(self):
        return [toolset.approval_required() for toolset in super().offered()]


@pytest.mark.parametrize(
    ("verdict", "context", "runs"), [(PAUSE, ADA, 1), (False, ADA, 0), (True, BO, 0)]
)
def test_pydantic_ais_own_approval_replaces_only_the_question(bank, verdict, context, runs):
    run = paying(WithOwnApproval, bank, 5, approve=lambda _: verdict).start(ADA)
    run.resume({"c0": True}, context)
    assert (len(bank.sent), b"toolcast" in run.saved) == (runs, False)


@pytest.mark.parametrize(("amount", "context", "runs"), [(4, ADA, 1), (4, BO, 0), (5000, ADA, 0)])
def test_arguments_that_a_person_overrides_still_pass_the_hook(bank, amount, context, runs):
    run = paying(drivers.PydanticAI, bank, 5, approve=lambda c: amount_of(c) < 100 and PAUSE)
    edited = pydantic_ai.ToolApproved(override_args={"amount": amount})
    run.start(ADA).resume({"c0": edited}, context)
    assert paid(bank) == [(amount, "ada")] * runs


@pytest.mark.parametrize(
    "driver", [drivers.OneToolNode, drivers.AsyncOneToolNode, drivers.Subgraph]
)
@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_a_bare_answer_is_used_once(driver, bank, durability):
    run = paying(driver, bank, 5, 5000)
    run.bare_answers, run.durability = True, durability
    assert run.start(ADA).waiting == ["c0"]
    assert run.resume({"c0": True}, ADA).waiting == ["c1"]
    assert run.resume({}, ADA).waiting == ["c1"]
    assert paid(bank) == [(5, "ada")]
    assert "Too much." in run.resume({"c1": "Too much."}, ADA).outputs[1]


def graph_of(node, **options):
    graph = StateGraph(MessagesState).add_node("node", node, **options).add_edge(START, "node")
    return graph.compile(checkpointer=InMemorySaver())


def test_another_tools_interrupt_repeats_no_write_and_keeps_its_answer(bank):
    @tool
    def ask_user() -> str:
        """Ask."""
        return interrupt("Which?")

    graph = graph_of(ToolNode([*integrations.langchain.tools(bank.toolset(context=ADA)), ask_user]))
    calls = [{"name": "pay", "args": {"amount": 5}, "id": "a"}]
    calls += [{"name": "ask_user", "args": {}, "id": "b"}]
    graph.invoke({"messages": AIMessage("", tool_calls=calls)}, THREAD)
    assert graph.invoke(Command(resume="That."), THREAD)["messages"][-1].content == "That."
    assert paid(bank) == [(5, "ada")]


def test_updating_a_paused_graph_repeats_no_write_and_asks_again(bank):
    def approve(call):
        return amount_of(call) == 5 or PAUSE

    offered = integrations.langchain.tools(bank.toolset(context=ADA), approve=approve)
    graph = graph_of(ToolNode(offered))

    def turn(*amounts):
        calls = [{"name": "pay", "args": {"amount": n}, "id": f"c{n}"} for n in amounts]
        return {"messages": AIMessage("", tool_calls=calls, id="turn")}

    graph.invoke(turn(5, 5000), THREAD)
    graph.update_state(THREAD, turn(5, 50), as_node=START)
    [question] = graph.invoke(Command(resume=True), THREAD)["__interrupt__"]
    assert (question.value["arguments"], paid(bank)) == ('{"amount":50}', [(5, "ada")])
    graph.invoke(Command(resume=True), THREAD)
    assert paid(bank) == [(5, "ada"), (50, "ada")]


def test_a_call_inside_a_task_pauses_and_resumes(bank):
    pay = integrations.langchain.tools(bank.toolset(context=ADA), approve=lambda _: PAUSE)[0]

    @task
    def pay_five():
        return pay.invoke({"amount": 5})

    workflow = entrypoint(checkpointer=InMemorySaver())(lambda _: pay_five().result())
    assert "__interrupt__" in workflow.invoke("Go.", THREAD)
    workflow.invoke(Command(resume=True), THREAD)
    assert paid(bank) == [(5, "ada")]


def test_a_retried_node_makes_each_of_its_writes_once(bank):
    pay = integrations.langchain.tools(bank.toolset(context=ADA))[0]
    failures = [ConnectionError()]

    def node(_):
        pay.invoke({"amount": 5})
        pay.invoke({"amount": 5})
        if failures:
            raise failures.pop()

    retrying = RetryPolicy(initial_interval=0, jitter=False)
    graph_of(node, retry_policy=retrying).invoke({"messages": []}, THREAD)
    assert paid(bank) == [(5, "ada")] * 2


def test_a_write_that_was_cut_short_is_not_sent_again(desk, tmp_path):
    graph = graph_of(ToolNode(integrations.langchain.tools(desk.toolset())))
    call = {"name": "wait", "args": {"folder": str(tmp_path)}, "id": "a"}

    async def scenario():
        first = asyncio.create_task(
            graph.ainvoke({"messages": AIMessage("", tool_calls=[call])}, THREAD)
        )
        while not (tmp_path / "started").exists():
            await asyncio.sleep(0.01)
        first.cancel()
        await asyncio.wait([first])
        return await graph.ainvoke(None, THREAD)

    assert "was interrupted" in asyncio.run(scenario())["messages"][-1].content


def test_langgraphs_private_names_are_as_the_journal_expects():
    ours = ["CHECKPOINTER", "RESUME_MAP", "SCRATCHPAD", "INTERRUPT", "RESUME", "INPUT_TASK"]
    assert langgraph_journal.READ_STATE == langgraphs.CONFIG_KEY_READ
    assert [getattr(langgraph_journal, name) for name in ours] == [
        langgraphs.CONFIG_KEY_CHECKPOINTER,
        langgraphs.CONFIG_KEY_RESUME_MAP,
        langgraphs.CONFIG_KEY_SCRATCHPAD,
        langgraphs.INTERRUPT,
        langgraphs.RESUME,
        langgraphs.NULL_TASK_ID,
    ]


def test_without_its_hook_a_call_that_the_interrupt_cancelled_waits(bank):
    class InTurn(drivers.OneToolNode):
        def graph(self, offered, saver, is_resumed):
            return super().graph(offered, saver, is_resumed).with_config(max_concurrency=1)

    run = paying(InTurn, bank, *range(1, 30)).start(ADA)
    run.options = {}
    while run.waiting:
        run.resume(dict.fromkeys(run.waiting, False), ADA)
    assert (len(run.outputs), paid(bank)) == (29, [])
