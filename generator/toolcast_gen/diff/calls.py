"""Checks recorded calls against both versions of a package.

Each call is decoded and built into a request by the runtime's own code, from the manifest alone.
Nothing is sent. Logs are read a line at a time and only counts are kept, so a log may be any size.
"""

import copy
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import httpx2

from toolcast import jsontext
from toolcast.codec.calls import PlainCodec
from toolcast.codec.strict_calls import StrictCodec
from toolcast.errors import ArgumentError, SetupError
from toolcast.http.wire import RequestBuilder
from toolcast.loop.recording import MAX_DEPTH, checked_recording, is_recording, recorded_calls
from toolcast.package.model import HttpToolSpec, OtherBodyFields, SuppliedValue, ToolSpec
from toolcast.package.requests import Request
from toolcast.prose import excerpt
from toolcast.providers import ADAPTERS, anthropic
from toolcast.providers.adapter import WRONG_SHAPE
from toolcast.results.masking import Secrets
from toolcast.schema.paths import Keys, objects_in, schemas_at
from toolcast.schema.view import NamedSchemas, Schema, choice_of, declares, is_forbidden, reachable
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.diff.changes import Change, Rewording, edits_between
from toolcast_gen.diff.packages import PackageVersion, ToolVersion
from toolcast_gen.text.reporting import counted

_SUFFIXES = (".json", ".jsonl", ".ndjson")  # Of the files that are read in a folder.
# The keys under which replies, requests, messages, batch results and pages hold further items.
_CONTAINERS = "output input choices message messages content response body data items".split()
_MAX_SHOWN = 300  # Characters of a call, an error or an edit to a request.
_PLACEHOLDER_SERVER = "http://server.invalid"
_FAILS, _CHANGED = "recorded-call-fails", "recorded-call-changed"


class LoggedCall(NamedTuple):
    name: str
    arguments: str
    plain: bool | None = None  # None if the log does not say which dialect it is in.
    decoded: Any = None  # What it meant, if it comes from a recording.


@dataclass
class CallCounts:
    """What became of the calls in some logs. The counters are by tool."""

    # Those that were valid in the old package, or were made to a tool that did not change.
    checked: Counter[str] = field(default_factory=Counter)
    failing: Counter[str] = field(default_factory=Counter)
    changed: Counter[str] = field(default_factory=Counter)
    to_other_tools: int = 0
    never_valid: int = 0
    other_lines: int = 0  # Blank, or with no call in them.


def check_calls(
    old: PackageVersion, new: PackageVersion, logs: Sequence[Path]
) -> tuple[CallCounts, list[Change]]:
    """Count the logged calls that fail or make another request, and show one of each per tool."""
    counts = CallCounts()
    examples: dict[tuple[str, bool], Change] = {}  # By tool, and by whether the call fails.
    with httpx2.Client(transport=httpx2.BaseTransport()) as client:  # It cannot send.
        was, now = ({t.spec.name: _RequestWriter(t, client) for t in p.tools} for p in (old, new))
        same = {n for n in was.keys() & now.keys() if was[n].tool.has_same_calls(now[n].tool)}
        for place, calls in read_logs(logs):
            counts.other_lines += not calls
            for call in calls:
                if (name := call.name) not in was:
                    counts.to_other_tools += 1
                    continue
                before = None if name in same else was[name].read(call)
                if before or name in same:
                    counts.checked[name] += 1
                else:
                    counts.never_valid += 1
                if before and (after := _difference(before, now.get(name))):
                    fails = isinstance(after, str)
                    (counts.failing if fails else counts.changed)[name] += 1
                    if (name, fails) not in examples:
                        examples[name, fails] = _example(before, after, place)
    return counts, [_counted(change, name, counts) for (name, _), change in examples.items()]


def _counted(example: Change, tool: str, counts: CallCounts) -> Change:
    fails = example.rule == _FAILS
    count, calls = (counts.failing if fails else counts.changed)[tool], counts.checked[tool]
    verb = ("now fail{}" if fails else "now make{} another request").format("s" * (count == 1))
    template = f"{count:,} of {counted(calls, 'recorded call')} {verb}. {example.template}"
    return replace(example, tool=tool, template=template)


@dataclass
class _ValidCall:
    """A call as one version of a tool takes it."""

    writer: "_RequestWriter"
    arguments: str
    is_plain: bool
    decoded: dict[str, Any]

    @cached_property
    def request(self) -> str | ArgumentError:
        try:
            return self.writer.request_text(self.decoded)
        except ArgumentError as error:  # As for a path value of "..".
            return error

    @cached_property
    def meaning(self) -> str:
        """Its plain arguments, which leave out the nulls that strict mode needs."""
        codec = self.writer.codecs[True]
        with suppress(ArgumentError):
            return jsontext.dump(codec.encode(codec.model_part(self.decoded), self.writer.context))
        return self.arguments


def _difference(before: _ValidCall, new: "_RequestWriter | None") -> _ValidCall | str | None:
    """Return the new call if it makes another request, or the error if it fails."""
    if new is None:
        return "No tool has this name now."
    try:
        try:
            after = new.decode(before.arguments, is_plain=before.is_plain)
        except ArgumentError:
            if before.is_plain:
                raise
            # A strict call names every argument, even one that it leaves out and that is now gone.
            after = new.decode(before.meaning, is_plain=True)
    except (ArgumentError, SetupError) as error:
        return str(error)
    old = before.writer.tool
    is_same_route = (old.spec.origin, old.route) == (new.tool.spec.origin, new.tool.route)
    if is_same_route and jsontext.dump(before.decoded) == jsontext.dump(after.decoded):
        return None  # Building the requests is the slow part.
    if isinstance(before.request, ArgumentError) or before.request == after.request:
        return None
    return str(after.request) if isinstance(after.request, ArgumentError) else after


def _example(before: _ValidCall, after: _ValidCall | str, place: str) -> Change:
    shown = (place, excerpt(before.meaning, _MAX_SHOWN))
    if isinstance(after, str):
        return Change(_FAILS, (), "At {}, {} gives {}", (*shown, excerpt(after, _MAX_SHOWN)))
    was, now = str(before.request), str(after.request)
    edits = tuple(  # A body may be one word of any length.
        edit._replace(
            removed=excerpt(edit.removed, _MAX_SHOWN),
            added=excerpt(edit.added, _MAX_SHOWN),
            after=edit.after[-_MAX_SHOWN:],
        )
        for edit in edits_between(was, now)
    )
    template = "At {}, the request for {} changed{}."
    return Change(_CHANGED, (), template, (*shown, Rewording(edits, was, now)))


class _RequestWriter:
    """Decodes the calls of one version of a tool, and writes out their requests."""

    def __init__(self, tool: ToolVersion, client: httpx2.Client) -> None:
        self.tool = tool
        self._client = client

    @cached_property
    def context(self) -> dict[str, Any]:
        """A placeholder for each hidden value. Logs do not have the real ones."""
        hidden = (value for value in self.tool.spec.supplied if value.kind == "hidden")
        return {str(value.context_key): _placeholder(self.tool.spec, value) for value in hidden}

    @cached_property
    def codecs(self) -> dict[bool, PlainCodec]:
        """The codec of each dialect, by whether it is the plain one."""
        spec, strict = _taking_placeholders(self.tool.spec), self.tool.definition["parameters"]
        return {True: PlainCodec(spec, strict), False: StrictCodec(spec, strict)}

    def decode(self, arguments: str, *, is_plain: bool) -> _ValidCall:
        decoded = self.codecs[is_plain].decode(arguments, self.context)
        return _ValidCall(self, arguments, is_plain, decoded)

    def read(self, call: LoggedCall) -> _ValidCall | None:
        """Return a logged call as this version takes it, or None if it does not."""
        for is_plain in (False, True) if call.plain is None else (call.plain,):
            with suppress(ArgumentError, SetupError):
                return self.decode(call.arguments, is_plain=is_plain)
        with suppress(ArgumentError, SetupError):  # It may be older than this version.
            if isinstance(call.decoded, dict):
                arguments = self.codecs[True].encode(call.decoded, self.context)
                return self.decode(jsontext.dump(arguments), is_plain=True)
        return None

    def request_text(self, call: dict[str, Any]) -> str:
        """Return what a call sends, without credentials, and in an order that does not vary."""
        spec, call = self.tool.spec, _in_order(call)
        if not isinstance(spec, HttpToolSpec):
            return f"{spec.origin} {jsontext.dump(call)}"
        builder = RequestBuilder(
            spec, self.tool.schemes, {"base_url": _PLACEHOLDER_SERVER}, str.encode
        )
        no_credentials: dict[str, dict[str, str]] = {"header": {}, "query": {}, "cookie": {}}
        request = Request[Any](spec.name, spec.origin, **call)
        built = builder.build(request, no_credentials, self._client, Secrets())
        headers = (
            f"{name}: {value}"
            for name, value in sorted(built.headers.items())
            if name not in ("host", "content-length") and self._client.headers.get(name) != value
        )
        url = spec.route.server_url().rstrip("/") + built.url.raw_path.decode()
        content = built.content.decode(errors="backslashreplace")
        text = " ".join([built.method, url, *headers, content]).rstrip()
        boundary = built.headers.get("content-type", "").partition("boundary=")[2]
        return text.replace(boundary, "BOUNDARY") if boundary else text  # It is random.


def _placeholder(spec: ToolSpec, value: SuppliedValue) -> Any:
    """Return a stand-in for a hidden value, with enough of its shape that a wire style shows."""
    text = f"<{value.context_key}>"
    if _is_other_fields(value):
        return {}
    schemas = schemas_at([spec.source_schema], value.keys, spec.named_schemas)
    types = choice_of({"anyOf": schemas}, spec.named_schemas).types
    # An object with only this key can also be sent as a file.
    return [text, text] if "array" in types else {"handle": text} if "object" in types else text


def _taking_placeholders(spec: ToolSpec) -> ToolSpec:
    """Return a copy of a tool in which a hidden value may be anything."""
    hidden = [value for value in spec.supplied if value.kind == "hidden"]
    if not hidden:
        return spec
    schemas = [spec.schema, spec.source_schema]
    schemas, named = copy.deepcopy((schemas, reachable(schemas, spec.named_schemas)))
    for value in hidden:
        if not _is_other_fields(value):
            _allow_anything(schemas, value.keys, named)
    return replace(spec, schema=schemas[0], source_schema=schemas[1], named_schemas=named)


def _allow_anything(schemas: list[Schema], keys: Keys, named: NamedSchemas) -> None:
    *parents, key = keys
    around = schemas_at(schemas, parents, named)
    for holder in objects_in(around, named, lambda holder: not declares(holder, key)):
        if declares(holder, key) and not is_forbidden(holder["properties"][key]):
            holder["properties"][key] = {}


def _is_other_fields(value: SuppliedValue) -> bool:
    return value.argument is not None and isinstance(value.argument.place, OtherBodyFields)


def _in_order(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _in_order(value[key]) for key in sorted(value)}
    return [_in_order(item) for item in value] if isinstance(value, list) else value


def read_logs(paths: Iterable[Path]) -> Iterator[tuple[str, list[LoggedCall]]]:
    """Yield the place and the calls of each line in some files and folders, or raise `Fatal`."""
    for path in paths:
        if not path.exists():
            raise Fatal(f"Cannot read the recorded calls: {path} does not exist.")
        inside = (file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES)
        # macOS leaves a `._name` beside each file that it copies to another kind of disk.
        files = sorted(file for file in inside if file.is_file() and file.name[0] != ".")
        for file in files if path.is_dir() else [path]:
            try:
                for number, text in _json_texts(file):
                    yield f"{file}:{number}", _calls_in_text(text, file, number)
            except UnicodeDecodeError:
                raise Fatal(f"{file} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None


def _json_texts(file: Path) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, or all of a file that holds one indented value."""
    with file.open("rb") as data:
        lines = io.TextIOWrapper(data, json.detect_encoding(data.peek()))
        is_first = True
        for number, line in enumerate(lines, start=1):
            is_indented = is_first and line.strip() in ("{", "[")
            is_first &= not line.strip()
            # Files that were joined end to end keep their byte order marks.
            yield (
                number,
                line + lines.read() if is_indented else line.removeprefix("\ufeff").strip(),
            )


def _calls_in_text(text: str, file: Path, line: int) -> list[LoggedCall]:
    try:
        return list(_calls_in(jsontext.parse(text, max_depth=MAX_DEPTH))) if text else []
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at")
        raise Fatal(f"{file}:{line + error.lineno - 1}: not valid JSON: {problem}.") from None
    except ValueError as error:
        raise Fatal(f"{file}:{line}: {error}") from None


def _calls_in(value: Any) -> Iterator[LoggedCall]:
    """Yield the calls in a recording, or in any API's reply, item or message, or a list of them."""
    if isinstance(value, list):
        for item in value:
            yield from _calls_in(item)
    elif is_recording(value):
        for call in recorded_calls(checked_recording(value)):
            plain = bool(call.get("plain"))
            yield LoggedCall(call["name"], call["arguments"], plain, call.get("decoded"))
    elif isinstance(value, dict) and anthropic.is_call(value):
        yield LoggedCall(str(value.get("name")), jsontext.dump(value.get("input")), plain=True)
    elif isinstance(value, dict):
        for adapter in ADAPTERS.values():
            with suppress(*WRONG_SHAPE):
                yield from (
                    LoggedCall(str(c.name), c.arguments) for c, _ in adapter.calls_in(value)
                )
        for key in _CONTAINERS:
            if key in value:
                yield from _calls_in(value[key])
