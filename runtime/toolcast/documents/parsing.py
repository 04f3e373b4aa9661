"""Parses a file that is not ordinary JSON, and explains what is wrong with a faulty one."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from toolcast.documents.loading import DocumentError
from toolcast.documents.yaml12 import (
    MAX_DEPTH,
    UnreadableContent,
    check_number,
    load_yaml,
    too_deep,
)
from toolcast.jsontext import parse_within

# YAML may start with a bracket too, but seldom with a quoted key after it.
_STARTS_LIKE_JSON = re.compile(r'\s*(?://.*\s*)*(?:\[\s*)*\{\s*(?:"|/[/*])')
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# An escaped backslash, a whole surrogate pair, or half of one.
_ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<half>u[dD][89a-fA-F]\w\w))")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[0-9][0-9.eE+-]*')


def parse_file(data: bytes, path: Path) -> Any:
    """Return the content of a file's bytes, as JSON or as YAML, or raise DocumentError."""
    text = _decode(data, path)
    try:
        return _parse(text, path.suffix.lower())
    except json.JSONDecodeError as error:
        place = f"{path}:{error.lineno}:{error.colno}"
        raise DocumentError(f"{place}: not valid JSON: {error.msg.removesuffix(' at')}.") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else str(path)
        raise DocumentError(f"{place}: not valid YAML: {_yaml_problem(error, text)}.") from None
    except UnreadableContent as error:
        raise DocumentError(f"{path}:{error.line}: cannot be read: {error}.") from None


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
        raise DocumentError(f"{path}:{line}: {problem}. Save the file as UTF-8.") from None
    if not text or text.isspace():
        raise DocumentError(f"{path} is empty.")
    return text


def _parse(text: str, suffix: str) -> Any:
    """Try JSON first, since the YAML parser is slower and refuses some valid JSON."""
    try:
        return _parse_json(text)
    except json.JSONDecodeError as error:
        json_error = error
    if suffix == ".json" and text.lstrip().startswith(("{", "[", "/")):
        raise json_error
    try:
        return load_yaml(text)
    except (yaml.MarkedYAMLError, UnreadableContent):
        if suffix == ".json" or _STARTS_LIKE_JSON.match(text):
            raise json_error from None
        raise


def _parse_json(text: str) -> Any:
    # Text that was cut inside an emoji holds half a character, which no file or request can carry.
    if _SURROGATE.search(text):  # This is ten times quicker than the substitution.
        text = _ESCAPE.sub(lambda escape: r"\ufffd" if escape["half"] else escape[0], text)
    try:
        return parse_within(text, MAX_DEPTH)
    except json.JSONDecodeError:
        raise
    except ValueError as error:  # The text is past a limit, and the parser does not say where.
        depth, line, counted = 0, 1, 0
        for token in _JSON_TOKEN.finditer(text):
            line += text.count("\n", counted, token.start())
            counted = token.start()
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if depth > MAX_DEPTH:
                raise too_deep(line) from None
            if token[0].isdecimal():
                check_number(token[0], line)
        raise UnreadableContent(str(error), line) from None
