"""A function's parameters with their annotations evaluated, and the pydantic model of them."""

import inspect
import sys
import types
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model
from pydantic.fields import FieldInfo

from toolcast.functions.annotations import Unresolved, metadata_of, spell
from toolcast.marks import INJECTED

EMPTY = inspect.Parameter.empty
_CONSTRAINTS = ("gt", "ge", "lt", "le", "multiple_of", "min_length", "max_length", "pattern")


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: inspect._ParameterKind
    annotation: Any  # A `Field(...)` given as the default is part of it.
    default: Any
    unresolved: tuple[str, ...]  # Names in the annotation that do not exist at run time.

    @property
    def injected(self) -> bool:
        return any(item is INJECTED for item in metadata_of(self.annotation))

    @property
    def required(self) -> bool:
        return self.default is EMPTY and self._field_with_default() is None

    def default_value(self) -> Any:
        field = self._field_with_default()
        if self.default is EMPTY and field:
            return field.get_default(call_default_factory=True, validated_data={})
        return self.default

    def fingerprint(self) -> str:
        """Spell what a generated package depends on, alike on every version of Python."""
        metadata = list(metadata_of(self.annotation))
        metadata += [inner for m in metadata if isinstance(m, FieldInfo) for inner in m.metadata]
        bounds = [
            f"{name}={getattr(item, name)}"
            for item in metadata
            for name in _CONSTRAINTS
            if getattr(item, name, None) is not None
        ]
        flags = {"injected": self.injected, "optional": not self.required}
        words = [word for word, holds in flags.items() if holds]
        return ", ".join([spell(self.annotation).text, *bounds, *words])

    def _field_with_default(self) -> FieldInfo | None:
        fields = [item for item in metadata_of(self.annotation) if isinstance(item, FieldInfo)]
        return next((field for field in reversed(fields) if not field.is_required()), None)


@cache
def parameters_of(function: Callable[..., Any]) -> dict[str, Parameter]:
    found = {}
    for name, declared in inspect.signature(function).parameters.items():
        annotation, unresolved = evaluate(declared.annotation, function)
        default = declared.default
        if isinstance(default, FieldInfo) and annotation is not EMPTY:
            annotation, default = Annotated[annotation, default], EMPTY
        found[name] = Parameter(name, declared.kind, annotation, default, unresolved)
    return found


def tool_parameters(module: types.ModuleType, name: str) -> list[Parameter]:
    """Return the parameters of `function` or `Class.method`, less a method's instance."""
    parameters = list(parameters_of(find(module, name)).values())
    return parameters[1:] if takes_instance(module, name) else parameters


def find(module: types.ModuleType, name: str) -> Any:
    found: Any = module
    for part in name.split("."):
        found = getattr(found, part)
    return found


def takes_instance(module: types.ModuleType, name: str) -> bool:
    owner, _, method = name.rpartition(".")
    if not owner:
        return False
    declared = inspect.getattr_static(find(module, owner), method)
    return not isinstance(declared, staticmethod | classmethod)


def evaluate(annotation: Any, function: Callable[..., Any]) -> tuple[Any, tuple[str, ...]]:
    """Evaluate one annotation. A name imported only for type checkers becomes `Unresolved`."""
    if annotation is EMPTY:
        return EMPTY, ()
    inner = inspect.unwrap(getattr(function, "func", function))  # `func`, for a partial.
    scope = getattr(inner, "__globals__", None) or vars(sys.modules[inner.__module__])
    known = {parameter.__name__: parameter for parameter in getattr(inner, "__type_params__", ())}
    owner = scope.get(getattr(inner, "__qualname__", "").rpartition(".")[0])
    known |= {k: v for k, v in getattr(owner, "__dict__", {}).items() if isinstance(v, type)}
    missing: dict[str, Any] = {}
    while True:
        holder = types.SimpleNamespace(__annotations__={"value": annotation})
        try:
            hints = typing.get_type_hints(holder, scope, known | missing, include_extras=True)
            return hints["value"], tuple(missing)
        except NameError as error:
            if error.name is None or error.name in missing:
                raise
            missing[error.name] = Unresolved


def arguments_model(parameters: Iterable[Parameter]) -> type[BaseModel]:
    """Each parameter's name is only an alias, so none can clash with an attribute of pydantic's."""
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(parameters):
        aliased: Any = Annotated[parameter.annotation, Field(validation_alias=parameter.name)]
        has_default = parameter.default is not EMPTY
        fields[f"argument_{index}"] = (aliased, parameter.default) if has_default else aliased
    return create_model("Arguments", **fields)
