"""Annotations that Python 3.14 defers give the same package as postponed ones on any version."""

import sys

import pytest

from tests.functions.calling import call
from tests.support import generate_into

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="Deferring is new in 3.14.")

HEAD = """
import dataclasses, functools, sqlite3, threading
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict
from fastapi import Depends
from pydantic import AfterValidator, BaseModel, Field
from toolcast import Injected
if TYPE_CHECKING:
    from db import Session

def _logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs): return function(*args, **kwargs)
    return wrapper
"""
MODULE = """
def plain(db: Injected[Session], day: date, n: Annotated[int, Field(gt=0)] = 1) -> Session:
    return [db, day.year, n]
def optional(db: Injected[Session[int] | None], kind: Literal["a", "b"] | None) -> "Session": ...
def subscripted(db: Injected[sqlite3.Cursor[int]], lock: Injected[threading.Lock | None]): ...
def dependency(db: Annotated[Session, Depends(_logged)], day: "date", days: list["date"]): ...
def later(a: Model, b: Row, c: Data) -> list[Session]: ...
@_logged
async def wrapped(db: Injected[Session], day: date) -> Session: ...
def _bound(db: Session, key: Session, day: date): ...
bound = functools.update_wrapper(functools.partial(_bound, 1, key=2), _bound)
def skipped(db: Session): ...
def skipped_field(a: Broken): ...

class Model(BaseModel):
    left: Model | None = None
    word: Annotated[str, "A word."] = "a"
class Row(TypedDict):
    model: Model
@dataclasses.dataclass
class Data:
    row: Row
    text: str = "b"
@dataclasses.dataclass
class Broken:
    db: Session
"""


def test_deferred_and_postponed_annotations_give_the_same_files(importable):
    deferred, postponed = (
        generate_into(importable, first + HEAD + MODULE, name="deferring.py")
        for first in ("", "from __future__ import annotations")
    )
    for file in postponed.folder.iterdir():
        assert (deferred.folder / file.name).read_text() == file.read_text()
    assert len(deferred.definitions) == 7
    assert "`db` needs `Session`, which is not defined" in deferred.printed


def test_a_function_with_an_undefined_name_can_be_called(functions):
    tools = functions(HEAD + MODULE).toolset(context={"db": "mine"})
    assert call(tools, "plain", day="2020-01-02") == ["mine", 2020, 1]


def test_a_lambda_or_a_local_type_may_be_beside_an_undefined_name(functions):
    code = """
def _make():
    Small = Annotated[int, Field(lt=5)]
    def f(db: Injected[Session], a: Small, b: Annotated[str, AfterValidator(lambda b: b * 2)]):
        return [a, b]
    return f
f = _make()
"""
    tools = functions(HEAD + code).toolset(context={"db": None})
    assert call(tools, "f", a=1, b="x") == [1, "xx"]
    assert not tools.dispatch("f", '{"a": 9, "b": "x"}').ok
