"""A refund agent behind a web service. Each refund waits for a person, even across a restart.

Start it from the repository's root, with OPENAI_API_KEY set:

    uvicorn examples.refund_service:app

To stay short, it believes the header X-User. A real service takes the user from its login.
"""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date
from decimal import Decimal
from typing import Annotated, Any
from uuid import uuid4

from fastapi import Body, FastAPI, Header, HTTPException
from openai import OpenAI
from pydantic import StrictBool

import toolcast
from generated import billing
from specs.billing import Charge, Ledger, refund_charge

DATABASE = os.environ.get("REFUNDS_DATABASE", "refunds.db")
MODEL = os.environ.get("OPENAI_MODEL", "gpt-5.5")

User = Annotated[str, Header(alias="X-User")]


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(DATABASE)) as db, db:
        db.execute("BEGIN IMMEDIATE")
        yield db


def query(sql: str, *values: object) -> list[Any]:
    with transaction() as db:
        return db.execute(sql, values).fetchall()


@contextmanager
def open_ledger(context: Mapping[str, Any]) -> Iterator[Ledger]:
    """Load a user's ledger for one call, and store its refund only if the call succeeds."""
    call, user = toolcast.current_call(), context["user"]
    key = f"{context['task_id']}/{call.id}"  # A call that runs again replaces its own refund.
    ledger = Ledger([Charge(f"ch_{n}", "A-1042", Decimal("24.50"), date.today()) for n in (1, 2)])
    with transaction() as db:
        earlier = "SELECT charge, amount FROM refunds WHERE user = ? AND key != ?"
        for charge_id, amount in db.execute(earlier, (user, key)):
            refund_charge(ledger, charge_id, Decimal(amount))
        yield ledger
        if call.name == "refund_charge":
            row = key, user, call.decoded["charge_id"], str(call.decoded["amount"])
            db.execute("REPLACE INTO refunds VALUES (?, ?, ?, ?)", row)


query("CREATE TABLE IF NOT EXISTS tasks (id TEXT PRIMARY KEY, user, status, state)")
query("CREATE TABLE IF NOT EXISTS refunds (key TEXT PRIMARY KEY, user, charge, amount)")
# The last process may have died during a resume. A refund's key makes a second one safe.
query("UPDATE tasks SET status = 'paused' WHERE status = 'resuming'")

app = FastAPI()
client = OpenAI()
tools = billing.toolset(user=lambda context: context["user"], resources={"ledger": open_ledger})


@app.post("/tasks")
def start(user: User, text: Annotated[str, Body(embed=True)]) -> dict[str, Any]:
    return run_agent(user, uuid4().hex, text)


@app.post("/tasks/{task_id}/decisions")
def decide(user: User, task_id: str, decisions: dict[str, StrictBool | str]) -> dict[str, Any]:
    # One statement checks the status and changes it, so only one request gets the state.
    take = "UPDATE tasks SET status = 'resuming' WHERE (id, user, status) = (?, ?, 'paused')"
    if not (taken := query(f"{take} RETURNING state", task_id, user)):
        raise HTTPException(409, "You have no such task that waits for a decision.")
    try:
        return run_agent(user, task_id, toolcast.Resume(taken[0][0], decisions))
    except ValueError as error:  # A wrong call id. Nothing has run.
        query("UPDATE tasks SET status = 'paused' WHERE id = ?", task_id)
        raise HTTPException(422, str(error)) from error


@app.get("/refunds")
def refunds(user: User) -> list[Any]:
    return query("SELECT charge, amount FROM refunds WHERE user = ?", user)


def approve(call: toolcast.Call) -> toolcast.Verdict:
    return True if call.read_only else toolcast.PAUSE


def run_agent(user: str, task_id: str, task: str | toolcast.Resume) -> dict[str, Any]:
    context = {"user": user, "task_id": task_id}
    try:
        run = toolcast.run(client, tools, model=MODEL, input=task, approve=approve, context=context)
    except toolcast.RunError as error:
        run = error.run
    query("REPLACE INTO tasks VALUES (?, ?, ?, ?)", task_id, user, run.outcome, run.state)
    pending = [{"id": c.id, "tool": c.name, "arguments": c.decoded} for c in run.pending]
    return {"id": task_id, "outcome": run.outcome, "text": run.text, "pending": pending}
