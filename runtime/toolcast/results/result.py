"""A model's call and its result, as the application sees them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, Never, NoReturn, cast, overload

from toolcast import jsontext
from toolcast.errors import APIError, ToolError
from toolcast.package.requests import Request, Value
from toolcast.results.files import File
from toolcast.results.masking import masked

MIN_LIMIT = 200
"""The smallest `max_output` that leaves room for a digest's own keys."""
CUT_MARK = "[cut]…"
"""Ends a value that a digest cut, or stands for it. A write that holds this mark is refused."""


def start_of(text: str, room: int) -> str:
    """Return a start of `text` that takes at most `room` characters as a JSON string."""
    kept = text[: max(room - 2, 0)]
    while (
        kept and (size := len(jsontext.dump(kept))) > room
    ):  # An escape is longer than its character.
        kept = kept[: len(kept) * room // size]
    return kept


def shorten_text(text: str, room: int) -> str:
    """Fit a text in `room` characters as a JSON string. If cut, it says how much is missing."""
    if len(jsontext.dump(text)) <= room:
        return text
    ending = CUT_MARK + " ({} more characters left out)"
    kept = start_of(text, room - len(ending.format(len(text))))
    return kept + ending.format(len(text) - len(kept))


class Metadata(dict[str, Any]):
    """A dict that cannot be changed. Unlike a `MappingProxyType`, it can be copied and pickled."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("A call's metadata is read-only.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


if TYPE_CHECKING:
    from toolcast.http.paging import Page
    from toolcast.results.writer import Report

    class _Unchecked:
        """Types `value` as `T | None` until the result is checked, and leaves `Any` as it is."""

        @overload
        def __get__(self, result: "Result[Never]", owner: object) -> Any: ...
        @overload
        def __get__(self, result: "Result[Value]", owner: object) -> Value | None: ...
        def __get__(self, result: Any, owner: object) -> Any: ...
        def __set__(self, result: object, value: Any) -> None: ...

else:
    _Unchecked = Any

DEFAULT_MAX_OUTPUT = 16_000
OUTCOME_UNKNOWN = "Its outcome is unknown: it may have taken effect. Check before you repeat it."

log = logging.getLogger("toolcast")


@dataclass(frozen=True, kw_only=True)
class Call:
    """One call that a model made."""

    id: str
    """The id that ties the call to its result, and to a decision in `Resume`."""
    name: str
    arguments: str
    """The JSON text as the model wrote it."""
    decoded: dict[str, Any] = field(default_factory=dict)
    """The validated call in the source's terms. Empty if the arguments were refused."""
    read_only: bool = False
    """Whether the tool changes nothing, going by its HTTP method or its mark."""
    context: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The toolset's context, with that of the run or the call added. It may hold secrets."""
    metadata: Mapping[str, Any] = field(default_factory=Metadata, repr=False)
    """What the `metadata` setting says of the tool. It is read-only, and no model sees it."""


@dataclass(frozen=True, kw_only=True)
class Result(Generic[Value]):
    """The result of one call. Only `output` is meant for the model."""

    output: str
    """JSON text of at most `max_output` characters, with secrets masked. It may be a digest."""
    value: "_Unchecked" = field(default=None, repr=False)  # type: ignore[assignment]
    """The function's return value or the reply's body, whole and with nothing masked.

    After a failed request it is the error's body, so check `ok` or call `raise_for_error` first.
    """
    error: Exception | None = None
    status: int | None = field(default=None, compare=False)
    """The HTTP status. None for a function, and if no reply arrived."""
    call_id: str = field(default="", compare=False)
    """The `id` of the model's call. Empty after `dispatch` and `send`, which are given none."""
    duration: float = field(default=0.0, compare=False)
    """Seconds that the call ran, including retries. It is 0 if the call never started."""
    incomplete: bool = field(default=False, repr=False)
    """Whether the reply is the start of a stream that was still open when time ran out."""

    calls: Sequence[Call] = field(default=(), repr=False, compare=False)
    """The calls that a program made in code mode, in order."""

    results: Sequence["Result"] = field(default=(), repr=False, compare=False)
    """One for each of `calls`. Its `output` is whole, as the program got it."""

    # These are not fields, so `dataclasses.asdict` and JSON encoders leave them out.
    if TYPE_CHECKING:
        headers: Mapping[str, str] = field(default_factory=dict)
        """The reply's headers, by a name in any case. They may hold secrets, such as cookies."""
        media: Sequence[File] = ()
        """With `media=True`, the images and PDFs that the model is shown beside `output`."""
        content: bytes = b""
        """The reply's exact bytes, once unpacked. Empty for a function."""
        _page: "Page | None" = None
        _report: "Report | None" = None
        """What `output` was written from. It has content only after a digest or a download."""
    else:
        content: InitVar[bytes] = b""
        _page: InitVar[Any] = None
        _report: InitVar[Any] = None
        headers: InitVar[Mapping[str, str] | None] = None
        media: InitVar[Sequence[File]] = ()

        def __post_init__(self, content, _page, _report, headers, media):
            vars(self).update(content=content, _page=_page, _report=_report)
            vars(self).update(headers=headers or {}, media=media)

    @property
    def ok(self) -> bool:
        """Whether the call succeeded."""
        return self.error is None

    @property
    def next_page(self) -> Request[Value] | None:
        """The stub's request for the next page, if the reply says that there is one.

        None does not prove that the list is whole. `Toolset.pages` makes sure.
        """
        return self._page.next_request if self._page else None

    def raise_for_error(self) -> "Success[Value]":
        """Raise `error` if the call failed, or else return this result."""
        if self.error is not None:
            raise self.error
        return cast("Success[Value]", self)


if TYPE_CHECKING:

    class Success(Result[Value]):
        """A result that did not fail, so that its value has the reply's type."""

        value: Value
        error: None

        @property
        def ok(self) -> Literal[True]: ...

else:
    Success = Result


def parsed_output(output: str) -> Any:
    """Return the JSON in an output, or the text itself if the application wrote something else."""
    try:
        return jsontext.parse(output, max_depth=2 * jsontext.MAX_DEPTH)  # It wraps a body.
    except ValueError:
        return output


def body_of(result: Result) -> Any:
    """Return the body in a whole output, which is all that a saved job has of a result."""
    shown = parsed_output(result.output)
    return shown.get("body") if result.status else shown


def failed(error: Exception, limit: int = DEFAULT_MAX_OUTPUT) -> Result:
    """Return the result for an exception. The model may read only the text of a ToolError."""
    if isinstance(error, ToolError):
        message = masked(str(error).encode(errors="replace").decode())
    else:
        log.error("A tool failed", exc_info=error)
        message = "The tool failed with an internal error."
    message = shorten_text(message, limit - len('{"error":}'))
    status = error.status if isinstance(error, APIError) else None
    return Result(output=jsontext.dump({"error": message}), error=error, status=status)
