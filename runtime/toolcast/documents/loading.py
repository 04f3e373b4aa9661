"""Loads one JSON or YAML file as plain Python values, whatever the file is called."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from toolcast.documents.yaml12 import MAX_DEPTH, Refusal, check_number, load_yaml, too_deep
from toolcast.json.jsontext import parse_within

MAX_FILE_BYTES = 128 * 2**20

# YAML may start with a bracket too, but seldom with a quoted key after it.
_STARTS_LIKE_JSON = re.compile(r'\s*(?://.*\s*)*(?:\[\s*)*\{\s*(?:"|/[/*])')
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[0-9][0-9.eE+-]*')


class DocumentError(Exception):
    """A file or a reference cannot be read. The text says why."""


def load(path: Path) -> Any:
    """Return a file's content. The DocumentError for faulty content gives the line."""
    text = _read(path)
    try:
        return _parse(text, path.suffix.lower())
    except json.JSONDecodeError as error:
        place = f"{path}:{error.lineno}:{error.colno}"
        raise DocumentError(f"{place}: not valid JSON: {error.msg.removesuffix(' at')}.") from None
    except yaml.MarkedYAMLError as error:
        mark, start = error.problem_mark, error.context_mark
        place = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else str(path)
        context = f"{error.context} from line {start.line + 1}" if start else error.context
        problem = ", ".join(filter(None, [context, error.problem]))
        raise DocumentError(f"{place}: not valid YAML: {problem}.") from None
    except Refusal as error:
        raise DocumentError(f"{path}:{error.line}: cannot be read: {error}.") from None


def _read(path: Path) -> str:
    try:
        if not path.is_file():
            raise DocumentError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DocumentError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MiB.")
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise DocumentError(f"Cannot read {path}: {error.strerror}.") from None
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
    except (yaml.MarkedYAMLError, Refusal):
        if _STARTS_LIKE_JSON.match(text):
            raise json_error from None
        raise


def _parse_json(text: str) -> Any:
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
        raise Refusal(str(error), line) from None
