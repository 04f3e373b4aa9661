"""Reads a generated package's files, checks the options of `toolset()`, and builds the tools."""

import difflib
import inspect
import json
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import jiter

from toolcast.dispatch.dispatcher import Dispatcher
from toolcast.dispatch.tool import FunctionTool, HttpTool, LoadedPackage, LoadedTool
from toolcast.dispatch.toolset import Toolset
from toolcast.errors import SetupError
from toolcast.http.sender import Sender
from toolcast.package.manifest import read_manifest
from toolcast.package.model import FunctionToolSpec, HttpToolSpec, PackageSpec
from toolcast.package.options import Options
from toolcast.package.replies import Replies
from toolcast.package.routes import PLACEHOLDER
from toolcast.results.shorten import MIN_LIMIT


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
    package = LoadedPackage(spec, options, Sender(spec.schemes, options))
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
                from toolcast.functions.binding import (
                    Binding,  # Imported on use: it loads pydantic.
                )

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
    if named := [*options.get("thread_safe", ()), *options.get("resources", ())]:
        keys = {value.context_key for tool in spec.tools for value in tool.supplied}
        _require_known("injected parameter", named, sorted(filter(None, keys)), ValueError)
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
    for name in ("user", "files"):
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
