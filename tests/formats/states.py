"""Freezes paused runs in the current format: `python -m tests.formats.states`.

The files in `saved_runs/` stand for what users keep in databases, so the script never overwrites
one. A sample's toolset and options must not change either, because its state has hashes of them.
"""

from collections.abc import Callable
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
ORDER = {"lines": [{"sku": "tea"}]}
CITIES = " ".join(f"City{number}" for number in range(400))

# It pauses in its last line, where one call waits, one is approved and one is denied.
PROGRAM = """
import datetime, os, random
ids = [order["id"] for order in all_items(list_orders)]
try:
    act(body={"type": "Stop"})
except RuntimeError as error:
    print(error)
for terms in ("missing", "slow"):
    try:
        send_anything(body=terms)
    except RuntimeError:
        pass
note = f"{datetime.datetime.now()} {random.random()} {os.urandom(4).hex()} {ids}"
each(create_order, [{"lines": [{"sku": sku}], "note": note} for sku in ("tea", "free", "spam")])
"""


def programs(*texts):
    return Turn(calls=[("run_code", {"code": text}) for text in texts])


def answer_orders(request):
    """Two pages of orders, a write that fails and one that gets no reply, and a long text."""
    if b"slow" in request.content:
        raise httpx2.ReadTimeout("No reply.")
    if request.url.path.endswith("/anything"):
        return httpx2.Response(404, json={"message": "Missing."})
    if request.url.path.endswith("/search"):
        return httpx2.Response(200, json={"cities": CITIES})
    if request.method == "POST":
        return httpx2.Response(201, json={"id": 9})
    if "cursor" in request.url.params:
        return httpx2.Response(200, json=[{"id": 3}])
    link = {"Link": '</v1/orders?cursor=c2>; rel="next"'}
    return httpx2.Response(200, json=[{"id": 1}, {"id": 2}], headers=link)


ORDERS = {"context": {"lines.warehouse": "north"}, "answer": answer_orders}


def approve(call):
    return "No spam." if call.name == DENIED[0] else call.read_only or toolcast.PAUSE


def approve_orders(call):
    if call.name == "act" or "spam" in call.arguments:
        return "No spam."
    return "tea" not in call.arguments or toolcast.PAUSE


@dataclass
class Sample:
    package: str
    turns: list[Turn]
    run_options: dict = field(default_factory=dict)
    toolset_options: dict = field(default_factory=dict)
    approve: Callable = approve
    is_code: bool = False

    def toolset(self):
        """Return the toolset, and the list that receives its requests."""
        package = Package(HERE / self.package)
        long_list = [{"id": number, "subject": "word " * 20} for number in range(30)]

        def answer(request):
            is_list = request.method == "GET" and request.url.path.endswith("/tickets")
            return httpx2.Response(200, json=long_list if is_list else {})

        tools = package.toolset(**{"answer": answer, **self.toolset_options})
        return toolcast.code_mode(tools) if self.is_code else tools, package.sent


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
    "program": Sample(
        "format_2_withheld",
        [programs("list_orders()[0]", PROGRAM)],
        toolset_options=ORDERS,
        approve=approve_orders,
        is_code=True,
    ),
    "page": Sample(
        "format_2_withheld",
        [programs("all_items(list_orders)")],
        {"api": "chat"},
        ORDERS,
        approve=lambda call: "cursor" not in call.arguments or toolcast.PAUSE,
        is_code=True,
    ),
    "user": Sample(
        "format_2_withheld",
        [Turn(calls=[("search", {})]), Turn(calls=[("create_order", ORDER)])],
        {"context": {"member": "m1"}, "history_budget": 50_000},
        {**ORDERS, "user": lambda context: context["member"], "max_output": 1000},
    ),
}


def freeze(name, sample):
    file = STATES / f"format_{FORMAT}_{name}.json"
    if file.exists():
        print(f"{file.name} is already frozen, and stays as it is.")
        return
    client, (tools, _) = ScriptedModel(*sample.turns).client(), sample.toolset()
    options = {"approve": sample.approve, **sample.run_options}
    run = toolcast.run(client, tools, model="m", input="Go.", **options)
    assert run.outcome == "paused", run
    file.write_text(run.state + "\n", encoding="utf-8")


if __name__ == "__main__":
    STATES.mkdir(exist_ok=True)
    for name, sample in SAMPLES.items():
        freeze(name, sample)
