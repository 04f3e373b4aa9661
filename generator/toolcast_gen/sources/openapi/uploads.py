"""Replaces binary values in a body with a file object, so a model never names a local path."""

from collections.abc import Mapping

from toolcast.json.schemas import Schema
from toolcast.package.manifest import Style
from toolcast_gen.schemas.flat import NEVER, NULL, any_of, choice_of
from toolcast_gen.sources.openapi.document import Document

FILE: Schema = {
    "type": "object",
    "properties": {
        "filename": {"type": "string"},
        "text": {"type": "string", "description": "The file's content. Give one of the three."},
        "base64": {"type": "string", "description": "The content, if it is not text."},
        "handle": {"type": "string", "description": "The handle of a file that you were given."},
    },
    "additionalProperties": False,
}


def is_binary(schema: Schema, named_schemas: Mapping[str, Schema]) -> bool:
    return (choice_of(schema, named_schemas).only or {}).get("format") == "binary"


def with_files(
    body: Schema, fields: Mapping[str, Style], document: Document
) -> tuple[Schema, list[str]]:
    """Return a multipart body's schema, and its fields that hold files ("" for the whole body)."""
    names: dict[str, None] = {}

    def replaced(schema: Schema, name: str, *, in_array: bool = False) -> Schema:
        choice = choice_of(schema, document.named_schemas)
        media_type = fields.get(name, {}).get("media_type", "")
        raw = media_type and not media_type.startswith("text/plain") and "json" not in media_type
        before = [one.schema for one in choice.alternatives]
        after = []
        for one in before:
            if one.get("format") == "binary" or ("type" not in one and raw):
                names[name] = None
                after.append(FILE)
            elif "type" not in one and name and not (media_type or document.legacy):
                # From 3.1 a field with no type is a file, but the type may just be forgotten.
                names[name] = None
                after += [FILE, {"type": "string"}]
            elif "items" in one and not in_array:
                after.append(one | {"items": replaced(one["items"], name, in_array=True)})
            elif "properties" in one and not name:
                changed = {key: replaced(field, key) for key, field in one["properties"].items()}
                after.append(one | {"properties": changed})
            else:
                after.append(one)
        if after == before:
            return schema
        return any_of([*after, NULL if choice.nullable else NEVER]) | choice.annotations

    return replaced(body, ""), list(names)
