"""What `generate` says of a function or a module that it cannot use."""

import sys

import pytest

from tests.support import toolcast
from toolcast_gen.diagnostics import REMEDIES

HEAD = """\
from __future__ import annotations
import dataclasses, enum, functools, socket, typing, pydantic
from decorators import careless
class Opaque: ...
class Color(enum.Enum): RED = "red"
class Old(typing.TypedDict): a: int
@dataclasses.dataclass
class Holder: a: Absent
Loop = typing.Union[int, list["Loop"]]
def good(): ...
"""
SKIPPED = [
    ("def bad(a): ...", "missing-annotation", "`a` has no annotation"),
    ("@functools.cache\ndef bad(a=1): ...", "missing-annotation", "`a`"),
    ("def bad(*rest: int): ...", "variadic-parameter", "`*rest`"),
    ("def bad(**rest: int): ...", "variadic-parameter", "`**rest`"),
    ("@careless\ndef bad(a: int): ...", "variadic-parameter", "functools.wraps"),
    ("def bad(a: int, b: list[Opaque]): ...", "unsupported-type", "`b`"),
    ("def bad(a: typing.Callable[[], int]): ...", "unsupported-type", "`a`"),
    ("def bad(a: type[int]): ...", "unsupported-type", "`a`"),
    ("def bad(a: object()): ...", "unsupported-type", "`a`"),
    ("def bad(a: socket.nothing): ...", "unsupported-type", "no attribute 'nothing'"),
    ("def bad(a: 'two words'): ...", "unsupported-type", "`a`"),
    ("def bad(a: typing.Literal[Color.RED]): ...", "unsupported-type", "StrEnum"),
    ("def bad(a: Loop): ...", "unresolved-annotation", "TypeAliasType"),
    ("async def bad(): yield", "unusable-operation", "Return a list"),
    (
        "def bad(a: int = pydantic.Field(default_factory=lambda d: 1)): ...",
        "unusable-operation",
        "`a`",
    ),
    ("def bad(a: list[Absent]): ...", "unresolved-annotation", "`Absent`"),
    ("def bad(a: Holder): ...", "unresolved-annotation", "`Absent`"),
]
if sys.version_info < (3, 12):
    SKIPPED.append(("def bad(a: Old): ...", "unsupported-type", "typing_extensions.TypedDict"))


@pytest.mark.parametrize(("code", "rule", "words"), SKIPPED)
def test_a_function_is_skipped_with_file_line_and_remedy(functions, write, code, rule, words):
    write("decorators.py", "def careless(f): return lambda *args, **kwargs: f(*args, **kwargs)")
    package = functions(HEAD + code)
    line = len((HEAD + code).splitlines())
    for part in (rule, f".py:{line}\n", words, REMEDIES[rule]):
        assert part in package.printed
    assert list(package.definitions) == ["good"]
    [skipped] = package.read("manifest.json")["skipped"]
    assert " at 0x" not in skipped["reason"]


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("broken.py", "\nimport no_such_module", "broken.py:2: importing broken failed"),
        ("broken.py", "import json\njson.loads('')", "broken.py:2: "),
        ("broken.py", "\n\ndef f(:", "broken.py:3: "),
        ("broken.py", "eval('(')", "broken.py:1: "),
        ("broken.py", "raise SystemExit(0)", "broken.py:1: "),
        ("loose/broken.py", "from . import other", "__init__.py"),
        ("my-tools.py", "def f(): ...", "not a Python name"),
        ("lambda.py", "def f(): ...", "not a Python name"),
        ("json.py", "def f(): ...", "a name that is taken"),
        ("time.py", "def f(): ...", "a name that is taken"),
    ],
)
def test_a_module_that_cannot_be_imported(write, name, code, words):
    write(name, code)
    done = toolcast("generate", name, "-o", "out")
    assert done.exit_code == 2
    assert words in done.output


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("absent.py", "does not exist"),
        ("absent.tools", "neither a file nor a module"),
        ("present.py:Stor", "Did you mean Store?"),
        ("present:f", "--include f"),
    ],
)
def test_a_missing_file_module_or_class_is_an_error(write, source, words):
    write("present.py", "class Store: ...\ndef f(): ...")
    done = toolcast("generate", source, "-o", "out")
    assert done.exit_code == 2
    assert words in done.output
