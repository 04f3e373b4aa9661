"""A generated package works from a wheel that is built as docs/production.md says."""

import re
import sys
import zipfile

import pytest

from tests.install.conftest import execute, wheel
from tests.support import HELPDESK, ROOT, toolcast

PAGE = (ROOT / "docs" / "production.md").read_text(encoding="utf-8")
APPLICATION = """
import httpx2
from myapp import helpdesk

client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json=7)))
print(helpdesk.toolset(http_client=client).dispatch("get_ticket", '{"ticketId": 1}').value)
"""


@pytest.mark.parametrize("backend", ["hatchling", "setuptools"])
def test_a_wheel_has_every_file_of_the_package(tmp_path, backend):
    project, site = tmp_path / "project", tmp_path / "site"
    package = project / "myapp" / "helpdesk"
    assert toolcast("generate", HELPDESK, "-o", package).exit_code == 0
    (package.parent / "__init__.py").touch()
    (project / ".gitignore").write_text("myapp/helpdesk\n")
    [settings] = [text for text in re.findall(r"```toml\n(.*?)```", PAGE, re.S) if backend in text]
    (project / "pyproject.toml").write_text(f'[project]\nname = "myapp"\nversion = "1"\n{settings}')

    with zipfile.ZipFile(wheel(tmp_path, project)) as built:
        built.extractall(site)

    shipped = {path.name for path in (site / "myapp" / "helpdesk").iterdir()}
    assert shipped >= {path.name for path in package.glob("[!.]*")}
    assert execute(sys.executable, "-c", APPLICATION, cwd=site) == "7\n"
