"""The format of `manifest.json`: what the generator writes and the runtime reads."""

from typing import NotRequired, TypedDict

from toolcast.errors import SetupError
from toolcast.json.schemas import Schema

FORMAT = 1


class Step(TypedDict, total=False):
    """How one place in a strict schema differs from the source."""

    optional: list[str]  # Keys whose null means "leave it out".
    null_is_absent: list[str]  # Optional keys for which the source's null means the same.
    set_null: str  # The key that lists the optional keys to set to null.
    nullable: list[str]  # The keys that it may list.
    others: str  # The key that holds the undeclared keys, or a tuple's further items.
    renamed: dict[str, str]  # Strict key to source key.
    tuple: bool  # An object with a key for each position.
    map: bool  # A list of {key, value}.
    json: str  # A string that holds JSON of this type, or of "any".
    aliases: dict[str, str]  # Strict enum value to source value.
    tag: str  # An object whose one key tells this union branch from the others.
    described: list[str]  # Keywords that left the strict schema. Validation enforces them.


Plan = dict[str, Step]
"""Steps by JSON pointer into the strict schema. A place with no step decodes as it is."""


class Argument(TypedDict):
    name: str  # What the model calls it.
    parameter: str  # What the stub calls it.
    at: list[str]  # Its place in a call. Empty for an injected parameter, which is not JSON.
    spread: NotRequired[bool]  # Its keys join the object at `at`.
    context: NotRequired[str]  # The context key that supplies it, when the model may not.


class Style(TypedDict, total=False):
    """How a parameter or a form field becomes text."""

    style: str
    explode: bool
    media_type: str
    allow_reserved: bool
    multi_segment: bool


class Body(TypedDict):
    media_type: str
    encoding: str  # json, lines, form, multipart, text or file
    required: bool
    fields: NotRequired[dict[str, Style]]
    files: NotRequired[list[str]]


class Route(TypedDict):
    method: str
    path: str
    server: str
    variables: NotRequired[dict[str, str]]
    accept: NotRequired[str]
    styles: NotRequired[dict[str, dict[str, Style]]]  # By location and name; defaults are left out.
    body: NotRequired[Body]
    security: NotRequired[list[list[str]]]  # Alternatives, each a combination of schemes.


class Scheme(TypedDict):
    location: str
    name: str
    prefix: NotRequired[str]


class Function(TypedDict):
    module: str
    name: str  # `function` or `Class.method`
    signature: dict[str, str]


class Entry(TypedDict):
    name: str
    source: str
    description: str
    read_only: bool
    stub: str
    arguments: list[Argument]
    schema: Schema  # Of a whole call, in the source's terms.
    plan: Plan
    route: NotRequired[Route]
    function: NotRequired[Function]


class Skipped(TypedDict):
    source: str
    reason: str


class Manifest(TypedDict):
    format: int
    generator: str
    source: str
    tools: list[Entry]
    skipped: list[Skipped]
    schemes: dict[str, Scheme]
    definitions: dict[str, Schema]


def require_format(found: int) -> None:
    """Refuse a package that a later toolcast wrote in a format unknown to this one."""
    if found > FORMAT:
        raise SetupError(
            f"This package was generated in format {found}, and the installed toolcast reads "
            f"formats up to {FORMAT}. Upgrade toolcast, or generate the package again."
        )
