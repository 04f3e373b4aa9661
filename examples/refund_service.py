"""A refund agent behind a web service. Each refund waits for a person, even across a restart.

Start it from the repository's root, with OPENAI_API_KEY set:

    uvicorn examples.refund_service:app

It has no login, to stay short. A real service must check who may decide each request.
"""

import os
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import uuid4

from fastapi import FastAPI, HTTPException
from openai import OpenAI
from pydantic import BaseModel, StrictBool

import toolcast
from generated import billing
from specs.billing import Charge, Ledger, Reason, refund_charge

DATABASE = os.environ.get("REFUNDS_DATABASE", "refunds.db")
MODEL = os.environ.get("OPENAI_MODEL", "gpt-5.5")


class Task(BaseModel):
    text: str


def query(sql: str, *values: object) -> list[Any]:
    with closing(sqlite3.connect(DATABASE)) as connection, connection:
        return connection.execute(sql, values).fetchall()


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    query("CREATE TABLE IF NOT EXISTS tasks (id TEXT PRIMARY KEY, status TEXT, state TEXT)")
    query("CREATE TABLE IF NOT EXISTS refunds (key TEXT PRIMARY KEY, charge TEXT, amount TEXT)")
    # The last process may have died during a resume. The idempotency key makes a second one safe.
    query("UPDATE tasks SET status = 'paused' WHERE status = 'resuming'")
    yield


app = FastAPI(lifespan=lifespan)
client = OpenAI()


@app.post("/tasks")
def start(task: Task) -> dict[str, Any]:
    return run_agent(uuid4().hex, task.text)


@app.post("/tasks/{task_id}/decisions")
def decide(task_id: str, decisions: dict[str, StrictBool | str]) -> dict[str, Any]:
    # One statement checks the status and changes it, so only one request gets the state.
    taken = query(
        "UPDATE tasks SET status = 'resuming' WHERE id = ? AND status = 'paused' RETURNING state",
        task_id,
    )
    if not taken:
        raise HTTPException(409, "This task is not waiting for a decision.")
    try:
        return run_agent(task_id, toolcast.Resume(taken[0][0], decisions))
    except ValueError as error:  # A wrong call id. Nothing has run.
        query("UPDATE tasks SET status = 'paused' WHERE id = ?", task_id)
        raise HTTPException(422, str(error)) from error


@app.get("/refunds")
def refunds() -> list[Any]:
    return query("SELECT charge, amount FROM refunds")


def approve(call: toolcast.Call) -> toolcast.Verdict:
    return True if call.read_only else toolcast.PAUSE


def refund_once(
    *, ledger: Ledger, charge_id: str, amount: Decimal, reason: Reason = Reason.GOODWILL
) -> str:
    call = toolcast.current_call()
    key = f"{call.context['task_id']}/{call.id}"
    if not query("SELECT 1 FROM refunds WHERE key = ?", key):
        refund_charge(ledger, charge_id, amount, reason)
        query("INSERT INTO refunds VALUES (?, ?, ?)", key, charge_id, str(amount))
    return f"Refunded {amount}."


tools = billing.toolset(handlers={"refund_charge": refund_once})


def load_ledger() -> Ledger:
    """Return two charges for the order A-1042, with the refunds so far."""
    charges = [Charge(f"ch_{n}", "A-1042", Decimal("24.50"), date(2026, 3, 2)) for n in (1, 2)]
    ledger = Ledger(charges)
    for charge_id, amount in refunds():
        refund_charge(ledger, charge_id, Decimal(amount))
    return ledger


def run_agent(task_id: str, input: str | toolcast.Resume) -> dict[str, Any]:
    context = {"ledger": load_ledger(), "task_id": task_id}
    try:
        run = toolcast.run(
            client, tools, model=MODEL, input=input, approve=approve, context=context
        )
    except toolcast.RunError as error:
        run = error.run
    query("REPLACE INTO tasks VALUES (?, ?, ?)", task_id, run.outcome, run.state)
    pending = [{"id": c.id, "tool": c.name, "arguments": c.decoded} for c in run.pending]
    return {"id": task_id, "outcome": run.outcome, "text": run.text, "pending": pending}
