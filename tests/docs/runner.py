"""Runs the examples of one page, in order, in the current folder.

A block whose info string has `title="path"` is saved as that file. Any other `python` block is
executed, in one namespace for the page. A `console` block's `$ ` lines are run, and each line shown
after one must appear in its output. Blocks in other languages, `sh` too, are not run.
"""

import re
import socket
import subprocess
import sys
from functools import partialmethod
from pathlib import Path

import httpx2
import openai

from toolcast.testing import ScriptedModel

BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def no_network(*_):
    raise AssertionError("An example opened a socket.")


def script_every_client(sdk_class, http_class):
    """A plain `OpenAI()` in an example talks to a model that always answers "Done."."""
    transport = ScriptedModel(*["Done."] * 100).transport
    defaults = {"api_key": "none", "http_client": http_class(transport=transport)}
    sdk_class.__init__ = partialmethod(sdk_class.__init__, **defaults)


def run_console(text):
    for session in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, *shown = session.replace("\\\n", "").splitlines()
        done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
        printed = done.stderr + done.stdout
        assert shown or done.returncode == 0, f"{command} failed:\n{printed}"
        for line in shown:
            assert line.strip() in ("", "...") or line.strip() in printed, (
                f"{command} did not print {line!r}:\n{printed}"
            )


def main(page):
    script_every_client(openai.OpenAI, httpx2.Client)
    script_every_client(openai.AsyncOpenAI, httpx2.AsyncClient)
    socket.socket.connect = no_network
    sys.path.insert(0, str(Path.cwd()))
    namespace = {"__name__": "example"}
    for language, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            sys.path_importer_cache.clear()
            exec(compile(text, f"{page.name} example", "exec"), namespace)
        elif language == "console":
            run_console(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
