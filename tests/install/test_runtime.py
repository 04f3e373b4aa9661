"""`pip install ./runtime`."""

import json
import shutil
import sys
from textwrap import dedent

import pytest

from tests.install.conftest import Project, execute
from tests.support import ROOT

APPLICATION = """
    import httpx2
    import toolcast
    from generated import billing, helpdesk
    from specs.billing import Ledger
    from toolcast.testing import ScriptedModel, Turn

    client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json=7)))
    tools = [helpdesk.toolset(http_client=client), billing.toolset(context={"ledger": Ledger([])})]
    calls = [("get_ticket", {"ticketId": 7}), ("find_charges", {"order": "A-1"})]
    model = ScriptedModel(Turn(calls=calls), "Done.")
    run = toolcast.run(model.client(), tools, model="m", input="Go.")
    print(run.outcome, [result.value for result in run.results])
"""


class Environment(Project):
    def __init__(self, folder):
        super().__init__(folder, folder / "venv")
        execute(sys.executable, "-m", "venv", "--without-pip", self.venv, cwd=folder)

    def pip(self, *arguments):
        python = self.venv / "bin" / "python"
        return execute(sys.executable, "-m", "pip", "--python", python, *arguments, cwd=self.folder)

    def install(self, *what):
        self.pip("install", "--no-compile", "--constraint", ROOT / "constraints.txt", *what)

    def installed(self):
        return {one["name"].lower() for one in json.loads(self.pip("list", "--format", "json"))}


def test_the_runtime_is_small_and_runs_generated_packages(tmp_path):
    environment = Environment(tmp_path)
    environment.install("openai")
    before = environment.installed()
    environment.install(ROOT / "runtime")
    added = {"toolcast-runtime", "jmespath", "jsonschema_rs", "w3lib", "frostwork"}
    assert environment.installed() - before == added

    for folder in ("generated", "specs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    assert environment.python("-W", "error", "-c", dedent(APPLICATION)) == "completed [7, []]\n"
    with pytest.raises(AssertionError, match=r"MockAPI needs PyYAML"):
        environment.python("-c", "from toolcast.testing import MockAPI")

    environment.install(f"{ROOT / 'runtime'}[testing]")
    environment.python("-c", "from toolcast.testing import MockAPI; MockAPI('specs/helpdesk.yaml')")
