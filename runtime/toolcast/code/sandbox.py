"""Runs a program's code in pydantic-monty, a Python interpreter in a process of its own.

The interpreter has no files, network or environment. It stops whenever the code needs something
from outside, such as a function or the clock, and goes on only when it is given an answer. So a
program cannot catch being stopped: it just never gets that answer.
"""

import hashlib
import math
import os
import re
import signal
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from datetime import time as time_of_day
from decimal import Decimal
from typing import Any, TypedDict

from toolcast.concurrency import current_deadline
from toolcast.errors import ToolError, needing_extra
from toolcast.jsontext import MAX_DEPTH, MAX_NUMBER_LENGTH
from toolcast.prose import excerpt

with needing_extra("code", "pydantic_monty"):
    import pydantic_monty as monty

MODULES = (
    "base64 bisect collections copy csv dataclasses datetime decimal fnmatch functools hashlib "
    "itertools json math random re statistics time tomllib typing unicodedata"
).split()
"""Those of the sandbox's modules that a program has a use for."""

_MAX_OTHER_STOPS = 20_000  # Readings of the clock, and the like.
_MAX_RANDOM_BYTES = 4096
_MAX_VALUE_SIZE = 64 * 2**20  # Characters and items. A list may hold one large text many times.
_MAX_ITEM_COUNT = 5_000_000
_MAX_INTEGER = 10**MAX_NUMBER_LENGTH
_MAX_MESSAGE, _MAX_SOURCE_LINE = 2_000, 100
_MAX_SECONDS = 10**6  # The sandbox takes no infinite limit.
_SLEEP_STEP = 0.05  # Seconds between two looks at the deadline.
# The sandbox hands over these objects as their `repr`, which would then be sent as a text.
_UNCONVERTED = re.compile(
    r"dict_(keys|values|items)\(\[.*\]\)|range\(-?\d+(, -?\d+){1,2}\)"
    r"|<(map|filter|\w+_iterator|itertools\.\w+|re\.Match) object(; .*)?>|<function .* at 0x\w+>"
)


@dataclass(frozen=True)
class Limits:
    """The bounds on one program."""

    max_calls: int
    max_seconds: float
    max_memory: int


class Checkpoint(TypedDict):
    """The random seed and the clock readings, so that a resumed program repeats its first run."""

    seed: str
    clock: list[float]  # Each reading, in seconds since the epoch.


class CallFailed(Exception):
    """Raised by the host's `call`, to raise a RuntimeError inside the program."""


class Misuse(ToolError):
    """A program passed a function what it cannot take. Inside the program it is a TypeError."""


HostCall = Callable[[str, Sequence[Any], dict[str, Any]], Any]
"""Takes a function's name, arguments and keywords. A function among them arrives as its name."""


class Sandbox:
    """One run of one program. `printed` and `checkpoint` can be read however it ends."""

    def __init__(self, limits: Limits, earlier: Checkpoint | None, max_printed: int) -> None:
        self.limits = limits
        self.checkpoint: Checkpoint = {
            "seed": earlier["seed"] if earlier else os.urandom(32).hex(),
            "clock": list(earlier["clock"]) if earlier else [],
        }
        self.printed = ""
        self._max_printed = max_printed
        self._readings = self._draws = 0
        self._slept = 0.0
        self._process_id: int | None = None

    def run(
        self,
        code: str,
        probes: list[str],
        names: Collection[str],
        call: HostCall,
        is_replaying: Callable[[], bool],
    ) -> Any:
        """Return the value of the last expression, or raise ToolError.

        `needs` are statements that are tried first, to find a missing module or built-in name.
        """
        seconds = self.limits.max_seconds
        limits: monty.ResourceLimits = {
            "max_feed_duration_secs": min(
                seconds, current_deadline().remaining() + 1, _MAX_SECONDS
            ),
            "max_memory": self.limits.max_memory,
            "max_suspensions": 2 * self.limits.max_calls + _MAX_OTHER_STOPS,
        }
        policy: monty.OSPolicy = {
            "datetime": "call_host",
            "sleep": "call_host",
            "random_start": {"seed": self.checkpoint["seed"]},
        }
        try:
            # A process for each program takes a few milliseconds, and none outlives its program.
            with (
                monty.Monty(min_processes=0, max_processes=1) as pool,
                pool.checkout(limits=limits, os_policy=policy) as session,
            ):
                self._process_id = session.worker_pid
                try:
                    current_deadline().check(ToolError)  # An earlier `kill` found no process.
                    _require(session, probes)
                    stop = session.feed_start(code, print_callback=self._print)
                    while not isinstance(stop, monty.MontyComplete):
                        stop = self._answer(stop, names, call, is_replaying)
                    return stop.output
                finally:
                    self._process_id = None
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            raise ToolError(_described(error)) from None
        except monty.MontyError as error:
            is_late = isinstance(error, monty.MontyCrashedError) and error.timed_out
            why = f"It ran for over {seconds:g} seconds." if is_late else "The sandbox crashed."
            raise ToolError(f"The program was stopped. {why}") from error

    def kill(self) -> None:
        """End the interpreter from another thread, since nobody waits for the program any more."""
        if process_id := self._process_id:
            with suppress(OSError):
                os.kill(process_id, signal.SIGTERM)

    def _answer(
        self,
        stop: monty.SyncSnapshot,
        names: Collection[str],
        call: HostCall,
        is_replaying: Callable[[], bool],
    ) -> monty.SyncSnapshot:
        current_deadline().check(ToolError)
        if isinstance(stop, monty.NameLookupSnapshot):
            name = stop.variable_name
            return stop.resume(value=_stand_in(name)) if name in names else stop.resume()
        assert isinstance(stop, monty.FunctionSnapshot)  # No answer is a future.
        name = stop.function_name
        if not (stop.is_os_function or name in names):
            return stop.resume({"exception": NameError(f"name {name!r} is not defined")})
        try:
            if stop.is_os_function:
                value = self._from_system(name, stop.args, is_replaying())
            else:
                value = call(name, stop.args, stop.kwargs)
        except CallFailed as error:
            return stop.resume({"exception": RuntimeError(str(error))})
        except Misuse as error:
            return stop.resume({"exception": TypeError(str(error))})
        is_refused = value is monty.NOT_HANDLED
        return stop.resume_not_handled() if is_refused else stop.resume({"return_value": value})

    def _from_system(self, name: str, arguments: Sequence[Any], is_replaying: bool) -> Any:
        """Answer a request for the time or for random bytes, in the same way on every replay."""
        match name, arguments:
            case "time.time", _:
                return self._now()
            case "date.today", _:
                return datetime.fromtimestamp(self._now(), UTC).date()
            case "datetime.now", [zone]:
                now = datetime.fromtimestamp(self._now(), zone or UTC)
                return now if zone else now.replace(tzinfo=None)
            case "os.urandom", [count] if count <= _MAX_RANDOM_BYTES:
                self._draws += 1
                seed = f"{self.checkpoint['seed']}{self._draws}"
                return hashlib.shake_256(seed.encode()).digest(count)
            case "time.sleep", [seconds]:
                return self._sleep(seconds, is_replaying)
        return monty.NOT_HANDLED

    def _now(self) -> float:
        clock = self.checkpoint["clock"]
        if self._readings == len(clock):
            clock.append(time.time())
        self._readings += 1
        return clock[self._readings - 1]

    def _sleep(self, seconds: float, is_replaying: bool) -> None:
        self._slept += seconds
        if self._slept > self.limits.max_seconds:
            raise ToolError(f"A program may sleep for {self.limits.max_seconds:g} seconds in all.")
        end = time.monotonic() + (0 if is_replaying else seconds)
        while (left := min(end - time.monotonic(), current_deadline().remaining())) > 0:
            time.sleep(min(left, _SLEEP_STEP))
        current_deadline().check(ToolError)

    def _print(self, _: str, text: str) -> None:
        self.printed += text[: self._max_printed - len(self.printed)]


def as_json(value: Any, *, is_argument: bool) -> Any:
    """Return a program's value as JSON data, or raise Misuse.

    What JSON has no form for is refused in an argument, and shown as its `repr` in a result.
    """
    size = count = 0

    def convert(item: Any, depth: int) -> Any:
        nonlocal size, count
        size, count = size + (len(item) if isinstance(item, str | bytes) else 1), count + 1
        if size > _MAX_VALUE_SIZE or count > _MAX_ITEM_COUNT or depth > MAX_DEPTH:
            raise Misuse("The value is too large, or nested too deeply.")
        if isinstance(item, int) and abs(item) >= _MAX_INTEGER:
            raise Misuse(f"A number may have at most {MAX_NUMBER_LENGTH:,} digits.")
        if isinstance(item, monty.MontyClassProxy):  # An object of the program's own class.
            item = item.attributes
        if isinstance(item, dict):
            return {str(key): convert(inner, depth + 1) for key, inner in item.items()}
        if isinstance(item, set | frozenset):  # A set's order must not change on a replay.
            item = sorted(item, key=repr)
        if isinstance(item, list | tuple):
            return [convert(inner, depth + 1) for inner in item]
        if isinstance(item, date | time_of_day):
            return item.isoformat()
        if isinstance(item, int | None) or (
            isinstance(item, float | Decimal) and math.isfinite(item)
        ):
            return item
        text = item if isinstance(item, str) else repr(item)
        if is_argument and (text is not item or _UNCONVERTED.fullmatch(text)):
            raise Misuse(f"An argument must be JSON data, and not {excerpt(text, 60)}.")
        return text

    return convert(value, 0)


def _stand_in(name: str) -> Callable[[], None]:
    """Return what the sandbox holds for a function. It knows a function only by `__name__`."""

    def function() -> None: ...

    function.__name__ = name
    return function


def _require(session: monty.MontySession, statements: list[str]) -> None:
    try:
        session.feed_run("\n".join([*statements, "None"]))
    except monty.MontyRuntimeError as error:
        is_module = isinstance(error.exception(), ModuleNotFoundError)
        hint = f" It has {', '.join(MODULES)}." if is_module else ""
        why = error.display("msg").rstrip(".")
        raise ToolError(f"The program did not run. In this sandbox: {why}.{hint}") from None


def _described(error: monty.MontyRuntimeError | monty.MontySyntaxError) -> str:
    """Return an exception's type and message, and the line that raised it."""
    message = excerpt(error.display("type-msg"), _MAX_MESSAGE)
    if isinstance(error, monty.MontySyntaxError):
        message = f"The program did not run. {message}"
    for frame in error.traceback()[-1:]:
        source = excerpt((frame.source_line or "").strip(), _MAX_SOURCE_LINE)
        return f"{message} (line {frame.line}: {source})"
    return message
