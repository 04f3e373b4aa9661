"""The typed model of a package's manifest.

Only this package knows the stored keys. A tool's details are converted on first use, because an
application with a thousand tools usually calls a few of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from toolcast.caching import cached_property
from toolcast.package.manifest import FORMAT, Manifest, StoredTool, require_format
from toolcast.package.replies import Replies
from toolcast.package.routes import HttpRoute, SecurityScheme
from toolcast.schema.paths import ANY_KEY
from toolcast.schema.view import Schema, or_null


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


def place_in_request(keys: Sequence[str], *, spread: bool = False) -> ArgumentPlace:
    """Return the place of an HTTP tool's argument, from the way that a manifest stores it."""
    match keys:
        case ["body", name]:
            return BodyField(name)
        case [location, name]:
            return RequestParameter(location, name)
    return OtherBodyFields() if spread else WholeBody()


def place_in_function(keys: Sequence[str]) -> ArgumentPlace:
    """Return the place of a function tool's argument, from the way that a manifest stores it."""
    return FunctionParameter(keys[0]) if keys else InjectedParameter()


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


class ToolSpec:
    """What a manifest says of one tool. There is a subclass for each kind of tool."""

    def __init__(
        self, entry: StoredTool, named_schemas: Mapping[str, Schema], format: int = FORMAT
    ) -> None:
        self._entry = entry
        self.name = entry["name"]
        self.origin = entry["source"]  # Such as `GET /pets` or `shop:refund`.
        self.description = entry["description"]  # In the plain dialect.
        # None in formats 1 and 2, which do not record it.
        self.abridged = entry.get("abridged", {}) if format >= 3 else None
        self.read_only = entry["read_only"]
        self.tags: Sequence[str] = entry.get("tags", ())  # An operation's, for search.
        self.deprecated = entry.get("deprecated", False)  # Search ranks such a tool last.
        self.stub = entry["stub"]
        self.named_schemas = named_schemas  # The targets of the references in its schemas.
        self.metadata = entry.get("metadata", {})  # For the application, and never for a model.
        # The only paths of a result that the model sees, as lists of keys. Empty means all.
        self.fields: Sequence[Sequence[str]] = entry.get("fields", ())
        self.result_type = entry.get("result_type")  # As source code, with `--result-types`.

    @property
    def schema(self) -> Schema:
        """The schema of a call, in the source's terms. It forbids every withheld value."""
        return self._entry["schema"]

    @property
    def source_schema(self) -> Schema:
        """The schema that a call must also meet once pins and hidden fields have been added."""
        return self._entry.get("source_schema", self.schema)

    @cached_property
    def arguments(self) -> list[ArgumentSpec]:
        """The arguments that a model writes."""
        return [self._argument(a) for a in self._entry["arguments"] if "context" not in a]

    @cached_property
    def supplied(self) -> list[SuppliedValue]:
        found = []
        for a in self._entry["arguments"]:
            if "context" in a:
                kind: Any = "hidden" if a["at"] else "injected"
                keys = tuple(a["at"])
                found.append(
                    SuppliedValue(kind, a["name"], keys, None, a["context"], self._argument(a))
                )
        for v in self._entry.get("withheld", ()):
            kind = "pinned" if "pin" in v else "hidden" if "context" in v else "dropped"
            keys = tuple(v["at"])
            found.append(SuppliedValue(kind, v["path"], keys, v.get("pin"), v.get("context")))
        return found

    @cached_property
    def parameters(self) -> list[ArgumentSpec]:
        """Every parameter of the stub. One for the other body fields comes last."""
        every = [*self.arguments, *(value.argument for value in self.supplied if value.argument)]
        return sorted(every, key=lambda argument: isinstance(argument.place, OtherBodyFields))

    def _argument(self, stored: Any) -> ArgumentSpec:
        place = self._place(stored["at"], stored.get("spread", False))
        return ArgumentSpec(
            stored["name"], stored["parameter"], place, stored.get("description", "")
        )

    @cached_property
    def plan(self) -> dict[str, PlanStep]:
        """The steps, by JSON pointer into the definition's schema."""
        return {pointer: PlanStep(**step) for pointer, step in self._entry["plan"].items()}

    def _place(self, keys: Sequence[str], spread: bool) -> ArgumentPlace:
        raise NotImplementedError


class HttpToolSpec(ToolSpec):
    """A tool that comes from an OpenAPI operation."""

    @cached_property
    def route(self) -> HttpRoute:
        return HttpRoute.read(self._entry["route"])

    def _place(self, keys: Sequence[str], spread: bool) -> ArgumentPlace:
        return place_in_request(keys, spread=spread)


class FunctionToolSpec(ToolSpec):
    """A tool that comes from a Python function or method."""

    def __init__(
        self, entry: StoredTool, named_schemas: Mapping[str, Schema], format: int = FORMAT
    ) -> None:
        super().__init__(entry, named_schemas, format)
        function = entry["function"]
        self.module = function["module"]
        self.qualified_name = function["name"]  # Either `function` or `Class.method`.
        self.fingerprint = function["signature"]  # The signature when the tool was generated.

    def _place(self, keys: Sequence[str], spread: bool) -> ArgumentPlace:
        return place_in_function(keys)


class BuiltInToolSpec(ToolSpec):
    """A read-only tool that toolcast itself provides. `schema` is an object of plain values."""

    def __init__(self, name: str, description: str, schema: Schema) -> None:
        keys = list(schema["properties"])
        entry: StoredTool = {
            "name": name,
            "source": "toolcast",
            "description": description,
            "read_only": True,
            "stub": "",
            "arguments": [{"name": key, "parameter": key, "at": [key]} for key in keys],
            "schema": schema,
            "plan": {"#": {"optional": [key for key in keys if key not in schema["required"]]}},
        }
        super().__init__(entry, {})

    def definition(self) -> Schema:
        """Return the strict definition, in which an optional argument may be null."""
        properties = {
            key: one if key in self.schema["required"] else or_null(one)
            for key, one in self.schema["properties"].items()
        }
        closed = {"required": list(properties), "additionalProperties": False}
        return {
            "type": "function",
            "name": self.name,
            "description": self.description,
            "parameters": {"type": "object", "properties": properties, **closed},
            "strict": True,
        }

    def _place(self, keys: Sequence[str], spread: bool) -> ArgumentPlace:
        return place_in_function(keys)


class PackageSpec:
    """What a manifest says of a whole package. Raises SetupError if its format is too new."""

    def __init__(self, manifest: Manifest, replies: Replies | None = None) -> None:
        require_format(manifest["format"])
        self.source = manifest["source"]
        self.replies = replies or Replies()
        self.named_schemas = manifest["definitions"]
        self.schemes = {name: SecurityScheme(**one) for name, one in manifest["schemes"].items()}
        self.skipped = {one["source"]: one["reason"] for one in manifest["skipped"]}  # By origin.
        self.tools: list[ToolSpec] = [
            (HttpToolSpec if "route" in entry else FunctionToolSpec)(
                entry, self.named_schemas, manifest["format"]
            )
            for entry in manifest["tools"]
        ]
