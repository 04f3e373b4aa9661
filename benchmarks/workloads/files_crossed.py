"""Prints each file of the runtime with a function that one HTTP call runs, after a warm-up.

The call is to the help desk's package, and has a path value, a JSON body and a credential.
"""

import sys
import threading
from pathlib import Path

from mocked import toolset

import toolcast

files = set()


def note(frame, event, _):
    if event == "call":
        files.add(Path(frame.f_code.co_filename))


tools = toolset(sys.argv[1], credentials={"ApiKey": "a-secret-to-look-for"})
threading.setprofile(note)  # Before the warm-up, which may start a thread that is used again.
sys.setprofile(note)
for _ in range(2):
    files.clear()
    assert tools.dispatch("update_ticket", '{"ticketId": 7, "status": "open"}').ok
sys.setprofile(None)
runtime = Path(toolcast.__file__).parent
print(*sorted(file.relative_to(runtime) for file in files if runtime in file.parents), sep="\n")
