"""Tools over a database. Each has a sync and an async form."""

import asyncio
from collections.abc import Iterator
from typing import Any, Literal

from sqlalchemy import ForeignKey
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from toolcast import Injected, ToolError, current_call, read_only

Ending = Literal["return", "refuse", "crash", "exit", "not_json", "bad_commit", "hang"]


class _Base(DeclarativeBase):
    pass


class _Order(_Base):
    __tablename__ = "orders"
    name: Mapped[str] = mapped_column(primary_key=True)
    lines: Mapped[list["_Line"]] = relationship()


class _Line(_Base):
    __tablename__ = "lines"
    sku: Mapped[str] = mapped_column(primary_key=True)
    order: Mapped[str] = mapped_column(ForeignKey("orders.name"))


def _end(db: Any, name: str, ending: Ending) -> Any:
    if ending == "refuse":
        raise ToolError("Refused.")
    if ending == "crash":
        raise StopIteration  # No asyncio future can hold one.
    if ending == "exit":
        raise SystemExit(2)
    if ending == "bad_commit":
        db.add(_Line(sku="taken", order=name))
    return object() if ending == "not_json" else name


def order(db: Injected[Any], name: str, ending: Ending) -> Any:
    """Add an order, and then end in the given way."""
    db.add(_Order(name=name))
    if not isinstance(db, AsyncSession):
        db.flush()
    if ending == "hang":
        current_call().context["hanging"].set()
        current_call().context["released"].wait(30)
    return _end(db, name, ending)


async def aorder(db: Injected[Any], name: str, ending: Ending) -> Any:
    """Add an order, and then end in the given way."""
    db.add(_Order(name=name))
    if flushing := db.flush():
        await flushing
    if ending == "hang":
        current_call().context["hanging"].set()
        await asyncio.Event().wait()
    return _end(db, name, ending)


def audited(audit: Injected[Any], db: Injected[Any], name: str, ending: Ending) -> Any:
    """Add an order with two resources."""
    return order(db, name, ending)


async def aaudited(audit: Injected[Any], db: Injected[Any], name: str, ending: Ending) -> Any:
    """Add an order with two resources."""
    return await aorder(db, name, ending)


def _skus(db: Any) -> Iterator[str]:
    yield from (line.sku for line in db.get(_Order, "first").lines)


@read_only
def skus(db: Injected[Any]) -> Any:
    """Return a value whose rows are loaded only when it is written."""
    return {"skus": _skus(db)}


@read_only
async def askus(db: Injected[Any]) -> Any:
    """Return a value whose rows are loaded only when it is written."""
    return skus(db)


@read_only
def ping() -> str:
    """Need no resource."""
    return "pong"
