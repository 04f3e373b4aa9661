"""Fixtures for the tests of the loop."""

from itertools import product
from pathlib import Path

import pytest

from tests.loop.support import Loop
from tests.support import generate_into

APIS = ("responses", "chat")
DRIVERS = ("run", "arun", "stream", "astream")


def loops(apis, drivers):
    @pytest.fixture(params=list(product(apis, drivers)), ids="-".join)
    def fixture(request):
        return Loop(*request.param)

    return fixture


loop = loops(APIS, DRIVERS)
responses = loops(["responses"], DRIVERS)
streaming = loops(APIS, ["stream", "astream"])
non_streaming = loops(APIS, ["run", "arun"])
each_api = loops(APIS, ["run"])


@pytest.fixture(scope="package")
def notes(tmp_path_factory):
    """A package with the tools `look`, `write` and `ping`."""
    return generate_into(tmp_path_factory.mktemp("loop"), Path(__file__).with_name("notes.py"))


@pytest.fixture
def written():
    return []


@pytest.fixture
def tools(notes, written):
    def write(key, count=1):
        written.append(key)
        return f"wrote {key}"

    return notes.module.toolset(handlers={"write": write})
