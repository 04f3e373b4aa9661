"""Keeps defaults that may be secrets out of the generated files.

A default is written into the tool's definition, which is committed and sent to a model. Leaving one
out costs little: the function still applies it. No check reads this process's environment, so the
result is the same on every machine.
"""

import ast
import inspect
import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from toolcast.functions.annotations import nested_types, own_annotations
from toolcast.functions.signature import innermost, parameters_of
from toolcast.jsontext import dump, scalars_in
from toolcast.names import is_credential_name, looks_like_credential
from toolcast.objects import is_secret, pydantic_fields
from toolcast.schema.view import Schema

_ENVIRONMENT = {"environ", "getenv", "BaseSettings"}
_LETTERS_AND_DIGITS = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[^\s/]{8,}")
_SETTING = re.compile(r"(?:^|[?&;\s])([\w-]++)(?:=|: )[^&;\s]")


def holds_secret(value: Any, name: str = "") -> bool:
    """Say whether a default is, or has inside it, something that looks like a secret."""
    if isinstance(value, dict):
        return any(
            (is_credential_name(str(key)) and _has_text(item)) or holds_secret(item, str(key))
            for key, item in value.items()
        )
    if fields := _fields_of(type(value)):
        items = {name: getattr(value, name, None) for name in fields}
        return any(
            (_has_text(item) and _is_declared_secret(type(value), name)) or holds_secret(item, name)
            for name, item in items.items()
        )
    if isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str):
        return holds_secret(value[0], name) or holds_secret({value[0]: value[1]})  # As a header.
    if isinstance(value, list | tuple | set | frozenset):
        return any(holds_secret(item, name) for item in value)
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return is_secret(value) or _is_secret_text(text, name)


def _is_secret_text(text: str, name: str) -> bool:
    """Also look at the parts of a URL or a connection string."""
    # `key` or `pass` alone is an ordinary name, until its value is no word.
    if is_credential_name(name, is_header=True) and _LETTERS_AND_DIGITS.fullmatch(text):
        return True
    if any(map(is_credential_name, _SETTING.findall(text))):
        return True
    parts = re.split("[/@?&=]", text) if "://" in text else []
    return any(looks_like_credential(part, name) for part in [text, *parts])


def secret_defaults(function: Any) -> Iterator[Any]:
    """Yield the secrets among the defaults of a function, and of the classes that it takes."""
    try:
        parameters = parameters_of(function).values()
    except (TypeError, ValueError, AttributeError):  # It has no signature that can be read.
        return
    for parameter in parameters:
        defaults = [(innermost(function), parameter.name, parameter.shown_default)]
        fields = (field for _, field in nested_types(parameter.annotation) if field)
        defaults += [(field.owner, field.name, field.default) for field in fields]
        for owner, name, default in defaults:
            if not _has_text(default):
                continue
            if _is_declared_secret(owner, name) or holds_secret(default, name):
                yield default


def hide_secret_default(schema: Schema, owner: Any, name: str, *, in_repr: bool = True) -> None:
    """Remove the default of a parameter or a field if its declaration marks it as a secret.

    `owner` is the function or the class that declares `name`.
    """
    if _has_text(schema.get("default")):
        is_secret_type = '"format":"password"' in dump(schema)
        looks_secret = is_secret_type or holds_secret(schema["default"], name)
        if looks_secret or not in_repr or _is_declared_secret(owner, name):
            del schema["default"]


def _is_declared_secret(owner: Any, name: str) -> bool:
    if not getattr(_fields_of(owner).get(name), "repr", True):
        return True
    words = {name, *_words_in_default(owner, name)}
    words |= {base.__name__ for base in getattr(owner, "__mro__", ())} & _ENVIRONMENT
    return bool(words & _ENVIRONMENT) or any(map(is_credential_name, words))


def _fields_of(cls: Any) -> dict[str, Any]:
    """Return the fields of a pydantic model, a dataclass or a named tuple."""
    declared = pydantic_fields(cls) or getattr(cls, "__dataclass_fields__", {})
    return declared or dict.fromkeys(getattr(cls, "_fields", ()))


def _has_text(value: Any) -> bool:
    """A number, a flag or an empty string is not taken for a secret."""
    return any(isinstance(part, str | bytes) and part for part in scalars_in(value))


def _words_in_default(owner: Any, name: str) -> set[str]:
    """Return the names in a default's source code, following the module's own constants."""
    if isinstance(owner, type):  # The field may be inherited.
        declares = (base for base in owner.__mro__ if name in own_annotations(base))
        owner = next(declares, owner)
    try:
        expressions = _expressions(inspect.getsource(sys.modules[owner.__module__]))
    except (AttributeError, KeyError, OSError, TypeError, SyntaxError):  # The module has no source.
        return set()
    words: set[str] = set()
    pending = list(expressions.get((getattr(owner, "__name__", ""), name), ()))
    while pending:
        for node in ast.walk(pending.pop()):
            if isinstance(node, ast.Attribute):
                words.add(node.attr)
            elif isinstance(node, ast.Name) and node.id not in words:
                words.add(node.id)
                pending += expressions.get(("", node.id), ())
    return words


@lru_cache(maxsize=16)
def _expressions(source: str) -> dict[tuple[str, str], list[ast.expr]]:
    """Return a module's defaults and constants, by the name of their owner and their own."""
    found: dict[tuple[str, str], list[ast.expr]] = {}
    for node in ast.walk(ast.parse(source)):
        for name, value in _declared_in(node):
            if value is not None:
                found.setdefault((getattr(node, "name", ""), name), []).append(value)
    return found


def _declared_in(node: ast.AST) -> Iterator[tuple[str, ast.expr | None]]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        given = node.args
        positional = reversed([*given.posonlyargs, *given.args])
        yield from zip((arg.arg for arg in positional), reversed(given.defaults), strict=False)
        yield from zip((arg.arg for arg in given.kwonlyargs), given.kw_defaults, strict=True)
    elif isinstance(node, ast.Module | ast.ClassDef):
        for line in node.body:
            if isinstance(line, ast.Assign | ast.AnnAssign):
                targets = line.targets if isinstance(line, ast.Assign) else [line.target]
                yield from ((ast.unparse(target), line.value) for target in targets)
