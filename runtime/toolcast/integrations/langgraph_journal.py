"""Remembers each call's question, answer and result while a LangGraph node is paused.

A resumed node runs again from its start, and so do all of its tool calls. LangGraph's `interrupt()`
gives answers out in the order in which they are asked for, which differs from run to run when calls
are concurrent. So each question here has an id of its own, and a journal of entries is kept in the
graph's checkpointer, among the pending writes of the step. For a turn that adds a note and pays:

    first run    {"call": NOTE, "started": True}
                 {"call": NOTE, "result": {...}}
                 {"call": PAY, "question": "3f9a...", "shown": {...}, ...}   It is interrupted.
    second run   {"question": "3f9a...", "answer": True}                  From Command(resume=...).
                 NOTE has a result, so it is not sent again.
                 {"call": PAY, "started": True} ...

This is the only module that uses LangGraph's private names.
"""

import asyncio
import hashlib
import threading
import uuid
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, PendingWrite
from langgraph.errors import GraphInterrupt
from langgraph.runtime import ExecutionInfo, get_runtime
from langgraph.types import Interrupt

# LangGraph's keys in `config["configurable"]`, its channels, and the task id of a graph's input.
CHECKPOINTER = "__pregel_checkpointer"
READ_STATE = "__pregel_read"
RESUME_MAP = "__pregel_resume_map"
SCRATCHPAD = "__pregel_scratchpad"
OWN_KEYS = ("__", "checkpoint_")  # How all its keys start.
INTERRUPT, RESUME = "__interrupt__", "__resume__"
INPUT_TASK = str(uuid.UUID(int=0))

_CHANNEL = "toolcast"

Entry = dict[str, Any]
_Write = tuple[RunnableConfig, list[tuple[str, Any]], str]  # The arguments of `put_writes`.


@dataclass
class _Node:
    """What the calls of one run of a node share."""

    attempt: int = 0
    entries: list[Entry] | None = None  # None until a call has read the checkpoint.
    occurrences: Counter[str] = field(default_factory=Counter)
    async_calls: list[asyncio.Future[GraphInterrupt | None]] = field(default_factory=list)


_nodes: WeakKeyDictionary[object, _Node] = WeakKeyDictionary()
_lock = threading.Lock()


class Journal:
    """The journal as one call sees it. Without a checkpointer it keeps nothing.

    Call `load` first. `add` and `ask` only note their entries, and `save` stores them.
    """

    def __init__(self, config: RunnableConfig, execution: ExecutionInfo, call: str) -> None:
        self._given = config["configurable"]
        self._execution = execution
        saver = self._given.get(CHECKPOINTER)
        self._saver = saver if isinstance(saver, BaseCheckpointSaver) else None
        self._unsaved: list[_Write] = []
        # LangGraph makes this function anew for each run of a node, and drops it afterwards.
        self._take_answer = self._given[SCRATCHPAD].get_null_resume
        with _lock:
            self._node = node = _nodes.setdefault(self._take_answer, _Node())
            if node.attempt != execution.node_attempt:
                node.attempt = execution.node_attempt
                node.occurrences, node.async_calls = Counter(), []
            node.occurrences[call] += 1  # A node may make the same call twice.
            identity = f"{node.occurrences[call]} {call}".encode(errors="surrogatepass")
        self._call = hashlib.sha256(identity).hexdigest()

    @classmethod
    def of(cls, config: RunnableConfig, call: str) -> "Journal | None":
        """Return the journal for the call that a text identifies, or None outside a graph."""
        runtime = get_runtime()
        if runtime is None or runtime.execution_info is None:
            return None
        return cls(config, runtime.execution_info, call)

    def load(self) -> None:
        saved: list[CheckpointTuple | None] = []
        while self._saver and (address := self._next_to_read(saved)):
            saved.append(self._saver.get_tuple(address))
        self._read(saved)
        self.save()

    async def aload(self) -> None:
        saved: list[CheckpointTuple | None] = []
        while self._saver and (address := self._next_to_read(saved)):
            saved.append(await self._saver.aget_tuple(address))
        self._read(saved)
        await self.asave()

    def save(self) -> None:
        while self._saver and self._unsaved:
            self._saver.put_writes(*self._unsaved.pop(0))

    async def asave(self) -> None:
        while self._saver and self._unsaved:
            await self._saver.aput_writes(*self._unsaved.pop(0))

    def get(self, key: str) -> Any:
        """Return what this call has noted under a key, in this run or an earlier one."""
        return self._find(key, call=self._call)

    def add(self, **values: Any) -> None:
        self._append({"call": self._call, **values})

    @property
    def answer(self) -> Any:
        """What a person answered to this call's question, or None."""
        question = self.get("question")
        return question and self._find("answer", question=question)

    @property
    def paused_tools(self) -> set[str]:
        """The names of the tools about which this node has asked a question."""
        return {entry["tool"] for entry in self._node.entries or () if "tool" in entry}

    def ask(self, tool: str, value: object, shown: object) -> GraphInterrupt:
        """Return the interrupt that shows `value` to a person. An open question keeps its id."""
        if self.get("question") is None:
            self.add(question=uuid.uuid4().hex, tool=tool, shown=shown)
        # LangGraph keeps a bare answer after its use, and `invoke(None)` would give it out again.
        self._unsaved.append((self._step(of_root=True), [(RESUME, None)], INPUT_TASK))
        return GraphInterrupt([Interrupt(value, self.get("question"))])

    @asynccontextmanager
    async def among_siblings(self) -> AsyncIterator[None]:
        """Hold an interrupt back until the node's other calls have ended.

        ToolNode gives up on them at the first interrupt, which would cut a write short.
        """
        calls = self._node.async_calls
        if calls and all(call.done() for call in calls) and (left := _first_interrupt(calls)):
            raise left  # The node has already ended, so this call must wait for its next run.
        ended: asyncio.Future[GraphInterrupt | None] = asyncio.get_running_loop().create_future()
        calls.append(ended)
        try:
            yield
        except GraphInterrupt as interrupt:
            ended.set_result(interrupt)
            while running := [call for call in calls if not call.done()]:
                await asyncio.wait(running)
            raise _first_interrupt(calls) or interrupt from None
        finally:
            if not ended.done():
                ended.set_result(None)

    def _next_to_read(self, saved: list[CheckpointTuple | None]) -> RunnableConfig | None:
        """Return this step's checkpoint, and then each one that `update_state` replaced."""
        if not saved:
            return self._step() if self._node.entries is None else None
        last = saved[-1]
        return last.parent_config if last and last.metadata.get("source") == "update" else None

    def _read(self, saved: list[CheckpointTuple | None]) -> None:
        """Give the node its entries, unless another of its calls has."""
        current, *replaced = [(step and step.pending_writes) or [] for step in saved] or [[]]
        task = self._execution.task_id
        own = [entry for entry in _entries_in(current) if entry["task"] == task]
        inherited = [entry for writes in replaced for entry in _entries_in(writes)]
        # A question that was open before `update_state` is asked anew.
        settled = {None, *(entry["question"] for entry in inherited if "answer" in entry)}
        on_screen = {
            interrupt.id
            for writer, channel, interrupts in current
            if (writer, channel) == (task, INTERRUPT)
            for interrupt in interrupts
        }
        with _lock:
            if self._node.entries is None:
                self._node.entries = own + [e for e in inherited if e.get("question") in settled]
                for entry in own:
                    if "shown" in entry:
                        self._collect_answer(entry["question"], entry["question"] in on_screen)

    def _collect_answer(self, question: str, is_on_screen: bool) -> None:
        """Note the answer to an open question, if this run was resumed with one."""
        if self._find("answer", question=question) is not None:
            return
        if RESUME_MAP in self._given:
            answer = self._given[RESUME_MAP].get(question)
        else:  # LangGraph allows a bare answer only while it shows a single question.
            answer = self._take_answer(True) if is_on_screen else None
        if answer is not None:
            verdict = answer if isinstance(answer, bool | str) else False
            self._append({"question": question, "answer": verdict})

    def _find(self, key: str, **match: str) -> Any:
        entries = (entry for entry in self._node.entries or () if match.items() <= entry.items())
        return next((entry[key] for entry in entries if key in entry), None)

    def _append(self, entry: Entry) -> None:
        assert self._node.entries is not None
        entry["task"] = self._execution.task_id
        self._node.entries.append(entry)
        # A checkpointer ignores a task's second write to a channel, so each entry has its own id.
        self._unsaved.append((self._step(), [(_CHANNEL, entry)], str(uuid.uuid4())))

    def _step(self, *, of_root: bool = False) -> RunnableConfig:
        """Return the address of this step's checkpoint, in the nearest graph or the outermost."""
        # The map lists the graphs from the outside in. A `@task` repeats its graph's checkpoint.
        namespace, checkpoint = next(
            (namespace, checkpoint)
            for namespace, checkpoint in self._given["checkpoint_map"].items()
            if of_root or checkpoint == self._execution.checkpoint_id
        )
        address = {"checkpoint_ns": namespace, "checkpoint_id": checkpoint}
        return {"configurable": {"thread_id": self._execution.thread_id, **address}}


def tool_outputs(config: RunnableConfig) -> list[object]:
    """Return the tools' outputs among a graph's `messages`. Outside a graph there are none."""
    try:
        messages = config["configurable"][READ_STATE]("messages")
    except KeyError:
        return []
    listed = messages if isinstance(messages, list) else []
    return [message.content for message in listed if isinstance(message, ToolMessage)]


def _entries_in(writes: list[PendingWrite]) -> list[Entry]:
    return [value for _, channel, value in writes if channel == _CHANNEL]


def _first_interrupt(calls: list[asyncio.Future[GraphInterrupt | None]]) -> GraphInterrupt | None:
    return next(filter(None, (call.result() for call in calls)), None)
