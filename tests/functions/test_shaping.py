"""Shaping the tools of Python functions."""

import inspect
import json

import pytest

from tests.shaping.orders import fields
from tests.support import toolcast, write_source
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
