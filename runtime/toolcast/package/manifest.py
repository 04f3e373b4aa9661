"""The stored format of `manifest.json`.

The generator writes these keys, and `model.py` and `routes.py` read them and say what each means.
"""

from typing import Any, NotRequired, TypedDict

from toolcast.errors import SetupError
from toolcast.schema.view import Schema

FORMAT = 3


class StoredStep(TypedDict, total=False):
    """A stored `PlanStep`."""

    optional: list[str]
    null_is_absent: list[str]
    set_null: str
    nullable: list[str]
    others: str
    renamed: dict[str, str]
    tuple: bool
    map: bool
    json: str
    aliases: dict[str, str]
    tag: str
    selected_by: list[list[Any]]
    described: list[str]
    folded: bool
    group: str
    grouped: list[str]


Plan = dict[str, StoredStep]
"""Steps by JSON pointer into the definition's schema."""


class StoredArgument(TypedDict):
    """A stored `ArgumentSpec`."""

    name: str
    parameter: str
    at: list[str]  # The keys of its place.
    spread: NotRequired[bool]  # True for `OtherBodyFields`.
    description: NotRequired[str]  # Of `OtherBodyFields`, which has no place in the schema.
    context: NotRequired[str]


class StoredStyle(TypedDict, total=False):
    """A stored `WireStyle`."""

    style: str
    explode: bool
    media_type: str
    allow_reserved: bool
    multi_segment: bool
    nested: list[str]
    fields: dict[str, "StoredStyle"]


class StoredBody(TypedDict):
    """A stored `BodyFormat`."""

    media_type: str
    encoding: str
    required: bool
    fields: NotRequired[dict[str, StoredStyle]]
    files: NotRequired[list[str]]


class StoredRoute(TypedDict):
    """A stored `HttpRoute`."""

    method: str
    path: str
    server: str
    variables: NotRequired[dict[str, str]]
    accept: NotRequired[str]
    reply_headers: NotRequired[list[str]]
    styles: NotRequired[dict[str, dict[str, StoredStyle]]]  # Default styles are left out.
    body: NotRequired[StoredBody]
    security: NotRequired[list[list[str]]]


class StoredScheme(TypedDict):
    """A stored `SecurityScheme`."""

    location: str
    name: str
    prefix: NotRequired[str]


class StoredFunction(TypedDict):
    """The stored fields of a `FunctionToolSpec`."""

    module: str
    name: str
    signature: dict[str, str]


class StoredWithheld(TypedDict):
    """A stored `WithheldValue`. A dropped one has neither a pin nor a context key."""

    path: str
    at: list[str]
    pin: NotRequired[str]
    context: NotRequired[str]


class Abridgement(TypedDict, total=False):
    """How `--compact` and `--budget` shortened a tool's descriptions."""

    compact: bool
    length: int  # The characters that the budget left for each field.


class StoredTool(TypedDict):
    """A stored `ToolSpec`. It has either a route or a function."""

    name: str
    source: str  # The tool's origin.
    description: str
    read_only: bool
    stub: str
    arguments: list[StoredArgument]
    schema: Schema
    plan: Plan
    abridged: NotRequired[Abridgement]
    withheld: NotRequired[list[StoredWithheld]]
    source_schema: NotRequired[Schema]
    metadata: NotRequired[dict[str, Any]]
    fields: NotRequired[list[list[str]]]
    result_type: NotRequired[str]
    tags: NotRequired[list[str]]
    deprecated: NotRequired[bool]
    route: NotRequired[StoredRoute]
    function: NotRequired[StoredFunction]


class Skipped(TypedDict):
    """An operation or a function that did not become a tool."""

    source: str  # Its origin.
    reason: str


class Manifest(TypedDict):
    """A stored `PackageSpec`."""

    format: int
    generator: str
    source: str
    tools: list[StoredTool]
    skipped: list[Skipped]
    schemes: dict[str, StoredScheme]
    definitions: dict[str, Schema]  # The named schemas.


def require_format(found: int) -> None:
    """Raise SetupError for a package whose format is newer than this toolcast can read."""
    if found > FORMAT:
        raise SetupError(
            f"This package was generated in format {found}, and the installed toolcast reads "
            f"formats up to {FORMAT}. Upgrade toolcast, or generate the package again."
        )
