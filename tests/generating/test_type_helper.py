"""`generate` writes the same types with its helper process as without, and leaves none behind."""

import json
import subprocess
import sys

import pytest

from tests.support import HELPDESK, ROOT

PROGRAM = """
import atexit, json, os, subprocess, sys

started = []
class Recorded(subprocess.Popen):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        started.append(self)
        {once_started}
subprocess.Popen = Recorded
os.cpu_count = lambda: {cores}

@atexit.register
def report():
    ended = [process.returncode is not None for process in started]
    print(json.dumps([ended, "datamodel_code_generator" in sys.modules]))

{before}
from toolcast_gen.cli import main
main()
"""


def run(*arguments, cores=2, before="", once_started=""):
    """Return whether each helper has ended, and whether the command loaded the library itself."""
    program = PROGRAM.format(cores=cores, before=before, once_started=once_started)
    command = [sys.executable, "-W", "error::ResourceWarning", "-c", program, *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return tuple(json.loads(done.stdout.splitlines()[-1]))


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({}, ([True], False)),
        ({"cores": 1}, ([], True)),
        ({"before": "sys.executable += '-missing'"}, ([], True)),
        ({"once_started": "self.kill()"}, ([True], True)),
    ],
    ids=["a helper", "one core", "it cannot start", "it dies"],
)
def test_the_types_are_the_same(tmp_path, conditions, expected):
    assert run("generate", HELPDESK, "-o", tmp_path / "out", **conditions) == expected
    committed = ROOT / "generated" / "helpdesk" / "types.py"
    assert (tmp_path / "out" / "types.py").read_text("utf-8") == committed.read_text("utf-8")


def test_one_helper_serves_every_toolset(tmp_path):
    toolsets = [f"[[toolsets]]\nsource = '{HELPDESK}'\noutput = '{name}'\n" for name in "ab"]
    (tmp_path / "toolcast.toml").write_text("".join(toolsets), encoding="utf-8")
    assert run("generate", before=f"os.chdir({str(tmp_path)!r})") == ([True], False)
