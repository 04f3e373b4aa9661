"""What a package's manifest says. The generator builds these objects and the runtime reads them.

`manifest.py` stores them field by field, so the names and defaults here are part of the format.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self

from toolcast.caching import cached_property
from toolcast.package.replies import Replies
from toolcast.package.routes import HttpRoute, SecurityScheme
from toolcast.schema.paths import ANY_KEY
from toolcast.schema.view import NamedSchemas, Schema, or_null


@dataclass(frozen=True)
class RequestParameter:
    """A path, query, header or cookie parameter."""

    location: str
    name: str

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.location, self.name)


@dataclass(frozen=True)
class BodyField:
    """One declared field of an object body."""

    name: str

    @property
    def keys(self) -> tuple[str, ...]:
        return ("body", self.name)


@dataclass(frozen=True)
class OtherBodyFields:
    """The undeclared fields of an object body. The argument's keys are merged into the body."""

    keys = ("body",)


@dataclass(frozen=True)
class WholeBody:
    """A body that is passed as one argument, such as a list or a union."""

    keys = ("body",)


@dataclass(frozen=True)
class FunctionParameter:
    """A function's parameter that takes a JSON value."""

    name: str

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True)
class InjectedParameter:
    """A function's parameter that takes an object from the context. It is not part of the call."""

    keys = ()


ArgumentPlace = (
    RequestParameter
    | BodyField
    | OtherBodyFields
    | WholeBody
    | FunctionParameter
    | InjectedParameter
)


@dataclass(frozen=True)
class ArgumentSpec:
    """One parameter of a tool's stub."""

    name: str  # The name that the model uses.
    parameter: str  # The name in the stub's signature.
    place: ArgumentPlace
    description: str = ""  # Only for `OtherBodyFields`. The schema has any other's.


@dataclass(frozen=True)
class SuppliedValue:
    """A value that the application decides and a model cannot set: an argument, or a field in one.

    A hidden value comes from the context, a pinned one from the package, and a dropped one is never
    sent. An injected value is an object from the context that goes straight to a function's
    parameter, also to one that `functools.partial` had bound.
    """

    kind: Literal["hidden", "pinned", "dropped", "injected"]
    path: str  # As a user writes it, such as `lines.warehouse`.
    keys: tuple[str, ...]  # Its path from the top of a call. An injected value is in no call.
    pin: str | None = None  # The JSON text of a pinned value.
    context_key: str | None = None  # Where the context has a hidden or injected value.
    argument: ArgumentSpec | None = None  # The stub's parameter for it, if it has one.

    @property
    def is_sent(self) -> bool:
        """Whether toolcast adds the value to each call."""
        return self.kind in ("hidden", "pinned")

    def is_at(self, path: Sequence[str | int]) -> bool:
        """Say whether a place in a call may be this value, or lie inside it."""
        steps = iter(path)  # Indexes and the keys of maps may come between the path's own keys.
        return all(key in steps for key in self.keys if key != ANY_KEY)

    def is_near(self, path: Sequence[str | int]) -> bool:
        """Say whether a place in a call may overlap this value: hold it, be it, or lie inside."""
        names = [step for step in path if isinstance(step, str)]
        return self.is_at(path) or not names or names[-1] in self.keys


@dataclass(frozen=True)
class PlanStep:
    """How one position in a definition's schema differs from the source. By default it does not."""

    optional: Sequence[str] = ()  # Keys for which null means "leave it out".
    null_is_absent: Sequence[str] = ()  # Optional keys for which the source's null means that too.
    set_null: str | None = None  # The added key that lists the optional keys to send as null.
    nullable: Sequence[str] = ()  # The keys that `set_null` may list.
    others: str | None = None  # The added key that holds undeclared keys, or a tuple's other items.
    renamed: Mapping[str, str] = field(default_factory=dict)  # The source's key for each new one.
    tuple: bool = False  # The source has a list, written as an object with a key for each index.
    map: bool = False  # The source has an object, written as a list of {key, value}.
    json: str | None = None  # A string that holds JSON of this type, or of "any" type.
    aliases: Mapping[str, str] = field(default_factory=dict)  # The source's value for each new one.
    tag: str | None = None  # A union branch, wrapped in an object with this one key.
    # For each branch of a union: its discriminator and the values that select it, or nothing.
    selected_by: Sequence[Sequence[Any]] = ()
    described: Sequence[str] = ()  # Keywords that are only described. Validation enforces them.
    folded: bool = False  # This JSON string stands for fields that did not fit the budget.
    group: str | None = None  # The added key whose JSON string holds several optional fields.
    grouped: Sequence[str] = ()  # The source's names for those fields.


UNCHANGED = PlanStep()
"""The step for a position that a plan does not list."""


@dataclass(frozen=True)
class Abridgement:
    """How `--compact` and `--budget` shortened a tool's descriptions."""

    compact: bool = False
    length: int | None = None  # The characters that the budget left for each field.


@dataclass(kw_only=True, eq=False, repr=False)
class ToolSpec:
    """One tool. There is a subclass for each kind."""

    name: str
    origin: str  # Such as `GET /pets` or `shop:refund`.
    description: str  # In the plain dialect.
    read_only: bool
    stub: str
    arguments: list[ArgumentSpec]  # Those that a model writes.
    schema: Schema  # Of a call in the source's terms, before pins and hidden fields are added.
    plan: dict[str, PlanStep]  # The steps, by JSON pointer into the strict definition's schema.
    source_schema: Schema  # What the finished call must meet. It is `schema` if nothing is added.
    named_schemas: NamedSchemas  # The targets of references. They belong to the whole package.
    supplied: list[SuppliedValue] = field(default_factory=list)
    abridged: Abridgement | None = field(default_factory=Abridgement)  # None before format 3.
    # The only paths of a result that the model sees, as lists of keys. Empty means all.
    fields: Sequence[Sequence[str]] = ()
    result_type: str | None = None  # As source code, with `--result-types`.
    deprecated: bool = False  # Search ranks such a tool last.
    metadata: dict[str, Any] = field(default_factory=dict)  # For the application, not a model.
    tags: Sequence[str] = ()  # An operation's, for search.

    @cached_property
    def parameters(self) -> list[ArgumentSpec]:
        """Every parameter of the stub. One for the other body fields comes last."""
        every = [*self.arguments, *(value.argument for value in self.supplied if value.argument)]
        return sorted(every, key=lambda argument: isinstance(argument.place, OtherBodyFields))

    @classmethod
    def with_deferred_fields(cls, values: dict[str, Any], read: Callable[[str], Any]) -> Self:
        """Return a tool that calls `read` for a field that has no value, when it is first used."""
        spec = object.__new__(cls)
        vars(spec).update(values, _read=read)
        return spec

    if not TYPE_CHECKING:  # A type checker would accept any attribute.

        def __getattr__(self, name: str) -> Any:
            if name not in self.__dataclass_fields__:
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
            return vars(self).setdefault(name, vars(self)["_read"](name))


@dataclass(kw_only=True, eq=False, repr=False)
class HttpToolSpec(ToolSpec):
    """A tool that comes from an OpenAPI operation."""

    route: HttpRoute


@dataclass(frozen=True)
class FunctionSpec:
    """Where a tool's function is, and what it looked like when the tool was generated."""

    module: str
    name: str  # Either `function` or `Class.method`.
    signature: dict[str, str]


@dataclass(kw_only=True, eq=False, repr=False)
class FunctionToolSpec(ToolSpec):
    """A tool that comes from a Python function or method."""

    function: FunctionSpec


class BuiltInToolSpec(ToolSpec):
    """A read-only tool that toolcast itself provides. `schema` is an object of plain values."""

    def __init__(self, name: str, description: str, schema: Schema) -> None:
        keys = list(schema["properties"])
        super().__init__(
            name=name,
            origin="toolcast",
            description=description,
            read_only=True,
            stub="",
            arguments=[ArgumentSpec(key, key, FunctionParameter(key)) for key in keys],
            schema=schema,
            plan={"#": PlanStep(optional=[key for key in keys if key not in schema["required"]])},
            source_schema=schema,
            named_schemas={},
        )

    def definition(self) -> Schema:
        """Return the strict definition, in which an optional argument may be null."""
        properties = {
            key: inner if key in self.schema["required"] else or_null(inner)
            for key, inner in self.schema["properties"].items()
        }
        closed = {"required": list(properties), "additionalProperties": False}
        return {
            "type": "function",
            "name": self.name,
            "description": self.description,
            "parameters": {"type": "object", "properties": properties, **closed},
            "strict": True,
        }


@dataclass(frozen=True)
class Skipped:
    """An operation or a function that did not become a tool."""

    origin: str
    reason: str


@dataclass(kw_only=True, eq=False, repr=False)
class PackageSpec:
    """A whole package."""

    generator: str
    source: str
    tools: list[ToolSpec]
    skipped: list[Skipped]
    schemes: dict[str, SecurityScheme]
    named_schemas: NamedSchemas
    replies: Replies = field(default_factory=Replies)  # They have a file of their own.
