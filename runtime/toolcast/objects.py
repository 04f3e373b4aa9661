"""Looks inside the application's own objects: those of a context, and those that tools return."""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta, tzinfo
from enum import Enum
from itertools import islice
from numbers import Number
from pathlib import PurePath
from types import BuiltinMethodType, MethodType, NoneType
from typing import Any
from uuid import UUID

from toolcast.names import snake

SCALARS = (NoneType, str, bytes, Number, Enum, UUID, PurePath, date, time, timedelta, tzinfo)
_MAX_VALUES = 1_000  # Searched for secrets in one argument. It may be large, and every call pays.
_PLAIN_TYPES = {NoneType, bool, int, float, str}  # These hold no secret, and are the most common.
_MAX_RECORD_DEPTH = 4
# Words for whom something is done. Saved runs depend on these two sets, so they must not change.
PARTIES = frozenset(
    "user username tenant account owner customer org organization member principal workspace team "
    "company project merchant shop seller actor caller who sudo".split()
)
_IDENTITY_WORDS = PARTIES.union(
    "id pk uid uuid sub name login email current subject number handle slug".split()
)


def is_secret(value: Any) -> bool:
    """Whether a value is a `SecretStr`, or of another class that has `get_secret_value`."""
    return hasattr(type(value), "get_secret_value")


def pydantic_fields(cls: Any) -> dict[str, Any] | None:
    """Return the fields of a pydantic model or dataclass, or None. It does not import pydantic."""
    return getattr(cls, "__pydantic_fields__", None)


def is_scalar(value: object) -> bool:
    """Whether a value is immutable and has no parts. pydantic's secret types count."""
    return isinstance(value, SCALARS) or is_secret(value)


def leaves_of(value: Any) -> Iterator[Any]:
    """Yield the scalars and the mutable objects in a value, looking inside immutable containers."""
    kind = type(value)
    if isinstance(value, tuple):
        children = list(value)
    elif isinstance(value, frozenset):
        children = sorted(value, key=repr)
    elif isinstance(value, MethodType | BuiltinMethodType):
        children = [value.__self__]
    elif hasattr(kind, "__dataclass_params__") and kind.__dataclass_params__.frozen:
        children = [getattr(value, name, None) for name in kind.__dataclass_fields__]
    elif pydantic_fields(kind) is not None and getattr(kind, "model_config", {}).get("frozen"):
        children = list(vars(value).values())
    else:
        yield value
        return
    for child in children:
        yield from leaves_of(child)


def is_identity_name(name: str) -> bool:
    """Whether a name says for whom something is done: `email`, `Stripe-Account`, `X-Shop-Id`."""
    name = snake(name)
    words = name.removeprefix("x_").split("_")
    if _IDENTITY_WORDS.issuperset(words) or name.endswith(("on_behalf_of", "act_as")):
        return True
    return name.removesuffix("_id").rpartition("_")[2] in PARTIES


def identity_of(
    value: Any, identifies: Callable[[str], bool] = is_identity_name, depth: int = _MAX_RECORD_DEPTH
) -> Any:
    """Return the fields that identify an object, such as a user's id. A session has none.

    That is every field of a record, and of any other object the attributes whose name `identifies`.
    A list or a set is left out, since it is usually a collection that other calls change.
    """
    if is_scalar(value):
        return value
    if not depth:
        return None
    if isinstance(value, tuple):
        return [identity_of(item, identifies, depth - 1) for item in value]
    found = _identifying_fields(value, identifies)
    return {name: identity_of(item, identifies, depth - 1) for name, item in found}


def user_identity(user: Any) -> Any:
    """Return what tells a `user` option's value from every other, also in another process."""
    if isinstance(user, dict):
        return {str(key): user_identity(item) for key, item in user.items()}
    if isinstance(user, list | tuple | Set):
        parts = list(map(user_identity, user))
        return sorted(parts, key=repr) if isinstance(user, Set) else parts
    if is_scalar(user):
        return user.get_secret_value() if is_secret(user) else user
    return identity_of(user) or identity_of(object.__getstate__(user)) or str(user)


def user_kind(user: Any) -> list[Any]:
    """Return what `user_identity` misses of objects: the name of a class, and private ids."""
    if is_scalar(user):
        return []
    if type(user) in (dict, list, tuple):
        return [found for child in children_of(user) for found in user_kind(child)]
    private = {name: item for name, item in getattr(user, "__dict__", {}).items() if name[0] == "_"}
    ids = {name: identity_of(private[name]) for name in private if is_identity_name(name)}
    return [type(user).__name__, ids]


def _identifying_fields(value: Any, identifies: Callable[[str], bool]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from ((str(key), item) for key, item in list(value.items()))
        return
    if isinstance(value, Mapping):  # It may be a cache or a store, so not every key counts.
        yield from ((key, value[key]) for key in value if isinstance(key, str) and identifies(key))
    kind = type(value)
    if is_dataclass(value):
        names = [field.name for field in fields(value) if field.compare]
    elif (declared := pydantic_fields(kind)) is not None:
        names = [*declared, *(getattr(value, "__pydantic_extra__", None) or ())]
    elif hasattr(kind, "__attrs_attrs__"):
        names = [field.name for field in kind.__attrs_attrs__ if field.eq]
    else:  # A session or a client has counters and settings, which differ in each process.
        names = [name for name in dir(value) if not name.startswith("_") and identifies(name)]
    for name in names:
        with suppress(Exception):  # A property runs the application's code.
            yield name, getattr(value, name)


def secret_texts(argument: Any) -> Iterator[str]:
    """Yield each secret in an argument, looking inside collections, dataclasses and models."""
    values, room = [argument], _MAX_VALUES
    for value in values:  # The list grows, so the values nearest the top are seen first.
        if is_secret(value):
            yield from _as_texts(value.get_secret_value())
        else:
            children = list(islice(children_of(value), room))
            room -= len(children)
            values += [child for child in children if type(child) not in _PLAIN_TYPES]


def children_of(value: Any) -> Iterable[Any]:
    """Return what a collection, a dataclass or a pydantic model holds."""
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if pydantic_fields(type(value)) is not None and hasattr(value, "__dict__"):
        return list(vars(value).values())
    return (getattr(value, name, None) for name in getattr(type(value), "__dataclass_fields__", ()))


def _as_texts(secret: Any) -> list[str]:
    if isinstance(secret, bytes):  # A result has bytes as base64, and a message has their repr.
        encoded = base64.urlsafe_b64encode(secret).decode()
        return [secret.decode(errors="replace").strip(), encoded, repr(secret)[2:-1]]
    return [secret.strip()] if isinstance(secret, str) else []
