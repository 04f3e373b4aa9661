"""Spells an evaluated annotation as source code."""

import collections.abc
import enum
import sys
import types
import typing
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, get_args, get_origin


class _AbsorbsAnything(type):
    def __getitem__(cls, _: object) -> type:
        return cls

    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls


class Unresolved(metaclass=_AbsorbsAnything):
    """Stands in for a name, such as `db.Session[int]`, that exists only for type checkers."""


@dataclass
class Spelling:
    text: str = ""
    modules: set[str] = field(default_factory=set)  # What the text needs imported.


def metadata_of(annotation: Any) -> tuple[Any, ...]:
    """Return the `Annotated` extras of a type, also from under `| None` or a type alias."""
    if get_origin(annotation) is Annotated:
        return (*metadata_of(annotation.__origin__), *annotation.__metadata__)
    if _is_union(annotation):
        members = [member for member in get_args(annotation) if member is not types.NoneType]
        return metadata_of(members[0]) if len(members) == 1 else ()
    if type(annotation).__name__ == "TypeAliasType":
        return metadata_of(annotation.__value__)
    return ()


def spell(annotation: Any, quote: collections.abc.Callable[[str], str] = repr) -> Spelling:
    """Spell a type with full module names. What cannot be named from outside becomes `Any`."""
    spelling = Spelling()

    def named(thing: Any) -> str | None:
        module = getattr(thing, "__module__", "")
        name = getattr(thing, "__qualname__", None) or getattr(thing, "__name__", "")
        # Some classes live in a private module whose name depends on the version of Python.
        for home in (module.partition("._")[0], module):
            found: Any = sys.modules.get(home)
            for part in name.split("."):
                found = getattr(found, part, None)
            if found is thing and thing is not Unresolved and not isinstance(thing, typing.TypeVar):
                if home == "builtins":
                    return str(name)
                spelling.modules.add(home)
                return f"{home}.{name}"
        return None

    def literal(value: Any) -> str:
        if isinstance(value, enum.Enum):
            return f"{named(type(value))}.{value.name}"
        return quote(value) if isinstance(value, str) else repr(value)

    def text(node: Any) -> str:
        generic = getattr(node, "__pydantic_generic_metadata__", {})
        origin = get_origin(node) or generic.get("origin")
        members = get_args(node) or generic.get("args", ())
        if node is None or node is types.NoneType:
            return "None"
        if node is ...:
            return "..."
        if isinstance(node, list):
            return f"[{', '.join(map(text, node))}]"
        if origin is Annotated:
            return text(members[0])
        if _is_union(node):
            return " | ".join(sorted(dict.fromkeys(map(text, members)), key="None".__eq__))
        if origin is Literal:
            return f"{named(Literal)}[{', '.join(map(literal, members))}]"
        name = named(origin or node)
        if name is None:
            return text(Any)
        if not members and node == tuple[()]:
            return "tuple[()]"
        members = members or _implied_members(origin or node)
        return f"{name}[{', '.join(map(text, members))}]" if members else name

    spelling.text = text(annotation)
    return spelling


def _is_union(annotation: Any) -> bool:
    return get_origin(annotation) in (typing.Union, types.UnionType)


def _implied_members(bare: Any) -> tuple[Any, ...]:
    """`mypy --strict` wants `dict[Any, Any]` where a user may have written `dict`."""
    if bare is tuple:
        return (Any, ...)
    if bare in (dict, collections.abc.Mapping):
        return (Any, Any)
    if bare in (list, set, frozenset, collections.abc.Sequence, collections.abc.Iterable):
        return (Any,)
    return (Any,) * len(getattr(bare, "__parameters__", ()))
