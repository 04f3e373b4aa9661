"""A package for the tests of results."""

import pytest

from tests.loop.conftest import APIS, DRIVERS, loops
from tests.results.support import API
from tests.support import generate_into

loop = loops(APIS, DRIVERS)
each_api = loops(APIS, ["run"])


@pytest.fixture(scope="package")
def api(tmp_path_factory):
    """A package with one tool, `fetch`, which takes no arguments."""
    return generate_into(tmp_path_factory.mktemp("results"), API)
