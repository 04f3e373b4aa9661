"""Reads a function's parameters, through decorators and partials, and builds a pydantic model."""

import builtins
import inspect
import re
import sys
import types
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial, partialmethod
from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model
from pydantic.fields import FieldInfo

from toolcast.errors import SetupError
from toolcast.functions.annotations import (
    FingerprintFormatter,
    Unresolved,
    enclosing_names,
    evaluate,
    metadata_of,
    nested_types,
    signature_of,
)
from toolcast.functions.marks import INJECTED, is_dependency

EMPTY = inspect.Parameter.empty
VARIADIC = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_NOT_JSON = object()


class InjectedField(SetupError):
    """`Injected` or `Depends` stands inside a parameter's type, where nothing would inject it."""


@dataclass(frozen=True)
class SignatureParameter:
    """One parameter of a function, with its annotation evaluated."""

    name: str
    kind: inspect._ParameterKind
    annotation: Any  # Includes a `Field(...)` that was given as the default.
    default: Any
    problem: Exception | None  # Why the annotation, or a part of it, could not be evaluated.
    bound: bool  # `functools.partial` has given it a value.

    @property
    def injected(self) -> bool:
        """Whether the application supplies it: it is `Injected`, or a FastAPI dependency."""
        return _is_supplied(self.annotation, self.default)

    def check_nothing_injected_inside(self) -> None:
        """Raise `InjectedField` if a field or an item of this parameter is marked as injected."""
        for node, holder in nested_types(self.annotation):
            if _is_supplied(node, holder and holder.default):
                part = f"`{holder.owner.__name__}.{holder.name}`" if holder else "a type"
                raise InjectedField(
                    f"In `{self.name}`, {part} is marked as the application's to supply, but only "
                    "a whole parameter can be, so the model would set it."
                )

    @property
    def has_default(self) -> bool:
        return self.default is not EMPTY or self.default_field is not None

    @property
    def required(self) -> bool:
        """`Depends(...)` is written as a default, but only FastAPI can turn it into a value."""
        return not self.has_default or is_dependency(self.default)

    @property
    def shown_default(self) -> Any:
        """The default to give pydantic: `...` for none, and a placeholder if a factory makes it."""
        if self.default is not EMPTY:
            return _NOT_JSON if self.default is ... else self.default
        if field := self.default_field:
            return _NOT_JSON if field.default_factory else field.default
        return ...

    def default_value(self) -> Any:
        if is_dependency(self.default):  # A package of format 1 can take it for a default.
            raise SetupError(
                f"`{self.name}` is a FastAPI dependency. Run `toolcast generate`, and pass it in "
                "the context."
            )
        if self.default is EMPTY and (field := self.default_field):
            return field.get_default(call_default_factory=True)
        return self.default

    @property
    def default_field(self) -> FieldInfo | None:
        fields = [item for item in metadata_of(self.annotation) if isinstance(item, FieldInfo)]
        return next((field for field in reversed(fields) if not field.is_required()), None)


@dataclass(frozen=True)
class SourceFunction:
    """A module's `function` or `Class.method`, as imported in this process."""

    callable: Callable[..., Any]
    takes_instance: bool

    @classmethod
    def find(cls, module: types.ModuleType, name: str) -> "SourceFunction":
        class_name, _, attribute = name.rpartition(".")
        if not class_name:
            return cls(getattr(module, name), takes_instance=False)
        owner = getattr(module, class_name)
        declared = inspect.getattr_static(owner, attribute)
        if isinstance(declared, partialmethod):
            declared = declared.func
        on_class = isinstance(declared, staticmethod | classmethod | partial)
        return cls(getattr(owner, attribute), takes_instance=not on_class)

    @property
    def is_partial(self) -> bool:
        return any(isinstance(layer, partial | partialmethod) for layer in layers_of(self.callable))

    @property
    def is_async(self) -> bool:
        # Before 3.13, Python does not look inside a partialmethod.
        if isinstance(method := _wrapped_by(self.callable), partialmethod):
            return inspect.iscoroutinefunction(method.func)
        return inspect.iscoroutinefunction(self.callable)

    @property
    def parameters(self) -> list[SignatureParameter]:
        """The parameters, without a method's `self`."""
        parameters = list(parameters_of(self.callable).values())
        is_self = parameters and parameters[0].kind not in VARIADIC
        return parameters[1:] if self.takes_instance and is_self else parameters

    @property
    def returns(self) -> Any:
        declared = signature_of(self.callable).return_annotation
        # A sync wrapper around an async function may or may not return an awaitable.
        is_known = self.is_async == inspect.iscoroutinefunction(innermost(self.callable))
        if declared is EMPTY or not is_known:
            return Any
        return _evaluated(declared, _scope(self.callable))[0]

    def fingerprint(self) -> dict[str, str]:
        """Describe the signature as text, which is the same on every version of Python.

        The manifest stores it, so that loading a package can detect a changed function.
        """
        found = {}
        for position, parameter in enumerate(self.parameters, start=1):
            traits = {
                FingerprintFormatter().format(parameter.annotation): True,
                # `Depends` gets no special treatment, to match fingerprints of format 1.
                "injected": _is_marked_injected(parameter.annotation),
                "optional": parameter.has_default,
                f"position {position}": parameter.kind is inspect.Parameter.POSITIONAL_ONLY,
                "variadic": parameter.kind in VARIADIC,
            }
            found[parameter.name] = ", ".join(trait for trait, holds in traits.items() if holds)
        kinds = {"async": self.is_async, "self": self.takes_instance}
        if words := [word for word, holds in kinds.items() if holds]:
            found["def"] = ", ".join(words)  # `def` is a keyword, so no parameter has that name.
        return found


@lru_cache(maxsize=4096)  # Bounded, since each read of a partialmethod makes a new function.
def parameters_of(function: Callable[..., Any]) -> dict[str, SignatureParameter]:
    """Return a function's parameters by name, with their annotations evaluated."""
    found = {}
    scope, bound = _scope(function), _bound_names(function)
    for name, declared in signature_of(function).parameters.items():
        annotation, problem = _evaluated(declared.annotation, scope)
        default = declared.default
        if isinstance(default, FieldInfo) and annotation is not EMPTY:
            annotation, default = Annotated[annotation, default], EMPTY
        found[name] = SignatureParameter(
            name, declared.kind, annotation, default, problem, name in bound
        )
    return found


def arguments_model(parameters: Iterable[SignatureParameter]) -> type[BaseModel]:
    """Build a pydantic model with a field for each parameter.

    A parameter's name is only the field's alias, so that it cannot clash with a `BaseModel` member.
    """
    fields: dict[str, Any] = {}
    for parameter in parameters:
        parameter.check_nothing_injected_inside()
        # The stub supplies the defaults, so pydantic must not create or validate them.
        field = Field(  # type: ignore[call-overload]
            parameter.shown_default,
            default_factory=None,
            validate_default=False,
            validation_alias=parameter.name,
        )
        fields[f"argument {parameter.name}"] = (parameter.annotation, field)
    return create_model("Arguments", **fields)


def _scope(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the names that a function's annotations can use."""
    inner = innermost(function)
    in_module = getattr(inner, "__globals__", None) or vars(sys.modules[inner.__module__])
    owner = in_module.get(getattr(inner, "__qualname__", "").rpartition(".")[0])
    # A method named `list` or `date` must not hide the type.
    in_class = {
        name: value
        for name, value in getattr(owner, "__dict__", {}).items()
        if isinstance(value, type) or not (name in in_module or hasattr(builtins, name))
    }
    variables = [v for holder in (owner, inner) for v in getattr(holder, "__type_params__", ())]
    by_name = {variable.__name__: variable for variable in variables}
    return {**in_module, **enclosing_names(inner), **in_class, **by_name}


def _evaluated(annotation: Any, scope: dict[str, Any]) -> tuple[Any, Exception | None]:
    """Return an annotation's value, and the error if some of it could not be evaluated."""
    if annotation is EMPTY:
        return EMPTY, None
    try:
        value, missing = evaluate(annotation, scope)
    except Exception as error:  # Evaluating runs the user's code.
        return _marker_only(annotation, scope), error
    return value, NameError(name=missing[0]) if missing else None


def _marker_only(annotation: Any, scope: dict[str, Any]) -> Any:
    """Return a stand-in for an annotation that failed to evaluate, keeping any `Injected`."""
    text = annotation if isinstance(annotation, str) else ""
    head = re.match(r"[\w.]+(?=\[)", text)
    try:
        outer = evaluate(head[0], scope)[0] if head else annotation
    except Exception:
        return Unresolved
    return Annotated[Unresolved, INJECTED] if _is_marked_injected(outer) else Unresolved


def _is_supplied(annotation: Any, default: Any) -> bool:
    """Say whether a parameter or a field is `Injected`, or is a FastAPI dependency."""
    marks = [default, *metadata_of(annotation)]
    marks += [mark.default for mark in marks if isinstance(mark, FieldInfo)]
    return any(mark is INJECTED or is_dependency(mark) for mark in marks)


def _is_marked_injected(annotation: Any) -> bool:
    return any(item is INJECTED for item in metadata_of(annotation))


def layers_of(function: Callable[..., Any]) -> list[Any]:
    """Return `function` and everything that it wraps, from the outside in."""
    layers: list[Any] = [function]
    while (inner := _wrapped_by(layers[-1])) is not None:
        if len(layers) > 100:  # A mock or a proxy can have a `__wrapped__` at every depth.
            raise TypeError("A function's wrappers never end.")
        layers.append(inner)
    return layers


def innermost(function: Callable[..., Any]) -> Any:
    """Return the function that was written with `def`."""
    return layers_of(function)[-1]


def _bound_names(function: Callable[..., Any]) -> set[str]:
    """Return the parameters to which a partial, at any depth, has given a value."""
    names: set[str] = set()
    for layer in reversed(layers_of(function)):
        if isinstance(layer, partial | partialmethod):
            # `inspect.signature` leaves out what is bound by position, unless
            # `functools.update_wrapper` has sent it past the partial.
            if hasattr(layer, "__wrapped__"):
                parameters = signature_of(layer.func).parameters.values()
                free = [p.name for p in parameters if p.kind in _POSITIONAL and p.name not in names]
                names.update(free[: len(layer.args)])
            names.update(layer.keywords)
    return names


def _wrapped_by(layer: Any) -> Any:
    if isinstance(layer, partial | partialmethod):
        return layer.func
    if inspect.ismethod(layer):
        return layer.__func__
    # A partialmethod is read from its class as a plain function, which points back at it.
    # `functools.wraps` copies that pointer to a decorator, so `__wrapped__` is tried first.
    for attribute in ("__wrapped__", "__partialmethod__", "_partialmethod"):
        if (inner := getattr(layer, attribute, None)) is not None:
            return inner
    return None
