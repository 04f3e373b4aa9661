"""A model works a support ticket with tools from an OpenAPI document and from Python functions.

The list of tickets is too large for it and becomes a digest, and the refund waits for approval.
"""

import json
import os
from datetime import date
from decimal import Decimal
from typing import Any

from openai import OpenAI

import toolcast
from examples.helpdesk_server import API_KEY, serving
from generated import billing, helpdesk
from specs.billing import Charge, Ledger
from toolcast.testing import ScriptedModel, Turn

TASK = "A customer was charged twice. Refund the second charge, then solve and unassign the ticket."


def model() -> tuple[OpenAI, str]:
    if os.environ.get("OPENAI_API_KEY"):
        name = os.environ.get("OPENAI_MODEL", "gpt-5.5")
        print(f"Using {name}, since OPENAI_API_KEY is set.\n")
        return OpenAI(), name
    print("OPENAI_API_KEY is not set, so a scripted model stands behind the real SDK.\n")
    refund = {"charge_id": "ch_2", "amount": 24.5, "reason": "duplicate"}
    solve = {"ticketId": 7, "status": "solved", "assignee": None, "set_null": ["assignee"]}
    scripted = ScriptedModel(
        Turn(calls=[("list_tickets", {"status": "open", "per_page": 100})]),
        Turn(calls=[("find_charges", {"order": "A-1007"})]),
        Turn(calls=[("refund_charge", refund)]),
        Turn(calls=[("update_ticket", solve)]),
        "I refunded the second charge of 24.50. Ticket 7 is solved and unassigned.",
    )
    return scripted.client(), "scripted"


def open_tickets() -> dict[str, dict[str, Any]]:
    tickets = {
        str(number): {
            "id": number,
            "subject": f"Order A-{1000 + number} is late",
            "status": "open",
            "assignee": "desk",
            "history": f"The customer has asked about order A-{1000 + number} again. " * 20,
        }
        for number in range(1, 101)
    }
    tickets["7"]["subject"] = "Charged twice for A-1007"
    return tickets


def approve(call: toolcast.Call) -> toolcast.Verdict:
    return toolcast.PAUSE if call.name == "refund_charge" else True


def show_result(result: toolcast.Result) -> None:
    output = json.loads(result.output)
    if "result_id" not in output:
        print(f"  <- {result.output[:90]}{'...' * (len(result.output) > 90)}\n")
        return
    print(f"  <- A digest: {len(result.output):,} of {len(json.dumps(result.value)):,} characters")
    print(f"     {len(output['body'])} tickets, such as {json.dumps(output['body'][0])}")
    print(f"     {output['note']}\n")


def show(event: object) -> None:
    match event:
        case toolcast.Call():
            print(f"  -> {event.name} {event.arguments}")
        case toolcast.Result():
            show_result(event)
        case toolcast.Text():
            print(event.text, end="", flush=True)


def main() -> None:
    tickets = open_tickets()
    charges = [Charge(f"ch_{n}", "A-1007", Decimal("24.50"), date(2026, 3, 2)) for n in (1, 2)]
    client, name = model()
    print(f"Task: {TASK}\n")
    with (
        serving(tickets) as url,
        helpdesk.toolset(base_url=url, credentials={"ApiKey": API_KEY}) as ticket_tools,
    ):
        tools = [ticket_tools, billing.toolset(context={"ledger": Ledger(charges)})]
        task: str | toolcast.Resume = TASK
        while True:
            events = toolcast.stream(client, tools, model=name, input=task, approve=approve)
            for event in events:
                show(event)
            run = events.run
            if run.state is None:  # Only a paused run has a state.
                break
            print("     Paused. run.state is JSON text, to store until a person decides.")
            print("     The demo says yes, and resumes from that state.\n")
            task = toolcast.Resume(run.state, {call.id: True for call in run.pending})
    status, assignee = tickets["7"]["status"], tickets["7"]["assignee"]
    print(f"\n\nOutcome: {run.outcome}. On the server, ticket 7 has {status=} and {assignee=}.")


if __name__ == "__main__":
    main()
