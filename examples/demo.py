"""A model works a support ticket with tools from an OpenAPI document and from Python functions."""

import os
from datetime import date
from decimal import Decimal

from openai import OpenAI

import toolcast
from examples.helpdesk_server import API_KEY, serving
from generated import billing, helpdesk
from specs.billing import Charge, Ledger
from toolcast.testing import ScriptedModel, Turn

TASK = "Ticket 7 reports a double charge. Refund the second, then solve and unassign the ticket."
MAX_REFUND = 100


def model() -> tuple[OpenAI, str]:
    if os.environ.get("OPENAI_API_KEY"):
        name = os.environ.get("OPENAI_MODEL", "gpt-5.5")
        print(f"Using {name}, since OPENAI_API_KEY is set.\n")
        return OpenAI(), name
    print("OPENAI_API_KEY is not set, so a scripted model stands behind the real SDK.\n")
    solve = {"ticketId": 7, "status": "solved", "assignee": None, "set_null": ["assignee"]}
    scripted = ScriptedModel(
        Turn(calls=[("get_ticket", {"ticketId": 7})]),
        Turn(calls=[("find_charges", {"order": "A-1042", "since": None})]),
        Turn(
            calls=[("refund_charge", {"charge_id": "ch_2", "amount": 24.5, "reason": "duplicate"})]
        ),
        Turn(calls=[("update_ticket", solve)]),
        "I refunded the second charge of 24.50. Ticket 7 is solved and unassigned.",
    )
    return scripted.client(), "scripted"


def approve(call: toolcast.Call) -> bool | str:
    if call.name == "refund_charge" and Decimal(str(call.decoded["amount"])) > MAX_REFUND:
        return f"a refund over {MAX_REFUND} needs a supervisor."
    return True


def main() -> None:
    ticket = {"id": 7, "subject": "Charged twice for A-1042", "status": "open", "assignee": "desk"}
    ledger = Ledger(
        [Charge(f"ch_{n}", "A-1042", Decimal("24.50"), date(2026, 3, 2)) for n in (1, 2)]
    )
    client, name = model()
    print(f"Task: {TASK}\n")
    with (
        serving({"7": ticket}) as url,
        helpdesk.toolset(base_url=url, credentials={"ApiKey": API_KEY}) as tickets,
    ):
        tools = [tickets, billing.toolset(context={"ledger": ledger})]
        for event in toolcast.stream(client, tools, model=name, input=TASK, approve=approve):
            match event:
                case toolcast.Call():
                    print(f"  -> {event.name} {event.arguments}")
                case toolcast.Result():
                    print(f"  <- {event.output}\n")
                case toolcast.Text():
                    print(event.text, end="", flush=True)
                case toolcast.Run():
                    print(f"\n\nOutcome: {event.outcome}. The ticket is now {ticket}.")


if __name__ == "__main__":
    main()
