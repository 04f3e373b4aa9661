"""The example service, as a real process that is killed and started again."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import pytest

from tests.loop.support import serving
from tests.support import ROOT
from toolcast.testing import ScriptedModel, Turn

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Passes a socket to a child process.")

FIND = Turn(calls=[("find_charges", {"order": "A-1042"})])
REFUND = Turn(calls=[("refund_charge", {"charge_id": "ch_2", "amount": 10})])
START_UP = 120  # Seconds. Only a failing test waits this long.


class Service:
    """The port stays open across restarts, so a request waits until a process serves it."""

    def __init__(self, model_url, database):
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._environment = os.environ | {
            "OPENAI_API_KEY": "none",
            "OPENAI_BASE_URL": model_url,
            "REFUNDS_DATABASE": str(database),
        }
        self._url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.start()

    def start(self):
        descriptor = self._socket.fileno()
        command = [sys.executable, "-m", "uvicorn", "examples.refund_service:app"]
        self._process = subprocess.Popen(
            [*command, "--fd", str(descriptor)],
            cwd=ROOT,
            env=self._environment,
            pass_fds=[descriptor],
        )

    def kill(self):
        self._process.kill()
        self._process.wait()

    def close(self):
        self.kill()
        self._socket.close()

    def send(self, method, path, body=None, user="a"):
        url, headers = self._url + path, {"X-User": user}
        return httpx2.request(
            method, url, json=body, headers=headers, timeout=START_UP, verify=False, trust_env=False
        )


class CrashingModel(ScriptedModel):
    """Calls `before_answer` once, when the request that follows the refund arrives."""

    before_answer = None

    def _answer(self, request):
        if len(self.requests) == 2 and self.before_answer:
            self.before_answer()
        return super()._answer(request)


def test_one_refund_despite_two_kills_and_a_double_click(tmp_path):
    model = CrashingModel(FIND, REFUND, "Lost with the process.", "Refunded.")
    with serving(model) as url, closing(Service(url, tmp_path / "refunds.db")) as service:
        task = service.send("POST", "/tasks", {"text": "Refund 10 of A-1042."}).json()
        (call,) = task["pending"]
        assert (task["outcome"], call["arguments"]["amount"]) == ("paused", 10)
        assert service.send("GET", "/refunds").json() == []

        def decide(call_id=call["id"], user="a"):
            return service.send("POST", f"/tasks/{task['id']}/decisions", {call_id: True}, user)

        service.kill()
        service.start()
        assert decide("another").status_code == 422
        assert decide(user="b").status_code == 409

        model.before_answer = service.kill  # After the refund, and before the task is saved.
        with pytest.raises(httpx2.TransportError):
            decide()
        service.start()

        with ThreadPoolExecutor() as pool:
            replies = [click.result() for click in [pool.submit(decide) for _ in range(2)]]
        done, refused = sorted(replies, key=lambda reply: reply.status_code)
        assert (done.json()["outcome"], done.json()["text"]) == ("completed", "Refunded.")
        assert refused.status_code == 409
        assert service.send("GET", "/refunds").json() == [["ch_2", "10"]]
        assert service.send("GET", "/refunds", user="b").json() == []
