"""Writes a request body in its media type."""

import base64
import mimetypes
import os
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import httpx2

from toolcast import jsontext
from toolcast.errors import ArgumentError
from toolcast.http import styles
from toolcast.http.escaping import text_of
from toolcast.package.routes import OTHER_FIELDS, WHOLE_BODY, BodyFormat, WireStyle
from toolcast.results.files import File, FindFile, name_of

MultipartPart = tuple[str, tuple[str | None, bytes, str | None]]
"""A part as httpx2 takes it: its name, then its filename, content and media type."""

_CONTENT_KEYS = {"text", "base64", "handle"}
_FILE_KEYS = {*_CONTENT_KEYS, "filename"}
_RECORD_SEPARATOR = "\x1e"  # Starts each value of a JSON text sequence (RFC 7464).
_UNNAMED_PART = "file"  # For a multipart body that the document does not describe as an object.


def encode_body(
    value: Any, body: BodyFormat, files: FindFile, declared: set[str]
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
            text = styles.form_text(value, body.fields, declared)
        case "lines", _:
            rows = value if isinstance(value, list) else [value]
            start = _RECORD_SEPARATOR if "json-seq" in media_type else ""
            text = "".join(f"{start}{jsontext.dump(row)}\n" for row in rows)
        case "json_or_text", str():
            media_type, text = "text/plain", value
        case "json" | "json_or_text", _:
            text = jsontext.dump(value)
        case _:
            text = text_of(value)
    return media_type, text.encode()


def _multipart(media_type: str, parts: list[MultipartPart]) -> tuple[str, bytes]:
    boundary = os.urandom(16).hex()
    # httpx2 writes the parts. It supports only form-data, and writes nothing if there are no parts.
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    content = httpx2.Request("POST", "/", headers=headers, files=parts).read()
    kept = [piece for piece in media_type.split(";") if "boundary=" not in piece.lower()]
    media_type = _concrete(";".join(kept)) or "multipart/form-data"
    return f"{media_type}; boundary={boundary}", content or f"--{boundary}--\r\n".encode()


def _parts(
    value: Any, body: BodyFormat, files: FindFile, declared: set[str]
) -> Iterator[MultipartPart]:
    if isinstance(value, dict) and not (WHOLE_BODY in body.files and _is_file(value)):
        taken = declared | set(value)
        for name, field in value.items():
            takes_files = name in body.files or (
                name not in declared and OTHER_FIELDS in body.files
            )
            uploads = files if takes_files else None
            yield from _field_parts(name, field, body.style_of(name), uploads, taken)
        return
    for index, item in enumerate(value if isinstance(value, list) else [value]):
        style = body.fields.get(str(index)) or body.style_of(OTHER_FIELDS)
        if WHOLE_BODY in body.files and _is_file(item):
            yield _UNNAMED_PART, _file_part("body", item, style, files)
        elif "form-data" in body.media_type and isinstance(item, dict) and len(item) == 1:
            # A form whose order matters is a list of objects, each with one named field.
            [(name, field)] = item.items()
            yield from _field_parts(name, field, style, files if name in body.files else None, ())
        else:
            yield _UNNAMED_PART, _part(item, style)


def _field_parts(
    name: str, value: Any, style: WireStyle, files: FindFile | None, taken: Collection[str]
) -> Iterator[MultipartPart]:
    """Yield the parts of one field. `files` is None unless the field can hold a file."""
    items = value if isinstance(value, list) else [value]
    if files is not None and any(map(_is_file, items)):
        for item in items:
            is_file = _is_file(item)
            yield name, _file_part(name, item, style, files) if is_file else _part(item, style)
    elif files is not None and isinstance(value, dict) and all(map(_is_file, value.values())):
        for key, file in value.items():  # A map of files has a part for each, named by its key.
            styles.require_free(name, key, taken)
            yield key, _file_part(f"{name}.{key}", file, style, files)
    elif style.style:
        for key, text in styles.pairs(name, value, style, taken, str):
            yield key, _part(text, WireStyle())
    else:
        for item in styles.items_of(value, style):
            yield name, _part(item, style)


def _part(value: Any, style: WireStyle) -> tuple[None, bytes, str | None]:
    listed = _concrete_types(style.media_type or "")
    if isinstance(value, dict | list):
        listed = [name for name in listed if "json" in name.lower()]
    media_type = listed[0] if listed else None
    says_json = "json" in (media_type or "").lower()
    if isinstance(value, dict | list) and not says_json:
        media_type = "application/json"
    # Documents often describe a JSON part as a string, and mean the JSON text itself.
    is_json_text = isinstance(value, str) and value.lstrip().startswith(("{", "["))
    text = jsontext.dump(value) if says_json and not is_json_text else text_of(value)
    return None, text.encode(), media_type


def _file_part(name: str, file: Any, style: WireStyle, files: FindFile) -> tuple[str, bytes, str]:
    filename, content = _read_file(name, file, files)
    return filename, content, _file_type(style.media_type or "", filename)


def _is_file(value: Any) -> bool:
    return isinstance(value, dict) and all(
        key in _FILE_KEYS and isinstance(item, str) for key, item in value.items()
    )


def _read_file(name: str, file: dict[str, str], files: FindFile) -> tuple[str, bytes]:
    """Return the name and the content of a file argument."""
    if len(file.keys() & _CONTENT_KEYS) != 1:
        raise ArgumentError(f"`{name}` needs exactly one of `text`, `base64` and `handle`.")
    filename = file.get("filename")
    if "handle" in file:
        if (held := files(file["handle"])) is None:
            raise ArgumentError(f"`{name}.handle` is not the handle of a file you were given.")
        if isinstance(held, File):
            return filename or name_of(held), held.data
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


def _concrete_types(declared: str) -> list[str]:
    """Return those of a comma-separated list of media types that are not ranges."""
    return [name.strip() for name in declared.split(",") if _concrete(name.strip())]


def _file_type(declared: str, filename: str) -> str:
    # Only the suffix is passed on, since mimetypes reads a name like "data:..." as a data URL.
    guessed, _ = mimetypes.guess_type(f"file{PurePosixPath(filename).suffix}")
    listed = _concrete_types(declared)
    return _concrete(declared) or guessed or (listed[0] if listed else "application/octet-stream")
