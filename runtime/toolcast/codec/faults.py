"""What validation found wrong with a value, and which branch of a union to report it for."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from toolcast import jsontext
from toolcast.errors import Path


class Fault(NamedTuple):
    """One way in which a value breaks its schema."""

    path: Path
    keyword: str
    details: dict[str, Any]  # The validator's, such as the `limit` of a `minimum`.
    message: str

    @property
    def options(self) -> list[Any]:
        """The values that an enum allows. Empty for any other fault."""
        return list(self.details["options"]) if self.keyword == "enum" else []


def nearest(branches: Sequence[list[Fault]], path: Path) -> list[Fault]:
    """Return the faults of the branch that the value at `path` was most likely meant for."""

    def distance(faults: list[Fault]) -> tuple[int, ...]:
        wrong_enums = sum(fault.keyword == "enum" for fault in faults)
        wrong_constants = len(_wrong_constants(faults, path))
        return _has_wrong_type(faults, path), wrong_constants, wrong_enums, len(faults)

    best = min(branches, key=distance)
    rivals = [faults for faults in branches if not _has_wrong_type(faults, path)]
    for fault in best:
        if len(fault.path) <= len(path) + 1 and (tag := _unknown_tag(fault, best, rivals, path)):
            return [tag]
    return best


def _unknown_tag(
    fault: Fault, best: list[Fault], rivals: list[list[Fault]], path: Path
) -> Fault | None:
    """If one field rules out every branch, return a fault that lists all its possible values."""
    options: dict[str, Any] = {}
    for faults in rivals:
        listed = [value for other in faults if other.path == fault.path for value in other.options]
        others = _wrong_constants(faults, path) - {fault.path}
        if not listed or not others <= _wrong_constants(best, path):
            return None
        options |= {jsontext.dump(value): value for value in listed}
    if not 0 < len(fault.options) < len(options):
        return None
    return fault._replace(details={"options": list(options.values())})


def _has_wrong_type(faults: Iterable[Fault], path: Path) -> bool:
    return any(fault.keyword == "type" and fault.path == path for fault in faults)


def _wrong_constants(faults: Iterable[Fault], path: Path) -> set[Path]:
    """Return the paths of the faulty fields that have only one possible value.

    Such a field usually tells a union's branches apart.
    """
    return {f.path for f in faults if len(f.options) == 1 and len(f.path) == len(path) + 1}
