"""docs/tutorial.md, followed in an empty folder with an installed wheel."""

import json
import os
import shutil
from textwrap import dedent

import pytest

from tests.install.conftest import wheel
from tests.support import ROOT

# The last step, with the tutorial's own stand-ins behind the transport that would open a socket.
GO_LIVE = """
    import builtins, json, pathlib, socket, httpx2, offline

    def answer(_, request):
        sent[request.url.host] = request.headers["Authorization"]
        stand_in = offline.options["http_client"]
        if request.url.host == "api.openai.com":
            stand_in = offline.client._client
        return stand_in._transport.handle_request(request)

    sent = {}
    socket.socket.connect = None  # Nothing may reach the real hosts.
    httpx2.HTTPTransport.handle_request = answer
    builtins.input = lambda _: "y"
    exec(pathlib.Path("agent.py").read_text().replace("from offline import", "from live import"))
    print(json.dumps([sent, offline.api.requests[-1].method, run.outcome]))
"""


def wheel_with_code_mode(folder):
    return f"{wheel(folder)}[code]"


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not on PATH.")
@pytest.mark.parametrize("venv", [wheel_with_code_mode], indirect=True)
def test_the_tutorial(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.venv / "bin"), prepend=os.pathsep)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Reader")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "reader@example.com")

    project.python("-P", ROOT / "tests/docs/runner.py", ROOT / "docs" / "tutorial.md")
    assert "(description-changed)" in (project.folder / "review.md").read_text(encoding="utf-8")

    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "model-key")
    monkeypatch.setenv("GITHUB_TOKEN", "github-token")
    assert json.loads(project.python("-c", dedent(GO_LIVE)).splitlines()[-1]) == [
        {"api.openai.com": "Bearer model-key", "api.github.com": "Bearer github-token"},
        "PATCH",
        "completed",
    ]
