"""A request body in its media type."""

import base64
import mimetypes
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from toolcast import jsontext
from toolcast.errors import ArgumentError
from toolcast.http import styles
from toolcast.manifest import Body, Style

Files = Mapping[str, Path | bytes]
Part = tuple[str, tuple[str | None, bytes, str | None]]

_CONTENT_KEYS = {"text", "base64", "handle"}
_UNNAMED_PART = "file"  # For a multipart body that the document does not describe as an object.


def encode_body(value: Any, body: Body, files: Files) -> tuple[str | None, dict[str, Any]]:
    """Return the content type, unless httpx2 sets it, and the keywords that carry the content."""
    media_type = body["media_type"]
    match body["encoding"], value:
        case "multipart", _:
            named = value if isinstance(value, dict) and not _is_file(value, body, "") else None
            given = {_UNNAMED_PART: value} if named is None else named
            parts = list(_parts(given, body, files, whole=named is None))
            return None, {"files": parts}
        case "file", _:
            filename, content = _read_file("body", value, files)
            return _file_type(media_type, filename), {"content": content}
        case "form", dict():
            fields = body.get("fields", {})
            text = "&".join(
                f"{key}={item}"
                for name, field in value.items()
                for key, item in _form_pairs(name, field, fields.get(name, {}), set(value))
            )
        case "lines", _:
            rows = value if isinstance(value, list) else [value]
            text = "".join(jsontext.dump(row) + "\n" for row in rows)
        case "json", _:
            text = jsontext.dump(value)
        case _:
            text = styles.text_of(value)
    return media_type, {"content": text.encode()}


def _form_pairs(
    name: str, value: Any, style: Style, taken: set[str], escaped: styles.Escape = styles.escape
) -> list[styles.Pair]:
    if isinstance(value, dict) and not style:
        value = jsontext.dump(value)  # OpenAPI's default for an object in a form.
    return styles.pairs(name, value, style, taken, escaped)


def _parts(given: dict[str, Any], body: Body, files: Files, *, whole: bool) -> Iterator[Part]:
    for name, value in given.items():
        style = body.get("fields", {}).get(name, {})
        if "style" in style:
            for key, text in _form_pairs(name, value, style, set(given), str):
                yield key, (None, text.encode(), None)
            continue
        declared = style.get("media_type", "")
        one_part = not isinstance(value, list) or ("json" in declared and name not in _names(body))
        for item in [value] if one_part else value:
            if _is_file(item, body, "" if whole else name):
                filename, content = _read_file(name, item, files)
                yield name, (filename, content, _file_type(declared, filename))
            elif isinstance(item, dict | list):
                yield name, (None, jsontext.dump(item).encode(), "application/json")
            else:
                yield name, (None, styles.text_of(item).encode(), _concrete(declared))


def _names(body: Body) -> list[str]:
    return body.get("files", [])


def _is_file(value: Any, body: Body, name: str) -> bool:
    """The name "" stands for the whole body."""
    return (
        name in _names(body)
        and isinstance(value, dict)
        and value.keys() <= _CONTENT_KEYS | {"filename"}
    )


def _read_file(name: str, file: dict[str, str], files: Files) -> tuple[str, bytes]:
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
    return media_type if media_type and not {"*", ","} & set(media_type) else None


def _file_type(declared: str, filename: str) -> str:
    return _concrete(declared) or mimetypes.guess_type(filename)[0] or "application/octet-stream"
