"""`make demo`, with the scripted model."""

import re
import subprocess
import sys

from tests.support import ROOT


def test_the_demo_shows_a_digest_and_one_pause_for_a_programs_writes(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    command = [sys.executable, "-m", "examples.demo"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout

    direct, program, resumed = re.split("2. Code mode|The run pauses", printed)
    assert "a digest" in direct
    assert "100 tickets" in direct
    assert program.count("receives GET") == 1
    assert "3 writes wait" in resumed
    assert "receives" not in resumed  # The program is replayed, and sends nothing twice.
    assert "ticket 42 is solved" in resumed
    assert "refunds for ch_7b, ch_23b, ch_81b." in resumed
