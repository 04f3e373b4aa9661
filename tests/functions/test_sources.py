"""Which functions of a module or a class become tools, and how the module is imported."""

import importlib
import sys
from pathlib import Path

import pytest

from tests.functions.calling import call
from tests.support import Package, toolcast


def generated(source, *flags, output="generated_tools"):
    done = toolcast("generate", source, "-o", output, *flags)
    assert done.exit_code == 0, done.output
    return Package(Path(output).absolute(), done.output)


def test_only_public_functions_defined_in_the_module_are_tools(functions):
    package = functions("""
        from json import dumps
        class Proxy:
            def __call__(self): ...
            def __getattr__(self, name): raise RuntimeError("Outside of a request.")
        request = Proxy()
        def a(): ...
        def _b(): ...
    """)
    assert list(package.definitions) == ["a"]


def test_dunder_all_chooses_the_functions(functions, write):
    write("elsewhere.py", "def c(): return 1")
    package = functions("""
        from elsewhere import c
        __all__ = ["a", "c", "a", "LIMIT", "Thing"]
        LIMIT = 1
        class Thing: ...
        def a(): ...
        def b(): ...
    """)
    assert list(package.definitions) == ["a", "c"]
    assert call(package.toolset(), "c") == 1


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--read-only"], ["get"]),
        (["--read-only", "--mark-read-only", "put"], ["get", "put"]),
        (["--include", "p*", "--prefix", "my_"], ["my_put"]),
        (["--no-deprecated", "--exclude", "get"], ["put"]),
    ],
)
def test_filters_choose_among_functions(functions, flags, names):
    code = """
        import toolcast, typing_extensions
        @toolcast.read_only
        def get(): ...
        def put(): ...
        @typing_extensions.deprecated("Use put.")
        def old(): ...
    """
    assert functions(code, *flags).toolset().names == names


@pytest.mark.parametrize("source", ["shop/inner/search.py", "shop.inner.search"])
@pytest.mark.parametrize("init", ["", "from .search import search"])
def test_a_module_in_a_package(write, source, init):
    write("shop/__init__.py")
    write("shop/words.py", "WORD = 'found'")
    write("shop/inner/__init__.py", init)
    write("shop/inner/search.py", "from ..words import WORD\ndef search(a: int = 1): return WORD")
    package = generated(source)
    assert package.read("manifest.json")["tools"][0]["source"] == "shop.inner.search:search"
    assert call(package.toolset(), "search") == "found"


def test_a_file_with_a_bom_and_crlf(importable):
    code = 'def f(a: int):\n    """Résumé.\n\n    Args:\n        a: One.\n    """\n'
    Path("windows.py").write_bytes(code.replace("\n", "\r\n").encode("utf-8-sig"))
    assert generated("windows.py").definitions["f"]["description"] == "Résumé."


def test_an_import_does_not_affect_the_output_the_folder_or_sys_modules(write, importable):
    write("noisy/loud.py", "import os\nprint('hello')\nos.chdir('noisy')\ndef f(): ...")
    done = toolcast("generate", "noisy/loud.py", "-o", "out")
    assert "hello" not in done.stdout
    assert (importable / "out" / "stubs.py").is_file()
    assert "loud" not in sys.modules


def test_one_source_does_not_affect_the_next(write):
    for folder, choices in {"one": "'a', 'b'", "two": "'b', 'a'"}.items():
        write(f"{folder}/sibling.py", f"from typing import Literal\nX = Literal[{choices}] | None")
        write(f"{folder}/twin.py", "from sibling import X\ndef f(x: X): ...")
        stubs = generated(f"{folder}/twin.py", output=f"out_{folder}").folder / "stubs.py"
        assert choices.replace("'", '"') in stubs.read_text()


CLASSES = """
    from __future__ import annotations
    from typing import Literal, Self
    import pydantic
    from toolcast import read_only
    from base_class import Base

    class Store(Base, pydantic.BaseModel):
        size: int = 0
        def list(self, sizes: list[int], more: int = 1) -> Self: return self.size + more
        @read_only
        @staticmethod
        def static(a: int): return a
        @read_only
        @classmethod
        def named(cls): return cls.__name__
        async def later(this, /): return this.size
        @property
        def full(self): return True
        def _private(self): ...

    class Plain:
        Kind = Literal["a"]
        @staticmethod
        def static(kind: Kind): return kind
"""


@pytest.fixture
def classes(write):
    write("base_class.py", "class Base:\n    def inherited(self): return self.size")
    write("with_classes.py", CLASSES)


def test_the_methods_of_a_class(classes):
    package = generated("with_classes.py:Store")
    marks = {tool["name"]: tool["read_only"] for tool in package.read("manifest.json")["tools"]}
    assert marks == dict(inherited=False, later=False, list=False, named=True, static=True)  # noqa: C408
    tools = package.toolset(importlib.import_module("with_classes").Store(size=5))
    assert call(tools, "list", sizes=[]) == 6
    assert call(tools, "static", a=1) == 1
    assert [call(tools, name) for name in ("named", "later", "inherited")] == ["Store", 5, 5]
    with pytest.raises(TypeError, match="instance"):
        package.toolset()


def test_static_methods_need_no_instance(classes):
    package = generated("with_classes:Plain")
    for instance in ([], [importlib.import_module("with_classes").Plain()]):
        assert call(package.toolset(*instance), "static", kind="a") == "a"


@pytest.mark.skipif(sys.version_info < (3, 12), reason="The syntax is new in 3.12.")
@pytest.mark.parametrize("future", ["", "from __future__ import annotations"])
def test_type_statements_and_parameters(write, future):
    code = f"""
        {future}
        from typing import Annotated, TypedDict
        from toolcast import Injected
        type Tree[T] = T | list[Tree[T]]
        type Count = Annotated[int, "How many."]
        type Db = Injected["Session"]
        class Row[T](TypedDict):
            cell: T
        class Box[B]:
            def f[T: str](self, db: Db, a: Tree[int], b: Row[T], c: Count, d: B):
                return [db, a, b, c, d]
    """
    write("modern.py", code)
    package = generated("modern.py:Box")
    assert "How many." in str(package.parameters("f"))
    tools = package.toolset(importlib.import_module("modern").Box(), context={"db": 0})
    arguments = {"a": [[1]], "b": {"cell": "x"}, "c": 2, "d": [None]}
    assert call(tools, "f", **arguments) == [0, *arguments.values()]
