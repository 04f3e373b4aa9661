"""Binary results: downloads, and the files that functions return."""

import base64
import mimetypes
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from toolcast.objects import children_of

PDF = "application/pdf"
UNKNOWN_TYPE = "application/octet-stream"

# The formats that every host takes, by their first bytes. A host refuses a whole request if a file
# is not what its media type says, so the server's word is not enough.
_VIEWABLE = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    PDF: rb"%PDF-",
}
_MAX_SHOWN = 20  # Files of one result.
_MAX_INLINE_BYTES = 1_024  # Fewer bytes stay base64, as for a hash or a key.
_MAY_HOLD_FILE = re.compile(rf'"media_type":|"[\w=-]{{{_MAX_INLINE_BYTES}}}', re.ASCII)


@dataclass(frozen=True)
class File:
    """A file that a tool returns, by itself or anywhere inside its value.

    The model is told its type and size, and gets a `handle` to give to an upload. With
    `media=True`, it is also shown an image or a PDF.
    """

    data: bytes = field(repr=False)
    media_type: str = UNKNOWN_TYPE
    filename: str | None = None
    """The name for an upload, if the model gives none."""

    # Inside a model, pydantic would otherwise write the bytes as UTF-8.
    __pydantic_config__: ClassVar[dict[str, str]] = {"ser_json_bytes": "base64"}

    def __post_init__(self) -> None:
        if not isinstance(self.data, bytes):
            raise TypeError(f"A File's data must be bytes, not {type(self.data).__name__}.")


class MediaLimits(NamedTuple):
    """How large an image may be, and all the files of a result together, before base64."""

    image_bytes: int
    total_bytes: int


OPENAI_LIMITS = MediaLimits(15_000_000, 32_000_000)
COMMON_LIMITS = MediaLimits(3_750_000, 20_000_000)
"""Anthropic's. They are the lowest, so they also serve where the model's provider is unknown."""

FindFile = Callable[[str], File | Path | bytes | None]
"""Returns the file that a handle stands for, if the caller has one."""


def file_of(data: bytes, media_type: str = "") -> File:
    """Return bytes as a file. Without a media type, that of an image or a PDF is recognised."""
    return File(data, media_type or _viewable_type(data) or UNKNOWN_TYPE)


def returned_file(value: Any) -> File | None:
    """Return a function's whole value as a file, unless it is none or just a few bytes."""
    if isinstance(value, bytes | bytearray):
        file = file_of(bytes(value))
        return file if len(value) >= _MAX_INLINE_BYTES or viewable(file) else None
    return value if isinstance(value, File) else None


def viewable(file: File) -> File | None:
    """Return a file under its true media type if it is an image or a PDF, and otherwise None."""
    media_type = _viewable_type(file.data)
    return File(file.data, media_type, file.filename) if media_type else None


def accepted_by_host(files: Iterable[File], limits: MediaLimits = COMMON_LIMITS) -> list[File]:
    """Return the images and PDFs that a host with these limits takes in one result."""
    kept, room = [], limits.total_bytes
    for file in files:
        if len(file.data) <= (room if file.media_type == PDF else min(room, limits.image_bytes)):
            kept.append(file)
            room -= len(file.data)
    return kept[:_MAX_SHOWN]


def name_of(file: File) -> str:
    """Return a file's name, or one with the suffix of its type."""
    return file.filename or f"file{mimetypes.guess_extension(file.media_type) or ''}"


def in_base64(file: File) -> str:
    return base64.b64encode(file.data).decode()


def data_url(file: File) -> str:
    return f"data:{file.media_type};base64,{in_base64(file)}"


def files_inside(value: Any, text: str) -> dict[str, File]:
    """Find the files and large byte strings in a function's value, whose JSON is `text`.

    Each is returned under the base64 that pydantic wrote for it, so that it can be replaced.
    """
    found: dict[str, File] = {}
    waiting = [value] if _MAY_HOLD_FILE.search(text) else []
    seen = set()  # A field that is left out of the JSON may lead back to its parent.
    while waiting:
        value = waiting.pop()
        if isinstance(value, bytes | bytearray) and len(value) >= _MAX_INLINE_BYTES:
            value = file_of(bytes(value))
        if isinstance(value, File):
            found[base64.urlsafe_b64encode(value.data).decode()] = value
        elif not isinstance(value, str | int | float | None) and id(value) not in seen:
            seen.add(id(value))
            waiting += children_of(value)
    return found


def with_files(parsed: Any, files: dict[str, File]) -> Any:
    """Put the files that `files_inside` found in the place of their JSON."""
    if isinstance(parsed, list):
        return [with_files(item, files) for item in parsed]
    if not isinstance(parsed, dict):
        return files.get(parsed, parsed) if len(str(parsed)) > _MAX_INLINE_BYTES else parsed
    if parsed.keys() == {"data", "media_type", "filename"} and str(parsed["data"]) in files:
        return File(files[parsed["data"]].data, parsed["media_type"], parsed["filename"])
    return {key: with_files(item, files) for key, item in parsed.items()}


def _viewable_type(data: bytes) -> str | None:
    found = (name for name, start in _VIEWABLE.items() if re.match(start, data, re.DOTALL))
    return next(found, None)
