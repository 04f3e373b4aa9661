"""Fixtures that every test can use."""

from functools import partial

import pytest

from tests.support import generate_into


@pytest.fixture
def generate(tmp_path):
    """`generate(source, *flags)` gives a Package. A source is a dict, YAML text or a path."""
    return partial(generate_into, tmp_path)


@pytest.fixture(autouse=True)
def no_live_model(request, monkeypatch):
    if "real" not in request.path.parts[-2:]:
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
