"""Reads signatures whose annotations Python 3.14 evaluates only when they are asked for.

Such an annotation may use a name that exists only under `TYPE_CHECKING`, and asking for it raises.
It is then read as text, exactly as under `from __future__ import annotations`.
"""

import ast
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        with suppress(Exception):  # Evaluating runs the user's code.
            return inspect.signature(function)
        texts = inspect.signature(function, annotation_format=Format.STRING)
        values = inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
        # Python cannot give the text of a lambda, so an annotation that has one stays a value.
        parameters = [
            p if _is_code(p.annotation) else values[p.name] for p in texts.parameters.values()
        ]
        return texts.replace(parameters=parameters)

    def annotated_names(cls: type) -> list[str]:
        return list(inspect.get_annotations(cls, format=Format.FORWARDREF))

else:
    signature_of = inspect.signature

    def annotated_names(cls: type) -> list[str]:
        return list(inspect.get_annotations(cls))


def enclosing_names(function: Any) -> dict[str, Any]:
    """Return the variables of enclosing functions that deferred annotations use."""
    annotate = getattr(function, "__annotate__", None)
    found = {}
    if inspect.isfunction(annotate):
        for name, cell in zip(
            annotate.__code__.co_freevars, annotate.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # The variable was never assigned.
                found[name] = cell.cell_contents
    return found


def _is_code(annotation: Any) -> bool:
    try:
        ast.parse(annotation, mode="eval")
    except (SyntaxError, TypeError):
        return False
    return "__annotationlib_name_" not in annotation
