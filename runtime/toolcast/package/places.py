"""Where an argument's value goes in a call.

A call to an HTTP tool looks like `{"path": {"id": 7}, "body": {"title": "Hi"}}`, and a call to a
function like `{"order": "A-1"}`. The `keys` of a place lead from the top of a call to the value.
"""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class RequestParameter:
    """A path, query, header or cookie parameter."""

    location: str
    name: str

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.location, self.name)


@dataclass(frozen=True)
class BodyField:
    """One declared field of an object body."""

    name: str

    @property
    def keys(self) -> tuple[str, ...]:
        return ("body", self.name)


@dataclass(frozen=True)
class OtherBodyFields:
    """The undeclared fields of an object body. The argument's keys are merged into the body."""

    keys = ("body",)


@dataclass(frozen=True)
class WholeBody:
    """A body that is passed as one argument, such as a list or a union."""

    keys = ("body",)


@dataclass(frozen=True)
class FunctionParameter:
    """A function's parameter that takes a JSON value."""

    name: str

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True)
class InjectedParameter:
    """A function's parameter that takes an object from the context. It is not part of the call."""

    keys = ()


ArgumentPlace = (
    RequestParameter
    | BodyField
    | OtherBodyFields
    | WholeBody
    | FunctionParameter
    | InjectedParameter
)


def place_in_request(keys: Sequence[str], *, spread: bool = False) -> ArgumentPlace:
    """Return the place of an HTTP tool's argument, from the way that a manifest stores it."""
    match keys:
        case ["body", name]:
            return BodyField(name)
        case [location, name]:
            return RequestParameter(location, name)
    return OtherBodyFields() if spread else WholeBody()


def place_in_function(keys: Sequence[str]) -> ArgumentPlace:
    """Return the place of a function tool's argument, from the way that a manifest stores it."""
    return FunctionParameter(keys[0]) if keys else InjectedParameter()
