"""The neutral model: what every reader produces, and all that later stages know of a source."""

from collections.abc import Callable
from dataclasses import dataclass, field

from toolcast.json.schemas import Schema
from toolcast.package.manifest import Function, Route, Scheme, Skipped
from toolcast_gen.model.diagnostics import Place


@dataclass
class Argument:
    """One entry of a tool's flat argument list."""

    name: str  # What the model calls it.
    at: tuple[str, ...]  # Its place in a call. Empty for an injected parameter.
    schema: Schema
    required: bool
    carries_null: bool = True  # False where the wire has no null: parameters and forms.
    spread: bool = False  # Its keys join the object at `at`.
    context: str | None = None  # The context key that supplies it, when the model may not.


@dataclass(frozen=True)
class Signature:
    """What the stub of a Python function needs in order to call it."""

    annotations: dict[str, str]  # As source code, by parameter.
    optional: frozenset[str]
    positional: tuple[str, ...]  # The parameters that cannot be passed by keyword.
    returns: str
    modules: frozenset[str]
    is_async: bool
    takes_instance: bool
    owner: str  # A method's class, as source code.
    is_shadowed: bool  # The package gives the module's name to something else.


@dataclass
class Tool:
    source: str
    description: str
    arguments: list[Argument]
    schema: Schema  # Of a whole call, flattened. Decoded arguments are validated against it.
    route: Route | None = None
    function: Function | None = None
    signature: Signature | None = None
    # Settings have the last word on these two, so shaping fills them in and no reader does.
    name: str = ""
    read_only: bool = False


@dataclass
class Candidate:
    """An operation or a function, known well enough to choose it. Its schemas are not yet read."""

    name: str
    source: str
    place: Place
    read_only: bool
    read: Callable[[str | None], Tool]  # Given the media type to use, if one is configured.
    qualifier: str = ""  # Tells it from another of the same name.
    labels: dict[str, list[str]] = field(default_factory=dict)  # Tags, method and path.
    deprecated: bool = False


@dataclass
class Source:
    name: str  # With no folder in it, since it goes into the generated files.
    title: str
    candidates: list[Candidate]
    definitions: dict[str, Schema]  # Grows as candidates are read.
    schemes: dict[str, Scheme] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
