"""`toolcast-runtime` declares the same things as `toolcast`, for the part that it holds."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.support import ROOT

WHOLE, RUNTIME = (
    tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
    for folder in (ROOT, ROOT / "runtime")
)
FOR_DEVELOPMENT = {"dev", "real"}


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_the_version_and_the_licence_are_the_same():
    for key in ("version", "requires-python", "license"):
        assert RUNTIME[key] == WHOLE[key]
    assert (ROOT / "runtime" / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_each_requirement_and_extra_is_the_same():
    extras = dict(RUNTIME["optional-dependencies"])
    assert {*RUNTIME["dependencies"], *extras.pop("testing")} <= set(WHOLE["dependencies"])
    whole = WHOLE["optional-dependencies"]
    assert extras == {name: whole[name] for name in whole.keys() - FOR_DEVELOPMENT}


def test_the_runtime_declares_what_it_imports():
    optional = {"code", "mcp.py", "integrations", "documents"}  # These need an extra.
    package = ROOT / "runtime" / "toolcast"
    paths = [
        path for path in package.rglob("*.py") if path.relative_to(package).parts[0] not in optional
    ]
    modules = {module for path in paths for module in imported_by(path)} - sys.stdlib_module_names
    modules -= {"toolcast", "pydantic_core", "opentelemetry", "typing_extensions"}
    modules.discard("annotationlib")  # In the standard library from Python 3.14.
    distributions = packages_distributions()
    needed = {name_of(distributions[module][0]) for module in modules}
    assert needed <= set(map(name_of, RUNTIME["dependencies"]))
