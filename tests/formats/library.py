"""The source of the frozen function packages. It must not change either."""

from datetime import date

from toolcast import Injected


def renew(member: Injected[str], loans: dict[str, date], days: int | None = 14) -> list[object]:
    """Renew loans."""
    return [member, loans, days]
