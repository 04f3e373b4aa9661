"""Writes a request body in its media type."""

import base64
import mimetypes
import os
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import httpx2

from toolcast.errors import ArgumentError
from toolcast.http import styles
from toolcast.json import jsontext
from toolcast.package.routes import BodyFormat, WireStyle

UploadsByHandle = Mapping[str, Path | bytes]
MultipartPart = tuple[str, tuple[str | None, bytes, str | None]]
"""A part as httpx2 takes it: its name, then its filename, content and media type."""

_CONTENT_KEYS = {"text", "base64", "handle"}
_UNNAMED_PART = "file"  # For a multipart body that the document does not describe as an object.


def encode_body(
    value: Any, body: BodyFormat, files: UploadsByHandle, declared: set[str]
) -> tuple[str, bytes]:
    """Return the content type and the content. `declared` names the document's fields."""
    media_type = body.media_type
    match body.encoding, value:
        case "multipart", _:
            return _multipart(media_type, list(_parts(value, body, files, declared)))
        case "file", _:
            filename, content = _read_file("body", value, files)
            return _file_type(media_type, filename), content
        case "form", dict():
            text = "&".join(map("=".join, _form_pairs(value, body, declared)))
        case "lines", _:
            rows = value if isinstance(value, list) else [value]
            text = "".join(jsontext.dump(row) + "\n" for row in rows)
        case "json", _:
            text = jsontext.dump(value)
        case _:
            text = styles.text_of(value)
    return media_type, text.encode()


def _form_pairs(
    fields: dict[str, Any], body: BodyFormat, declared: set[str]
) -> Iterator[styles.Pair]:
    taken = declared | set(fields)
    for name, value in fields.items():
        style = body.style_of(name)
        if style.style is None:
            # OpenAPI's default: an object is JSON, and any other list has a pair for each item.
            is_json = isinstance(value, dict) or styles.is_json(style)
            style = WireStyle(media_type="application/json" if is_json else None)
        yield from styles.pairs(name, value, style, taken)


def _multipart(media_type: str, parts: list[MultipartPart]) -> tuple[str, bytes]:
    boundary = os.urandom(16).hex()
    # httpx2 writes the parts. It supports only form-data, and writes nothing if there are no parts.
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    content = httpx2.Request("POST", "/", headers=headers, files=parts).read()
    kept = [piece for piece in media_type.split(";") if "boundary=" not in piece.lower()]
    media_type = _concrete(";".join(kept)) or "multipart/form-data"
    return f"{media_type}; boundary={boundary}", content or f"--{boundary}--\r\n".encode()


def _parts(
    value: Any, body: BodyFormat, files: UploadsByHandle, declared: set[str]
) -> Iterator[MultipartPart]:
    file_fields = body.files  # The name "" stands for the whole body.
    if not isinstance(value, dict) or ("" in file_fields and _is_file(value)):
        value, file_fields = {_UNNAMED_PART: value}, [_UNNAMED_PART] if "" in file_fields else []
    for name, field in value.items():
        style = body.style_of(name)
        items = field if isinstance(field, list) else [field]
        if name in file_fields and any(map(_is_file, items)):
            for item in items:
                is_file = _is_file(item)
                yield name, _file_part(name, item, style, files) if is_file else _part(item, style)
        elif style.style:
            for key, text in styles.pairs(name, field, style, declared | set(value), str):
                yield key, _part(text, WireStyle())
        else:
            for item in [field] if styles.is_json(style) else items:
                yield name, _part(item, style)


def _part(value: Any, style: WireStyle) -> tuple[None, bytes, str | None]:
    media_type = _concrete(style.media_type or "")
    if isinstance(value, dict | list) and not (media_type and styles.is_json(style)):
        media_type = "application/json"
    return None, styles.text_of(value).encode(), media_type


def _file_part(
    name: str, file: Any, style: WireStyle, files: UploadsByHandle
) -> tuple[str, bytes, str]:
    filename, content = _read_file(name, file, files)
    return filename, content, _file_type(style.media_type or "", filename)


def _is_file(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() <= _CONTENT_KEYS | {"filename"}


def _read_file(name: str, file: dict[str, str], files: UploadsByHandle) -> tuple[str, bytes]:
    """Return the name and the content of a file argument."""
    if len(file.keys() & _CONTENT_KEYS) != 1:
        raise ArgumentError(f"`{name}` needs exactly one of `text`, `base64` and `handle`.")
    filename = file.get("filename")
    if "handle" in file:
        if file["handle"] not in files:
            raise ArgumentError(f"`{name}.handle` is not the handle of a file you were given.")
        held = files[file["handle"]]
        if isinstance(held, bytes):
            return filename or file["handle"], held
        return filename or Path(held).name, Path(held).read_bytes()
    if not filename:
        raise ArgumentError(f"`{name}.filename` is required with `text` or `base64`.")
    if "text" in file:
        return filename, file["text"].encode()
    try:
        return filename, base64.b64decode("".join(file["base64"].split()), validate=True)
    except ValueError:
        raise ArgumentError(f"`{name}.base64` is not valid base64. For text, use `text`.") from None


def _concrete(media_type: str) -> str | None:
    """Return a media type if it can be sent, and None for a range or a list of types."""
    return media_type if media_type and not {"*", ","} & set(media_type) else None


def _file_type(declared: str, filename: str) -> str:
    # Only the suffix is passed on, since mimetypes reads a name like "data:..." as a data URL.
    guessed, _ = mimetypes.guess_type(f"file{PurePosixPath(filename).suffix}")
    return _concrete(declared) or guessed or "application/octet-stream"
