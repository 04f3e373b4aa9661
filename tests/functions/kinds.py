"""Test cases: an annotation, a JSON argument, and the value that the function must receive."""

from collections import Counter, OrderedDict, deque
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from ipaddress import IPv4Address
from pathlib import Path
from uuid import UUID

from pydantic import HttpUrl, SecretStr

from tests.functions import shapes as s

SAME = object()
ID = "12345678-1234-4678-9234-567812345678"
LONG = Decimal("0.12345678901234567890123")

ACCEPTED = [
    ("int", 10**30, SAME),
    ("float", 2, 2.0),
    ("float", LONG, float(LONG)),
    ("bool", False, SAME),
    ("str", "", SAME),
    ("None", None, SAME),
    ("bytes", "é", "é".encode()),
    ("list[bytes] | None", ["a"], [b"a"]),
    ("complex", "1+2j", 1 + 2j),
    ("Any", {"a": [None, 1.5]}, SAME),
    ("Any", None, SAME),
    ("Any", "null", SAME),
    ("object", [1], SAME),
    ("Any | None", "a", SAME),
    ("pydantic.JsonValue", {"a": [1, None]}, SAME),
    ("pydantic.Json[list[int]]", "[1]", [1]),
    ("Literal['a', 1, True, None]", 1, SAME),
    ("Literal['a', 1, True, None]", True, SAME),
    ("Literal['a', 1, True, None]", None, SAME),
    ("Literal['say \"hi\"', 'a\\nb', -1]", "a\nb", SAME),
    ("Literal[s.Level.LOW, 'x']", 1, s.Level.LOW),
    (f"Literal[{', '.join(repr(f'option {n}') for n in range(20))}]", "option 7", SAME),
    ("s.Color", 'deep "blue"', s.Color.BLUE),
    ("s.Level", 2, s.Level.HIGH),
    ("s.Access", 3, s.Access.READ | s.Access.WRITE),
    ("s.Access", 0, s.Access(0)),
    ("int | str", "1", SAME),
    ("int | float", 1.5, SAME),
    ("list[int | float]", [1, 1.5], SAME),
    ("Literal['a'] | int | Literal['b', None]", "b", SAME),
    ("bool | int", 1, SAME),
    ("typing.Optional[typing.List[int]]", [1], SAME),
    ("list[int] | dict[str, int]", {}, SAME),
    ("list[int] | dict[str, int]", [], SAME),
    ("dict[str, Any] | str", "{}", SAME),
    ("dict[str, Any] | str", {}, SAME),
    ("s.Cat | s.Dog", {"kind": "dog"}, s.Dog()),
    ("list[s.Pet]", [{"kind": "dog"}, {"kind": "cat", "lives": 1}], [s.Dog(), s.Cat(lives=1)]),
    ("s.Pet | None", None, SAME),
    ("list[Any]", [1, "a", None], SAME),
    ("set[s.Color]", ["red"], {s.Color.RED}),
    ("frozenset[tuple[int, str]]", [[1, "a"]], frozenset({(1, "a")})),
    ("collections.deque[int]", [1], deque([1])),
    ("collections.abc.Sequence[datetime.date]", ["2020-01-02"], [date(2020, 1, 2)]),
    ("tuple[()]", [], ()),
    ("tuple[int, ...]", [1, 2, 3], (1, 2, 3)),
    ("tuple[int, int]", [1, 2], (1, 2)),
    ("tuple[str, Any, int | None]", ["a", {}, None], ("a", {}, None)),
    ("s.Point", [1], s.Point(1)),
    ("s.Point", [1, "a"], s.Point(1, "a")),
    ("dict[str, dict[str, list[int]]]", {"a": {"": [1]}}, SAME),
    ("dict[int, str]", {"-1": "a"}, {-1: "a"}),
    ("dict[float, str]", {"1.5": "a"}, {1.5: "a"}),
    ("dict[bool, str]", {"true": "a"}, {True: "a"}),
    ("dict[s.Color, int]", {'deep "blue"': 1}, {s.Color.BLUE: 1}),
    ("dict[s.Level, int]", {"2": 1}, {s.Level.HIGH: 1}),
    ("dict[s.Small, int]", {"2": 1}, {2: 1}),
    ("dict[s.UserId, int]", {"2": 1}, {2: 1}),
    ("dict[Literal['a', 'b'], int]", {"a": 1}, SAME),
    ("dict[uuid.UUID, datetime.date]", {ID: "2020-01-02"}, {UUID(ID): date(2020, 1, 2)}),
    ("dict[Annotated[str, Field(pattern='^a')], int]", {"ab": 1}, SAME),
    ("collections.abc.Mapping[str, s.Query]", {"a": {"text": ""}}, SAME),
    ("collections.OrderedDict[str, int]", {"b": 1, "a": 2}, OrderedDict(b=1, a=2)),
    ("collections.Counter[str]", {"a": 2}, Counter("aa")),
    ("s.Query", {"text": "a", "year": None}, SAME),
    ("s.Tagged", {}, s.Tagged()),
    ("s.Tagged", {"size": None}, s.Tagged(size=None)),
    ("s.Derived", {"side": 2, "scale": 3}, s.Derived(2, 3)),
    ("s.Checked", {}, s.Checked()),
    ("s.Camel", {"firstName": "a"}, s.Camel(firstName="a")),
    ("s.Aliased", {"uno": 1, "dos": 2}, s.Aliased(uno=1, dos=2)),
    ("s.Pathed", {"city": "a"}, s.Pathed(address={"city": "a"})),
    ("s.ByName", {"size": 1}, s.ByName(size=1)),
    ("s.Open", {"name": "a", "more": [1]}, s.Open(name="a", more=[1])),
    ("s.Exact", {"color": "red", "span": [1, 2]}, s.Exact(color=s.Color.RED, span=(1, 2))),
    ("s.Empty", {}, s.Empty()),
    ("s.Free", {"data": None, "note": None}, s.Free(data=None, note=None)),
    ("s.Shouted", {"word": "a"}, s.Shouted(word="A")),
    (
        "s.Page[s.Page[int]]",
        {"items": [{"items": [1]}]},
        s.Page[s.Page[int]](items=[{"items": [1]}]),
    ),
    ("s.Tree", {"name": "a", "left": {"name": "b"}}, s.Tree(name="a", left=s.Tree(name="b"))),
    ("s.Names", ["a"], s.Names(["a"])),
    ("pydantic.RootModel[int]", 1, s.RootModel[int](1)),
    ("s.UserId", 1, SAME),
    ("s.Pair[datetime.date]", ["2020-01-02"] * 2, (date(2020, 1, 2),) * 2),
    ("s.Nest", [1, [[2]]], SAME),
    ("list[s.T]", [1], SAME),
    ("datetime.datetime", "2020-01-02T03:04:05Z", datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)),
    ("datetime.datetime", "2020-01-02T03:04:05", datetime(2020, 1, 2, 3, 4, 5)),
    ("datetime.time", "03:04:05", time(3, 4, 5)),
    ("datetime.timedelta", "PT1H", timedelta(hours=1)),
    ("Annotated[datetime.date, Field(gt=datetime.date.min)]", "2020-01-02", date(2020, 1, 2)),
    ("uuid.UUID", ID, UUID(ID)),
    ("pydantic.UUID4", ID, UUID(ID)),
    ("pathlib.Path", "a/b", Path("a/b")),
    ("decimal.Decimal", "1.10", Decimal("1.10")),
    ("decimal.Decimal", 0.1, Decimal("0.1")),
    ("decimal.Decimal", str(LONG), LONG),
    ("decimal.Decimal", LONG, LONG),
    ("tuple[decimal.Decimal, Any]", [LONG, LONG], (LONG, float(LONG))),
    ("Annotated[decimal.Decimal, Field(multiple_of=0.01)]", 0.07, Decimal("0.07")),
    ("fractions.Fraction", "1/3", Fraction(1, 3)),
    ("ipaddress.IPv4Address", "127.0.0.1", IPv4Address("127.0.0.1")),
    ("pydantic.HttpUrl", "http://127.0.0.1/a", HttpUrl("http://127.0.0.1/a")),
    ("pydantic.SecretStr", "a", SecretStr("a")),
    ("pydantic.Base64Bytes", "YQ==", b"a"),
    ("pydantic.StrictInt", 1, SAME),
    ("Annotated[datetime.date, pydantic.Strict()]", "2020-01-02", date(2020, 1, 2)),
    ("Annotated[str, pydantic.AfterValidator(str.upper)]", "a", "A"),
    ("Annotated[int, pydantic.PlainValidator(len)]", "abc", 3),
    ("Annotated[str, Field(pattern=re.compile(r'(?i)^(?P<a>x)(?!y)'))]", "X", SAME),
    ("Annotated[str, Field(alias='other')]", "a", SAME),
    ("Annotated[float, Field(le=float('inf'))]", 1.5, SAME),
]

# An annotation, an argument as the model would write it, and part of what the model is told.
REFUSED = [
    ("int", "1", "value"),
    ("s.Small", 10, "10"),
    ("s.Access", 4, "value"),
    ("datetime.date", "soon", "date"),
    ("set[int]", ["a"], "value[0]"),
    ("dict[int, int]", [{"key": "a", "value": 1}], "value"),
    ("dict[Annotated[str, Field(pattern='^a')], int]", [{"key": "b", "value": 1}], "value"),
    ("s.Shouted", {"word": ""}, "`value.word` is invalid: say something."),
    ("int | s.Shouted", {"word": ""}, "`value.word` is invalid: say something."),
    ("Annotated[decimal.Decimal, Field(gt=0)]", "-1", "greater than 0"),
    ("Annotated[decimal.Decimal, Field(decimal_places=2)]", "0.001", "2 decimal places"),
    ("decimal.Decimal", "NaN", "finite"),
]

_IMPORTS = """\
import collections.abc, datetime, decimal, fractions, ipaddress, pathlib, re, typing, uuid
from typing import Annotated, Any, Literal
import pydantic
from pydantic import Field
import tests.functions.shapes as s
"""
_ANNOTATIONS = dict.fromkeys(annotation for annotation, *_ in ACCEPTED + REFUSED)
TOOLS = {annotation: f"echo_{number}" for number, annotation in enumerate(_ANNOTATIONS)}

# For each annotation, a function that returns its argument.
SOURCE = _IMPORTS + "".join(
    f"def {name}(value: {annotation}) -> {annotation}:\n    return value\n"
    for annotation, name in TOOLS.items()
)
