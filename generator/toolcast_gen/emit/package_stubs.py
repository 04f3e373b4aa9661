"""Names the stubs of a package, and works out what their modules must import."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from toolcast.package.model import BodyField, OtherBodyFields
from toolcast_gen.build import Build
from toolcast_gen.emit.lines import WIDTH
from toolcast_gen.emit.stubs import Stub, StubParameter
from toolcast_gen.emit.types import Types
from toolcast_gen.model.tools import PythonTool, Tool
from toolcast_gen.text import naming

# A stub or a parameter of one of these names would shadow a name that generated code uses.
_USED_IN_BODIES = {
    *("self", "_source", "_instance", "Request", "UNSET"),
    *("body_fields", "or_default", "pinned_argument"),
}
_USED_IN_MODULES = {
    *("bool", "bytes", "complex", "dict", "float", "frozenset", "int", "list", "object", "set"),
    *("str", "tuple", "type", "types", "annotations", "Any", "Literal", "Unset"),
    *("import_module", "TYPE_CHECKING"),
}


@dataclass(frozen=True)
class Imports:
    """The imports that a generated module needs for its annotations."""

    standard: list[str]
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
        self.owner = next((one.owner for one in self._signatures), "")
        self.is_shadowed = any(one.is_shadowed for one in self._signatures)
        self.takes_instance = any(one.takes_instance for one in self._signatures)
        annotations = [
            text for one in self._signatures for text in (*one.annotations.values(), one.returns)
        ]
        reserved = (
            _USED_IN_BODIES
            | _USED_IN_MODULES
            | {n.partition(".")[0] for n in _dotted_names(annotations)}
        )
        names: set[str] = set()
        protocols = {"Handlers", "Protocol", "TypedDict", "Any", "Literal", "Unset"}
        self.stubs: list[Stub] = []
        for tool in tools:
            name = naming.identifier(tool.name, reserved, names)
            protocol = naming.unused(_protocol_name(tool.name), protocols, separator="_")
            names.add(name)
            protocols.add(protocol)
            result_type = self.types.result_annotation(tool)
            self.stubs.append(Stub(tool, name, protocol, self._parameters(tool), result_type))

    @property
    def stub_imports(self) -> Imports:
        owners = [self.owner] if self.takes_instance else []
        results = [stub.result_type for stub in self.stubs if stub.result_type]
        return self._imports(
            [*self._annotations(), *owners, *results, *(c.returns for c in self._signatures)]
        )

    @property
    def handler_imports(self) -> Imports:
        return self._imports(self._annotations())

    @property
    def owner_imports(self) -> Imports:
        return self._imports([self.owner])

    @property
    def has_optional(self) -> bool:
        declared = any(parameter.optional for stub in self.stubs for parameter in stub.parameters)
        return declared or self._has_defaults

    @property
    def support_names(self) -> list[str]:
        """What the stubs of functions import from `toolcast.support`."""
        has_pins = any(stub.pins for stub in self.stubs)
        return ["or_default"] * self._has_defaults + ["pinned_argument"] * has_pins

    @property
    def _has_defaults(self) -> bool:
        return any(stub.has_defaults for stub in self.stubs)

    @property
    def has_body_fields(self) -> bool:
        arguments = (argument for stub in self.stubs for argument in stub.tool.arguments)
        return any(isinstance(a.place, BodyField | OtherBodyFields) for a in arguments)

    def _parameters(self, tool: Tool) -> list[StubParameter]:
        parameters: dict[str, StubParameter] = {}
        for argument in tool.arguments:
            if isinstance(tool, PythonTool):
                wanted, annotation = argument.name, tool.signature.annotations[argument.name]
            else:
                wanted = naming.parameter_name(argument.name)
                annotation = self.types.annotation(tool, argument)
            name = naming.identifier(wanted, _USED_IN_BODIES, parameters)
            parameters[name] = StubParameter(name, annotation, optional=not argument.required)
        return list(parameters.values())

    def _annotations(self) -> list[str]:
        return [parameter.annotation for stub in self.stubs for parameter in stub.parameters]

    def _imports(self, annotations: Iterable[str]) -> Imports:
        used = _dotted_names(annotations)
        prefixes = {prefix for name in used for prefix in _prefixes(name)}
        modules = sorted({m for one in self._signatures for m in one.modules} & prefixes)
        standard = [m for m in modules if m.partition(".")[0] in sys.stdlib_module_names]
        return Imports(
            standard=standard,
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
    code = re.sub(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "", "\n".join(annotations))
    return set(re.findall(r"[\w.]+", code))


def _prefixes(name: str) -> list[str]:
    steps = name.split(".")
    return [".".join(steps[:end]) for end in range(1, len(steps))]
