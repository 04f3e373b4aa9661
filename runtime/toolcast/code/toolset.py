"""The toolset of code mode: `find_functions` and `run_code`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from toolcast.code import signatures
from toolcast.code.functions import Functions
from toolcast.code.output import report
from toolcast.code.program import Program
from toolcast.code.sandbox import Limits, Sandbox
from toolcast.dispatch.dispatcher import BuiltInTool, Dispatcher
from toolcast.dispatch.job import Job, current_job
from toolcast.dispatch.tool import Caller, LoadedPackage
from toolcast.dispatch.toolset import Toolset, dispatcher_of
from toolcast.errors import ArgumentError
from toolcast.results.result import Result
from toolcast.results.store import UserStore
from toolcast.results.writer import Report, ResultWriter

_MAX_INLINE_CHARACTERS = 6_750  # About 1,500 tokens.

_FIND = (
    "Get function signatures for run_code. Ask for all that a task needs at once. A query is a few "
    "words ('list invoices'), a function's name, name.argument.field or name.reply.field."
)
_RUN = (
    "Run Python and get its last expression. Do a whole task in one program, and return only what "
    "you need. Functions are sync, take keywords, return parsed JSON and raise on failure. Omit "
    "optional (?) arguments; None sends null. all_items(f, **args) returns every page's items. "
    "each(f, [args, ...]) is for bulk writes. You can import json, re, datetime, base64 and the "
    "like. No yield, del, or API calls in map() or key=. Nothing is kept between programs."
)
_MEDIA = " To see an image or a PDF, return it."
_QUERIES = {"type": "array", "items": {"type": "string"}}

# Another thread reports a program that has timed out, and finds here what it printed.
_sandboxes: WeakKeyDictionary[Job, Sandbox] = WeakKeyDictionary()


def code_toolset(tools: Toolset, limits: Limits) -> Toolset:
    functions = Functions(dispatcher_of(tools))
    if not functions.by_name:
        raise ValueError("code_mode needs a toolset with at least one tool of its own.")
    packages = functions.dispatcher.packages
    finder = BuiltInTool.of(
        "find_functions", _FIND, _arguments(queries=_QUERIES), partial(_find, functions), packages
    )
    runner = _CodeRunner.of(
        "run_code",
        _RUN + _MEDIA * bool(_showing_media(functions)) + _all_signatures(functions),
        _arguments(code={"type": "string"}),
        partial(_run, functions, limits),
        packages,
    )
    # Hosts go by this mark, as when an MCP client decides whether to ask its user.
    runner.spec.read_only = all(
        function.tool.spec.read_only for function in functions.by_name.values()
    )
    return Toolset(Dispatcher.of_toolset([finder, runner]))


@dataclass(eq=False)
class _CodeRunner(BuiltInTool):
    """`run_code`. It needs no approval, because each call that a program makes gets its own."""

    def writer(self, caller: Caller) -> ResultWriter:
        # A result holds files only from the packages that show them.
        return replace(super().writer(caller), shows_media=True)

    def cut_short(self, job: Job, error: Exception) -> Result:
        printed = _sandboxes[job].printed if job in _sandboxes else ""
        outcome = report(error, printed, job.inner_jobs, self.max_output, {})
        return self.writer(job.caller).write(outcome)


def _find(functions: Functions, queries: list[str]) -> Report:
    if not 0 < len(queries) <= signatures.MAX_QUERIES:
        raise ArgumentError(f"Give from 1 to {signatures.MAX_QUERIES} queries.")
    answers = signatures.find(functions, queries, current_job().max_output)
    return Report({"body": answers}, answers, is_bare=True, is_fitted=True)


def _run(functions: Functions, limits: Limits, code: str) -> Report:
    job = current_job()
    sandbox = _sandboxes[job] = Sandbox(limits, job.checkpoint, max_printed=2 * job.max_output)
    program = Program(functions, sandbox, job)
    outcome = program.run(code)
    told = report(outcome, sandbox.printed, job.inner_jobs, job.max_output, program.headers)
    if stores := [package.store_of(job.caller) for package in _showing_media(functions)]:
        told.content, told.has_files = _with_files(told.content, stores), True
    return told


def _showing_media(functions: Functions) -> list[LoadedPackage]:
    return [package for package in functions.dispatcher.packages if package.options.get("media")]


def _with_files(value: Any, stores: list[UserStore]) -> Any:
    """Put each file in the place of its description, so that the model is shown it."""
    match value:
        case {"media_type": _, "bytes": _, "handle": str(handle), **rest} if {*rest} <= {
            "filename"
        }:
            return next(filter(None, (store.file(handle) for store in stores)), value)
        case dict():
            return {key: _with_files(inner, stores) for key, inner in value.items()}
        case list():
            return [_with_files(inner, stores) for inner in value]
    return value


def _all_signatures(functions: Functions) -> str:
    """Return every signature if they are few, which saves the model a turn, or else nothing."""
    text = "\n\nThese are all the functions, so no search is needed:"
    for function in functions.by_name.values():
        text += f"\n\n{signatures.signature(function)}"
        if len(text) > _MAX_INLINE_CHARACTERS:
            return ""
    return text


def _arguments(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}
