"""Shaping the tools of Python functions."""

import importlib
import inspect
import json

import pytest

from tests.shaping.orders import fields
from tests.support import Package, toolcast, write_source
from toolcast import SetupError

CODE = """
    import datetime, decimal, pydantic

    class Line(pydantic.BaseModel):
        sku: str
        warehouse: str
        price: decimal.Decimal = decimal.Decimal(0)
        note: str = ""

        @pydantic.model_validator(mode="after")
        def in_stock(self):
            if self.sku == "gone":
                raise ValueError(f"{self.warehouse} has none")
            if self.sku == "bad":
                raise ValueError("no such sku")
            return self

        @pydantic.field_validator("warehouse")
        def is_open(cls, name):
            if name == "closed":
                raise ValueError("it is closed")
            return name

    def order(day: datetime.date, /, lines: list[Line], rush: bool = False, gift: bool = False):
        return [day, lines, rush, gift]
"""
FLAGS = ["--pin", 'day="2030-01-02"', "--pin", "rush=true", "--hide", "lines.warehouse"]


def order(package, sku, warehouse):
    tools = package.toolset(context={"lines.warehouse": warehouse})
    return tools.dispatch("order", json.dumps({"lines": [{"sku": sku}]}))


def test_a_function_gets_supplied_values_in_its_own_types(functions):
    package = functions(CODE, *FLAGS, "--pin", "lines.price=1.5", "--keep", "lines.sku")
    assert fields(package) == {"lines", "lines.sku"}
    day, (line,), *options = order(package, "a", "north").value
    assert (day.year, line.warehouse, str(line.price), options) == (
        2030,
        "north",
        "1.5",
        [True, False],
    )


def test_a_stub_passes_its_pins(functions):
    stub = functions(CODE, *FLAGS).module.stubs.order
    assert list(inspect.signature(stub).parameters) == ["lines", "gift"]
    day, _, rush, _ = stub(lines=[])
    assert (day.year, rush) == (2030, True)


def test_a_validator_does_not_show_a_hidden_field_to_the_model(functions):
    package = functions(CODE, *FLAGS)
    assert "no such sku" in order(package, "bad", "north").output
    assert "north" not in order(package, "gone", "north").output
    closed = order(package, "a", "closed")
    assert isinstance(closed.error, SetupError) and "closed" not in closed.output


def test_a_field_is_described_and_dropped(functions):
    package = functions(
        CODE, "--describe", "order:lines.sku=From the list.", "--drop", "lines.note"
    )
    assert "From the list." in json.dumps(package.parameters("order"))
    assert "lines.note" not in fields(package)


@pytest.mark.parametrize("flag", ["--hide=lines", "--pin=lines=[]"])
def test_a_supplied_field_needs_its_parameter(tmp_path, flag):
    done = toolcast("list", write_source(tmp_path, CODE, "shop.py"), *FLAGS, flag)
    assert "`lines` cannot be dropped, pinned or hidden too" in done.stderr


def test_a_dropped_field_cannot_be_set_under_its_other_name(functions):
    code = """
        import pydantic
        class User(pydantic.BaseModel, populate_by_name=True):
            name: str
            is_admin: bool = pydantic.Field(False, alias="root")
        def save(user: User | dict[str, bool]):
            return user
        def add(user: User):
            return user
    """
    tools = functions(code, "--drop", "user.root").toolset()
    assert not tools.dispatch("add", {"user": {"name": "a", "is_admin": True}}, plain=True).ok
    assert not tools.dispatch("save", {"user": {"root": True}}, plain=True).ok


def test_a_methods_parameter_is_pinned(write):
    code = """
        class Shop:
            async def refund(self, order: str, limit: int = 5):
                return [order, limit]
    """
    source = write("shop_methods.py", code)
    done = toolcast("generate", f"{source}:Shop", "-o", "shop_tools", "--pin", "limit=9")
    assert done.exit_code == 0, done.output
    package = Package(source.parent / "shop_tools")
    tools = package.module.toolset(importlib.import_module("shop_methods").Shop())
    assert tools.dispatch("refund", '{"order": "A"}').value == ["A", 9]
    assert "or_default" not in (package.folder / "stubs.py").read_text()
