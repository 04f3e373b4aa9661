"""A model works on support tickets, with tools from an OpenAPI document and from Python functions.

First it makes direct calls, and a list that is too large for it becomes a digest. Then it writes a
program in code mode, which pauses once so that a person can approve all of its refunds.
"""

import json
import os
import textwrap
from datetime import date
from decimal import Decimal
from typing import Any

from openai import OpenAI

import toolcast
from examples.helpdesk_server import API_KEY, serving
from generated import billing, helpdesk
from specs.billing import Charge, Ledger
from toolcast.testing import ScriptedModel, Turn

CHARGED_TWICE = (7, 23, 81)
PROGRAM = """\
refunds = []
for ticket in list_tickets(status="open", per_page=100):
    if ticket["subject"].startswith("Charged twice"):
        second = find_charges(order=ticket["subject"].split()[-1])[1]
        refunds.append({"charge_id": second["id"], "amount": second["amount"]})
each(refund_charge, refunds)
len(refunds)"""
SCRIPT: list[Turn | str] = [
    Turn(calls=[("list_tickets", {"status": "open", "per_page": 100})]),
    Turn(calls=[("update_ticket", {"ticketId": 42, "status": "solved"})]),
    "Ticket 42 is solved.",
    Turn(calls=[("run_code", {"code": PROGRAM})]),
    "I refunded the second charge of 3 orders.",
]


def model() -> tuple[OpenAI, str]:
    if os.environ.get("OPENAI_API_KEY"):
        name = os.environ.get("OPENAI_MODEL", "gpt-5.5")
        print(f"Using {name}, since OPENAI_API_KEY is set.")
        return OpenAI(), name
    print("OPENAI_API_KEY is not set, so a scripted model stands behind the real SDK.")
    return ScriptedModel(*SCRIPT).client(), "scripted"


def open_ticket(number: int) -> dict[str, Any]:
    problem = "Charged twice for" if number in CHARGED_TWICE else "Still waiting for"
    history = f"The customer has asked about order A-{1000 + number} again. " * 20
    subject = f"{problem} A-{1000 + number}"
    return {"id": number, "subject": subject, "status": "open", "history": history}


def approve(call: toolcast.Call) -> toolcast.Verdict:
    return toolcast.PAUSE if call.name == "refund_charge" else True


def show(event: object) -> None:
    match event:
        case toolcast.Call(name="run_code", decoded={"code": code}):
            print(f"  The model writes a program:\n\n{textwrap.indent(code, ' ' * 6)}\n")
        case toolcast.Call():
            print(f"  The model calls {event.name} {event.arguments}")
        case toolcast.Result(output=output) if '"result_id"' in output and event.status:
            digest, whole = json.loads(output), json.dumps(event.value)
            print(f"  It gets a digest, with {len(output):,} of {len(whole):,} characters:")
            print(f"      {len(digest['body'])} tickets, such as {json.dumps(digest['body'][0])}")
            print(textwrap.indent(textwrap.fill(digest["note"], 90), " " * 6))
        case toolcast.Result():
            print(f"  It gets {event.output[:120]}{'...' * (len(event.output) > 120)}")


def work(client: OpenAI, name: str, tools: toolcast.Toolset, task: str | toolcast.Resume) -> None:
    shown = set()  # A resumed run yields its paused calls again.
    while True:
        events = toolcast.stream(client, tools, model=name, input=task, approve=approve)
        for event in events:
            if not (isinstance(event, toolcast.Call) and event.id in shown):
                show(event)
            if isinstance(event, toolcast.Call):
                shown.add(event.id)
        run = events.run
        if run.state is None:  # Only a paused run has a state.
            print(f"  It answers: {run.text}")
            return
        print(f"  The run pauses. {len(run.pending)} writes wait for a person:")
        for call in run.pending:
            print(f"      {call.name} {call.arguments}")
        print("  Its state is JSON text, which can be stored. The demo approves, and resumes it.")
        task = toolcast.Resume(run.state, {call.id: True for call in run.pending})


def main() -> None:
    tickets = {str(number): open_ticket(number) for number in range(1, 101)}
    charges = [
        Charge(f"ch_{number}{letter}", f"A-{1000 + number}", Decimal("24.50"), date(2026, 3, 2))
        for number in CHARGED_TWICE
        for letter in "ab"
    ]
    client, name = model()
    with (
        serving(tickets) as url,
        helpdesk.toolset(base_url=url, credentials={"ApiKey": API_KEY}) as ticket_tools,
    ):
        tools = toolcast.combine(ticket_tools, billing.toolset(context={"ledger": Ledger(charges)}))
        task = "Order A-1042 has arrived. Solve its ticket."
        print(f"\n1. Direct calls. The task: {task}\n")
        work(client, name, tools, task)
        task = "Refund the second charge of everyone who was charged twice."
        print(f"\n2. Code mode. The task: {task}\n")
        work(client, name, toolcast.code_mode(tools), task)
    refunded = ", ".join(charge.id for charge in charges if charge.refunds)
    print(f"\nOn the server, ticket 42 is {tickets['42']['status']}.")
    print(f"The ledger has refunds for {refunded or 'no charge'}.")


if __name__ == "__main__":
    main()
