"""Freezes paused runs in the current format: `python -m tests.formats.states`.

The files in `saved_runs/` stand for what users keep in databases, so the script never overwrites
one. A sample's toolset and options must not change either, because its state has hashes of them.
"""

from dataclasses import dataclass, field
from pathlib import Path

import httpx2

import toolcast
from tests.support import Package
from toolcast.loop.pausing import FORMAT
from toolcast.testing import ScriptedModel, Turn

HERE = Path(__file__).parent
STATES = HERE / "saved_runs"

READ = ("get_ticket", {"ticketId": 7})
WRITE = ("update_ticket", {"ticketId": 7, "status": "solved"})
DENIED = (
    "create_ticket",
    {"subject": "Spam", "reply_to": {"channel": "phone", "number": "+15550100"}},
)
UPLOAD = ("attach_file", {"ticketId": 7, "file": {"handle": "log"}})
SHOP = {"tenant": "t1", "region": "eu", "x-user": 42, "buyer": "b1"}


@dataclass
class Sample:
    package: str
    turns: list[Turn]
    run_options: dict = field(default_factory=dict)
    toolset_options: dict = field(default_factory=dict)

    def toolset(self):
        """Return the toolset, and the list that receives its requests."""
        package = Package(HERE / self.package)
        long_list = [{"id": number, "subject": "word " * 20} for number in range(30)]

        def answer(request):
            is_list = request.method == "GET" and request.url.path.endswith("/tickets")
            return httpx2.Response(200, json=long_list if is_list else {})

        return package.toolset(answer=answer, **self.toolset_options), package.sent


SAMPLES = {
    "responses": Sample(
        "format_1_openapi",
        [Turn(calls=[READ]), Turn(text="One moment.", calls=[READ, DENIED, WRITE])],
        {"request": {"store": False}, "max_turns": 5, "token_budget": 500},
    ),
    "chat": Sample(
        "format_1_openapi",
        [Turn(calls=[UPLOAD])],
        {"api": "chat", "tool_choice": {"required": ["attach_file", "get_ticket"]}},
        {"files": {"log": b"line 1\n"}, "base_url": "http://127.0.0.1/api"},
    ),
    "chained": Sample(
        "format_1_openapi",
        [Turn(calls=[READ]), Turn(calls=[WRITE])],
        {"request": {"previous_response_id": None}},
    ),
    "search": Sample(
        "format_1_openapi",
        [
            Turn(calls=[("search_tools", {"query": "update ticket"})]),
            Turn(calls=[("search_tools", {"query": "attach"}), WRITE]),
        ],
        {"search": "local"},
    ),
    "digest": Sample(
        "format_1_openapi",
        [
            Turn(calls=[("list_tickets", {})]),
            Turn(calls=[("read_result", {"result_id": "gone"}), WRITE]),
        ],
        toolset_options={"max_output": 1000},
    ),
    "hidden": Sample(
        "format_1_shaped",
        [Turn(calls=[("shop_create_order", {"item": "tea"})])],
        toolset_options={"context": SHOP},
    ),
    "function": Sample(
        "format_1_functions",
        [Turn(calls=[("renew", {"loans": [{"key": "b1", "value": "2026-01-02"}]})])],
        {"stop_at": "renew"},
        {"context": {"member": "m1"}},
    ),
}


def approve(call):
    return "No spam." if call.name == DENIED[0] else call.read_only or toolcast.PAUSE


def freeze(name, sample):
    file = STATES / f"format_{FORMAT}_{name}.json"
    if file.exists():
        print(f"{file.name} is already frozen, and stays as it is.")
        return
    client, (tools, _) = ScriptedModel(*sample.turns).client(), sample.toolset()
    run = toolcast.run(client, tools, model="m", input="Go.", approve=approve, **sample.run_options)
    assert run.outcome == "paused", run
    file.write_text(run.state + "\n", encoding="utf-8")


if __name__ == "__main__":
    STATES.mkdir(exist_ok=True)
    for name, sample in SAMPLES.items():
        freeze(name, sample)
