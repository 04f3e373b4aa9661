"""What a package's manifest says. The generator builds these objects and the runtime reads them.

`manifest.py` stores them field by field, so the names and defaults here are part of the format.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict

from toolcast.caching import cached_property
from toolcast.errors import SetupError
from toolcast.schema.paths import ANY_KEY, argument_schema
from toolcast.schema.view import NamedSchemas, Schema, or_null

SAFE_METHODS = {"GET", "HEAD", "OPTIONS", "TRACE", "QUERY"}
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")  # A `{name}` in a path or a server's URL.

# In the `fields` and `files` of a body, these take the place of a field's name.
WHOLE_BODY = ""
OTHER_FIELDS = "*"  # The fields that are not declared, or the items without a style of their own.


@dataclass(frozen=True)
class WireStyle:
    """How a parameter or a form field is written. None means the default for its location."""

    style: str | None = None
    explode: bool | None = None
    media_type: str | None = None
    allow_reserved: bool = False
    multi_segment: bool = False  # A path value may hold slashes.
    nested: Sequence[str] = ()  # The styles of the lists inside a list, from the outside in.
    fields: Mapping[str, "WireStyle"] = field(default_factory=dict)  # If the value is a form.

    @property
    def is_json(self) -> bool:
        """Whether the value is written as JSON text. No other style has a way to write null."""
        return "json" in (self.media_type or "").lower()

    @property
    def explodes(self) -> bool:
        """Whether each item or field is sent by itself, in a query, a cookie or a form."""
        return self.style in (None, "form", "cookie") if self.explode is None else self.explode

    @property
    def sends_keys_as_names(self) -> bool:
        """Whether an object's keys are sent without the name of the object."""
        return self.media_type is None and self.style != "deepObject" and self.explodes


@dataclass(frozen=True)
class BodyFormat:
    """How a request body is written."""

    media_type: str
    encoding: str  # One of json, json_or_text, lines, form, multipart, text and file.
    required: bool
    fields: Mapping[str, WireStyle] = field(default_factory=dict)  # By name, or by list index.
    files: Sequence[str] = ()  # The fields that hold files.

    @property
    def is_json(self) -> bool:
        """Whether the body can be written as JSON. No other encoding has a way to write null."""
        return self.encoding in ("json", "json_or_text", "lines")

    def style_of(self, name: str) -> WireStyle:
        return self.fields.get(name, WireStyle())


@dataclass(frozen=True)
class SecurityScheme:
    """Where a credential goes in a request, and the text before it, such as "Bearer "."""

    location: str
    name: str
    prefix: str = ""


@dataclass(frozen=True)
class HttpRoute:
    """The method, URL, encodings and security of one operation."""

    method: str
    path: str
    server: str
    server_variables: Mapping[str, str] = field(default_factory=dict)  # The document's defaults.
    accept: str | None = None
    # By location, then by name. Default styles are left out.
    styles: Mapping[str, Mapping[str, WireStyle]] = field(default_factory=dict)
    body: BodyFormat | None = None
    security: Sequence[Sequence[str]] = ()  # Alternatives. Each lists the schemes that it needs.
    reply_headers: Sequence[str] = ()  # Those that the document declares, in lower case.

    @property
    def null_erases(self) -> bool:
        """Whether null in the body removes what the server has, as it does in an update."""
        is_patch = self.body is not None and "patch" in self.body.media_type
        return is_patch or self.method in ("PUT", "PATCH")

    def server_url(
        self, variables: Mapping[str, str] | None = None, *, unset: str | None = None
    ) -> str:
        """Fill in the server's variables. One without a value becomes `unset`, or else stays."""
        values = {**self.server_variables, **(variables or {})}
        return PLACEHOLDER.sub(
            lambda found: values.get(found[1], found[0] if unset is None else unset), self.server
        )

    def style_of(self, location: str, name: str) -> WireStyle:
        return self.styles.get(location, {}).get(name, WireStyle())


def bare_media_type(media_type: str) -> str:
    """Return a media type in lower case, without parameters such as `charset`."""
    return media_type.partition(";")[0].strip().lower()


REPLIES_FILE = "reply_shapes.json"
INCOMPLETE = "x-cut"
"""Marks a schema that a limit made incomplete. What it does not list may still be in the reply."""


class StoredReplies(TypedDict):
    """The content of the file. A package in which no tool declares a reply has no such file."""

    tools: dict[str, Schema]
    definitions: dict[str, Schema]  # Objects beyond the limits are referred to, but left out.


class Replies:
    """The reply shapes of one package: the fields of each tool's result, and their types.

    Signatures and `diff` read them, and no reply is validated against one. They are in a file of
    their own, which an application that only dispatches calls never opens. `read` returns its
    bytes, or None if it is absent.

    A shape is a flattened schema with only `$ref`, `anyOf`, `type`, `enum`, `format`, `items`,
    `prefixItems`, `properties`, `required`, `additionalProperties`, `TAG` and `ENUM_NAMES`. An
    object that declares fields is a named schema. Most names are hashes, so compare by structure.
    """

    def __init__(self, read: Callable[[], bytes | None] = lambda: None) -> None:
        self._read = read

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        path = folder.absolute() / REPLIES_FILE
        return cls(lambda: path.read_bytes() if path.exists() else None)

    def of(self, tool: str) -> Schema | None:
        """Return the shape of a tool's reply, after `--fields`, or None if it is unknown."""
        return self._stored["tools"].get(tool)

    @property
    def named_schemas(self) -> NamedSchemas:
        """The targets of the shapes' references. They are separate from those of arguments."""
        return self._stored["definitions"]

    @cached_property
    def _stored(self) -> StoredReplies:
        try:
            if (data := self._read()) is None:
                return {"tools": {}, "definitions": {}}
            stored = json.loads(data)
            return {
                "tools": dict(stored["tools"]),
                "definitions": _OrIncomplete(stored["definitions"]),
            }
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SetupError(
                f"Cannot read {REPLIES_FILE}: {error}. Run `toolcast generate`."
            ) from error


class _OrIncomplete(dict[str, Schema]):
    """Named schemas in which one that was left out is an object of unknown fields."""

    def __missing__(self, name: str) -> Schema:
        return _INCOMPLETE_OBJECT


_INCOMPLETE_OBJECT: Schema = {"type": "object", INCOMPLETE: True}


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


class Requirement(IntEnum):
    """Whether a call must give an argument or a field. A greater value demands more."""

    OPTIONAL = 1
    REQUIRED_WITH_A_BODY = 2  # A required field of an optional body.
    REQUIRED = 3

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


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
    # Keywords that are only described, and that validation enforces. Listed for people who read a
    # manifest: no code acts on it.
    described: Sequence[str] = ()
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

    def schema_of(self, argument: ArgumentSpec) -> Schema:
        schema = argument_schema(self.schema, argument.place.keys)
        if isinstance(argument.place, OtherBodyFields):
            return {"type": "object", "additionalProperties": schema["additionalProperties"]}
        return schema

    def requirement(self, argument: ArgumentSpec) -> Requirement:
        *part, key = argument.place.keys
        required = argument_schema(self.schema, part).get("required", ())
        if isinstance(argument.place, OtherBodyFields) or key not in required:
            return Requirement.OPTIONAL
        in_optional_body = part and part[0] not in self.schema.get("required", ())
        return Requirement.REQUIRED_WITH_A_BODY if in_optional_body else Requirement.REQUIRED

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
