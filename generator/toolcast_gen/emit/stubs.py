"""The code of one stub: its signature and its body, and the signature of its handler."""

import keyword
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from toolcast.package.model import BodyField, OtherBodyFields, RequestParameter, WholeBody
from toolcast_gen.emit.lines import WIDTH, Annotation, Brackets, Code, format_code
from toolcast_gen.model.tools import PythonTool, Signature, Tool
from toolcast_gen.text import literals, prose

_MAX_SUMMARY = WIDTH - len('    """"""')


@dataclass(frozen=True)
class StubParameter:
    """One keyword parameter of a stub, and of the handler that may replace the stub."""

    name: str
    annotation: str
    optional: bool

    @property
    def in_stub(self) -> Annotation:
        if not self.optional:
            return Annotation(f"{self.name}: ", self.annotation)
        # Linters require None to be the last member of a union.
        or_unset, found = re.subn(r"(^| \| )None$", r"\1Unset | None", self.annotation)
        return Annotation(
            f"{self.name}: ", or_unset if found else f"{or_unset} | Unset", " = UNSET"
        )

    @property
    def in_handler(self) -> Annotation:
        return Annotation(f"{self.name}: ", self.annotation, " = ..." if self.optional else "")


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
    def _signature(self) -> Signature | None:
        return self.tool.signature if isinstance(self.tool, PythonTool) else None

    @property
    def summary(self) -> str:
        sentence = prose.first_sentence(self.tool.description or self.tool.origin)
        return prose.truncated(sentence, _MAX_SUMMARY)

    @property
    def heading(self) -> str:
        """The stub's `def` line or lines."""
        signature = self._signature
        lead = "async def" if signature and signature.is_async else "def"
        instance = (
            [f"_instance: {signature.owner}", "/"] if signature and signature.takes_instance else []
        )
        items = [*instance, *_keyword_only(parameter.in_stub for parameter in self.parameters)]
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
        signature = self._signature
        return format_code(self._call(signature) if signature else self._request(), depth=1)

    @property
    def has_defaults(self) -> bool:
        """Whether the stub may have to look up one of its function's defaults."""
        return bool(self._signature and self._signature.optional - self.pins.keys())

    @property
    def pins(self) -> dict[str, str]:
        """The JSON text of each parameter of a function that is pinned whole."""
        pinned = [one for one in self.tool.withheld if self._signature and len(one.keys) == 1]
        return {one.keys[0]: one.pin for one in pinned if one.pin is not None}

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
                items = [
                    original,
                    literals.string(parameter),
                    literals.string(self.pins[parameter]),
                ]
                passed.append(Brackets(f"{label}pinned_argument(", items, ")"))
            elif parameter in signature.optional:
                items = [value, original, literals.string(parameter)]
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
        items: list[Code] = [literals.string(self.tool.name), literals.string(self.tool.origin)]
        items += [_mapping(f"{part}=", names) for part, names in parts.items()]
        if fields or other_fields:
            items.append(Brackets("body=body_fields(", [_mapping("", fields), *other_fields], ")"))
        return Brackets("return Request(", [*items, *whole_body], ")")


def _keyword_only(parameters: Iterable[Annotation]) -> list[Code]:
    listed = list(parameters)
    return ["*", *listed] if listed else []


def _mapping(label: str, names: Mapping[str, str]) -> Brackets:
    items = [f"{literals.string(wire)}: {parameter}" for wire, parameter in names.items()]
    return Brackets(label + "{", items, "}")
