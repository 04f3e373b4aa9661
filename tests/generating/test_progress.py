"""The progress spinner."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support import HELPDESK

pty = pytest.importorskip("pty")


def test_progress_shows_on_a_terminal_only(tmp_path):
    command = [sys.executable, "-m", "toolcast_gen", "generate", HELPDESK, "-o", tmp_path / "out"]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""

    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        with (
            os.fdopen(screen, "rb", buffering=0) as reader,
            suppress(OSError),
        ):  # On Linux, reading a closed terminal raises OSError.
            while chunk := reader.read(4096):
                shown += chunk
    assert b"Compiling tool 5 of 5" in shown
    assert b"Writing stubs and types" in shown
