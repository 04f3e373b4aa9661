"""A module's or a class's functions as candidates, and one function as a tool."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from toolcast.documents.nodes import Files
from toolcast.functions.annotations import spell
from toolcast.functions.signature import (
    EMPTY,
    Parameter,
    evaluate,
    find,
    takes_instance,
    tool_parameters,
)
from toolcast.marks import is_read_only
from toolcast.schemas import Schema
from toolcast_gen import naming, prose
from toolcast_gen.diagnostics import Diagnostics, Fatal, Place, Unusable
from toolcast_gen.functions.docstrings import read_docstring
from toolcast_gen.functions.json_schema import annotated_text, schema_of
from toolcast_gen.literals import string
from toolcast_gen.model import Argument, Candidate, Signature, Source, Tool
from toolcast_gen.schemas.flatten import Flattener
from toolcast_gen.schemas.parts import PartReader

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def read_functions(module: ModuleType, class_name: str, diagnostics: Diagnostics) -> Source:
    reader = _Reader(module, diagnostics, Flattener(diagnostics))
    candidates = []
    for name in _methods(module, class_name) if class_name else _functions(module):
        function, short = find(module, name), name.rpartition(".")[2]
        candidates.append(
            Candidate(
                name=short if short.isascii() else naming.snake(short) or "tool",
                source=f"{module.__name__}:{name}",
                place=_place(function, module),
                read_only=is_read_only(function),
                read=partial(reader.tool, name),
                deprecated=hasattr(function, "__deprecated__"),
            )
        )
    source = f"{module.__name__}:{class_name}" if class_name else module.__name__
    return Source(source, source, candidates, reader.flattener.definitions)


def _is_function(thing: Any) -> bool:
    inner = inspect.unwrap(thing) if callable(thing) and not isinstance(thing, type) else None
    return inspect.isfunction(inner) or inspect.ismethod(inner)


def _functions(module: ModuleType) -> Iterator[str]:
    listed = getattr(module, "__all__", None)
    for name in vars(module) if listed is None else dict.fromkeys(listed):
        thing: Any = getattr(module, name, None)
        if _is_function(thing):
            own = inspect.unwrap(thing).__module__ == module.__name__ and not name.startswith("_")
            if own or listed is not None:
                yield name


def _methods(module: ModuleType, class_name: str) -> Iterator[str]:
    owner = getattr(module, class_name, None)
    if not isinstance(owner, type):
        raise Fatal(f"{module.__name__} has no class named {class_name}.")
    # What a framework's base class brings along, such as pydantic's model_dump, is not a tool.
    package = owner.__module__.partition(".")[0]
    bases = [base for base in owner.__mro__ if base.__module__.partition(".")[0] == package]
    for name in dict.fromkeys(name for base in bases for name in vars(base)):
        if not name.startswith("_") and _is_function(getattr(owner, name, None)):
            yield f"{class_name}.{name}"


def _place(function: Callable[..., Any], module: ModuleType) -> Place:
    code = inspect.unwrap(function).__code__
    return Place(code.co_filename or module.__name__, f":{code.co_firstlineno}")


@dataclass
class _Reader:
    module: ModuleType
    diagnostics: Diagnostics
    flattener: Flattener

    def tool(self, name: str, media_type: str | None) -> Tool:
        source = f"{self.module.__name__}:{name}"
        if media_type:
            raise Fatal(f"{source} is a function, so it cannot have a media type.")
        function = find(self.module, name)
        try:
            parameters = tool_parameters(self.module, name)
        except Exception as error:  # Evaluating an annotation runs the user's code.
            raise Unusable(f"An annotation is invalid: {error}.", "unsupported-type") from None
        for parameter in parameters:
            _check(parameter)
        docstring = read_docstring(inspect.getdoc(function))
        schema = self._schema(name, [p for p in parameters if not p.injected], docstring.described)
        arguments = [
            Argument(p.name, (), {}, p.required, context=p.name)
            if p.injected
            else Argument(p.name, (p.name,), schema["properties"][p.name], p.required)
            for p in parameters
        ]
        return Tool(
            name="",
            source=source,
            description=prose.clean(docstring.text),
            read_only=is_read_only(function),
            arguments=arguments,
            schema=schema,
            function={
                "module": self.module.__name__,
                "name": name,
                "signature": {p.name: p.fingerprint() for p in parameters},
            },
            signature=self._signature(name, parameters),
        )

    def _schema(self, name: str, parameters: list[Parameter], described: dict[str, str]) -> Schema:
        written = _json_schema(parameters)
        for parameter in parameters:
            if parameter.name not in written["properties"]:
                raise Unusable(f"`{parameter.name}` has no JSON Schema.", "unsupported-type")
            if text := annotated_text(parameter.annotation) or described.get(parameter.name):
                written["properties"][parameter.name].setdefault("description", text)
        files = Files(Path(self.module.__file__ or self.module.__name__), written)
        # Each function has definitions of its own, since two classes may share a name.
        parts = PartReader(self.diagnostics, legacy=False, prefix=f"{name}.")
        flat = self.flattener.flatten(parts.read(files.top(files.root)))
        return {"type": "object", "properties": {}} | flat

    def _signature(self, name: str, parameters: list[Parameter]) -> Signature:
        function = find(self.module, name)
        is_async = inspect.iscoroutinefunction(function)
        returns = inspect.signature(function).return_annotation
        # A sync wrapper around an async function may or may not return an awaitable.
        known = returns is not EMPTY and is_async == inspect.iscoroutinefunction(
            inspect.unwrap(function)
        )
        returned = spell(evaluate(returns, function)[0] if known else Any, string)
        spelled = {p.name: spell(p.annotation, string) for p in parameters}
        modules = returned.modules.union(*(spelling.modules for spelling in spelled.values()))
        return Signature(
            annotations={parameter: spelling.text for parameter, spelling in spelled.items()},
            optional=frozenset(p.name for p in parameters if not p.required),
            positional=tuple(p.name for p in parameters if p.kind is p.kind.POSITIONAL_ONLY),
            returns=returned.text,
            modules=frozenset(modules),
            is_async=is_async,
            takes_instance=takes_instance(self.module, name),
        )


def _check(parameter: Parameter) -> None:
    if parameter.kind in _VARIADIC:
        stars = "*" if parameter.kind is _VARIADIC[0] else "**"
        raise Unusable(f"A model cannot fill `{stars}{parameter.name}`.", "variadic-parameter")
    if parameter.annotation is EMPTY:
        raise Unusable(f"`{parameter.name}` has no annotation.", "missing-annotation")
    if parameter.unresolved and not parameter.injected:
        reason = f"`{parameter.name}` needs `{parameter.unresolved[0]}`, which is not defined."
        raise Unusable(reason, "unresolved-annotation")


def _json_schema(parameters: list[Parameter]) -> Schema:
    try:
        return schema_of(parameters)
    except Exception as whole:  # pydantic has no one class for these, and runs the user's code.
        for parameter in parameters:
            try:
                schema_of([parameter])
            except Exception as error:
                reason = f"`{parameter.name}` cannot be read from JSON: {_cause(error)}"
                raise Unusable(reason, "unsupported-type") from None
        raise Unusable(_cause(whole), "unsupported-type") from None


def _cause(error: Exception) -> str:
    """The rest of pydantic's text is advice for authors of models."""
    return prose.first_sentence(str(error).partition("\n")[0])
