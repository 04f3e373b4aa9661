"""The loop's I/O: one driver for sync clients and one for async ones."""

from __future__ import annotations

import inspect
import json
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self, Unpack

import httpx2

from toolcast.loop.conversation import Conversation, Input
from toolcast.loop.interface import AsyncStream, Event, Run, RunOptions, Stream, Text
from toolcast.loop.run_tools import Tools
from toolcast.providers.adapter import WRONG_SHAPE
from toolcast.providers.repairs import TextRepair
from toolcast.results.result import log

if TYPE_CHECKING:
    from openai import AsyncOpenAI, OpenAI


def run(
    client: OpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> Run:
    """Let a model call tools until it answers. Check the result's `outcome` to see if it did.

    Raises RunError if the model's API fails, and TypeError or ValueError for a wrong option. A
    call that fails raises nothing: its error goes back to the model. After Ctrl-C, the
    exception's `run` attribute holds what has happened so far.

    Args:
        client: The SDK's client. Its own retries and timeouts apply to each request.
        tools: A toolset, or a list of toolsets and built-in tools.
        model: The model's name.
        input: Text, a list of the API's items or messages, or a `Resume`.
        **options: See `RunOptions`.
    """
    events = _start(client, Conversation(client, tools, model, input, options, stream=False))
    with _attached_to_exceptions(events.run):
        for _ in events:
            pass
    return events.run


def stream(
    client: OpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> Stream:
    """Like `run`, but yield each turn's `Text`, `Call`s and `Result`s, and at last the `Run`.

    No request is made until you iterate. If you stop early, close the stream; its `run` holds what
    has happened so far.
    """
    return _start(client, Conversation(client, tools, model, input, options, stream=True))


async def arun(
    client: AsyncOpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> Run:
    """Like `run`, for asyncio. If it is cancelled, the CancelledError has the `run` attribute."""
    events = _astart(client, Conversation(client, tools, model, input, options, stream=False))
    with _attached_to_exceptions(events.run):
        async for _ in events:
            pass
    return events.run


def astream(
    client: AsyncOpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> AsyncStream:
    """Like `stream`, for asyncio."""
    return _astart(client, Conversation(client, tools, model, input, options, stream=True))


def _start(client: OpenAI, conversation: Conversation) -> Stream:
    from openai import AsyncOpenAI

    if isinstance(client, AsyncOpenAI):
        raise TypeError("An AsyncOpenAI client needs arun or astream.")
    return Stream(conversation.run, _drive(client, conversation))


def _astart(client: AsyncOpenAI, conversation: Conversation) -> AsyncStream:
    from openai import OpenAI

    if isinstance(client, OpenAI):
        raise TypeError("arun and astream need an AsyncOpenAI client.")
    return AsyncStream(conversation.run, _adrive(client, conversation))


@contextmanager
def _attached_to_exceptions(run: Run) -> Iterator[None]:
    """Keep the run within reach after Ctrl-C or a cancellation, which must keep their own types."""
    try:
        yield
    except BaseException as error:
        vars(error)["run"] = run
        raise


def _create(client: object, conversation: Conversation) -> Any:
    """Return the SDK method to call. Its raw reply is read, as SDK objects are slow to build."""
    create = conversation.adapter.endpoint(client).with_raw_response.create
    if keywords := conversation.sdk_keywords:  # An unknown one is no failure of the API.
        inspect.signature(create).bind_partial(**keywords)
    return create


def _body(response: httpx2.Response) -> object:
    try:
        return response.json()
    except ValueError:  # A proxy's HTML page, perhaps.
        return response.text


def _drive(client: OpenAI, conversation: Conversation) -> Generator[Event, None, None]:
    """Run the loop with a sync client, and yield its events.

    No call is running at any `yield`, so a caller who stops there has every call's result.
    """
    create = _create(client, conversation)
    with conversation.trace.whole_run():
        while not conversation.finished:
            if (jobs := conversation.jobs) is not None:
                yield from (job.call for job in jobs)
                with conversation.running_calls(jobs) as results:
                    conversation.scheduler.run(jobs)
                yield from results
                conversation.advance(jobs)
                continue
            response = None
            with conversation.requesting() as request:
                response = create(**request).http_response
            if response is None:
                continue
            if not conversation.streams:
                conversation.read(_body(response))
                continue
            with _StreamReader(conversation, response) as reader, closing(response):
                for event in reader.events:
                    if text := reader.feed(event):
                        yield Text(text)
                    if reader.is_done:
                        break
    yield conversation.run


async def _adrive(client: AsyncOpenAI, conversation: Conversation) -> AsyncGenerator[Event, None]:
    """Like `_drive`, for asyncio."""
    create = _create(client, conversation)
    with conversation.trace.whole_run():
        while not conversation.finished:
            if (jobs := conversation.jobs) is not None:
                for job in jobs:
                    yield job.call
                with conversation.running_calls(jobs) as results:
                    await conversation.scheduler.arun(jobs)
                for result in results:
                    yield result
                conversation.advance(jobs)
                continue
            response = None
            with conversation.requesting() as request:
                response = (await create(**request)).http_response
            if response is None:
                continue
            if not conversation.streams:
                conversation.read(_body(response))
                continue
            with _StreamReader(conversation, response) as reader:
                async with aclosing(response):
                    async for event in reader.events:
                        if text := reader.feed(event):
                            yield Text(text)
                        if reader.is_done:
                            break
    yield conversation.run


class _StreamReader:
    """Collects a stream's events. When its block ends, it gives the reply to the conversation.

    The SDK's own stream hides the closing `[DONE]`. From a server that sends no `finish_reason`,
    that is the only sign that the reply is whole.
    """

    def __init__(self, conversation: Conversation, response: httpx2.Response) -> None:
        self._conversation = conversation
        self._assembler = conversation.adapter.assembler()
        self._text = TextRepair()
        response.headers["content-type"] = "text/event-stream"  # The SDK asks for no label either.
        self.events = httpx2.EventSource(response, max_event_size=None)
        self.is_done = False

    def feed(self, event: httpx2.ServerSentEvent) -> str:
        """Take one event, and return any text in it."""
        data: Any = event.data
        if event.event == "error":  # Its data may have any shape, and need not be JSON.
            with suppress(ValueError):
                data = json.loads(data)
            inner = data.get("error") if isinstance(data, dict) else None
            return self._assembler.feed({"error": inner or data or "it gave no reason"})
        self.is_done = data.startswith("[DONE]")
        if self.is_done or not data:
            return ""
        return self._text.feed(self._assembler.feed(json.loads(data)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        conversation = self._conversation
        if isinstance(error, Exception):  # The client may be of any library, and so may this.
            log.warning("The model's stream broke: %r", error)
        elif error is not None:
            return False
        try:
            reply = self._assembler.reply(is_done=self.is_done)
        except WRONG_SHAPE as wrong:
            raise conversation.failure("its stream has the wrong shape") from wrong
        if reply is None:
            conversation.lose_turn("broken_stream")
        else:
            conversation.read(reply)
        return True
