"""Checks that a function still has its generated signature, and builds its arguments."""

import importlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from toolcast import jsontext
from toolcast.caching import cached_property
from toolcast.codec.aliases import AliasFinder
from toolcast.codec.explain import MAX_PROBLEMS
from toolcast.codec.supplying import CONFLICT
from toolcast.errors import SetupError, mismatches, missing_from_context
from toolcast.functions.signature import SourceFunction, arguments_model, parameters_of
from toolcast.package.model import FunctionToolSpec, InjectedParameter
from toolcast.schema.paths import ValuePath
from toolcast.schema.view import Schema, branches_of, child_schemas, types_of


class Binding:
    """Converts the calls of one tool to its function's types.

    Creating it imports the function, and raises SetupError if the signature has changed.
    """

    def __init__(self, spec: FunctionToolSpec, remedy: str) -> None:
        function = _unchanged_function(spec, remedy)
        self.takes_instance = function.takes_instance
        self._spec = spec
        self._parameters = {parameter.name: parameter for parameter in function.parameters}

    def keywords(self, call: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Return the stub's keyword arguments, as instances of the annotated types."""
        values = self._visible_values(call) | self._hidden_values(call, context)
        found = {}
        for argument in self._spec.parameters:
            is_injected = isinstance(argument.place, InjectedParameter)
            available = context if is_injected else values
            if argument.name in available:
                found[argument.parameter] = available[argument.name]
            elif is_injected and self._parameters[argument.name].required:
                raise missing_from_context(self._spec.name, argument.name)
        return found

    def _visible_values(self, call: Mapping[str, Any]) -> dict[str, Any]:
        """Convert the values that the model wrote to their annotated types."""
        spec = self._spec
        given = {name: value for name, value in call.items() if name in self._visible_names}
        text = jsontext.dump(_quote_decimals(given, [spec.source_schema], spec.named_schemas))
        try:
            return _values(self._visible_model.model_validate_json(text, by_name=self._by_name))
        except ValidationError as error:
            problems = dict.fromkeys(self._problem(details, call) for details in error.errors())
            raise mismatches(list(problems)[:MAX_PROBLEMS]) from error

    def _problem(self, problem: ErrorDetails, call: Mapping[str, Any]) -> tuple[ValuePath, str]:
        """Describe an error for the model. A validator's message may quote a hidden field."""
        path, complaint = _path_of(problem, call), _complaint(problem)
        for supplied in self._spec.supplied:
            if supplied.is_sent and supplied.is_at(path):
                raise SetupError(f"The pinned or hidden `{supplied.path}` {complaint}")
        is_quoted = any(text in complaint for text in AliasFinder(self._spec).hidden_texts(call))
        return path, CONFLICT if is_quoted else complaint

    def _hidden_values(self, call: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Validate the context's own objects, since JSON would mask a secret or copy them."""
        if not self._hidden_names:
            return {}
        given = {name: context[name] for name in self._hidden_names if name in call}
        try:
            return _values(self._hidden_model.model_validate(given))
        except ValidationError as error:
            problem = error.errors()[0]
            raise SetupError(f"context[{problem['loc'][0]!r}] {_complaint(problem)}") from None

    @cached_property
    def _hidden_names(self) -> list[str]:
        return [v.argument.name for v in self._spec.supplied if v.argument and v.kind == "hidden"]

    @cached_property
    def _visible_names(self) -> list[str]:
        return [argument.name for argument in self._spec.arguments]

    @cached_property
    def _hidden_model(self) -> type[BaseModel]:
        return self._model_of(self._hidden_names)

    @cached_property
    def _visible_model(self) -> type[BaseModel]:
        return self._model_of(self._visible_names)

    @cached_property
    def _by_name(self) -> bool | None:
        """Accept field names if any alias is a path, since the schema then shows the name."""
        return _has_alias_path(self._visible_model.__pydantic_core_schema__) or None

    def _model_of(self, names: Iterable[str]) -> type[BaseModel]:
        return arguments_model(self._parameters[name] for name in names)


def _unchanged_function(spec: FunctionToolSpec, remedy: str) -> SourceFunction:
    """Import a tool's function. Raise SetupError if it is gone or its signature has changed."""
    module = importlib.import_module(spec.function.module)
    try:
        function = SourceFunction.find(module, spec.function.name)
        then, now = spec.function.signature, function.fingerprint()
        if function.is_partial and "self" in then.get("def", ""):
            # Format 1 took any partial in a class for a method, and may have missed its `async`.
            function = replace(function, takes_instance=True)
            now = function.fingerprint() | {"def": then["def"]}
    except (AttributeError, TypeError):
        raise SetupError(f"{spec.origin} no longer exists. {remedy}") from None
    changes = [
        f"`{name}` was {then.get(name, 'absent')} and is {now.get(name, 'absent')}"
        for name in then | now
        if then.get(name) != now.get(name)
    ]
    if changes:
        raise SetupError(
            f"The signature of {spec.origin} has changed since its tool was generated: "
            f"{'; '.join(changes)}. {remedy}"
        )
    return function


def _values(model: BaseModel) -> dict[str, Any]:
    """Return the values that were set, by parameter. The function's defaults fill the rest."""
    fields = type(model).model_fields
    return {str(fields[f].validation_alias): getattr(model, f) for f in model.model_fields_set}


def _path_of(problem: ErrorDetails, call: Mapping[str, Any]) -> ValuePath:
    """Return an error's place in the call, without the union branches that pydantic names."""
    path: list[str | int] = []
    value: Any = call
    for step in problem["loc"]:
        keys = range(len(value)) if isinstance(value, list) else value
        if isinstance(value, dict | list) and step in keys:
            path.append(step)
            value = value[step]  # type: ignore[index]
    if problem["type"] == "missing":
        path += problem["loc"][-1:]
    return tuple(path)


def _complaint(problem: ErrorDetails) -> str:
    return f"is invalid: {problem['msg'].removeprefix('Value error, ').rstrip('.')}."


def _has_alias_path(core: Any) -> bool:
    if isinstance(core, list | tuple):
        return any(map(_has_alias_path, core))
    if not isinstance(core, dict):
        return False
    alias = core.get("validation_alias")
    if isinstance(alias, list) and not any(isinstance(p, list) and len(p) == 1 for p in alias):
        return True
    return any(map(_has_alias_path, core.values()))


def _quote_decimals(value: Any, schemas: list[Schema], named_schemas: Mapping[str, Schema]) -> Any:
    """Write each `Decimal` as a string where a decimal is expected: pydantic would round it."""
    if isinstance(value, Decimal):
        branches = branches_of(schemas, named_schemas)
        formats = {branch.get("format") for branch in branches if "string" in types_of(branch)}
        return str(value) if formats == {"decimal"} else value

    def quoted(key: str | int, item: Any) -> Any:
        if not isinstance(item, dict | list | Decimal):
            return item
        return _quote_decimals(item, child_schemas(schemas, key, named_schemas), named_schemas)

    if isinstance(value, dict):
        return {key: quoted(key, item) for key, item in value.items()}
    return [quoted(index, item) for index, item in enumerate(value)]


def pinned_value(function: Callable[..., object], parameter: str, text: str) -> Any:
    """Return a pin's JSON text as a fresh instance of the parameter's type."""
    model = _model_of_parameter(function, parameter).model_validate_json(
        f"{{{jsontext.dump(parameter)}:{text}}}"
    )
    return getattr(model, next(iter(type(model).model_fields)))


@cache
def _model_of_parameter(function: Callable[..., object], parameter: str) -> type[BaseModel]:
    return arguments_model([parameters_of(function)[parameter]])
