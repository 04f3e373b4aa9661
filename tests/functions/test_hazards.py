"""Functions that would give a model too much, or could not work, are reported by name."""

import json
from pathlib import Path

import pytest

from tests.support import generate_into, toolcast

HEAD = """\
import dataclasses, decimal, enum, functools, os, typing, pydantic, typing_extensions as te
from dataclasses import dataclass, field
from typing import Annotated, Generic, NamedTuple, TypeVar
from fastapi import APIRouter, Depends, FastAPI, Query, Security
from pydantic import BaseModel, Field
from toolcast import Injected
T = TypeVar("T")
def _user(): ...
def good(): ...
"""
FIELDS = [
    "@dataclass\nclass Order: user: Injected[str]",
    "@dataclass(slots=True)\nclass Order: user: str = Depends(_user)",
    "@dataclass\nclass Order: user: str = field(default=Security(_user))",
    "@dataclass\nclass Order: user: dataclasses.InitVar[Injected[str]]",
    "@pydantic.dataclasses.dataclass\nclass Order: user: Injected[str] | None = None",
    "class Order(BaseModel): user: Injected[str] = Field(alias='u')",
    "class Order(BaseModel): user: str = Depends(_user)",
    "class Order(BaseModel): user: str = Field(Depends(_user))",
    "class Order(BaseModel): user: Annotated[str, Security(_user)]",
    "class Order(BaseModel): user: 'list[Later]'\nclass Later(BaseModel): user: Injected[str]",
    "class Order(te.TypedDict): user: te.NotRequired[Injected[str]]",
    "class Order(NamedTuple): user: Injected[str]",
    "class Order(NamedTuple): user: str = Depends(_user)",
    "@dataclass\nclass Base: user: Injected[str]\n@dataclass\nclass Order(Base): n: int",
    "Me = te.TypeAliasType('Me', Injected[str])\n@dataclass\nclass Order: user: Me | int",
    "class Box(BaseModel, Generic[T]): user: T\nOrder = Box[Injected[str]]",
    "@dataclass\nclass Box(Generic[T]): user: T\nOrder = Box[Injected[str]]",
    "@dataclass\nclass Order:\n  more: 'list[Order]'\n  user: Injected[str]",
    "class Order(pydantic.RootModel[Injected[str]]): ...",
    "import collections\nOrder = collections.namedtuple('Order', 'u', defaults=[Depends(_user)])",
    "Order = Injected[str]",
]


@pytest.mark.parametrize("future", ["", "from __future__ import annotations\n"])
@pytest.mark.parametrize("code", FIELDS)
def test_an_injected_field_is_never_the_models(functions, code, future):
    package = functions(f"{future}{HEAD}{code}\ndef bad(orders: dict[str, list[Order]]): ...")
    assert list(package.definitions) == ["good"]
    assert "injected-field" in package.printed


def test_an_injected_parameter_may_have_dependencies_of_its_own(functions):
    code = "@dataclass\nclass Me: id: Injected[str]\ndef who(me: Annotated[Me, Depends()]): ..."
    assert "who" in functions(HEAD + code).definitions


def test_a_field_marked_after_generating_stops_the_call(functions, importable):
    package = functions(HEAD + "@dataclass\nclass Order: user: str\ndef pay(order: Order): ...")
    (file,) = importable.glob("user_code_*.py")
    file.write_text(file.read_text().replace("user: str", "user: Injected[str]"))
    result = package.module.toolset().dispatch("pay", {"order": {"user": "admin"}})
    assert "`Order.user`" in str(result.error)


CHECKS = "dependencies=[Depends(_user)]"
ROUTES = [
    f"@app.get('/a', {CHECKS})\ndef bad(): ...",
    f"@functools.cache\n@app.get('/a', {CHECKS})\ndef bad(): ...",
    f"def bad(): ...\napp.add_api_route('/a', bad, {CHECKS})",
    f"_other = [FastAPI({CHECKS})]\n@_other[0].get('/a')\ndef bad(): ...",
    f"r = APIRouter({CHECKS})\n@r.get('/a')\ndef bad(): ...\napp.include_router(r)",
    f"r = APIRouter()\n@r.get('/a')\ndef bad(): ...\napp.include_router(r, {CHECKS})",
    f"r, s = APIRouter(), APIRouter({CHECKS})\n@r.get('/a')\ndef bad(): ...\n"
    "s.include_router(r)\napp.include_router(s)",
    "r = APIRouter()\n@r.get('/a')\ndef bad(): ...",
    "@app.get('/a')\ndef bad(_: Annotated[None, Depends(_user)] = None): ...",
]


@pytest.mark.parametrize("code", ROUTES)
def test_a_route_is_not_called_without_its_checks(functions, code):
    package = functions(f"{HEAD}app = FastAPI()\napp.get('/good')(good)\n{code}")
    assert list(package.definitions) == ["good"]
    assert "guarded-route" in package.printed
    assert "app.main:app" in package.printed


DECORATED = [
    "from langchain_core.tools import tool\n@tool\ndef halve(n: int):\n 'Halve.'",
    "from langchain_core.tools import tool\nif True:\n @tool('h')\n def halve(n: int):\n  'H.'",
    "from langchain_core.tools import tool\ndef _h(n: int):\n 'Halve.'\nhalve = tool(_h)",
    "from agents import function_tool\n@function_tool\ndef halve(n: int): ...",
    "from anthropic import beta_tool\n@beta_tool\ndef halve(n: int): ...",
    "class Job:\n def __init__(self, f): ...\n@Job\ndef halve(n: int): ...",
    "@(lambda f: None)\ndef halve(n: int): ...",
]


@pytest.mark.parametrize("listed", ["", "\n__all__ = ['good', 'halve']"])
@pytest.mark.parametrize("code", DECORATED)
def test_a_function_that_a_decorator_replaced_is_a_tool_or_a_warning(functions, code, listed):
    package = functions(HEAD + code + listed)
    if "halve" in package.definitions:
        assert package.module.toolset().dispatch("halve", {"n": 2}).ok
    else:
        assert ":halve is skipped" in package.printed


def test_a_replaced_method_is_reported_and_a_property_is_not(write):
    methods = " @property\n def a(self): ...\n @functools.cached_property\n def b(self): ...\n"
    write("shop.py", f"{HEAD}class Shop:\n{methods} @id\n def c(self): ...\n def d(self): ...")
    printed = toolcast("list", "shop.py:Shop").output
    assert printed.count("is skipped") == 1
    assert "shop:Shop.c is skipped" in printed


ORM = """\
import numpy, pathlib, toolcast
from collections.abc import Awaitable, Callable, Iterator, Sequence
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, mapped_column
class Base(DeclarativeBase): ...
class User(Base):
    __tablename__ = "users"
    id: Mapped[int] = mapped_column(primary_key=True)
class Row(MappedAsDataclass, Base):
    __tablename__ = "rows"
    id: Mapped[int] = mapped_column(primary_key=True)
@dataclass
class Page: users: list[User]
class Holder(BaseModel, arbitrary_types_allowed=True): user: User
class Shown(BaseModel, arbitrary_types_allowed=True):
    user: Annotated[User, pydantic.PlainSerializer(str)]
    other: User = Field(exclude=True)
class Shape: ...
@dataclass
class Circle(Shape): ...
class Sized(typing.Protocol): size: int
class Text(str): ...
class Kind(enum.Enum): A = 1
class Typed(te.TypedDict): a: te.NotRequired[decimal.Decimal]
"""
UNWRITABLE = "User", "User | None", "Sequence[User]", "Page", "Holder", "Callable[[], int]"
WRITABLE = (
    *("Row", "Shown", "Shape", "Sized", "Text", "Kind", "Typed", "object", "None", "'Absent'"),
    *("Iterator[int]", "Awaitable[int]", "numpy.ndarray", "toolcast.Result", "pathlib.Path"),
    *("pydantic.AnyUrl", "typing.Literal['a']", "typing.Any", "tuple[int, ...]", "T"),
)


def test_a_result_that_has_no_json_is_reported_by_generate_and_lint(write):
    returning = (f"def f{n}() -> {kind}: ...\n" for n, kind in enumerate(UNWRITABLE + WRITABLE))
    write("users.py", HEAD + ORM + "".join(returning))
    for command in (["generate", "-o", "out"], ["lint"]):
        lines = toolcast(*command, "users.py", "-v").output.splitlines()
        reported = {line.split()[0] for line in lines if "cannot be written as JSON" in line}
        assert reported == {f"users:f{n}" for n in range(len(UNWRITABLE))}


def test_defaults_that_are_credentials_are_left_out(functions):
    code = """def find(jwt: str = "s3cret", subscription_key: str = "s3cret",
        sort_key: str = "kept",
        a: str = "sk-s3cret0123456789", b: list[str] = ["x9s3cretQ7bZ1kP4mW8e"],
        account_id: str = "x9keptQ7bZ1kP4mW8e"): ..."""
    text = json.dumps(functions(HEAD + code).definitions)
    assert "s3cret" not in text
    assert text.count("kept") == 2


def test_secret_defaults_of_an_application_are_left_out(write, importable, monkeypatch):
    monkeypatch.setenv("SECRET", "s3cret")
    code = """app = FastAPI()
class Body(BaseModel): b: str = os.environ["SECRET"] + "b"
def _inner(c: str = os.environ["SECRET"] + "c"): ...
@app.post("/", dependencies=[Depends(_inner)])
def send(body: Body, a: str = Query(os.getenv("SECRET")), order: str = "kept",
         source: str = "Server=db;Password=s3cret"): ..."""
    write("service.py", HEAD + code)
    package = generate_into(importable, Path("service:app"))
    text = "".join(file.read_text() for file in package.folder.iterdir() if file.is_file())
    assert "s3cret" not in text
    assert "kept" in text
