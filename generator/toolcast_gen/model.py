"""The neutral model: what every reader produces, and all that later stages know of a source."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from toolcast.documents.nodes import Node
from toolcast.package.model import (
    ArgumentPlace,
    ArgumentSpec,
    BodyField,
    FunctionSpec,
    HttpRoute,
    InjectedParameter,
    RequestParameter,
    SecurityScheme,
    Skipped,
    SuppliedValue,
)
from toolcast.schema.view import Schema, branches_of
from toolcast_gen.diagnostics import Place


@dataclass
class Argument:
    """One entry of a tool's flat argument list."""

    name: str  # The name that the model uses.
    place: ArgumentPlace  # Where its value goes in a call.
    schema: Schema
    required: bool
    carries_null: bool = True  # False for parameters and form fields, which cannot send null.

    @property
    def part(self) -> str | None:
        """The key of the call that holds this argument beside others, such as `query`."""
        return self.place.keys[0] if isinstance(self.place, RequestParameter | BodyField) else None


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
    is_shadowed: bool  # True if the module's package binds the module's name to something else.


@dataclass(frozen=True)
class ReplySchema:
    """What an operation's successful JSON replies hold, or what a function returns."""

    schema: Schema  # Flattened, without `writeOnly` properties. It is {} if the source gives none.
    named_schemas: dict[str, Schema]  # Separate from the requests'.
    names_are_shared: bool = False  # True if a name means the same in every reply of the source.
    may_be_other: bool = False  # True if another successful reply has a body that is not JSON.
    may_be_empty: bool = False  # True if another successful reply has no body.


@dataclass(kw_only=True)
class Tool:
    """What every kind of tool has. Readers return an `OperationTool` or a `PythonTool`."""

    origin: str  # The operation or function: "GET /pets" or "billing:refund".
    description: str
    arguments: list[Argument]
    schema: Schema  # The flattened schema of a whole call. Decoded calls are validated against it.
    read_examples: Callable[[], list[dict[str, Any]]] = list  # The source's own example calls.
    # Shaping sets the rest from the settings, and readers do not.
    name: str = ""
    read_only: bool = False
    deprecated: bool = False
    metadata: dict[str, Any] = field(default_factory=dict)
    supplied: list[SuppliedValue] = field(default_factory=list)
    # If `schema` forbids values that are sent, the schema of a call that has them in it.
    source_schema: Schema | None = None
    kept: list[str] = field(default_factory=list)  # Paths, for `list`.
    described: list[str] = field(default_factory=list)
    fields: list[list[str]] = field(default_factory=list)  # The paths that `--fields` chose.
    reply: ReplySchema | None = None  # None if the source does not say.

    def __post_init__(self) -> None:
        for argument in self.arguments:
            if isinstance(argument.place, InjectedParameter):
                self.supply(argument, argument.name)

    @property
    def model_arguments(self) -> list[Argument]:
        """The arguments that a model writes. The context supplies the stub's others."""
        taken = {value.argument.name for value in self.supplied if value.argument}
        return [argument for argument in self.arguments if argument.name not in taken]

    def supply(self, argument: Argument, context_key: str) -> None:
        """Take an argument from the context. It stays a parameter of the stub."""
        name, keys = argument.name, argument.place.keys
        in_stub = ArgumentSpec(name, name, argument.place)  # The stub chooses its spelling later.
        kind: Literal["hidden", "injected"] = "hidden" if keys else "injected"
        self.supplied.append(SuppliedValue(kind, name, keys, None, context_key, in_stub))

    def is_required_in_part(self, argument: Argument) -> bool:
        """Say whether an argument's part, such as an optional body, needs it once it is given."""
        part = self.schema["properties"][argument.part] if argument.part else {}
        return bool(part) and argument.place.keys[-1] in part.get("required", ())


@dataclass(kw_only=True)
class OperationTool(Tool):
    """A tool that sends an HTTP request."""

    route: HttpRoute
    tags: list[str]


@dataclass(kw_only=True)
class PythonTool(Tool):
    """A tool that calls a Python function."""

    function: FunctionSpec
    signature: Signature
    # The annotation, as source code, of each parameter that `functools.partial` has bound.
    bound: dict[str, str] = field(default_factory=dict)

    def take_from_context(self, name: str) -> None:
        """Let the context replace the value of a bound parameter."""
        self.arguments.append(Argument(name, InjectedParameter(), {}, required=False))
        self.supply(self.arguments[-1], name)
        self.signature = replace(
            self.signature,
            annotations=self.signature.annotations | {name: self.bound[name]},
            optional=self.signature.optional | {name},
        )


@dataclass
class Candidate:
    """An operation or function that could become a tool. Its schemas are read only if chosen."""

    name: str
    origin: str
    place: Place
    read_only: bool
    read: Callable[[str | None], Tool]  # Takes the configured media type, if there is one.
    read_reply: Callable[[], ReplySchema | None] = lambda: None  # None without a JSON reply.
    route_name: str = ""  # From the method and path. It tells apart candidates of one name.
    summary: str = ""
    labels: dict[str, list[str]] = field(default_factory=dict)  # Tags, method and path.
    deprecated: bool = False

    @cached_property
    def reply(self) -> ReplySchema | None:
        """What the source says of the reply, or None if it says nothing that can be read."""
        try:
            reply = self.read_reply()
        except Exception:  # Replies are never validated, so no fault in one is worth a tool.
            return None
        return reply if reply and reply.schema else None


@dataclass
class Source:
    """An OpenAPI document or a Python module, as the build sees it."""

    name: str  # Has no folder in it, because it is written into the generated files.
    title: str
    candidates: list[Candidate]
    named_schemas: dict[str, Schema]  # The targets of `$ref`. Grows as candidates are read.
    schemes: dict[str, SecurityScheme] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    file: Path | None = None
    document: Node | None = None  # The top of a source that is a file of OpenAPI.
    module: str = ""  # The import name of a Python source.


def is_free_text(schema: Schema, named_schemas: dict[str, Schema]) -> bool:
    """Say whether a value may be any string, as a credential may, and not only one of a list."""
    branches = branches_of([schema], named_schemas)
    return any(b.get("type", "string") == "string" and "enum" not in b for b in branches)
