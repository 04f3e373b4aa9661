"""Functions whose parameters are pinned, bound, injected by FastAPI or hidden inside a model."""

import functools
from datetime import date
from typing import Annotated

from fastapi import Depends
from pydantic import BaseModel


class Parcel(BaseModel):
    weight: int
    depot: str


def _current_user() -> str:
    raise AssertionError("toolcast takes this value from the context.")


def ship(parcel: Parcel, day: date, user: Annotated[str, Depends(_current_user)]) -> list:
    return [parcel, day, user]


def _quote(weight: int, rate: int) -> int:
    return weight * rate


quote = functools.partial(_quote, rate=3)

__all__ = ["quote", "ship"]
