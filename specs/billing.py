"""Billing tools as ordinary Python functions."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated

from pydantic import Field

from toolcast import Injected, ToolError, read_only


class Reason(Enum):
    DUPLICATE = "duplicate"
    DAMAGED = "damaged"
    GOODWILL = "goodwill"


@dataclass
class Charge:
    id: str
    order: str
    amount: Decimal
    day: date
    refunds: dict[Reason, Decimal] = field(default_factory=dict)


@dataclass
class Ledger:
    charges: list[Charge]


@read_only
def find_charges(ledger: Injected[Ledger], order: str, since: date | None = None) -> list[Charge]:
    """Find the charges for an order.

    Args:
        order: The order's number, such as A-1042.
        since: Leave out charges before this day.
    """
    return [c for c in ledger.charges if c.order == order and c.day >= (since or date.min)]


def refund_charge(
    ledger: Injected[Ledger],
    charge_id: str,
    amount: Annotated[Decimal, Field(gt=0)],
    reason: Reason = Reason.GOODWILL,
) -> Charge:
    """Refund all or part of a charge.

    Args:
        amount: In the charge's currency.
    """
    charge = next((c for c in ledger.charges if c.id == charge_id), None)
    if charge is None:
        raise ToolError(f"There is no charge {charge_id}. Look it up with find_charges.")
    if amount > (left := charge.amount - sum(charge.refunds.values())):
        raise ToolError(f"Only {left} of this charge is left to refund.")
    charge.refunds[reason] = charge.refunds.get(reason, 0) + amount
    return charge
