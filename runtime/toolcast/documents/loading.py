"""Loads one JSON or YAML file as plain Python values, whatever the file is called."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import jiter

MAX_FILE_BYTES = 128 * 2**20


class DocumentError(Exception):
    """A file or a reference cannot be read. The text says why."""


def load(path: Path) -> tuple[Any, list[str]]:
    """Return a file's content, and a JSON pointer to each key that it gives two different values.

    The DocumentError for faulty content gives the line.
    """
    data = _read(path)
    # jiter reads ordinary JSON four times as fast as `parse`. It refuses YAML, encodings other
    # than UTF-8, half a surrogate pair, repeated keys, and nesting past 200 levels.
    with suppress(ValueError):
        return jiter.from_json(data, catch_duplicate_keys=True), []
    from toolcast.documents import parsing  # Imported on use: it loads PyYAML.

    try:
        return parsing.parse(data, path)
    except parsing.ParseError as error:
        raise DocumentError(str(error)) from None


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise DocumentError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DocumentError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise DocumentError(f"Cannot read {path}: {error.strerror}.") from None
