"""What an OpenAPI stub returns, and the default of every stub's optional parameters."""

import enum
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Final, Generic, TypeVar

if TYPE_CHECKING:
    import typing_extensions

    # With the default, a plain `Result` has a value of type Any. Python 3.11 cannot say that.
    Value = typing_extensions.TypeVar("Value", covariant=True, default=Any)
else:
    Value = TypeVar("Value", covariant=True)


class Unset(enum.Enum):
    """The type of `UNSET`, which means "not given" where None means null."""

    UNSET = enum.auto()

    def __repr__(self) -> str:
        return "UNSET"

    def __bool__(self) -> bool:
        return False


UNSET: Final = Unset.UNSET


@dataclass
class Request(Generic[Value]):
    """A request to an API, with the names that its document uses. A toolset's `send` sends it.

    `tool` is the tool's name and `source` its operation, such as `GET /pets`. `path`, `query`,
    `header` and `cookie` hold the parameters that were given. `body` is `UNSET` if there is none.
    With `--result-types`, a stub returns a `Request[T]`, whose result has a `value` of type T.
    """

    tool: str
    source: str
    _: KW_ONLY
    path: dict[str, Any] = field(default_factory=dict)
    query: dict[str, Any] = field(default_factory=dict)
    header: dict[str, Any] = field(default_factory=dict)
    cookie: dict[str, Any] = field(default_factory=dict)
    body: Any = UNSET

    def __post_init__(self) -> None:
        self.path, self.query = _given(self.path), _given(self.query)
        self.header, self.cookie = _given(self.header), _given(self.cookie)


def body_fields(declared: Mapping[str, Any], others: Any = UNSET) -> Any:
    """Build a body from the fields that were given. With none, there is no body."""
    return {**(others or {}), **_given(declared)} or UNSET


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not UNSET}
