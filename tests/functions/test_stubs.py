"""Generated code passes mypy and ruff, and is reproducible. Both are slow, so they run once."""

import os
import subprocess
import sys

import pytest

from tests.functions.kinds import SOURCE
from tests.support import ROOT, generate_into, write_source

AWKWARD = """
    from __future__ import annotations
    import collections.abc, decimal, functools, io, pathlib, sqlite3, threading, types
    from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn, Self, TypeVar
    from pydantic import Field
    from toolcast import Injected
    from tests.functions.shapes import Cat, Color, Dog, Page, Query, Tagged
    from checked._hidden import Thing
    if TYPE_CHECKING:
        from email.message import Message

    T = TypeVar("T")
    Long = Literal["the first of several", "the second of several", "the third", "the last"]
    Wide = dict[str, Page[Cat]] | dict[int, Page[Dog]] | collections.abc.Sequence[Page[Query]]

    def search(
        a: Long = "the third",
        b: Wide | None = None,
        c: Cat | Dog | None = None,
        d: Literal[1, "a"] = 1,
        e: Color = Color.RED,
        f: Any = None,
        g: list[Tagged] = Field([Tagged()]),
        h: tuple[frozenset[str], pathlib.Path] = (frozenset("abcdef"), pathlib.Path("a")),
        none: None = None,
        self: decimal.Decimal | int = 1,
    ) -> Wide:
        return {}
    def a_function_with_no_parameters_and_a_long_name() -> dict[Long, set[Long]]:
        return {}
    def handles(
        a: Injected[Message],
        b: Injected[io.StringIO],
        c: Injected[sqlite3.Connection],
        d: Injected[collections.abc.Callable[[int], str | None]],
        e: Injected[types.SimpleNamespace],
        f: Injected[type[Thing]],
        g: Injected[threading.Lock],
    ) -> NoReturn:
        raise ValueError
    def bare(a: dict, b: collections.deque, c: Page) -> tuple:  # type: ignore[type-arg]
        return ()
    @functools.cache
    def range(a: int, b: int = 1, /) -> None: ...
    async def first(items: list[T]) -> T:
        return items[0]

    class Box(Generic[T]):
        def put(self, item: T, count: int = 1) -> Self:
            return self
        @staticmethod
        def make(thing: Thing) -> None: ...
"""
APPLICATION = """
    from made_before import toolset
    def fits(a: int, b: str = "") -> int: return a
    async def fits_too(*, a: int, b: str = "") -> int: return a
    def wrong_type(a: str, b: str = "") -> int: return 1
    def needs_optional(a: int, b: str) -> int: return 1
    toolset(handlers={"renamed": fits, "retyped": fits_too})
    toolset(handlers={"renamed": wrong_type})
    toolset(handlers={"renamed": needs_optional})
"""
BEFORE = """
    def renamed(a: int, b: str = "") -> None: ...
    def retyped(a: int, b: str = "") -> None: ...
"""
AFTER = """
    def renamed(c: int, b: str = "") -> None: ...
    def retyped(a: int, b: bytes = b"") -> None: ...
"""
SOURCES = {"made_kinds": "checked.kinds", "made_odd": "checked.search"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    files = {
        "checked/__init__.py": "from ._hidden import Thing\nfrom .search import search",
        "checked/_hidden.py": "import dataclasses\n@dataclasses.dataclass\nclass Thing: ...",
        "checked/kinds.py": SOURCE,
        "checked/search.py": AWKWARD,
        "checked/changed.py": BEFORE,
        "application.py": APPLICATION,
    }
    for name, code in files.items():
        write_source(folder, code, name)
    sources = SOURCES | {"made_box": "checked.search:Box", "made_before": "checked.changed"}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for output, source in sources.items():
            package = generate_into(folder, type(folder)(source))
            assert package.read("manifest.json")["skipped"] == []
            package.folder.rename(output)
    write_source(folder, AFTER, "checked/changed.py")
    return folder


def run(folder, *command, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    words = [sys.executable, "-m", *command]
    return subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)


def test_mypy_reports_only_changed_functions_and_mistyped_handlers(project):
    roots = os.pathsep.join([str(ROOT / "runtime"), str(ROOT)])
    targets = [path.name for path in project.glob("made_*")]
    flags = ["--strict", "--follow-imports=silent", "--config-file="]
    done = run(project, "mypy", *flags, *targets, "application.py", MYPYPATH=roots, PYTHONPATH="")
    errors = [line for line in done.stdout.splitlines() if ": error: " in line]
    places = sorted(line.partition(":")[0] for line in errors)
    assert places == ["application.py"] * 2 + ["made_before/stubs.py"] * 2, done.stdout


@pytest.mark.parametrize(
    "command",
    [
        ["check", "--isolated", "--extend-select", "E501"],
        ["check", "--config", str(ROOT / "pyproject.toml")],
        ["format", "--isolated", "--diff"],
    ],
    ids=["defaults", "this project's rules", "format"],
)
def test_generated_code_passes_ruff(project, command):
    done = run(project, "ruff", *command, "--no-cache", *project.glob("made_*"))
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("length", ["88", "100", "320"])
def test_stubs_are_formatted_for_any_line_length(length):
    flags = ["--isolated", "--no-cache", "--diff", "--line-length", length]
    done = run(ROOT, "ruff", "format", *flags, *ROOT.glob("generated/*/[sh]*.py"))
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(("output", "seed"), [("made_kinds", "1"), ("made_odd", "2")])
def test_another_process_writes_the_same_bytes(project, output, seed):
    done = run(project, "toolcast_gen", "check", SOURCES[output], "-o", output, PYTHONHASHSEED=seed)
    assert done.returncode == 0, done.stdout + done.stderr
