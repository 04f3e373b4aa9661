"""Folding opens no way to set what was dropped, hidden or pinned."""

import json

import pytest

from tests.lowering.schemas import COUNT, TEXT, obj
from tests.support import posting

LINE = obj(["sku"], sku=TEXT, guarded=TEXT, count=COUNT, colour=TEXT)
BODIES = {
    "list": (obj(it={"type": "array", "items": LINE}), lambda line: [line]),
    "open object": (obj(it=LINE | {"additionalProperties": TEXT}), lambda line: line),
    "union": (obj(it={"oneOf": [LINE, obj(other=TEXT)]}), lambda line: line),
}
SHAPINGS = {
    "drop": (["--drop", "it.guarded"], {}),
    "keep": (["--keep", "it.sku", "--keep", "it.count"], {}),
    "hide": (["--hide", "it.guarded"], {"guarded": "ours"}),
    "pin": (["--pin", 'it.guarded="ours"'], {"guarded": "ours"}),
}
CONTEXT = {"it.guarded": "ours", "guarded": "ours"}


@pytest.mark.parametrize("shaping", SHAPINGS)
@pytest.mark.parametrize("kind", BODIES)
def test_a_folded_value_cannot_set_a_shaped_field(generate, kind, shaping):
    (schema, wrap), (flags, added) = BODIES[kind], SHAPINGS[shaping]
    package = generate(posting(schema), *flags, "--budget", 1)
    assert package.parameters()["properties"]["it"]["type"] == ["string", "null"]
    assert "guarded" not in json.dumps(package.definitions)

    for value in ("theirs", None):
        theirs = json.dumps(wrap({"sku": "a", "guarded": value}))
        error = package.refusal({"it": theirs}, context=CONTEXT)
        assert "guarded?" not in error
        assert "ours" not in error
        tools = package.toolset(context=CONTEXT)
        assert not tools.dispatch("send", {"it": json.loads(theirs)}, plain=True).ok

    plain = {"it": json.dumps(wrap({"sku": "a"}))}
    assert package.toolset(context=CONTEXT).dispatch("send", plain).ok
    assert json.loads(package.sent[-1].content) == {"it": wrap({"sku": "a", **added})}


@pytest.mark.parametrize(
    "flags", [["--drop", "guarded"], ["--hide", "guarded"], ["--pin", "guarded=1"]]
)
def test_the_shared_string_cannot_set_a_shaped_argument(generate, flags):
    fields = {f"option{number}": TEXT for number in range(20)}
    package = generate(posting(obj(guarded=COUNT, **fields)), *flags, "--budget", 1)
    assert "guarded" not in json.dumps(package.definitions)
    error = package.refusal({"more_fields": '{"guarded": 2}'}, context={"guarded": 1})
    assert "guarded` is not a known field" in error


@pytest.mark.parametrize("key", ["Guarded", "guarded ", "x][guarded"])
def test_another_spelling_of_a_dropped_field_is_refused(generate, key):
    """Some servers match keys without regard to case, and a form nests keys with brackets."""
    package = generate(posting(obj(it=LINE)), "--drop", "it.guarded", "--budget", 1)
    line = {"sku": "a", key: "x"}
    assert f"`it.{key}` is not" in package.refusal({"it": json.dumps(line)})
    assert not package.toolset().dispatch("send", {"it": line}, plain=True).ok


def test_a_required_hidden_field_is_supplied_inside_a_folded_value(generate):
    package = generate(posting(obj(it=LINE)), "--hide", "it.sku", "--budget", 1)
    decoded = package.toolset(context={"it.sku": "ours"}).decode("send", {"it": '{"count": 1}'})
    assert decoded == {"body": {"it": {"count": 1, "sku": "ours"}}}


def test_a_python_function_gets_its_own_types_from_a_folded_value(generate, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = '''
        from dataclasses import dataclass
        from datetime import date

        @dataclass
        class Stay:
            arrival: date
            nights: int = 1

        def book(stay: Stay, guests: int = 1, pets: bool = False, note: str | None = None) -> str:
            """Book a room."""
            return f"{stay.arrival:%A} {stay.nights} {guests} {note}"
    '''
    package = generate(source, "--budget", 1, name="budgeted_hotel.py")
    arguments = {"stay": '{"arrival": "2030-01-01"}', "more_fields": '{"guests": 2, "note": null}'}
    assert package.toolset().dispatch("book", arguments).value == "Tuesday 1 2 None"
