"""What the templates print for each tool: names, annotations and the parts of a request."""

import keyword
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field

from toolcast_gen import literals, naming, prose
from toolcast_gen.build import Build
from toolcast_gen.emit.types import Types
from toolcast_gen.model import Argument, Signature, Tool

_MAX_SUMMARY = 86  # With its indent and quotes, a docstring stays within 100 columns.
# A stub or a parameter of one of these names would hide what other generated code uses.
_IN_BODIES = {"self", "body_fields", "or_default", "_source", "_instance"}
_IN_ANNOTATIONS = {
    *("bool", "bytes", "complex", "dict", "float", "frozenset", "int", "list", "object", "set"),
    *("str", "tuple", "type", "types", "annotations", "Any", "Literal", "Unset", "UNSET"),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    optional: bool

    @property
    def or_unset(self) -> str:
        """The annotation of an optional parameter, with None last as linters want it."""
        others = self.annotation.removesuffix(" | None")
        return (
            "Unset | None"
            if others == "None"
            else f"{others} | Unset{self.annotation[len(others) :]}"
        )


@dataclass
class Stub:
    tool: str
    source: str
    name: str
    protocol: str
    summary: str
    parameters: list[Parameter]
    # Of a request:
    parts: dict[str, dict[str, str]] = field(default_factory=dict)  # Parameter by wire name.
    body: str | None = None
    others: str | None = None
    # Of a call to a Python function:
    signature: Signature | None = None
    function: str = ""
    passed: list[str] = field(default_factory=list)

    @property
    def is_plain_key(self) -> bool:
        """Whether the tool's name can be an attribute of a class."""
        return self.tool.isidentifier() and not keyword.iskeyword(self.tool)


class Stubs:
    def __init__(self, build: Build) -> None:
        tools = [built.tool for built in build.tools]
        self.types = Types(build)
        signatures = [tool.signature for tool in tools if tool.signature]
        self._modules = {module for signature in signatures for module in signature.modules}
        self.module = next((tool.function["module"] for tool in tools if tool.function), None)
        self.owner = build.source.name.partition(":")[2] if self.module else ""
        self.takes_instance = any(signature.takes_instance for signature in signatures)
        reserved = _IN_BODIES | _IN_ANNOTATIONS | {m.partition(".")[0] for m in self._modules}
        names: set[str] = set()
        protocols = {"Handlers", "Protocol", "TypedDict", "Any", "Literal", "Unset"}
        self.stubs: list[Stub] = []
        for tool in tools:
            name = naming.identifier(tool.name, reserved, names)
            protocol = naming.unused(f"{naming.pascal(name)}Handler", protocols, separator="_")
            names.add(name)
            protocols.add(protocol)
            self.stubs.append(self._stub(tool, name, protocol))

    def imports(self, *, with_returns: bool) -> dict[str, list[str]]:
        """Return the imports that annotations need, grouped as isort groups them."""
        texts = [parameter.annotation for stub in self.stubs for parameter in stub.parameters]
        texts += [s.signature.returns for s in self.stubs if s.signature and with_returns]
        used = _dotted_names(texts)
        modules = sorted(self._modules & {owner for name in used for owner in _owners(name)})
        standard = [m for m in modules if m.partition(".")[0] in sys.stdlib_module_names]
        return {
            "standard": standard,
            "typing": [name for name in ("Any", "Literal") if name in used],
            "others": [module for module in modules if module not in standard],
            "local": ["types"]
            if not self.module and any(n.startswith("types.") for n in used)
            else [],
        }

    @property
    def has_optional(self) -> bool:
        return any(
            parameter.optional for stub in self.stubs for parameter in stub.parameters
        ) or any(stub.signature.optional for stub in self.stubs if stub.signature)

    @property
    def has_body_fields(self) -> bool:
        return any("body" in stub.parts for stub in self.stubs)

    def _stub(self, tool: Tool, name: str, protocol: str) -> Stub:
        summary = prose.within(prose.first_sentence(tool.description or tool.source), _MAX_SUMMARY)
        stub = Stub(tool.name, tool.source, name, protocol, summary, [])
        for argument in tool.arguments:
            wanted = argument.name if tool.signature else naming.parameter_name(argument.name)
            parameter = naming.identifier(wanted, _IN_BODIES, [p.name for p in stub.parameters])
            if tool.signature:
                annotation = tool.signature.annotations[argument.name]
            else:
                annotation = self.types.annotation(tool, argument)
                _place(stub, argument, parameter)
            stub.parameters.append(Parameter(parameter, annotation, not argument.required))
        if tool.signature and tool.function:
            _call(stub, tool, tool.signature, tool.function["name"])
        return stub


def _place(stub: Stub, argument: Argument, parameter: str) -> None:
    if argument.spread:
        stub.parts.setdefault("body", {})
        stub.others = parameter
    elif len(argument.at) == 1:
        stub.body = parameter
    else:
        stub.parts.setdefault(argument.at[0], {})[argument.at[1]] = parameter


def _call(stub: Stub, tool: Tool, signature: Signature, name: str) -> None:
    given = {a.name: p.name for a, p in zip(tool.arguments, stub.parameters, strict=True)}
    stub.signature = signature
    stub.function = (
        f"_instance.{name.partition('.')[2]}" if signature.takes_instance else f"_source.{name}"
    )
    for parameter in signature.annotations:
        value = given.get(parameter)
        if parameter in signature.optional:  # Only such a one can have been dropped.
            value = f"or_default({value or 'UNSET'}, _source.{name}, {literals.string(parameter)})"
        stub.passed.append(
            f"{value}" if parameter in signature.positional else f"{parameter}={value}"
        )


def _dotted_names(annotations: Iterable[str]) -> set[str]:
    code = re.sub(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "", "\n".join(annotations))
    return set(re.findall(r"[\w.]+", code))


def _owners(name: str) -> list[str]:
    steps = name.split(".")
    return [".".join(steps[:end]) for end in range(1, len(steps))]
