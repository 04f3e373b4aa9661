"""Fixtures that save Python modules and generate packages from them."""

import sys
from itertools import count

import pytest

from tests.support import generate_into, write_source

_numbers = count()


@pytest.fixture
def importable(tmp_path, monkeypatch):
    """Makes `tmp_path` the current folder and an import root, and unloads its modules after."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # A test may rewrite a file at once.
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def functions(importable):
    """`functions(code, *flags)` saves the code as a module and returns its generated Package."""

    def generate(code, *flags):
        return generate_into(importable, code, *flags, name=f"user_code_{next(_numbers)}.py")

    return generate


@pytest.fixture
def write(importable):
    """`write("app/tools.py", code)` saves a file and gives its path."""
    return lambda name, code="": write_source(importable, code, name)
