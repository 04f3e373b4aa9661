"""How a call reaches a function: defaults, injected values, decorators and results."""

import asyncio
import json
from uuid import UUID

import pytest
from pydantic import SecretStr

import toolcast
from tests.functions.calling import call
from tests.support import HELPDESK


@pytest.mark.filterwarnings("ignore:The 'default' attribute")  # pydantic's, about `h`.
def test_an_omitted_argument_gets_the_functions_default(functions):
    package = functions("""
        import itertools
        from typing import Annotated
        from pydantic import Field

        MISSING = object()
        numbers = itertools.count()

        def f(
            a: int | None = 30,
            b: float = float("inf"),
            c: object = MISSING,
            d: int = Field(5, ge=1),
            e: int = Field(default_factory=lambda: next(numbers)),
            g: str = None,
            *,
            h: Annotated[int, Field(default=7)] | None,
        ):
            return [a, b, c is MISSING, d, e, g, h]
    """)
    tools = package.toolset()
    assert "warning" not in package.printed
    assert call(tools, "f") == [30, float("inf"), True, 5, 0, None, 7]
    assert call(tools, "f", a=None, d=1) == [None, float("inf"), True, 1, 1, None, 7]
    assert not tools.dispatch("f", '{"d": 0}').ok


def test_a_default_that_the_schema_cannot_show_still_applies(functions):
    package = functions("""
        from pydantic.json_schema import SkipJsonSchema
        def f(a: SkipJsonSchema[int] = 1, b: dict[str, str] = {"$ref": "#/x"}): return [a, b]
    """)
    assert list(package.parameters("f")["properties"]) == ["b"]
    assert call(package.toolset(), "f") == [1, {"$ref": "#/x"}]


def test_positional_only_and_keyword_only_parameters(functions):
    tools = functions("""
        def f(a: int, b: int = 2, c: int = 3, /, d: int = 4, *, e: int, g: int = 6):
            return [a, b, c, d, e, g]
        def nothing() -> None: ...
    """).toolset()
    assert call(tools, "f", a=1, c=0, e=5) == [1, 2, 0, 4, 5, 6]
    assert tools.dispatch("nothing", "{}").output == "null"


NAMES = """self self_ cls context name arguments model_config model_fields schema json copy body
set_null _source _instance or_default UNSET Unset _ _private __dunder__ __mangled int match type
path query properties required default enum größe 名前 f""".split()


@pytest.mark.parametrize("default", ["", " | None = -1"])
def test_no_argument_name_is_reserved(functions, default):
    parameters = ", ".join(f"{name}: int{default}" for name in NAMES)
    tools = functions(f"def f({parameters}):\n    return locals()\n").toolset()
    arguments = {name: number for number, name in enumerate(NAMES)}
    assert call(tools, "f", **arguments) == arguments
    if default:
        assert call(tools, "f", **dict.fromkeys(NAMES)) == dict.fromkeys(NAMES)


def test_no_function_name_is_reserved(functions):
    names = "list Any or_default UNSET datetime toolset stubs range getX get_x annotations".split()
    code = "".join(f"def {name}(a: int = 1, b: dt.date = 0): return {name!r}\n" for name in names)
    tools = functions(f"import datetime as dt\n{code}").toolset()
    assert [call(tools, name) for name in names] == names


def test_decorated_functions_are_called_through_their_decorators(functions):
    tools = functions("""
        from __future__ import annotations
        import asyncio, functools, pydantic
        from datetime import date

        def _logged(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs) or "wrapped"
            return wrapper

        def _made_async(function):
            @functools.wraps(function)
            async def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper

        @_logged
        def plain(day: date) -> None: ...
        @_logged
        async def inside(day: date) -> int: return day.year
        @_made_async
        def outside(day: date) -> int: return day.year
        @functools.cache
        def cached(day: date, n: int = 0) -> int: return day.year
        @pydantic.validate_call
        def validated(day: date, n: int = pydantic.Field(0)) -> int: return day.year + n
        @functools.singledispatch
        def single(day: date) -> int: return day.year

        def _add(n: int, day: date, more: int) -> int: return day.year + n + more
        bound = functools.partial(_add, 1, more=-1)
    """).toolset()
    assert call(tools, "plain", day="2020-01-02") == "wrapped"
    for name in ("inside", "outside", "cached", "validated", "single", "bound"):
        assert call(tools, name, day="2020-01-02") == 2020


def test_async_functions_run_inside_and_outside_an_event_loop(functions):
    tools = functions("async def f(a: int = 1) -> int: return a").toolset()

    async def in_a_loop():
        return tools.dispatch("f", "{}").value, (await tools.adispatch("f", '{"a": 2}')).value

    assert call(tools, "f") == 1
    assert asyncio.run(in_a_loop()) == (1, 2)


@pytest.mark.parametrize(
    "annotation",
    [
        "Injected[Session]",
        "toolcast.Injected[db.Session[int] | None]",
        "Injected[Session] | None",
        "Injected[xml.only_for_checkers.Node]",
        "Injected[sqlite3.Cursor[int]]",
        "Injected[threading.Lock | None]",
        "Injected[Callable[[Session], int]]",
    ],
)
def test_an_injected_type_need_not_exist(functions, annotation):
    package = functions(f"""
        from __future__ import annotations
        import sqlite3, threading, xml, toolcast
        from collections.abc import Callable
        from toolcast import Injected
        def f(session: {annotation}, a: int) -> xml.only_for_checkers.Node: return session
    """)
    assert list(package.parameters("f")["properties"]) == ["a"]
    assert call(package.toolset(context={"session": "mine"}), "f", a=1) == "mine"


def test_injected_values_come_only_from_the_context(functions):
    package = functions("""
        from toolcast import Injected
        def f(user: Injected["User"], /, tenant: Injected[str] = "none"): return [user, tenant]
    """)
    tools = package.toolset(context={"user": "a"})
    assert call(tools, "f") == ["a", "none"]
    assert tools.dispatch("f", "{}", context={"user": "b", "tenant": "t"}).value == ["b", "t"]
    assert not tools.dispatch("f", '{"user": "c"}').ok
    assert isinstance(package.toolset().dispatch("f", "{}").error, toolcast.SetupError)


def test_hidden_and_dropped_parameters(functions):
    code = """
        import uuid, pydantic
        def f(n: int = 3, m: int = 4, /, *, owner: uuid.UUID, key: pydantic.SecretStr):
            return [n, m, owner, key.get_secret_value()]
    """
    package = functions(code, "--hide", "owner", "--hide", "key", "--drop", "n")
    assert list(package.parameters("f")["properties"]) == ["m"]
    owner = UUID(int=1)
    tools = package.toolset(context={"owner": str(owner), "key": SecretStr("k")})
    assert call(tools, "f", m=5) == [3, 5, owner, "k"]
    error = tools.dispatch("f", "{}", context={"owner": "me"}).error
    assert isinstance(error, toolcast.SetupError)
    assert "context['owner']" in str(error)


@pytest.mark.parametrize(
    ("expression", "output"),
    [
        ("None", None),
        ("{1: (date(2020, 1, 2), Decimal('1.10'))}", {"1": ["2020-01-02", "1.10"]}),
        ("[Camel(firstName='a'), Color.RED, {1}]", [{"firstName": "a"}, "red", [1]]),
        ("Derived(2)", {"side": 2, "area": 4}),
        ("(n for n in range(2))", [0, 1]),
    ],
)
def test_results_become_json(functions, expression, output):
    tools = functions(f"""
        from datetime import date
        from decimal import Decimal
        from tests.functions.shapes import Camel, Color, Derived
        def f(): return {expression}
    """).toolset()
    assert json.loads(tools.dispatch("f", "{}").output) == output


@pytest.mark.parametrize(
    ("expression", "output"),
    [
        ("[np.int64(2), np.uint8(1), np.bool_(True), np.str_('a')]", [2, 1, True, "a"]),
        ("np.array([[0.1, np.nan]], dtype='float32')", [[0.1, "NaN"]]),
        ("[np.float64(0.1), np.float16(0.1), np.longdouble(0.5), np.array(3)]", [0.1, 0.1, 0.5, 3]),
        ("{np.int64(1): np.arange(2), np.float32(0.5): np.array([])}", {"1": [0, 1], "0.5": []}),
        ("np.array(['2020-01-02T03'], 'datetime64[ns]')", ["2020-01-02T03:00:00.000000000"]),
        ("np.timedelta64(5, 'D')", "5 days"),
        ("np.array([(1, 'a')], dtype=[('id', int), ('name', 'U1')])", [{"id": 1, "name": "a"}]),
        ("np.ma.array([1, 2], mask=[0, 1], dtype='float32')", [1, None]),
        ("np.array([{'a': np.int8(1)}, None], dtype=object)", [{"a": 1}, None]),
        ("Free(data=np.arange(2))", {"data": [0, 1], "note": "none"}),
        (
            "np.array([object()])",
            {"error": "The tool ran, but its result cannot be written as JSON."},
        ),
    ],
)
def test_numpy_results_become_json(functions, expression, output):
    imports = "import numpy as np\nfrom tests.functions.shapes import Free\n"
    tools = functions(f"{imports}def f(): return {expression}").toolset()
    assert json.loads(tools.dispatch("f", "{}").output) == output


def test_the_model_sees_only_the_text_of_a_tool_error(functions):
    tools = functions("""
        from typing import Annotated
        from pydantic import AfterValidator
        from toolcast import ToolError
        def _broken(value): raise KeyError("private")
        def meant(): raise ToolError("Try again.")
        def unmeant(): raise ValueError("private")
        def validator(a: Annotated[int, AfterValidator(_broken)] = 0): ...
    """).toolset()
    assert "Try again." in tools.dispatch("meant", "{}").output
    for result in (tools.dispatch("unmeant", "{}"), tools.dispatch("validator", '{"a": 1}')):
        assert "private" in str(result.error)
        assert "private" not in result.output


def test_a_handler_receives_the_annotated_types(functions):
    package = functions("import datetime\ndef f(day: datetime.date, n: int = 1): ...")
    tools = package.toolset(handlers={"f": lambda day, n=2: day.year + n})
    assert call(tools, "f", day="2020-01-02") == 2022


def test_toolsets_combine_unless_names_clash(functions, generate):
    mine = functions("def f(): return 1").toolset()
    assert call(toolcast.combine(mine, generate(HELPDESK).toolset()), "f") == 1
    with pytest.raises(ValueError, match=r"user_code_\d+:f .* user_code_\d+:f"):
        toolcast.combine(mine, functions("def f(): ...").toolset())
