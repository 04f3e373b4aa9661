"""Replaces binary values in a body with a file object, so a model never names a local path."""

from collections.abc import Iterator, Mapping
from typing import Any

from toolcast.package.manifest import StoredStyle
from toolcast.package.routes import OTHER_FIELDS, WHOLE_BODY
from toolcast.schema.view import NEVER, NULL, Schema, choice_of
from toolcast_gen.schemas.flat import any_of
from toolcast_gen.sources.openapi.document import Document
from toolcast_gen.text import prose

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
    body: Schema, fields: Mapping[str, StoredStyle], document: Document
) -> tuple[Schema, list[str]]:
    """Return a multipart body's schema, and the names of its fields that hold files."""
    names: dict[str, None] = {}

    def replaced(schema: Schema, name: str, encoding: str, nested: bool = False) -> Schema:
        """Return a schema with `FILE` in place of each binary value.

        `encoding` is the key in `fields` that applies. `nested` means inside a list or a map.
        """
        choice = choice_of(schema, document.named_schemas)
        media_type = fields.get(encoding, {}).get("media_type", "")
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
            elif one.get("type") == "object" and raw and "xml" in media_type:
                # As for a whole body, the model writes the XML.
                text = prose.join_sentences(one.get("description", ""), f"Written as {media_type}.")
                after.append({"type": "string", "description": text})
            else:
                after.append(one | dict(inside(one, name, encoding, nested)))
        if after == before:
            return schema
        return any_of([*after, NULL if choice.nullable else NEVER]) | choice.annotations

    def inside(one: Schema, name: str, encoding: str, nested: bool) -> Iterator[tuple[str, Any]]:
        """Yield the keywords of a list or an object whose schemas can be parts of their own."""
        is_body = name == WHOLE_BODY
        if isinstance(one.get("items"), dict) and not nested:
            yield "items", replaced(one["items"], name, OTHER_FIELDS if is_body else encoding, True)
        if is_body and not nested and (prefix := one.get("prefixItems")):
            yield (
                "prefixItems",
                [replaced(item, name, str(i), True) for i, item in enumerate(prefix)],
            )
        if is_body and (declared := one.get("properties")):
            yield "properties", {key: replaced(field, key, key) for key, field in declared.items()}
        others = one.get("additionalProperties")
        if not isinstance(others, dict) or choice_of(others, document.named_schemas).free:
            return
        if is_body:
            yield "additionalProperties", replaced(others, OTHER_FIELDS, OTHER_FIELDS)
        elif not nested and not one.get("properties") and is_binary(others, document.named_schemas):
            yield "additionalProperties", replaced(others, name, encoding, True)

    return replaced(body, WHOLE_BODY, WHOLE_BODY), list(names)
