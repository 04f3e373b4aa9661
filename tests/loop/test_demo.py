"""`make demo`, with the scripted model."""

import subprocess
import sys

from tests.support import ROOT


def test_the_demo_shows_a_digest_and_a_pause(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    command = [sys.executable, "-m", "examples.demo"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout

    before, after = printed.split("Paused.")
    assert "A digest" in before
    assert "100 tickets" in before
    assert '"duplicate":' not in before
    assert '"refunds":{"duplicate":' in after
    assert "ticket 7 has status='solved' and assignee=None" in after
