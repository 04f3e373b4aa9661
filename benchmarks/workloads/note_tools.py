"""The functions that many_users.py serves."""

from typing import Any

from sqlalchemy import text

from toolcast import Injected, ToolError, read_only

_INSERT = text("INSERT INTO notes VALUES (:note)")


def _end(ending):
    if ending == "refuse":
        raise ToolError("Refused.")
    return {"crash": lambda: 1 / 0, "not_json": object, "return": str}[ending]()


def add(db: Injected[Any], note: str, ending: str) -> Any:
    """Add a note."""
    db.execute(_INSERT, {"note": note})
    return _end(ending)


async def add_async(db: Injected[Any], note: str, ending: str) -> Any:
    """Add a note."""
    await db.execute(_INSERT, {"note": note})
    return _end(ending)


@read_only
def report(user: Injected[str]) -> list[str]:
    """Return more than a model is shown."""
    return [f"{user} {number}" for number in range(300)]
