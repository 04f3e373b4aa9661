"""Saves a paused job as JSON, and brings it back with a person's decision.

An approval binds exactly the call that was shown. So a saved job holds a hash of each fact about
its call, such as the server and the arguments, and a job whose facts have changed does not run.
A fact that a saved job lacks is not compared, so a release may add facts. The name and the value
of an existing fact must never change.
"""

import hashlib
import hmac
import inspect
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict
from urllib.parse import urlsplit

from toolcast import jsontext
from toolcast.dispatch.job import PAUSE, Job, State, Verdict, denial
from toolcast.dispatch.tool import Resource
from toolcast.errors import OutcomeUnknown, ToolError
from toolcast.http.paging import Page
from toolcast.names import snake
from toolcast.objects import (
    identity_of,
    is_identity_name,
    is_scalar,
    leaves_of,
    user_identity,
    user_kind,
)
from toolcast.package.model import HttpRoute, HttpToolSpec
from toolcast.package.options import Context, Options
from toolcast.results.files import File, FindFile
from toolcast.results.result import Call, Result, body_of, failed, log, parsed_output
from toolcast.schema.view import Schema, SchemaView, child_schema

_CHANGED = (
    "The call did not run, because the tool or its settings changed while the call waited for "
    "approval. If it is still needed, call it again."
)
MAX_LOG_CHARACTERS = 16 * 2**20
"""The most that one program's calls and replies may add to a saved state."""

_TOO_LARGE = jsontext.dump({"note": "The reply was too large for the state of the paused run."})
_SAVED_OF_A_CALL = ("name", "arguments", "read_only")


class SavedJob(TypedDict):
    """The stored form of a job. It is part of the format of a paused run."""

    id: str
    # "failed" never started, "finished" ran, and "suspended" stopped at paused inner calls.
    status: Literal["waiting", "approved", "failed", "finished", "suspended"]
    hashes: NotRequired[dict[str, str]]  # Of its facts, unless it has ended.
    output: NotRequired[str]  # If it has ended.
    error: NotRequired[Literal["failed", "unknown"]]  # If it ran and did not succeed.
    http_status: NotRequired[int]
    page: NotRequired[str]  # JSON text, of an inner call, so that a program can go on paging.
    incomplete: NotRequired[bool]
    checkpoint: NotRequired[Any]  # If it is suspended.
    inner: NotRequired[list["SavedJob"]]
    call: NotRequired[dict[str, Any]]  # An inner call's `name`, `arguments` and `read_only`.


@dataclass(frozen=True)
class Resumption:
    """A saved job, with the salt of its hashes and the decisions about the waiting calls."""

    saved: SavedJob
    salt: str
    decisions: Mapping[str, Verdict]

    def of_inner(self, index: int) -> "Resumption":
        return replace(self, saved=self.saved["inner"][index])

    def decided(self) -> SavedJob:
        """Return the saved job with the decisions in it, so that they outlast another pause."""
        saved = self.saved.copy()
        if "inner" in saved:
            saved["inner"] = [replace(self, saved=inner).decided() for inner in saved["inner"]]
        verdict = self.decisions.get(saved["id"], PAUSE) if saved["status"] == "waiting" else PAUSE
        if verdict is True:
            saved["status"] = "approved"
        elif verdict is not PAUSE:
            saved["status"], saved["output"] = "failed", failed(denial(verdict)).output
        return saved

    def apply(self, job: Job) -> None:
        """Put a job that was just prepared in the saved state. If undecided, it is left NEW."""
        saved = self.saved
        if "output" in saved:
            _restore_result(job, saved)
        elif job.state is State.DONE:  # It is no longer valid.
            if saved["status"] == "suspended":  # The model must learn of the writes that it made.
                raise ValueError(f"The run was paused in {job.call.name}, so it needs that tool.")
        elif job.state is State.APPROVED:  # A built-in tool, which nobody had to approve.
            if saved["status"] == "suspended":
                job.resumption, job.checkpoint = self, saved["checkpoint"]
                job.inner_jobs = _logged_jobs(saved)
        elif changed := changed_facts(job, self.salt, saved["hashes"]):
            deny_as_changed(job, changed)
        elif saved["status"] == "approved":
            job.judge(True)
        elif saved["id"] in self.decisions:
            job.judge(self.decisions[saved["id"]])


def save_job(job: Job, salt: str) -> SavedJob:
    """Return the stored form of a job that is not running. It holds no value of the context."""
    if job.resumption and not job.has_started:  # It has not got any further.
        return job.resumption.decided()
    saved: SavedJob = {"id": job.call.id, "status": "waiting" if job.is_paused else "approved"}
    if job.state is State.DONE:
        saved["status"] = "finished" if job.has_started else "failed"
        saved["output"] = job.result.output
        if job.has_started and job.result.error:
            saved["error"] = "unknown" if may_have_written(job.result) else "failed"
        if job.result.status:
            saved["http_status"] = job.result.status
    else:
        saved["hashes"] = hash_facts(job, salt)
    if job.is_paused and job.inner_jobs:
        saved["status"], saved["checkpoint"] = "suspended", job.checkpoint
    if job.inner_jobs:
        saved["inner"] = [save_job(inner, salt) for inner in job.inner_jobs]
        drops_replies = job.is_done and is_too_large_to_save(job)  # It will not run again.
        for stored, inner in zip(saved["inner"], job.inner_jobs, strict=True):
            stored["call"] = {key: getattr(inner.call, key) for key in _SAVED_OF_A_CALL}
            if drops_replies and inner.result.ok:
                stored["output"] = _TOO_LARGE
            elif page := inner.result._page:
                stored["page"] = jsontext.dump(page.to_json())
            if inner.result.incomplete:
                stored["incomplete"] = True
    return saved


def is_too_large_to_save(job: Job) -> bool:
    sizes = (len(inner.call.arguments) + len(inner.result.output) for inner in job.inner_jobs)
    return sum(sizes) > MAX_LOG_CHARACTERS


def may_have_written(result: Result) -> bool:
    """Whether a write that started and failed may still have taken effect."""
    if isinstance(result.error, OutcomeUnknown) or not isinstance(result.error, ToolError):
        return True  # A function that broke may have done part of its work.
    return (result.status or 0) >= 500


def _restore_result(job: Job, saved: SavedJob) -> None:
    """End a job with its saved output. The value is what that output holds, so it is masked."""
    result: Result = Result(output=saved["output"], status=saved.get("http_status"))
    page = Page.from_json(jsontext.parse(saved["page"])) if "page" in saved else None
    result = replace(result, _page=page, incomplete=saved.get("incomplete", False))
    if saved["status"] == "failed" or "error" in saved:
        kind = OutcomeUnknown if saved.get("error") == "unknown" else ToolError
        result = replace(result, error=kind(parsed_output(result.output).get("error", "")))
    else:
        result = replace(result, value=body_of(result))
    job.inner_jobs = _logged_jobs(saved)
    job.has_started, job.is_recorded = saved["status"] == "finished", True
    job.settle(result)


def _logged_jobs(saved: SavedJob) -> list[Job]:
    """Return the inner jobs as they were saved. They cannot run, but say what has happened."""
    jobs = []
    for stored in saved.get("inner", ()):
        jobs.append(job := Job(Call(id=stored["id"], **stored["call"])))
        if "output" in stored:
            _restore_result(job, stored)
    return jobs


def hash_facts(job: Job, salt: str) -> dict[str, str]:
    """Return a hash of each fact about a call, by the fact's name."""
    return {name: salted_hash(salt, [job.call.id, name, value]) for name, value in _facts(job)}


def salted_hash(salt: str, value: Any) -> str:
    """The salt is random for each state, so that equal context values do not give equal hashes."""
    text = json.dumps(value, sort_keys=True, default=str)
    return hmac.digest(salt.encode(), text.encode(), "sha256").hex()


def deny_as_changed(job: Job, facts: list[str]) -> None:
    log.warning("%s did not run. Changed since the pause: %s", job.call.name, ", ".join(facts))
    job.deny(ToolError(_CHANGED))


def changed_facts(job: Job, salt: str, saved: Mapping[str, str]) -> list[str]:
    """Return the names of the saved facts that are no longer true of a call."""
    current = hash_facts(job, salt)
    return [name for name, value in saved.items() if current.get(name) != value]


def _facts(job: Job) -> Iterator[tuple[str, Any]]:
    assert job.tool is not None
    spec, options, call = job.tool.spec, job.tool.package.options, job.call.decoded
    yield "origin", spec.origin
    yield "read_only", spec.read_only
    if "user" in options:
        user = job.tool.package.user(job.caller)
        yield "user", user_identity(user)
        if kind := user_kind(user):
            yield "kind of user", kind
    yield "arguments", call  # With the hidden and the pinned ones.
    if isinstance(spec, HttpToolSpec):
        yield "server", _server(spec.route, options)
        yield from _identity_headers(options, job.call.context)
        if spec.route.body and spec.route.body.files:
            find = partial(job.tool.package.file, job.caller)
            yield "files", list(_file_hashes(call.get("body"), find))
        call = {"query": {}, "header": {}, "cookie": {}, "body": {}, **call}
    yield from _defaults(call, spec.schema, SchemaView(spec.named_schemas), "default ")
    if _is_chosen_by_context(job):
        for key in filter(is_identity_name, job.call.context):
            if not ("user" in options and "user" in snake(key)):  # The option has the last word.
                yield f"identity {key}", identity_of(job.call.context[key])
    for key, value in job.injected_values().items():
        # A mutable object, such as a session, is another one in each process. A secret may be
        # renewed: its text is always asterisks.
        yield f"context {key}", [part if is_scalar(part) else "object" for part in leaves_of(value)]
        yield f"fields of {key}", [identity_of(part) for part in leaves_of(value)]
        if is_identity_name(key) and identity_of(value) == {}:  # No attribute is named like an id.
            yield f"state of {key}", identity_of(object.__getstate__(value))


def _identity_headers(options: Options, context: Context) -> Iterator[tuple[str, str]]:
    """Yield the headers that identify the user or the tenant. Any other may have been renewed."""
    client = options.get("http_client") or options.get("async_http_client")
    given = [*(client.headers.items() if client else ()), *options.get("headers", {}).items()]
    for name, value in given:
        if is_identity_name(name) and not inspect.iscoroutinefunction(value):
            with suppress(Exception):  # If the function fails, so will the call.
                if isinstance(text := value(context) if callable(value) else value, str):
                    yield f"header {name.lower()}", text


def _is_chosen_by_context(job: Job) -> bool:
    """Whether a function of the context gives a call its credential, a header or a resource."""
    assert job.tool is not None
    options = job.tool.package.options
    given = [*options.get("credentials", {}).values(), *options.get("headers", {}).values()]
    return any(map(callable, given)) or Resource in map(type, job.keywords.values())


def _server(route: HttpRoute, options: Options) -> list[str]:
    """Return where a request goes, without the URL's user and query, which may be credentials."""
    server = options.get("base_url", route.server_url(options.get("server_variables"), unset=""))
    client = options.get("http_client") or options.get("async_http_client")
    if client and "://" not in server:
        server = f"{str(client.base_url).partition('?')[0].rstrip('/')}/{server.lstrip('/')}"
    url = urlsplit(server)
    return [url.scheme, url.netloc.rpartition("@")[2].lower(), url.path.rstrip("/")]


def _file_hashes(value: Any, find: FindFile) -> Iterator[str]:
    """Yield a hash of the content of each file that a body names by its handle."""
    if isinstance(value, list):
        for item in value:
            yield from _file_hashes(item, find)
    elif isinstance(value, dict):
        if "handle" in value and (file := find(str(value["handle"]))) is not None:
            yield _content_hash(file.data if isinstance(file, File) else file)
        yield from _file_hashes([value[key] for key in sorted(value)], find)


def _content_hash(file: Path | bytes) -> str:
    try:
        content = file if isinstance(file, bytes) else Path(file).read_bytes()
    except OSError:
        return "unreadable"
    return hashlib.sha256(content).hexdigest()


def _defaults(value: Any, schema: Schema, view: SchemaView, path: str) -> Iterator[tuple[str, Any]]:
    """Yield the declared default of each property that a value leaves out."""
    if not isinstance(value, dict | list) or not (branch := view.branch_meant(value, schema)):
        return
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _defaults(item, child_schema(branch, index) or {}, view, path)
        return
    for name, child in branch.get("properties", {}).items():
        if name in value:
            yield from _defaults(value[name], child, view, f"{path}{name}.")
        elif child and "default" in child:
            yield path + name, child["default"]
