"""Parses YAML, and JSON that the fast parser refuses, and says what is wrong with a faulty file.

Values are built from PyYAML's events by YAML 1.2's rules. PyYAML's own constructor follows 1.1,
where `no` is false and `2020-02-29` a date, and it has no bound on what aliases expand to.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from toolcast.jsontext import parse_within, pointer

MAX_DEPTH = 256
MAX_ALIASED_VALUES = 2_000_000
MAX_DIGITS = 4_300  # Python's own limit for reading an integer.

_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|(?P<special>[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))"
)
_HOLD_A_VALUE = frozenset(["default", "const", "example", "x-example"])
_ESCAPED_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

# Pasted and wrongly decoded text holds these characters. PyYAML refuses some and takes the others
# for line breaks, so private-use characters stand in for them while it parses.
_STAND_INS = {code: 0x10D000 + code for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}
_ORIGINALS = {stand_in: code for code, stand_in in _STAND_INS.items()}
_NEEDS_A_STAND_IN = re.compile(f"[{''.join(map(chr, _STAND_INS))}]")


# YAML may start with a bracket too, but seldom with a quoted key after it.
_STARTS_LIKE_JSON = re.compile(r'\s*(?://.*\s*)*(?:\[\s*)*\{\s*(?:"|/[/*])')
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# An escaped backslash, a whole surrogate pair, or half of one.
_ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<half>u[dD][89a-fA-F]\w\w))")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[0-9][0-9.eE+-]*')


# Each mapping in which a key came again with another value, and that key.
_Repeats = list[tuple[dict[str, Any], str]]


class ParseError(Exception):
    """A file is not JSON or YAML. The text gives the file, the line and the cause."""


class _UnreadableContent(Exception):
    """A file is past a limit, or holds something that has no meaning in JSON."""

    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line


def parse(data: bytes, path: Path) -> tuple[Any, list[str]]:
    """Return a file's content and a JSON pointer to each repeated key, or raise ParseError."""
    text = _decode(data, path)
    repeats: _Repeats = []
    try:
        content = _parse(text, path.suffix.lower(), repeats)
        return content, _pointers_to(repeats, content)
    except json.JSONDecodeError as error:
        place = f"{path}:{error.lineno}:{error.colno}"
        raise ParseError(f"{place}: not valid JSON: {error.msg.removesuffix(' at')}.") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else str(path)
        raise ParseError(f"{place}: not valid YAML: {_yaml_problem(error, text)}.") from None
    except _UnreadableContent as error:
        raise ParseError(f"{path}:{error.line}: cannot be read: {error}.") from None


def _pointers_to(repeats: _Repeats, content: Any) -> list[str]:
    """Find where the repeated keys are. The parsers see a mapping before they know its place."""
    keys: dict[int, list[str]] = {}
    for mapping, key in repeats:
        keys.setdefault(id(mapping), []).append(key)
    found: list[str] = []
    pending = [(content, "#")] if isinstance(content, dict | list) else []
    while keys and pending:
        value, at = pending.pop()
        found += [pointer(at, key) for key in keys.pop(id(value), ())]
        members = value.items() if isinstance(value, dict) else enumerate(value)
        pending += [(v, pointer(at, key)) for key, v in members if isinstance(v, dict | list)]
    return found


def _yaml_problem(error: yaml.MarkedYAMLError, text: str) -> str:
    mark, start = error.problem_mark, error.context_mark
    if mark and "cannot start any token" in str(error.problem):  # libyaml does not say which.
        character = text[mark.index : mark.index + 1]
        return "a tab cannot indent" if character == "\t" else f"{character!r} cannot start a value"
    context = f"{error.context} from line {start.line + 1}" if start else error.context
    return ", ".join(filter(None, [context, error.problem]))


def _decode(data: bytes, path: Path) -> str:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        problem = f"not {error.encoding.upper()} text: {error.reason}"
        raise ParseError(f"{path}:{line}: {problem}. Save the file as UTF-8.") from None
    if not text or text.isspace():
        raise ParseError(f"{path} is empty.")
    return text


def _parse(text: str, suffix: str, repeats: _Repeats) -> Any:
    """Try JSON first, since the YAML parser is slower and refuses some valid JSON."""
    try:
        return _parse_json(text, repeats)
    except json.JSONDecodeError as error:
        json_error = error
    if suffix == ".json" and text.lstrip().startswith(("{", "[", "/")):
        raise json_error
    try:
        return _load_yaml(text, repeats)
    except (yaml.MarkedYAMLError, _UnreadableContent):
        if suffix == ".json" or _STARTS_LIKE_JSON.match(text):
            raise json_error from None
        raise


def _parse_json(text: str, repeats: _Repeats) -> Any:
    def as_mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            repeats.extend((mapping, key) for key, value in pairs if value != mapping[key])
        return mapping

    # Text that was cut inside an emoji holds half a character, which no file or request can carry.
    if _SURROGATE.search(text):  # This is ten times quicker than the substitution.
        text = _ESCAPE.sub(lambda escape: r"\ufffd" if escape["half"] else escape[0], text)
    try:
        return parse_within(text, MAX_DEPTH, object_pairs_hook=as_mapping)
    except json.JSONDecodeError:
        raise
    except ValueError as error:  # The text is past a limit, and the parser does not say where.
        depth, line, counted = 0, 1, 0
        for token in _JSON_TOKEN.finditer(text):
            line += text.count("\n", counted, token.start())
            counted = token.start()
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if depth > MAX_DEPTH:
                raise _too_deep(line) from None
            if token[0].isdecimal():
                _check_number(token[0], line)
        raise _UnreadableContent(str(error), line) from None


def _too_deep(line: int) -> _UnreadableContent:
    return _UnreadableContent(f"it nests more than {MAX_DEPTH} levels deep", line)


def _check_number(digits: str, line: int) -> None:
    if len(digits) > MAX_DIGITS:
        raise _UnreadableContent(f"a number has over {MAX_DIGITS:,} digits", line)


class YamlList(list[Any]):
    """A list that keeps each scalar's text, so `1.10` in a string enum does not become "1.1"."""

    texts: list[str | None]


@dataclass(slots=True)
class _Parsed:
    value: Any
    text: str | None = None  # As written, for a scalar.
    size: int = 1  # How many values it holds, with aliases expanded.
    height: int = 0


@dataclass(slots=True)
class _OpenCollection:
    """A mapping or sequence that is still being parsed."""

    anchor: str | None
    is_mapping: bool
    children: list[_Parsed] = field(default_factory=list)


def _load_yaml(text: str, repeats: _Repeats) -> Any:
    """Return the single document in `text`. Raises _UnreadableContent or yaml.MarkedYAMLError."""
    try:
        return _build(_events(text, _Loader), repeats)
    except yaml.reader.ReaderError as error:
        character = chr(error.character)
        problem = f"YAML does not allow the character U+{error.character:04X}"
        raise _UnreadableContent(problem, text.count("\n", 0, text.find(character)) + 1) from None
    except yaml.scanner.ScannerError as error:
        # JSON escapes an emoji as a surrogate pair. So does converted YAML, which libyaml refuses.
        joined = _ESCAPED_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
        if joined != text:
            return _load_yaml(joined, repeats)
        # libyaml refuses a block of text that starts with a tab. The slower parser reads it.
        if "block scalar" in str(error.context) and "tab" in str(error.problem):
            with suppress(yaml.YAMLError):
                return _build(_events(text, yaml.SafeLoader), repeats)
        raise


def _events(text: str, loader: Any) -> Iterable[Any]:
    if not _NEEDS_A_STAND_IN.search(text):
        return yaml.parse(text, loader)
    return map(_restored, yaml.parse(text.translate(_STAND_INS), loader))


def _restored(event: Any) -> Any:
    if isinstance(event, yaml.ScalarEvent):
        event.value = event.value.translate(_ORIGINALS)
    return event


def _build(events: Iterable[Any], repeats: _Repeats) -> Any:
    """Build the document from the parser's events, with a stack in place of recursion."""
    stack = [_OpenCollection(None, is_mapping=False)]
    anchors: dict[str, _Parsed] = {}
    starts = []  # The line at which each document starts.
    aliased = 0
    for event in events:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            is_text = not event.implicit[0] and (event.tag or "!").endswith(("!", ":str"))
            done = _Parsed(event.value if is_text else _scalar(event), event.value)
            anchor = event.anchor
        elif kind in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
            if len(stack) > MAX_DEPTH:
                raise _too_deep(_line(event))
            stack.append(_OpenCollection(event.anchor, kind is yaml.MappingStartEvent))
            continue
        elif kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            closed = stack.pop()
            done, anchor = _finish(closed, repeats), closed.anchor
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise _fault(event, f"*{event.anchor} is unknown, or inside what it refers to")
            done, anchor = anchors[event.anchor], None
            aliased += done.size
            if aliased > MAX_ALIASED_VALUES:
                raise _fault(event, f"its aliases expand to over {MAX_ALIASED_VALUES:,} values")
            if len(stack) + done.height > MAX_DEPTH:
                raise _too_deep(_line(event))
        else:
            starts += [_line(event)] if kind is yaml.DocumentStartEvent else []
            continue
        if anchor:
            anchors[anchor] = done
        if done.text is None and stack[-1].is_mapping and not len(stack[-1].children) % 2:
            raise _fault(event, "a key is not text; put quotes around one that starts with { or [")
        stack[-1].children.append(done)
    documents = [document.value for document in stack[0].children if document.value is not None]
    if len(documents) > 1:
        lines = (
            line
            for line, document in zip(starts, stack[0].children, strict=True)
            if document.value is not None
        )
        raise _UnreadableContent("it holds several YAML documents", list(lines)[1])
    return documents[0] if documents else None


def _scalar(event: Any) -> Any:
    text = event.value
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number["decimal"] or number["based"]:
        _check_number(text, _line(event))
        return int(text, 10 if number["decimal"] else 0)
    return float(text.replace(".", "") if number["special"] else text)


def _finish(closed: _OpenCollection, repeats: _Repeats) -> _Parsed:
    """Return the list or the dict of a collection that has ended, with `<<` keys merged."""
    children = closed.children
    size, height = 1, 0
    for child in children:
        size += child.size
        height = max(height, child.height)
    if not closed.is_mapping:
        items = YamlList(child.value for child in children)
        items.texts = [child.text for child in children]
        return _Parsed(items, None, size, height + 1)
    mapping: dict[str, Any] = {}
    written: dict[str | None, Any] = {}  # Without what `<<` merged, which a key may override.
    numbers: dict[Any, str | None] = {}
    for key, child in zip(children[::2], children[1::2], strict=True):
        merged = child.value if isinstance(child.value, list) else [child.value]
        if key.text == "<<" and all(isinstance(other, dict) for other in merged):
            for other in merged:
                mapping |= {name: value for name, value in other.items() if name not in mapping}
        else:
            earlier = written.setdefault(key.text, child.value)
            if earlier is not child.value and earlier != child.value:
                repeats.append((mapping, str(key.text)))
            mapping[str(key.text)] = child.value
            if key.text in _HOLD_A_VALUE and type(child.value) in (int, float):
                numbers[key.text] = child.text
    if numbers and _describes_text(mapping):  # So that `1.10` and `007` keep their digits.
        mapping |= numbers
    return _Parsed(mapping, None, size, height + 1)


def _describes_text(mapping: dict[str, Any]) -> bool:
    """Say whether a mapping is the schema of a string, or a parameter that has one."""
    schema = mapping.get("schema", mapping)
    return isinstance(schema, dict) and schema.get("type") == "string"


def _fault(event: Any, problem: str) -> _UnreadableContent:
    return _UnreadableContent(problem, _line(event))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
