"""A call's timeout counts from its own start."""

import threading
import time

from tests.loop.support import WAIT, calling, outputs
from toolcast.testing import ScriptedModel


def test_other_calls_finishing_do_not_restart_a_timeout(non_streaming, notes):
    """The quick calls take twice the timeout in all, and only the last one frees the slow call."""
    release = threading.Event()

    def look(key):
        if key == "last":
            release.set()
        return release.wait(WAIT) if key == "slow" else time.sleep(0.02)

    model = ScriptedModel(calling("look slow", *["look quick"] * 20, "look last"), "Done.")
    tools = notes.module.toolset(handlers={"look": look})
    run = non_streaming(model, tools, call_timeout=0.2, max_parallel=2)
    assert outputs(run)[0] == {"error": "The call timed out after 0.2 seconds."}
