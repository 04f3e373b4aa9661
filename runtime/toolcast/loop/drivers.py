"""The loop's I/O: one driver for sync clients and one for async ones."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Unpack

import httpx2

from toolcast.loop.conversation import Conversation, Input, RunOptions
from toolcast.loop.events import AsyncStream, Event, Run, Stream, Text
from toolcast.loop.offer import Tools
from toolcast.providers.adapter import WRONG_SHAPE, plain
from toolcast.providers.surrogates import TextRepair
from toolcast.results.result import log

if TYPE_CHECKING:
    from openai import AsyncOpenAI, OpenAI


def run(
    client: OpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> Run:
    """Let a model call tools until it answers. Raises RunError if the model's API fails."""
    events = _start(client, Conversation(tools, model, input, options, stream=False))
    for _ in events:
        pass
    return events.run


def stream(
    client: OpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> Stream:
    """Yield each turn's `Text`, its `Call`s, their `Result`s in that order, and last the `Run`."""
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
    return Stream(conversation.run, _drive(_create(client, conversation), conversation))


def _astart(client: AsyncOpenAI, conversation: Conversation) -> AsyncStream:
    from openai import OpenAI

    if isinstance(client, OpenAI):
        raise TypeError("arun and astream need an AsyncOpenAI client.")
    return AsyncStream(conversation.run, _adrive(_create(client, conversation), conversation))


def _create(client: object, conversation: Conversation) -> Any:
    """Return the SDK method to call. Raw JSON is preferred, as SDK objects are slow to build."""
    endpoint = conversation.adapter.endpoint(client)
    return endpoint.create if conversation.streams else endpoint.with_raw_response.create


def _body(response: httpx2.Response) -> object:
    try:
        return response.json()
    except ValueError:  # A proxy's HTML page, perhaps.
        return response.text


def _drive(create: Any, conversation: Conversation) -> Generator[Event, None, None]:
    """No call is running at any `yield`, so a caller who stops there has every call's result."""
    while not conversation.finished:
        with _raising_run_error(conversation):
            reply = create(**conversation.request())
        if conversation.streams:
            assembler, repair = conversation.adapter.assembler(), TextRepair()
            with _logging_stream_errors(), reply:
                for event in reply:
                    if text := repair.feed(assembler.feed(plain(event))):
                        yield Text(text)
            if (reply := assembler.reply()) is None:
                conversation.lose_turn("broken_stream")
                break
        else:
            reply = _body(reply.http_response)
        calls = conversation.read(reply)
        yield from (pending.call for pending in calls)
        try:
            conversation.batch.run(calls)
        finally:
            conversation.record(calls)
        yield from (pending.result for pending in calls)
        conversation.advance()
    yield conversation.run


async def _adrive(create: Any, conversation: Conversation) -> AsyncGenerator[Event, None]:
    while not conversation.finished:
        with _raising_run_error(conversation):
            reply = await create(**conversation.request())
        if conversation.streams:
            assembler, repair = conversation.adapter.assembler(), TextRepair()
            with _logging_stream_errors():
                async with reply:
                    async for event in reply:
                        if text := repair.feed(assembler.feed(plain(event))):
                            yield Text(text)
            if (reply := assembler.reply()) is None:
                conversation.lose_turn("broken_stream")
                break
        else:
            reply = _body(reply.http_response)
        calls = conversation.read(reply)
        for pending in calls:
            yield pending.call
        try:
            await conversation.batch.arun(calls)
        finally:
            conversation.record(calls)
        for pending in calls:
            yield pending.result
        conversation.advance()
    yield conversation.run


@contextmanager
def _raising_run_error(conversation: Conversation) -> Iterator[None]:
    from openai import OpenAIError

    try:
        yield
    except (OpenAIError, ValueError) as error:  # ValueError: text that cannot be encoded.
        raise conversation.failure(error) from error


@contextmanager
def _logging_stream_errors() -> Iterator[None]:
    """Log an error in a stream. The assembler then lacks the last event, and has no reply."""
    from openai import OpenAIError

    try:
        yield
    except (OpenAIError, httpx2.HTTPError, ValueError, *WRONG_SHAPE) as error:
        log.warning("The model's stream broke: %s", error)
