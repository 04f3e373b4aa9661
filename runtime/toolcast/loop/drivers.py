"""The loop's I/O: one driver for sync clients and one for async ones."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Unpack

import httpx2

from toolcast.apis.adapter import plain
from toolcast.loop.conversation import Conversation, Input, RunOptions
from toolcast.loop.events import Event, Run, RunError, Text
from toolcast.loop.offer import Tools
from toolcast.results import log

if TYPE_CHECKING:
    from openai import AsyncOpenAI, OpenAI


def run(
    client: OpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> Run:
    """Let a model call tools until it answers. Raises RunError if the model's API fails."""
    conversation = Conversation(tools, model, input, options, stream=False)
    for _ in _drive(client, conversation):
        pass
    return conversation.run


def stream(
    client: OpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> Iterator[Event]:
    """Yield each turn's `Text`, its `Call`s and their `Result`s, and last the `Run`."""
    return _drive(client, Conversation(tools, model, input, options, stream=True))


async def arun(
    client: AsyncOpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> Run:
    """`run` for asyncio."""
    conversation = Conversation(tools, model, input, options, stream=False)
    async for _ in _adrive(client, conversation):
        pass
    return conversation.run


def astream(
    client: AsyncOpenAI, tools: Tools, *, model: str, input: Input, **options: Unpack[RunOptions]
) -> AsyncIterator[Event]:
    """`stream` for asyncio."""
    return _adrive(client, Conversation(tools, model, input, options, stream=True))


def _drive(client: OpenAI, conversation: Conversation) -> Iterator[Event]:
    endpoint = _endpoint(client, conversation, asynchronous=False)
    while not conversation.finished:
        request = conversation.request()
        with _keeping_the_history(conversation):
            reply = endpoint.create(**request)
        if request.get("stream"):
            assembler = conversation.adapter.assembler()
            with _until_it_breaks(), reply:
                for event in reply:
                    if text := assembler.feed(plain(event)):
                        yield Text(text)
            if (reply := assembler.reply()) is None:
                conversation.end("broken_stream")
                break
        calls = conversation.read(reply)
        yield from (pending.call for pending in calls)
        results = []
        for result in conversation.batch.run(calls):
            results.append(result)
            yield result
        conversation.record(calls, results)
    yield conversation.run


async def _adrive(client: AsyncOpenAI, conversation: Conversation) -> AsyncIterator[Event]:
    endpoint = _endpoint(client, conversation, asynchronous=True)
    while not conversation.finished:
        request = conversation.request()
        with _keeping_the_history(conversation):
            reply = await endpoint.create(**request)
        if request.get("stream"):
            assembler = conversation.adapter.assembler()
            with _until_it_breaks():
                async with reply:
                    async for event in reply:
                        if text := assembler.feed(plain(event)):
                            yield Text(text)
            if (reply := assembler.reply()) is None:
                conversation.end("broken_stream")
                break
        calls = conversation.read(reply)
        for pending in calls:
            yield pending.call
        results = []
        async for result in conversation.batch.arun(calls):
            results.append(result)
            yield result
        conversation.record(calls, results)
    yield conversation.run


def _endpoint(client: object, conversation: Conversation, *, asynchronous: bool) -> Any:
    from openai import AsyncOpenAI, OpenAI

    if isinstance(client, OpenAI if asynchronous else AsyncOpenAI):
        raise TypeError("run and stream take an OpenAI client; arun and astream an AsyncOpenAI.")
    return conversation.adapter.endpoint(client)


@contextmanager
def _keeping_the_history(conversation: Conversation) -> Iterator[None]:
    from openai import OpenAIError

    try:
        yield
    except (
        OpenAIError,
        ValueError,
    ) as error:  # ValueError: a reply that is not the JSON it claims.
        raise RunError(f"The model's API failed: {error}", conversation.run) from error


@contextmanager
def _until_it_breaks() -> Iterator[None]:
    """However a stream breaks, its assembler is left without a last event, and that tells."""
    from openai import OpenAIError

    try:
        yield
    except (OpenAIError, httpx2.HTTPError, ValueError) as error:
        log.warning("The model's stream broke: %s", error)
