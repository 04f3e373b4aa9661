"""Bound arguments and secret defaults reach the function, and no generated file."""

import importlib
import json
import sys
from dataclasses import make_dataclass
from pathlib import Path

import pytest
from pydantic import BaseModel, SecretBytes, SecretStr

from tests.functions.calling import call
from tests.support import generate_into

SECRET = "live-4711"
HEAD = f'''
from __future__ import annotations
import os, types
from dataclasses import dataclass, field
from datetime import date
from functools import cache, partial, partialmethod, update_wrapper, wraps
from typing import NamedTuple
from pydantic import BaseModel, Field, SecretStr
from toolcast import Injected

VALUE = {SECRET!r}

def _logged(function):
    @wraps(function)
    def wrapper(*args, **kwargs): return function(*args, **kwargs)
    return wrapper

def _find(tenant, day: date, limit: int = 3):
    """Find."""
    return [tenant, day.year, limit]

def _find_last(day: date, tenant: str, limit: int = 3):
    """Find."""
    return [tenant, day.year, limit]
'''


def written(package):
    files = (file for file in package.folder.iterdir() if file.is_file())
    return package.printed + "".join(file.read_text(encoding="utf-8") for file in files)


def assert_is_bound(package, *instance):
    assert SECRET not in written(package)
    assert package.definitions["find"]["description"] == "Find."
    assert list(package.parameters("find")["properties"]) == ["day", "limit"]
    tools = package.toolset(*instance, context={"tenant": "other"})
    assert call(tools, "find", day="2020-01-02") == [SECRET, 2020, 3]
    assert not tools.dispatch("find", '{"day": "2020-01-02", "tenant": "other"}').ok


@pytest.mark.parametrize(
    "expression",
    [
        "partial(_find, VALUE)",
        "partial(_find_last, tenant=VALUE)",
        "partial(partial(_find_last, tenant='earlier'), tenant=VALUE)",
        "partial(_logged(partial(_find_last, tenant=VALUE)))",
        "_logged(partial(_find_last, tenant=VALUE))",
        "cache(partial(_logged(_find_last), tenant=VALUE))",
        "update_wrapper(partial(_find, VALUE), _find)",
        "_logged(update_wrapper(partial(_find_last, tenant=VALUE), _find_last))",
    ],
)
def test_a_model_cannot_set_an_argument_bound_by_partial(functions, expression):
    assert_is_bound(functions(f"{HEAD}\nfind = {expression}"))


@pytest.mark.parametrize(
    "expression",
    [
        "partialmethod(_method, VALUE)",
        "partialmethod(_method_last, tenant=VALUE)",
        "partialmethod(partialmethod(_logged(_method_last), tenant=VALUE))",
        "partialmethod(classmethod(_method_last), tenant=VALUE)",
        "partialmethod(staticmethod(_find_last), tenant=VALUE)",
        "staticmethod(partial(_find_last, tenant=VALUE))",
        "partial(_find_last, tenant=VALUE)",
    ],
)
def test_a_model_cannot_set_an_argument_bound_by_partialmethod(write, importable, expression):
    code = f'''{HEAD}
class Store:
    def _method(self, tenant, day: date, limit: int = 3):
        """Find."""
        return _find(tenant, day, limit)
    def _method_last(self, day: date, tenant: str, limit: int = 3):
        """Find."""
        return _find(tenant, day, limit)
    find = {expression}
'''
    write("bound_store.py", code)
    package = generate_into(importable, Path("bound_store:Store"))
    assert_is_bound(package, importlib.import_module("bound_store").Store())


@pytest.mark.parametrize("generated_from", ["def f(self, a: int, b: int = 0): ...", None])
def test_an_async_partialmethod_runs_whether_or_not_its_stub_is_async(write, generated_from):
    """Release 0.1.0 wrote a sync stub for one before Python 3.13."""
    method = "async def _f(self, a: int, b: int): return a + b\n    f = partialmethod(_f, b=1)"
    file = write("awaited.py", f"{HEAD}\nclass Store:\n    {generated_from or method}")
    package = generate_into(file.parent, Path("awaited:Store"))
    assert ("async def f" in written(package)) == (generated_from is None)
    write("awaited.py", f"{HEAD}\nclass Store:\n    {method}")
    assert call(package.toolset(importlib.import_module("awaited").Store()), "f", a=1) == 2


def test_the_context_may_replace_a_bound_injected_value(functions):
    code = "def _who(user: Injected[str]): return user\nwho = partial(_who, user=VALUE)"
    package = functions(HEAD + code)
    assert call(package.toolset(), "who") == SECRET
    assert call(package.toolset(context={"user": "other"}), "who") == "other"


@pytest.mark.parametrize(("flag", "tenant"), [("--hide", "other"), ("--drop", SECRET)])
def test_a_setting_may_name_a_bound_argument(functions, flag, tenant):
    package = functions(f"{HEAD}\nfind = partial(_find_last, tenant=VALUE)", flag, "tenant")
    assert SECRET not in written(package)
    assert list(package.parameters("find")["properties"]) == ["day", "limit"]
    assert call(package.toolset(), "find", day="2020-01-02")[0] == SECRET
    tools = package.toolset(context={"tenant": "other"})
    assert call(tools, "find", day="2020-01-02")[0] == tenant


def test_a_partial_that_cannot_be_called_is_skipped_without_its_values(functions):
    package = functions(f"{HEAD}\nbad = partial(_find, unknown=VALUE)\ndef good(): ...")
    assert list(package.definitions) == ["good"]
    assert "binds arguments that the function does not take" in package.printed
    assert SECRET not in written(package)


def test_a_package_that_offers_a_bound_argument_still_loads(write, importable):
    """Release 0.1.0 wrote the same files for a bound keyword as for a default."""
    plain = "def find(day: date, *, tenant: str = 'a', limit: int = 3): ..."
    package = generate_into(importable, HEAD + plain, name="rebound.py")
    write("rebound.py", f"{HEAD}\nfind = partial(_find_last, tenant=VALUE)")
    assert call(package.toolset(), "find", day="2020-01-02") == [SECRET, 2020, 3]


@pytest.mark.parametrize(
    ("prelude", "parameter"),
    [
        ("", "api_key: str = VALUE"),
        ("", "accessToken: str | None = VALUE"),
        ("", "maps_key: str = VALUE"),
        ("", "db_pass: str = VALUE"),
        ("", "api_keys: list[str] = [VALUE]"),
        ("", "a: str = f'https://a.example/?v=1&api_key={VALUE}'"),
        ("", "a: str = f'https://a.example/{VALUE}/9fQ2xT7mZpL4aB3dE5gH7jK9'"),
        ("", "a: str = f'Server=db;User Id=sa;Password={VALUE};'"),
        ("", "a: list[tuple[str, str]] = [('Authorization', VALUE)]"),
        ("", "a: SecretStr = VALUE"),
        ("", "a: SecretStr | None = SecretStr(VALUE)"),
        ("", "a: str = Field(VALUE, repr=False)"),
        ("", "a: str = os.environ['SHOP']"),
        ("RAW = os.getenv('SHOP')\nHEADER = f'Bearer {RAW}'", "*, a: str = HEADER"),
        ("settings = types.SimpleNamespace(db_password=VALUE)", "a: str = settings.db_password"),
        ("", "a: str = f'postgres://app:{VALUE}@127.0.0.1/shop'"),
        ("", "a: dict[str, str] = {'X-Api-Key': VALUE}"),
        ("class C(BaseModel): password: str", "a: C = C(password=VALUE)"),
        ("class C(NamedTuple): password: str = VALUE", "a: C = C()"),
        ("class C(BaseModel): b: SecretStr", "a: C = C(b=VALUE)"),
        ("class C(BaseModel): client_secret: str = VALUE", "a: C = C()"),
        ("class B(BaseModel): b: str = os.getenv('SHOP')\nclass C(B): ...", "a: list[C] = []"),
        ("class C(BaseModel): b: str = os.getenv('SHOP')", "a: C = C()"),
        ("class C(BaseModel): b: str = Field(VALUE, repr=False)", "a: list[C] = [C(b=VALUE)]"),
        ("@dataclass\nclass C: b: str = field(default=VALUE, repr=False)", "a: list[C] = []"),
    ],
)
def test_a_secret_default_is_applied_and_not_written(functions, monkeypatch, prelude, parameter):
    monkeypatch.setenv("SHOP", SECRET)
    package = functions(f"{HEAD}\n{prelude}\ndef f({parameter}): return list(locals().values())")
    assert SECRET not in written(package)
    assert "*****" not in written(package)
    [received] = call(package.toolset(), "f")
    function = sys.modules[package.read("manifest.json")["source"]].f
    [default] = function.__defaults__ or function.__kwdefaults__.values()
    assert received == getattr(default, "default", default)


def test_ordinary_defaults_are_written(functions):
    package = functions("""
        import os
        SORT = "by-name"
        def f(key: str = SORT, max_tokens: int = int(os.getenv("ABSENT", 77)), token: str = ""): ...
    """)
    text = json.dumps(package.parameters("f"))
    assert "by-name" in text and "77" in text


class Settings(BaseModel):
    key: SecretStr


@pytest.mark.parametrize(
    ("given", "path"),
    [
        (SecretStr(SECRET), ""),
        (SecretBytes(SECRET.encode()), ""),
        (SecretBytes(b"\xff\xfe\x00 binary"), ""),
        ({"all": [Settings(key=SECRET)]}, "['all'][0].key"),
        (make_dataclass("Login", ["key"], slots=True)(SecretStr(SECRET)), ".key"),
    ],
)
def test_an_injected_secret_is_masked_in_a_result_and_an_error(functions, given, path):
    tools = functions(f"""
        from toolcast import Injected, ToolError
        def echo(given: Injected[object]): return [given{path}.get_secret_value()]
        def fail(given: Injected[object]): raise ToolError(f"No {{given{path}.get_secret_value()}}")
    """).toolset(context={"given": given})
    echoed = tools.dispatch("echo", "{}")
    assert echoed.output == '["***"]'
    assert echoed.value != ["***"]
    assert json.loads(tools.dispatch("fail", "{}").output)["error"] in ("No ***", "No b'***'")
