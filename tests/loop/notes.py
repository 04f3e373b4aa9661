"""The tools that these tests run."""

from toolcast import read_only


@read_only
def look(key: str) -> str:
    """Read a note."""
    return f"saw {key}"


def write(key: str, count: int = 1) -> str:
    """Change a note."""
    return f"wrote {key}"


def ping() -> str:
    """Check the line."""
    return "pong"
