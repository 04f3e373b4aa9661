"""Prepares the code of `stubs.py` and `handlers.py`, for the templates to print.

`Stub` is the function of one tool, with the signature that a handler in its place must have.
`PackageStubs` gives them names that do not clash, and works out what their modules import.
"""

import keyword
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from toolcast import prose
from toolcast.jsontext import dump
from toolcast.names import unused
from toolcast.package.model import BodyField, OtherBodyFields, RequestParameter, WholeBody
from toolcast.schema.paths import format_path
from toolcast_gen.build import Build
from toolcast_gen.emit.types import Types
from toolcast_gen.model import PythonTool, Signature, Tool
from toolcast_gen.text import code, naming
from toolcast_gen.text.code import WIDTH, Annotation, Brackets, Code, format_code

_MAX_SUMMARY = WIDTH - len('    """"""')


# A stub or a parameter of one of these names would shadow a name that generated code uses.
_USED_IN_BODIES = {
    *("self", "_source", "_instance", "Request", "UNSET"),
    *("body_fields", "or_default", "pinned_argument"),
}
_USED_IN_MODULES = {
    *("bool", "bytes", "complex", "dict", "float", "frozenset", "int", "list", "object", "set"),
    *("str", "tuple", "type", "types", "annotations", "Any", "Literal", "Unset"),
    *("import_module", "TYPE_CHECKING", "Mapping", "Path", "Sequence"),
}


@dataclass(frozen=True)
class StubParameter:
    """One keyword parameter of a stub, and of the handler that may replace the stub."""

    name: str
    annotation: str
    handler_annotation: str  # A handler gets a file as a model gives it, never as a path.
    optional: bool

    @property
    def in_stub(self) -> Annotation:
        if not self.optional:
            return Annotation(f"{self.name}: ", self.annotation)
        # Linters require None to be the last member of a union.
        or_unset, found = re.subn(r"(^| \| )None$", r"\1Unset | None", self.annotation)
        annotation = or_unset if found else f"{self.annotation} | Unset"
        return Annotation(f"{self.name}: ", annotation, " = UNSET")

    @property
    def in_handler(self) -> Annotation:
        default = " = ..." if self.optional else ""
        return Annotation(f"{self.name}: ", self.handler_annotation, default)


@dataclass(frozen=True)
class Stub:
    """The generated function for one tool."""

    tool: Tool
    name: str
    protocol: str  # The name of the Protocol class that types its handler.
    parameters: list[StubParameter]  # One for each of the tool's arguments.
    result_type: str | None  # The annotation of its result's value, with `--result-types`.

    @property
    def is_plain_key(self) -> bool:
        """Whether the tool's name can be an attribute of a class."""
        name = self.tool.name
        return name.isidentifier() and not keyword.iskeyword(name) and not name.startswith("__")

    @property
    def signature(self) -> Signature | None:
        return self.tool.signature if isinstance(self.tool, PythonTool) else None

    @property
    def docstring(self) -> str:
        """A summary, and what a reviewer must know that the tool's definition does not say."""
        sentence = prose.first_sentence(self.tool.description or self.tool.origin)
        notes = [f"access: {'read' if self.tool.read_only else 'write'}", *shaping_notes(self.tool)]
        return code.docstring(prose.cut_at_sentence(sentence, _MAX_SUMMARY), notes)

    @property
    def heading(self) -> str:
        """The stub's `def` line or lines."""
        signature = self.signature
        lead = "async def" if signature and signature.is_async else "def"
        items = _keyword_only(parameter.in_stub for parameter in self.parameters)
        if signature and signature.takes_instance:
            items = [f"_instance: {signature.owner}", "/", *items]
        request = f"Request[{self.result_type}]" if self.result_type else "Request"
        returns = Annotation(") -> ", signature.returns if signature else request, ":")
        return format_code(Brackets(f"{lead} {self.name}(", items, returns), depth=0)

    @property
    def handler_heading(self) -> str:
        items = ["self", *_keyword_only(parameter.in_handler for parameter in self.parameters)]
        return format_code(Brackets("def __call__(", items, ") -> object: ..."), depth=1)

    @property
    def statement(self) -> str:
        """The one statement of the stub's body."""
        signature = self.signature
        return format_code(self._call(signature) if signature else self._request(), depth=1)

    @property
    def pins(self) -> dict[str, str]:
        """The JSON text of each parameter of a function that is pinned whole."""
        pinned = [value for value in self.tool.supplied if self.signature and len(value.keys) == 1]
        return {value.keys[0]: value.pin for value in pinned if value.pin is not None}

    def _call(self, signature: Signature) -> Brackets:
        name = self.tool.origin.partition(":")[2]
        original = f"_source.{name}"
        function = f"_instance.{name.partition('.')[2]}" if signature.takes_instance else original
        given = {a.name: p.name for a, p in zip(self.tool.arguments, self.parameters, strict=True)}
        passed: list[Code] = []
        for parameter in signature.annotations:
            label = "" if parameter in signature.positional else f"{parameter}="
            value = given.get(parameter, "UNSET")  # Absent if --drop removed it.
            if parameter in self.pins:
                items = [original, code.string(parameter), code.string(self.pins[parameter])]
                passed.append(Brackets(f"{label}pinned_argument(", items, ")"))
            elif parameter in signature.optional:
                items = [value, original, code.string(parameter)]
                passed.append(Brackets(f"{label}or_default(", items, ")"))
            else:
                passed.append(label + value)
        return Brackets(f"return {'await ' if signature.is_async else ''}{function}(", passed, ")")

    def _request(self) -> Brackets:
        parts: dict[str, dict[str, str]] = {}  # Stub parameters, by location and name in the API.
        fields: dict[str, str] = {}
        whole_body, other_fields = [], []
        for argument, parameter in zip(self.tool.arguments, self.parameters, strict=True):
            match argument.place:
                case RequestParameter(location, name):
                    parts.setdefault(location, {})[name] = parameter.name
                case BodyField(name):
                    fields[name] = parameter.name
                case OtherBodyFields():
                    other_fields.append(parameter.name)
                case WholeBody():
                    whole_body.append(f"body={parameter.name}")
        items: list[Code] = [code.string(self.tool.name), code.string(self.tool.origin)]
        items += [_mapping(f"{part}=", names) for part, names in parts.items()]
        if fields or other_fields:
            items.append(Brackets("body=body_fields(", [_mapping("", fields), *other_fields], ")"))
        return Brackets("return Request(", [*items, *whole_body], ")")


def shaping_notes(tool: Tool) -> list[str]:
    """Say what the settings did to a tool, for its stub's docstring and for `toolcast list`."""
    notes = {
        "kept": tool.kept,
        **{
            kind: [value.path for value in tool.supplied if value.kind == kind]
            for kind in ("dropped", "hidden", "injected")
        },
        "pinned": [f"{value.path}={value.pin}" for value in tool.supplied if value.pin],
        "described": tool.described,
        "fields": [format_path(path) for path in tool.fields],
        "metadata": [f"{key}={dump(value)}" for key, value in tool.metadata.items()],
    }
    return [f"{label}: {', '.join(items)}" for label, items in notes.items() if items]


def _keyword_only(parameters: Iterable[Annotation]) -> list[Code]:
    listed = list(parameters)
    return ["*", *listed] if listed else []


def _mapping(label: str, names: Mapping[str, str]) -> Brackets:
    items = [f"{code.string(wire)}: {parameter}" for wire, parameter in names.items()]
    return Brackets(label + "{", items, "}")


@dataclass(frozen=True)
class Imports:
    """The imports that a generated module needs for its annotations."""

    standard: list[str]
    for_uploads: dict[str, list[str]]  # Names, by module.
    typing: list[str]
    others: list[str]
    source: bool  # Whether it needs the module of the user's functions.
    types: bool  # Whether it needs the package's own types.py.


class PackageStubs:
    """All the stubs of a package, with names that clash with nothing else in their module."""

    def __init__(self, build: Build) -> None:
        tools = [built.tool for built in build.tools]
        self.types = Types(build)
        self._signatures = [tool.signature for tool in tools if isinstance(tool, PythonTool)]
        self.module = build.source.name.partition(":")[0] if self._signatures else ""
        self.owner = next((signature.owner for signature in self._signatures), "")
        self.is_shadowed = any(signature.is_shadowed for signature in self._signatures)
        self.takes_instance = any(signature.takes_instance for signature in self._signatures)
        annotations = [
            text
            for signature in self._signatures
            for text in (*signature.annotations.values(), signature.returns)
        ]
        imported = {name.partition(".")[0] for name in _dotted_names(annotations)}
        reserved = _USED_IN_BODIES | _USED_IN_MODULES | imported
        names: set[str] = set()
        protocols = {"Handlers", "Protocol", "TypedDict", "Any", "Literal", "Unset"}
        self.stubs: list[Stub] = []
        for tool in tools:
            name = naming.identifier(tool.name, reserved, names)
            protocol = unused(_protocol_name(tool.name), protocols)
            names.add(name)
            protocols.add(protocol)
            result_type = self.types.for_result(tool)
            self.stubs.append(Stub(tool, name, protocol, self._parameters(tool), result_type))

    @property
    def stub_imports(self) -> Imports:
        annotations = [parameter.annotation for stub in self.stubs for parameter in stub.parameters]
        annotations += [stub.result_type for stub in self.stubs if stub.result_type]
        annotations += [signature.returns for signature in self._signatures]
        return self._imports([*annotations, self.owner] if self.takes_instance else annotations)

    @property
    def handler_imports(self) -> Imports:
        return self._imports(p.handler_annotation for stub in self.stubs for p in stub.parameters)

    @property
    def owner_imports(self) -> Imports:
        return self._imports([self.owner])

    @property
    def has_optional(self) -> bool:
        declared = any(parameter.optional for stub in self.stubs for parameter in stub.parameters)
        return declared or "or_default" in self.support_names

    @property
    def support_names(self) -> list[str]:
        """What the stubs of functions import from `toolcast.support`."""
        names = []
        if any(
            stub.signature and stub.signature.optional - stub.pins.keys() for stub in self.stubs
        ):
            names.append("or_default")
        if any(stub.pins for stub in self.stubs):
            names.append("pinned_argument")
        return names

    @property
    def has_body_fields(self) -> bool:
        arguments = (argument for stub in self.stubs for argument in stub.tool.arguments)
        return any(isinstance(a.place, BodyField | OtherBodyFields) for a in arguments)

    def _parameters(self, tool: Tool) -> list[StubParameter]:
        parameters: dict[str, StubParameter] = {}
        for argument in tool.arguments:
            if isinstance(tool, PythonTool):
                wanted = argument.name
                annotation = handled = tool.signature.annotations[argument.name]
            else:
                wanted = naming.parameter_name(argument.name)
                annotation = self.types.for_stub(tool, argument)
                handled = self.types.for_handler(tool, argument)
            name = naming.identifier(wanted, _USED_IN_BODIES, parameters)
            parameters[name] = StubParameter(
                name, annotation, handled, optional=not argument.required
            )
        return list(parameters.values())

    def _imports(self, annotations: Iterable[str]) -> Imports:
        used = _dotted_names(annotations)
        prefixes = {prefix for name in used for prefix in _prefixes(name)}
        modules = sorted(
            {m for signature in self._signatures for m in signature.modules} & prefixes
        )
        standard = [m for m in modules if m.partition(".")[0] in sys.stdlib_module_names]
        return Imports(
            standard=standard,
            for_uploads={
                "collections.abc": sorted(used & {"Mapping", "Sequence"}),
                "pathlib": sorted(used & {"Path"}),
            },
            typing=[name for name in ("Any", "Literal") if name in used],
            others=[module for module in modules if module not in standard],
            source="_source" in prefixes,
            types="types" in prefixes and not self.module,
        )


def _protocol_name(tool: str) -> str:
    """Name a handler's Protocol. It must fit on the tool's line, or formatters would wrap it."""
    room = WIDTH - len(f'        "{tool}": Handler,')
    name = naming.pascal(tool)
    name = f"N{name}" if name[:1].isdigit() else name
    if len(name) <= room:
        return f"{name}Handler"
    suffix = naming.short_hash(tool, 4)
    return f"{name[: room - len(suffix)]}Handler{suffix}"


def _dotted_names(annotations: Iterable[str]) -> set[str]:
    """Return the names that annotations use, such as `datetime.date`, ignoring strings."""
    unquoted = re.sub(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "", "\n".join(annotations))
    return set(re.findall(r"[\w.]+", unquoted))


def _prefixes(name: str) -> list[str]:
    steps = name.split(".")
    return [".".join(steps[:end]) for end in range(1, len(steps))]
