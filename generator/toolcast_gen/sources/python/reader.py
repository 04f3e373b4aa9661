"""Reads the functions of a module or a class into the neutral model."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial, partialmethod
from pathlib import Path
from types import ModuleType

from pydantic import PydanticUndefinedAnnotation
from pydantic.fields import FieldInfo

from toolcast.documents.nodes import DocumentFiles, Node
from toolcast.functions.annotations import TypeFormatter, metadata_of
from toolcast.functions.marks import is_read_only
from toolcast.functions.signature import (
    EMPTY,
    VARIADIC,
    InjectedField,
    SignatureParameter,
    SourceFunction,
    innermost,
    layers_of,
)
from toolcast.package.model import FunctionParameter, FunctionSpec, InjectedParameter
from toolcast.prose import first_sentence
from toolcast.schema.view import Schema
from toolcast_gen.diagnostics import Diagnostics, Fatal, Unusable
from toolcast_gen.model import Argument, Candidate, PythonTool, ReplySchema, Signature, Source, Tool
from toolcast_gen.schemas.flatten import Flattener
from toolcast_gen.schemas.parts import PartReader
from toolcast_gen.sources.python.application import guarded_routes
from toolcast_gen.sources.python.json_schema import (
    annotated_text,
    read_docstring,
    returned_schema,
    schema_of,
    unwritable_class,
)
from toolcast_gen.sources.python.modules import Member, members_of
from toolcast_gen.sources.python.secrets import hide_secret_default
from toolcast_gen.text import code, markdown, naming


def read_functions(module: ModuleType, class_name: str, diagnostics: Diagnostics) -> Source:
    reader = _FunctionReader(module, class_name, diagnostics, Flattener(diagnostics))
    candidates = [reader.candidate(member) for member in members_of(module, class_name)]
    source = f"{module.__name__}:{class_name}" if class_name else module.__name__
    return Source(source, source, candidates, reader.flattener.named_schemas)


@dataclass
class _FunctionReader:
    module: ModuleType
    class_name: str
    diagnostics: Diagnostics
    flattener: Flattener
    guarded_routes: dict[object, str] = field(default_factory=guarded_routes)

    def candidate(self, member: Member) -> Candidate:
        name = member.name
        function = SourceFunction.find(self.module, name)
        short = name.rpartition(".")[2]
        return Candidate(
            name=short if short.isascii() else naming.ascii_snake(short.casefold()) or "tool",
            origin=f"{self.module.__name__}:{name}",
            place=member.place,
            read_only=is_read_only(function.callable),
            read=partial(self._tool, member, function),
            read_reply=partial(self._reply, function),
            deprecated=hasattr(function.callable, "__deprecated__"),
        )

    def _tool(self, member: Member, function: SourceFunction, media_type: str | None) -> Tool:
        name = member.name
        origin = f"{self.module.__name__}:{name}"
        if media_type:
            raise Fatal(f"{origin} is a function, so it cannot have a media type.")
        if member.replaced_by:
            raise Unusable(f"It is a {member.replaced_by}, not a function.", "not-a-function")
        if reason := self.guarded_routes.get(innermost(function.callable)):
            raise Unusable(reason, "guarded-route")
        if inspect.isasyncgenfunction(function.callable):
            raise Unusable("An async generator has no result. Return a list.")
        parameters = _free_parameters(function)
        for parameter in parameters:
            _check(parameter, function)
        docstring = read_docstring(_documentation(function))
        visible = [parameter for parameter in parameters if not parameter.injected]
        written = _json_schema(visible)
        for parameter in visible:
            _complete(written, parameter, function, docstring.described)
        schema = self._flattened(name, written)
        if unwritable := unwritable_class(function.returns):
            message = f"{origin} returns {unwritable.__name__}, which cannot be written as JSON."
            self.diagnostics.warn("unwritable-result", member.place, message)
        formatter = TypeFormatter(code.string, imported_as={self.module.__name__: "_source"})
        free = {parameter.name for parameter in parameters}
        bound = [parameter for parameter in function.parameters if parameter.name not in free]
        return PythonTool(
            origin=origin,
            description=markdown.clean(docstring.text),
            arguments=list(_arguments(parameters, schema)),
            schema=schema,
            function=FunctionSpec(self.module.__name__, name, function.fingerprint()),
            bound={parameter.name: formatter.format(parameter.annotation) for parameter in bound},
            signature=self._signature(function, parameters, formatter),
        )

    def _flattened(self, name: str, written: Schema) -> Schema:
        # Each function has its own named schemas, since two classes may share a name.
        parts = PartReader(self.diagnostics, legacy=False, prefix=f"{name}.")
        flat = self.flattener.flatten(parts.read(self._node(written)))
        return {"type": "object", "properties": {}} | flat

    def _reply(self, function: SourceFunction) -> ReplySchema | None:
        written = returned_schema(function.returns)
        if written is None:
            return None
        unreported = Diagnostics()  # A result is never validated.
        flattener = Flattener(unreported, "reply")
        schema = flattener.flatten(PartReader(unreported, legacy=False).read(self._node(written)))
        return ReplySchema(schema, flattener.named_schemas)

    def _node(self, schema: Schema) -> Node:
        """Wrap pydantic's schema as a document, so that its references can be followed."""
        files = DocumentFiles(Path(self.module.__file__ or self.module.__name__), schema)
        return files.top(files.root)

    def _signature(
        self,
        function: SourceFunction,
        parameters: list[SignatureParameter],
        formatter: TypeFormatter,
    ) -> Signature:
        owner = formatter.format(getattr(self.module, self.class_name)) if self.class_name else ""
        annotations = {p.name: formatter.format(p.annotation) for p in parameters}
        returns = formatter.format(function.returns)
        return Signature(
            annotations=annotations,
            optional=frozenset(p.name for p in parameters if not p.required),
            positional=_positional(function, parameters),
            returns=returns,
            modules=frozenset(formatter.modules),
            is_async=function.is_async,
            takes_instance=function.takes_instance,
            owner=owner,
            is_shadowed=_is_shadowed(self.module),
        )


def _free_parameters(function: SourceFunction) -> list[SignatureParameter]:
    """Leave out what a partial has bound, which neither the model nor the stub passes."""
    try:
        parameters = function.parameters
    except ValueError:  # Its text would repeat the bound values.
        raise Unusable("Its partial binds arguments that the function does not take.") from None
    # The context may still replace the value that is bound to an injected parameter.
    return [p for p in parameters if not p.bound or (p.injected and not p.required)]


def _documentation(function: SourceFunction) -> str | None:
    """Return the outermost docstring, other than that of the `partial` class itself."""
    generic = (partial.__doc__, partialmethod.__doc__)
    layers = [layer for layer in layers_of(function.callable) if layer.__doc__ not in generic]
    return next(filter(None, map(inspect.getdoc, layers)), None)


def _positional(function: SourceFunction, parameters: list[SignatureParameter]) -> tuple[str, ...]:
    """Return the parameters that the stub must pass by position."""
    names = [p.name for p in parameters if p.kind is p.kind.POSITIONAL_ONLY]
    is_single_dispatch = hasattr(function.callable, "dispatch")  # It looks at `args[0]`.
    return tuple(names or [p.name for p in parameters[:1] if is_single_dispatch])


def _is_shadowed(module: ModuleType) -> bool:
    """Say whether the module's package binds its name to something else.

    After `from .search import search` in `app`, `import app.search as x` gives the function.
    """
    top, *steps = module.__name__.split(".")
    found: object = __import__(top)
    for step in steps:
        found = getattr(found, step, None)
    return found is not module


def _arguments(parameters: list[SignatureParameter], schema: Schema) -> Iterator[Argument]:
    for parameter in parameters:
        name = parameter.name
        if parameter.injected:
            yield Argument(name, InjectedParameter(), {}, parameter.required)
        elif name in schema["properties"]:
            yield Argument(
                name, FunctionParameter(name), schema["properties"][name], parameter.required
            )


def _check(parameter: SignatureParameter, function: SourceFunction) -> None:
    """Raise `Unusable` if a model could not fill this parameter."""
    name, problem = parameter.name, parameter.problem
    if parameter.kind in VARIADIC:
        reason = f"A model cannot fill `{VARIADIC[parameter.kind]}{name}`."
        if "<locals>" in innermost(function.callable).__qualname__:
            reason += " If a decorator adds it, use `functools.wraps` in the decorator."
        raise Unusable(reason, "variadic-parameter")
    if parameter.annotation is EMPTY and not parameter.injected:
        raise Unusable(f"`{name}` has no annotation.", "missing-annotation")
    if (info := parameter.default_field) and info.default_factory_takes_validated_data:
        raise Unusable(f"The default_factory of `{name}` takes an argument, and would get none.")
    if problem is None or parameter.injected:
        return
    if isinstance(problem, NameError):
        raise _unreadable(name, problem)
    raise Unusable(f"The annotation of `{name}` is invalid: {_cause(problem)}", "unsupported-type")


def _json_schema(parameters: list[SignatureParameter]) -> Schema:
    """Return the parameters' schema, or raise `Unusable` naming the one that has none."""
    try:
        return schema_of(parameters)
    except Exception as whole:  # pydantic raises many classes here, and runs the user's code.
        for parameter in parameters:
            try:
                schema_of([parameter])
            except Exception as error:
                raise _unreadable(parameter.name, error) from None
        raise Unusable(_cause(whole), "unsupported-type") from None


def _complete(
    schema: Schema,
    parameter: SignatureParameter,
    function: SourceFunction,
    described: dict[str, str],
) -> None:
    """Add a parameter's description to the function's schema, and remove a secret default."""
    name = parameter.name
    written = schema["properties"].get(name)  # `SkipJsonSchema` leaves it out.
    if written is None:
        if parameter.required:
            raise Unusable(f"`{name}` has no JSON Schema.", "unsupported-type")
        return
    if text := annotated_text(parameter.annotation) or described.get(name):
        written.setdefault("description", text)
    options = [item for item in metadata_of(parameter.annotation) if isinstance(item, FieldInfo)]
    in_repr = all(option.repr for option in options)
    hide_secret_default(written, innermost(function.callable), name, in_repr=in_repr)


def _unreadable(name: str, error: Exception) -> Unusable:
    if isinstance(error, InjectedField):
        return Unusable(str(error), "injected-field")
    if isinstance(error, NameError):
        reason = f"`{name}` needs `{error.name}`, which is not defined."
        if isinstance(error, PydanticUndefinedAnnotation):
            reason += " If it is an alias that refers to itself, make it a TypeAliasType."
        return Unusable(reason, "unresolved-annotation")
    return Unusable(f"`{name}` cannot be read from JSON: {_cause(error)}", "unsupported-type")


def _cause(error: Exception) -> str:
    """Return an error's first sentence, without memory addresses, for use in the manifest."""
    line = re.sub(r" at 0x[0-9a-fA-F]+", "", str(error).partition("\n")[0])
    return first_sentence(line).rstrip(".") + "."
