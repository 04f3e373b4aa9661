"""Runs openapi-spec-validator, with no way for it to reach the network."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import openapi_spec_validator as validators
from jsonschema_path import SchemaPath

from toolcast.documents.nodes import DocumentError, Node
from toolcast.jsontext import pointer
from toolcast_gen.diagnostics import Diagnostics, Place

_VALIDATORS = {
    "2": validators.OpenAPIV2SpecValidator,
    "3.0": validators.OpenAPIV30SpecValidator,
    "3.1": validators.OpenAPIV31SpecValidator,
    "3.2": validators.OpenAPIV32SpecValidator,
}
_MAX_MESSAGE = 300


def validate(root: Node, diagnostics: Diagnostics) -> None:
    """Report each of the validator's findings as an error."""
    for at, message in _findings(root):
        if len(message) > _MAX_MESSAGE:  # The value is quoted first, and the problem comes last.
            message = f"{message[: _MAX_MESSAGE // 2]} … {message[-_MAX_MESSAGE // 2 :]}"
        diagnostics.error("invalid-document", Place(str(root.file), at), message)


class _LocalFilesOnly(dict[str, Callable[[str], Any]]):
    """Reference handlers for every URL scheme. The validator would fetch one that has none."""

    def __init__(self, root: Node) -> None:
        super().__init__(
            file=lambda uri: root.files.top(Path(url2pathname(urlsplit(uri).path))).value
        )

    def __contains__(self, scheme: object) -> bool:
        return True

    def __missing__(self, scheme: str) -> Callable[[str], Any]:
        raise DocumentError("Remote references are not fetched.")


def _findings(root: Node) -> Iterator[tuple[str, str]]:
    version = root.text("openapi") or root.text("swagger")
    validator = next((v for key, v in _VALIDATORS.items() if version.startswith(key)), None)
    if validator is None:
        yield "#", f"openapi-spec-validator does not know version {version}."
        return
    uri = root.file.absolute().as_uri()
    document = SchemaPath.from_dict(root.value, base_uri=uri, handlers=_LocalFilesOnly(root))
    checker = validator(document)
    _place_schema_errors(checker.keyword_validators_registry)
    try:
        for error in checker.iter_errors():
            yield pointer("#", *error.absolute_path), error.message.partition("\n")[0]
    except Exception as error:  # A broken reference raises one of many exception classes.
        yield "#", f"Validation stopped: {_cause(error)}"


def _cause(error: Exception) -> str:
    if reference := getattr(error, "ref", None):
        return f"{reference} cannot be followed. Remote references are not fetched."
    return f"{type(error).__name__}: {error}"


def _place_schema_errors(checks: dict[str, Any]) -> None:
    """Make the paths of errors in schemas and defaults start at the document's root."""
    placed = set()

    def placing(check: Callable[..., Iterator[Any]], *below: str) -> Callable[..., Iterator[Any]]:
        def run(schema: SchemaPath, *arguments: Any, **options: Any) -> Iterator[Any]:
            for error in check(schema, *arguments, **options):
                if error not in placed:
                    placed.add(error)
                    error.path.extendleft(reversed([*schema.parts, *below]))
                yield error

        return run

    checks["schema"] = placing(checks["schema"])
    checks["default"] = placing(checks["default"], "default")
