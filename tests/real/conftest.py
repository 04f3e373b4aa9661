"""Each server starts when a test first needs it, and stops after the last test."""

import signal

import pytest

from tests.real import servers
from tests.support import generate_into


@pytest.fixture(scope="session", autouse=True)
def teardown_when_terminated():
    """The servers have process groups of their own, and would outlive a killed test run."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    yield
    signal.signal(signal.SIGTERM, previous)


@pytest.fixture(scope="session")
def prefect():
    with servers.prefect() as server:
        yield server


@pytest.fixture(scope="session")
def gitea():
    with servers.gitea() as server:
        yield server


@pytest.fixture(scope="session")
def kubernetes():
    with servers.kubernetes() as server:
        yield server


@pytest.fixture(scope="session")
def llama():
    with servers.llama() as server:
        yield server


@pytest.fixture(scope="session")
def prefect_package(prefect, tmp_path_factory):
    """Every tool of the document that the server itself serves."""
    return generate_into(tmp_path_factory.mktemp("prefect"), prefect.get("/api/openapi.json"))


@pytest.fixture(scope="session")
def gitea_package(gitea, tmp_path_factory):
    return generate_into(tmp_path_factory.mktemp("gitea"), gitea.get("/swagger.v1.json"))
