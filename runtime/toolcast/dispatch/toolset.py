"""The public face of a set of tools, and how one is loaded from a generated package."""

from __future__ import annotations

import difflib
import inspect
import json
import marshal
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

import jiter

from toolcast.codec.calls import as_text
from toolcast.dispatch.dispatcher import Dispatcher, prepare_turn, result_items
from toolcast.dispatch.job import Approve, Job
from toolcast.dispatch.pages import PageWalk
from toolcast.dispatch.scheduler import DEFAULT_CALL_TIMEOUT, DEFAULT_MAX_PARALLEL, Scheduler
from toolcast.dispatch.tool import Caller, FunctionTool, HttpTool, LoadedPackage, LoadedTool
from toolcast.errors import SetupError
from toolcast.http.auth import fixed_secrets
from toolcast.http.sender import Sender
from toolcast.package.manifest import read_manifest
from toolcast.package.model import PLACEHOLDER, FunctionToolSpec, HttpToolSpec, PackageSpec, Replies
from toolcast.package.options import Context, Options
from toolcast.package.requests import Request, Value
from toolcast.providers import ADAPTERS, provider_of
from toolcast.providers.adapter import Adapter, ModelReply, Provider, as_dict
from toolcast.providers.anthropic import anthropic_definition
from toolcast.results.result import MIN_LIMIT, Call, Result, Success
from toolcast.results.store import ResultStore

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletionFunctionToolParam
    from openai.types.responses import FunctionToolParam


class Toolset:
    """Tool definitions for a model, and the means to run the calls that it makes.

    Get one from a generated package's `toolset()`, or from `combine`. It is safe to share between
    threads. Close it, or use it in a `with` block, to release its HTTP connections.

    Methods that take `context` add those values to the toolset's own, for that call only. With
    `plain=True`, arguments are those of `mcp_tools()` and `anthropic_tools()`, not strict ones.
    """

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    @property
    def names(self) -> list[str]:
        """The name of each tool."""
        return list(self._dispatcher.tools)

    def responses_tools(self) -> list[FunctionToolParam]:
        """Return the definitions for `client.responses.create(tools=...)`."""
        return self._definitions(ADAPTERS["responses"])

    def chat_tools(self) -> list[ChatCompletionFunctionToolParam]:
        """Return the definitions for `client.chat.completions.create(tools=...)`."""
        return self._definitions(ADAPTERS["chat"])

    def mcp_tools(self) -> list[dict[str, Any]]:
        """Return the definitions for MCP's `tools/list`. Dispatch their calls with `plain=True`."""
        return [tool.mcp_definition() for tool in self._dispatcher.tools.values()]

    def anthropic_tools(self) -> list[Any]:
        """Return the definitions for Anthropic's `client.messages.create(tools=...)`."""
        tools = self._dispatcher.tools.values()
        return [anthropic_definition(tool.spec, tool.plain_schema()) for tool in tools]

    def search(self, query: str, limit: int = 5) -> list[str]:
        """Return the names of up to `limit` tools that match a query, best first.

        The first search builds an index. With the `embed` option each search also calls that
        function, so async code should search in a thread.
        """
        return self._dispatcher.index.search(query, limit)

    def encode(
        self,
        name: str,
        call: Mapping[str, Any],
        *,
        context: Context | None = None,
        plain: bool = False,
    ) -> dict[str, Any]:
        """Return the arguments that a model would write to make a call.

        `call` is in the source's terms, such as `{"path": {"id": 7}, "body": {...}}`. Raises
        ValueError if it is invalid, or if no arguments can express it.
        """
        tool = self._dispatcher.in_dialect(plain).find(name)
        return tool.codec.encode(call, self._dispatcher.context_for(tool, Caller(context)))

    def decode(
        self,
        name: str,
        arguments: str | Mapping[str, Any],
        *,
        context: Context | None = None,
        plain: bool = False,
    ) -> dict[str, Any]:
        """Return the call that a model's arguments mean. Raises ValueError if they are invalid."""
        call = Call(id="", name=name, arguments=as_text(arguments))
        return self._dispatcher.in_dialect(plain).validate(call, Caller(context)).call.decoded

    def dispatch(
        self,
        name: str,
        arguments: str | Mapping[str, Any],
        *,
        context: Context | None = None,
        plain: bool = False,
    ) -> Result:
        """Validate and run one call in this thread, with no approval and no overall time limit.

        `arguments` is the JSON text that a model wrote, or a mapping parsed from it. A failure is
        returned in the result, and never raised.
        """
        job = self._dispatcher.in_dialect(plain).prepare_arguments(name, arguments, Caller(context))
        Scheduler().run([job])
        return job.result

    async def adispatch(
        self,
        name: str,
        arguments: str | Mapping[str, Any],
        *,
        context: Context | None = None,
        plain: bool = False,
    ) -> Result:
        """Like `dispatch`, for asyncio. A sync function runs in a worker thread."""
        job = self._dispatcher.in_dialect(plain).prepare_arguments(name, arguments, Caller(context))
        await Scheduler().arun([job])
        return job.result

    def send(self, request: Request[Value], *, context: Context | None = None) -> Result[Value]:
        """Send the request that a stub returned.

        A failure of the API is returned in the result. A mistake in the setup is raised.
        """
        job = self._dispatcher.prepare_request(request, Caller(context))
        Scheduler().run([job])
        return job.result

    async def asend(
        self, request: Request[Value], *, context: Context | None = None
    ) -> Result[Value]:
        """Like `send`, for asyncio."""
        job = self._dispatcher.prepare_request(request, Caller(context))
        await Scheduler().arun([job])
        return job.result

    def pages(
        self, request: Request[Value], *, context: Context | None = None
    ) -> Iterator[Success[Value]]:
        """Send a stub's request, and yield the result of each page until the list is whole.

        Raises APIError on a failure, a page that repeats, or a next page that cannot be reached.
        """
        walk = PageWalk(request)
        while walk.next_request:
            job = self._dispatcher.prepare_request(walk.next_request, Caller(context))
            Scheduler().run([job])
            if walk.add(job):
                yield job.result.raise_for_error()

    async def apages(
        self, request: Request[Value], *, context: Context | None = None
    ) -> AsyncIterator[Success[Value]]:
        """Like `pages`, for asyncio."""
        walk = PageWalk(request)
        while walk.next_request:
            job = self._dispatcher.prepare_request(walk.next_request, Caller(context))
            await Scheduler().arun([job])
            if walk.add(job):
                yield job.result.raise_for_error()

    def answer(
        self,
        reply: object,
        *,
        approve: Approve | None = None,
        context: Context | None = None,
        max_parallel: int = DEFAULT_MAX_PARALLEL,
        call_timeout: float | None = DEFAULT_CALL_TIMEOUT,
    ) -> list[Any]:
        """Run the calls in a model's reply, and return a result item for each, in order.

        Args:
            reply: A whole reply of OpenAI's or message of Anthropic's, as an SDK object or a dict.
            approve: Sees each valid call before any runs. Only True lets the call run. There is no
                run to pause here, so PAUSE denies it.
            context: Values for hidden and injected arguments.
            max_parallel: The most calls that run at once.
            call_timeout: Seconds for each call, or None for no limit. Python cannot stop a sync
                function, so one that times out keeps running in the background.
        """
        provider, turn, jobs = self._prepare_reply(reply, context)
        Scheduler(approve, max_parallel, call_timeout).run(jobs)
        return result_items(provider, turn, jobs)

    async def aanswer(
        self,
        reply: object,
        *,
        approve: Approve | None = None,
        context: Context | None = None,
        max_parallel: int = DEFAULT_MAX_PARALLEL,
        call_timeout: float | None = DEFAULT_CALL_TIMEOUT,
    ) -> list[Any]:
        """Like `answer`, for asyncio."""
        provider, turn, jobs = self._prepare_reply(reply, context)
        await Scheduler(approve, max_parallel, call_timeout).arun(jobs)
        return result_items(provider, turn, jobs)

    def close(self) -> None:
        """Close the HTTP clients that the toolset opened. Clients that you passed stay open."""
        for package in self._dispatcher.packages:
            package.sender.close()

    async def aclose(self) -> None:
        """Like `close`, for asyncio."""
        for package in self._dispatcher.packages:
            await package.sender.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<Toolset of {len(self._dispatcher.tools)} tools>"

    def _prepare_reply(
        self, reply: object, context: Context | None
    ) -> tuple[Provider, ModelReply, list[Job]]:
        sent = as_dict(reply)
        provider = provider_of(sent)
        turn = provider.read(sent)
        dispatcher = self._dispatcher.in_dialect(provider.is_plain)
        prepare = partial(dispatcher.prepare, caller=Caller(context))
        return provider, turn, prepare_turn(turn, prepare)

    def _definitions(self, adapter: Adapter) -> list[Any]:
        """Return copies, because the codec reads the originals and a caller may edit these."""
        originals = [tool.definition for tool in self._dispatcher.tools.values()]
        # For plain data, this is a deep copy that is several times as quick as `deepcopy`.
        return [adapter.definition(copy) for copy in marshal.loads(marshal.dumps(originals))]


def combine(*toolsets: Toolset) -> Toolset:
    """Join toolsets into one, in which each tool keeps the options of its own toolset.

    Raises ValueError if two tools have the same name.
    """
    tools = (tool for toolset in toolsets for tool in dispatcher_of(toolset).tools.values())
    return Toolset(Dispatcher.of_toolset(tools))


def dispatcher_of(toolset: Toolset) -> Dispatcher:
    """Return a toolset's dispatcher. This is for toolcast's own code, and is not public."""
    return toolset._dispatcher


def load(
    stubs: ModuleType,
    handlers: Mapping[str, Any] | None,
    options: Options,
    instance: object = None,
) -> Toolset:
    """Build the toolset of the package that `stubs` belongs to."""
    folder = Path(stubs.__file__ or "").parent
    spec = read_manifest(_read(folder / "manifest.json"), Replies.in_folder(folder))
    definitions = {tool["name"]: tool for tool in _read(folder / "responses.json")}
    handlers = handlers or {}
    _check_options(spec, options)
    _require_known("tool", handlers, definitions, ValueError)
    store = ResultStore(stubs, set(fixed_secrets(spec.schemes, options)))
    package = LoadedPackage(spec, options, Sender(spec.schemes, options), store)
    remedy = (
        f"Run `toolcast generate`, or without configuration "
        f"`toolcast generate {spec.source} -o {folder}`."
    )
    tools: list[LoadedTool] = []
    for tool in spec.tools:
        stub: Callable[..., Any] | None = getattr(stubs, tool.stub, None)
        if tool.name not in definitions or stub is None:
            raise SetupError(f"The files in {folder} disagree about {tool.name}. {remedy}")
        definition, handler = definitions[tool.name], handlers.get(tool.name)
        match tool:
            case HttpToolSpec():
                target = stub if handler is None else handler
                tools.append(HttpTool(tool, definition, package, target, handler is not None))
            case FunctionToolSpec():
                from toolcast.functions.binding import Binding  # It loads pydantic.

                binding = Binding(tool, remedy)
                stub = partial(stub, instance) if binding.takes_instance else stub
                target = stub if handler is None else handler
                tools.append(FunctionTool(tool, definition, package, target, binding))
    return Toolset(Dispatcher.of_toolset(tools))


def _read(path: Path) -> Any:
    try:
        data = path.read_bytes()
        with suppress(ValueError):  # jiter is quicker, but refuses a BOM and very deep nesting.
            return jiter.from_json(data)
        return json.loads(data)
    except (OSError, ValueError) as error:
        raise SetupError(
            f"Cannot read {path}: {error}. Run `toolcast generate`, and ship the JSON files with "
            "the package."
        ) from error


def _check_options(spec: PackageSpec, options: Options) -> None:
    _require_known("option", options, Options.__annotations__, TypeError)
    _require_known("security scheme", options.get("credentials", {}), spec.schemes, ValueError)
    if given := options.get("server_variables"):
        servers = [tool.route.server for tool in spec.tools if isinstance(tool, HttpToolSpec)]
        variables = dict.fromkeys(PLACEHOLDER.findall(" ".join(servers)))
        _require_known("server variable", given, variables, ValueError)
    supplied = [value for tool in spec.tools for value in tool.supplied]
    injected = [value for value in supplied if value.kind == "injected"]
    for named, values in (
        (options.get("thread_safe", ()), supplied),
        (options.get("resources", {}), injected),
    ):
        keys = sorted({value.context_key for value in values if value.context_key})
        _require_known("injected parameter", named, keys, ValueError)
    if both := options.get("resources", {}).keys() & options.get("context", {}):
        raise ValueError(f"{min(both)!r} is in both context and resources. Give it in one.")
    embed = options.get("embed")
    if embed is not None and (not callable(embed) or inspect.iscoroutinefunction(embed)):
        raise TypeError(
            "embed must be a function from a list of texts to their vectors, and not an async one. "
            "arun and astream call it in a thread."
        )
    if "user" in options and not callable(options["user"]):
        raise TypeError('user must be a function of the context, such as lambda c: c["user_id"].')
    for name in ("user", "files", "is_failure"):
        if inspect.iscoroutinefunction(options.get(name)):
            raise TypeError(f"{name} must not be an async function.")
    if options.get("max_output", MIN_LIMIT) < MIN_LIMIT:
        raise ValueError(f"max_output must be at least {MIN_LIMIT}.")


def _require_known(
    what: str, given: Iterable[str], known: Collection[str], error: type[Exception]
) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name, known, cutoff=0.3) or list(known)[:5]
            hint = f"The nearest are: {', '.join(near)}." if near else "There are none."
            raise error(f"There is no {what} named {name!r}. {hint}")
