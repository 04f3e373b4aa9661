"""The classes and aliases that the signatures under test use."""

import dataclasses
import enum
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, NotRequired, TypeVar

import pydantic
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, RootModel
from pydantic.alias_generators import to_camel
from typing_extensions import TypeAliasType, TypedDict

T = TypeVar("T")
UserId = NewType("UserId", int)
Small = TypeAliasType("Small", Annotated[int, Field(lt=10)])
Pair = TypeAliasType("Pair", tuple[T, T], type_params=(T,))
Nest = TypeAliasType("Nest", "int | list[Nest]")


class Color(enum.Enum):
    RED = "red"
    BLUE = 'deep "blue"'


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Point(NamedTuple):
    x: int
    label: str = "origin"


class Query(TypedDict):
    text: str
    year: NotRequired[int | None]


@dataclasses.dataclass(frozen=True)
class Tagged:
    tags: frozenset[str] = frozenset("abcdef")
    size: int | None = 3


@dataclasses.dataclass
class Derived:
    side: int
    scale: dataclasses.InitVar[int] = 1
    area: int = dataclasses.field(init=False, default=0)

    def __post_init__(self, scale: int) -> None:
        self.area = self.side**2 * scale


@pydantic.dataclasses.dataclass
class Checked:
    count: int = Field(default=1, gt=0)


class Camel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)
    first_name: str


class Aliased(BaseModel):
    one: int = Field(default=0, validation_alias="uno")
    two: int = Field(default=0, validation_alias=AliasChoices("dos", "deux"))
    uno: int = Field(default=0, validation_alias="ein")


class Pathed(BaseModel):
    city: str = Field(default="", validation_alias=AliasPath("address", "city"))


class ByName(BaseModel):
    model_config = ConfigDict(validate_by_alias=False, validate_by_name=True)
    size: int = Field(default=0, alias="Size")


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    name: str


class Exact(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    color: Color
    span: tuple[int, int]


class Empty(BaseModel):
    pass


class Shouted(BaseModel):
    word: str

    @pydantic.field_validator("word")
    @classmethod
    def shout(cls, word: str) -> str:
        if not word:
            raise ValueError("say something")
        return word.upper()


class Page(BaseModel, Generic[T]):
    items: list[T]


class Tree(BaseModel):
    name: str
    left: "Tree | None" = None


class Names(RootModel[list[str]]):
    pass


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    lives: int = 1


class Free(BaseModel):
    data: Any
    note: Any = "none"


Pet = Annotated[Cat | Dog, Field(discriminator="kind")]
