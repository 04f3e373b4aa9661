"""Functions with every kind of signature and parameter type. Each returns what it was given."""

import enum
import functools
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, TypeVar
from uuid import UUID

from pydantic import AliasPath, BaseModel, Field, field_validator
from typing_extensions import TypeAliasType, TypedDict

from toolcast import Injected, ToolError, read_only

T = TypeVar("T")
UserId = NewType("UserId", int)
Words = TypeAliasType("Words", list[str])


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Access(enum.Flag):
    READ = 1
    WRITE = 2


@dataclass
class Tree:
    name: str
    children: list["Tree"]


class Span(NamedTuple):
    label: str
    length: int


class Address(TypedDict):
    city: str


class Box(BaseModel, Generic[T]):
    content: T


class Cat(BaseModel):
    kind: Literal["cat"]
    name: str = Field(alias="petName")

    @field_validator("name")
    @classmethod
    def capitalised(cls, name: str) -> str:
        return name.capitalize()


class Dog(BaseModel):
    kind: Literal["dog"]
    trick: str = Field(validation_alias=AliasPath("tricks", 0))


@read_only
def scalars(raw: bytes, price: Decimal, key: UUID, day: date, at: time, wait: timedelta) -> Any:
    return [raw, price, key, day, at, wait]


def choices(
    size: Literal["s", "m"],
    colour: Colour,
    access: Access,
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]],
    either: int | str,
) -> Any:
    return [size, colour, access, pets, either]


def containers(ids: set[int], pair: tuple[str, float], by_id: dict[int, Colour], free: Any) -> Any:
    return [ids, pair, by_id, free]


def classes(
    tree: Tree, span: Span, address: Address, box: Box[date], user: UserId, words: Words
) -> Any:
    return [tree, span, address, box, user, words]


def defaults(
    count: Annotated[int, Field(ge=1)] = 3,
    due: date | None = date(2030, 1, 31),
    note: str | None = None,
    tags: list[str] = Field(default_factory=lambda: ["new"]),  # noqa: B008
) -> Any:
    return [count, due, note, tags]


def positions(first: int, second: int = 2, /, *, model_config: str, stubs: str = "s") -> Any:
    return [first, second, model_config, stubs]


def supplied(
    user: Injected[str], tenant: UUID, text: str, debug: bool = False, locale: Injected[str] = "en"
) -> Any:
    """`tenant` is hidden and `debug` is dropped."""
    return [user, tenant, text, debug, locale]


async def awaited(day: date) -> date:
    return day


def _listed(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return [function(*args, **kwargs)]

    return wrapper


@_listed
def decorated(day: date) -> Any:
    return day


def refusing(reason: str) -> None:
    raise ToolError(reason)


class Counter:
    def __init__(self, start: int) -> None:
        self._start = start

    def add(self, amount: int) -> int:
        return self._start + amount

    async def subtract(self, amount: int) -> int:
        return self._start - amount

    @staticmethod
    def double(amount: int) -> int:
        return amount * 2

    @classmethod
    def label(cls, suffix: str) -> str:
        return cls.__name__ + suffix
