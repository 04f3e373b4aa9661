"""Loading a package whose functions have changed since it was generated."""

import importlib

import pytest

from tests.support import generate_into
from toolcast import SetupError

HEAD = """\
from typing import Annotated, Literal, Optional
from pydantic import Field
from toolcast import Injected
from typing_extensions import TypeAliasType
"""
ALIAS = "X = TypeAliasType('X', {})\ndef f(a: X): ..."


@pytest.fixture
def load_after(importable, write):
    def load(before, after):
        package = generate_into(importable, HEAD + before, name="drifting.py")
        write("drifting.py", HEAD + after)
        return package.toolset()

    return load


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def f(a: int): ...", "def f(b: int): ..."),
        ("def f(a: int): ...", "def f(a: str): ..."),
        ("def f(a: int): ...", "def f(a): ..."),
        ("def f(a: int): ...", "def f(a: 'int.nothing'): ..."),
        ("def f(a: int): ...", "def f(a: int, b: int = 1): ..."),
        ("def f(a: int): ...", "def f(a: Injected[int]): ..."),
        ("def f(a: int): ...", "def f(a: int, /): ..."),
        ("def f(a: int): ...", "def f(*a: int): ..."),
        ("def f(a: int): ...", "def g(a: int): ..."),
        ("def f(a: int): ...", "f = 1"),
        ("def f(a: int = 1): ...", "def f(a: int): ..."),
        ("def f(a: int, b: int, /): ...", "def f(b: int, a: int, /): ..."),
        ("async def f(): ...", "def f(): ..."),
        ("def f(a: int = Field(le=9)): ...", "def f(a: int = Field(le=5)): ..."),
        ("def f(a: list[int]): ...", "def f(a: list[Annotated[int, Field(gt=0)]]): ..."),
        (ALIAS.format("int"), ALIAS.format("str")),
    ],
)
def test_a_changed_signature_fails_and_says_how_to_regenerate(load_after, before, after):
    with pytest.raises(SetupError, match=r"drifting:f .*toolcast generate drifting -o "):
        load_after(before, after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def f(a: Optional[int]): ...", "def f(a: 'None | int'): ..."),
        ("def f(a: Literal[1, 2] | str): ...", "def f(a: str | Literal[2, 1]): ..."),
        ("def f(a: int = 1, b: int = 1): ...", "def f(b: int = 2, *, a: int = 2) -> int: ..."),
        ("def f(a: int): ...", "def f(a: Annotated[int, 'Words.']): ...\ndef g(): ..."),
    ],
)
def test_a_change_that_keeps_the_meaning_loads(load_after, before, after):
    assert load_after(before, after).names == ["f"]


def test_a_type_that_moved_to_another_module_is_a_change(write, importable):
    write("old_home.py", "import enum\nclass X(enum.Enum): A = 'a'")
    package = generate_into(importable, "from old_home import X\ndef f(a: X): ...", name="moved.py")
    (importable / "old_home.py").rename("new_home.py")
    write("moved.py", "from new_home import X\ndef f(a: X): ...")
    with pytest.raises(SetupError, match=r"`a` was old_home\.X and is new_home\.X"):
        package.toolset()


def test_a_toolset_loads_while_its_source_module_is_importing(write, importable):
    write("early/__init__.py")
    code = "import enum\nclass X(enum.Enum): A = 'a'\ndef f(a: X): ...\n"
    package = generate_into(importable, code, name="early/tools.py")
    write("early/tools.py", f"{code}import {package.folder.name} as made\ntools = made.toolset()")
    assert importlib.import_module("early.tools").tools.names == ["f"]
