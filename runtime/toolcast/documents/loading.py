"""Loads one JSON or YAML file as plain Python values."""

import json
from pathlib import Path
from typing import Any

import yaml

from toolcast.documents.yaml12 import MAX_DEPTH, load_yaml
from toolcast.json.jsontext import parse_within

MAX_FILE_BYTES = 128 * 2**20


class DocumentError(Exception):
    """A file or a reference cannot be read. The text says why."""


def load(path: Path) -> Any:
    try:
        if not path.is_file():
            raise DocumentError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DocumentError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MiB.")
        data = path.read_bytes()
        if not data or data.isspace():
            raise DocumentError(f"{path} is empty.")
        return parse_within(data, MAX_DEPTH) if path.suffix.lower() == ".json" else load_yaml(data)
    except OSError as error:
        raise DocumentError(f"Cannot read {path}: {error.strerror}.") from None
    except (UnicodeDecodeError, yaml.reader.ReaderError) as error:
        raise DocumentError(f"{path} is not UTF-8 or UTF-16 text: {error.reason}.") from None
    except json.JSONDecodeError as error:
        place = f"{path}:{error.lineno}:{error.colno}"
        raise DocumentError(f"{place}: not valid JSON: {error.msg}.") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else str(path)
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise DocumentError(f"{place}: not valid YAML: {problem}.") from None
    except ValueError as error:
        raise DocumentError(f"{path} cannot be read: {error}.") from None
