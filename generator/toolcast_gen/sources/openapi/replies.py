"""Reads the schema of an operation's successful replies."""

from toolcast.documents.nodes import Node
from toolcast.documents.openapi import Operation
from toolcast.schema.view import Schema
from toolcast_gen.model.diagnostics import Diagnostics
from toolcast_gen.model.tools import ReplySchema
from toolcast_gen.schemas.flat import any_of
from toolcast_gen.schemas.flatten import Flattener
from toolcast_gen.schemas.parts import PartReader


class ReplyReader:
    """Flattens replies apart from requests, since a named schema differs between the two."""

    def __init__(self, root: Node, *, legacy: bool) -> None:
        self._root = root
        # Replies are never validated, so a fault in their schemas is not worth a warning.
        unreported = Diagnostics()
        self._parts = PartReader(unreported, legacy=legacy, with_annotations=False)
        self._flattener = Flattener(unreported, "reply")

    def read(self, operation: Operation) -> ReplySchema | None:
        """Return the union of the successful JSON replies, or None if there is none."""
        schemas: list[Schema] = []
        may_be_other = may_be_empty = False
        for reply in _successes(operation):
            content = self._content(operation, reply)
            if media_type := min(filter(_may_be_json, content), key=_preference, default=None):
                schemas.append(self._flattener.flatten(self._parts.read(content[media_type])))
            elif content:
                may_be_other = True
            else:
                may_be_empty = True
        if not schemas or operation.method == "HEAD":
            return None
        schema = schemas[0] if len(schemas) == 1 else any_of(schemas)
        return ReplySchema(
            schema,
            self._flattener.named_schemas,
            names_are_shared=True,
            may_be_other=may_be_other,
            may_be_empty=may_be_empty,
        )

    def _content(self, operation: Operation, reply: Node) -> dict[str, Node]:
        """Return a reply's schemas by media type."""
        if "schema" not in reply:
            content = reply["content"].entries()
            return {name: media.followed_or_empty()["schema"] for name, media in content}
        produces = operation.node["produces"].texts() or self._root["produces"].texts()  # Swagger
        return dict.fromkeys(produces or ["application/json"], reply["schema"])


def _successes(operation: Operation) -> list[Node]:
    """Return the 2xx replies. If there are none, `default` describes success too."""
    replies = dict(operation.node["responses"].followed_or_empty().entries())
    statuses = [status for status in replies if status.startswith("2")] or ["default"]
    return [replies[status].followed_or_empty() for status in statuses if status in replies]


def _may_be_json(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/json", "+json", "*/*"))


def _preference(media_type: str) -> tuple[bool, bool]:
    """Sort first the media type that the Accept header asks for."""
    return media_type != "application/json", "json" not in media_type
