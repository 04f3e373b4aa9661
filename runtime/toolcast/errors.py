"""The exceptions that applications raise, catch or find in `Result.error`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from toolcast.schema.paths import ValuePath, format_path


class ToolError(Exception):
    """A failure whose text the model may read. Raise it from a tool or a handler.

    The text of any other exception stays with the application.
    """


class ArgumentError(ToolError, ValueError):
    """A call names no tool, or its arguments do not fit the tool."""

    problems: Sequence[tuple[ValuePath, str]] = ()
    """The path of each faulty value, and what to change there."""


def mismatches(
    problems: Iterable[tuple[ValuePath, str]], hints: Iterable[str] = ()
) -> ArgumentError:
    """Return the error that tells a model what is wrong at some paths of its arguments."""
    distinct = list(dict.fromkeys(problems))
    sentences = [f"`{format_path(path) or 'arguments'}` {problem}" for path, problem in distinct]
    error = ArgumentError(" ".join([*sentences, *hints]))
    error.problems = distinct
    return error


def mismatch(path: ValuePath, problem: str) -> ArgumentError:
    return mismatches([(path, problem)])


class APIError(ToolError):
    """An HTTP request failed. `status` is None when no reply arrived."""

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class OutcomeUnknown(APIError):
    """A write failed in a way that does not show whether it took effect."""


class SetupError(Exception):
    """A mistake in the application or its generated package, which no model could correct.

    Examples are a hidden value that the context lacks, and a package that is out of date.
    """


def missing_from_context(tool: str, key: str) -> SetupError:
    return SetupError(
        f"{tool} takes {key!r} from the context, which does not have it. "
        f"Pass context={{{key!r}: ...}} to toolset() or with the call, "
        "or --context on the command line."
    )


@contextmanager
def needing_extra(extra: str, *modules: str) -> Iterator[None]:
    """Name the extra to install if an import in the block cannot find one of `modules`."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in modules:
            raise
        raise ModuleNotFoundError(
            f"This needs {error.name}. Install toolcast with its {extra} extra, as in "
            f'pip install "./toolcast[{extra}]".',
            name=error.name,
        ) from None
