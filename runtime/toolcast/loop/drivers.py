"""The loop's I/O: one driver for sync clients and one for async ones."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator
from typing import TYPE_CHECKING, Any, Self, Unpack

import httpx2

from toolcast.loop.conversation import Conversation, Input
from toolcast.loop.events import AsyncStream, Event, Run, Stream, Text
from toolcast.loop.offer import Tools
from toolcast.loop.options import RunOptions
from toolcast.providers.adapter import WRONG_SHAPE, as_dict
from toolcast.providers.surrogates import TextRepair
from toolcast.results.result import log

if TYPE_CHECKING:
    from openai import AsyncOpenAI, OpenAI


def run(
    client: OpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> Run:
    """Let a model call tools until it answers. Check the result's `outcome` to see if it did.

    Raises RunError if the model's API fails, and TypeError or ValueError for a wrong option. A
    call that fails raises nothing: its error goes back to the model.

    Args:
        client: The SDK's client. Its own retries and timeouts apply to each request.
        tools: A toolset, or a list of toolsets and built-in tools.
        model: The model's name.
        input: Text, a list of the API's items or messages, or a `Resume`.
        **options: See `RunOptions`.
    """
    events = _start(client, Conversation(tools, model, input, options, stream=False))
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
    return _start(client, Conversation(tools, model, input, options, stream=True))


async def arun(
    client: AsyncOpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> Run:
    """Like `run`, for asyncio."""
    events = _astart(client, Conversation(tools, model, input, options, stream=False))
    async for _ in events:
        pass
    return events.run


def astream(
    client: AsyncOpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> AsyncStream:
    """Like `stream`, for asyncio."""
    return _astart(client, Conversation(tools, model, input, options, stream=True))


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


def _create(client: object, conversation: Conversation) -> Any:
    """Return the SDK method to call. Raw JSON is preferred, as SDK objects are slow to build."""
    endpoint = conversation.adapter.endpoint(client)
    return endpoint.create if conversation.streams else endpoint.with_raw_response.create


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
    with conversation.trace.recording(client):
        while not conversation.finished:
            if (jobs := conversation.jobs) is not None:
                yield from (job.call for job in jobs)
                with conversation.running_calls(jobs) as results:
                    conversation.scheduler.run(jobs)
                yield from results
                conversation.advance(jobs)
                continue
            with conversation.requesting() as request:
                reply = create(**request)
            if not conversation.streams:
                conversation.read(_body(reply.http_response))
                continue
            with _StreamReader(conversation) as reader, reply:
                for event in reply:
                    if text := reader.feed(event):
                        yield Text(text)
    yield conversation.run


async def _adrive(client: AsyncOpenAI, conversation: Conversation) -> AsyncGenerator[Event, None]:
    """Like `_drive`, for asyncio."""
    create = _create(client, conversation)
    with conversation.trace.recording(client):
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
            with conversation.requesting() as request:
                reply = await create(**request)
            if not conversation.streams:
                conversation.read(_body(reply.http_response))
                continue
            with _StreamReader(conversation) as reader:
                async with reply:
                    async for event in reply:
                        if text := reader.feed(event):
                            yield Text(text)
    yield conversation.run


class _StreamReader:
    """Collects a stream's events. When its block ends, it gives the reply to the conversation."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._assembler = conversation.adapter.assembler()
        self._text = TextRepair()

    def feed(self, event: object) -> str:
        """Take one event, and return any text in it."""
        return self._text.feed(self._assembler.feed(as_dict(event)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        from openai import OpenAIError

        if isinstance(error, (OpenAIError, httpx2.HTTPError, ValueError, *WRONG_SHAPE)):
            log.warning("The model's stream broke: %s", error)
        elif error is not None:
            return False
        if (reply := self._assembler.reply()) is None:
            self._conversation.lose_turn("broken_stream")
        else:
            self._conversation.read(reply)
        return True
