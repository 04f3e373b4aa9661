"""A parameter's example joins its description, where it shows the model something."""

import pytest

from tests.lowering.schemas import COUNT, TEXT, ref
from tests.support import document

WEEK = "2024-W05"
COMPONENTS = {
    "schemas": {"Week": TEXT | {"description": "An ISO week.", "example": WEEK}},
    "examples": {"Week": {"value": WEEK}},
}


def description(generate, parameter):
    operation = {"operationId": "send", "parameters": [{"name": "it", "in": "query"} | parameter]}
    package = generate(document({"/a": {"get": operation}}, components=COMPONENTS))
    return package.parameters()["properties"]["it"].get("description", "")


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ({"schema": TEXT, "example": WEEK}, f'Example: "{WEEK}".'),
        ({"schema": TEXT | {"examples": ["x" * 100, WEEK]}}, f'Example: "{WEEK}".'),
        (
            {"schema": TEXT, "examples": {"a": {"$ref": "#/components/examples/Week"}}},
            f'Example: "{WEEK}".',
        ),
        ({"schema": ref("Week")}, f'An ISO week. Example: "{WEEK}".'),
        (
            {"type": "string", "x-example": WEEK, "description": "A week"},
            f'A week. Example: "{WEEK}".',
        ),
        ({"schema": COUNT, "example": "1714000000"}, "Example: 1714000000."),
        ({"schema": {"type": "array", "items": TEXT}, "example": [WEEK]}, f'Example: ["{WEEK}"].'),
    ],
)
def test_a_short_example_is_shown(generate, parameter, expected):
    assert description(generate, parameter) == expected


@pytest.mark.parametrize(
    "parameter",
    [
        {"schema": TEXT, "example": WEEK, "description": f"A week like {WEEK}."},
        {"schema": TEXT, "example": WEEK, "description": "A week, e.g. 2020-W01."},
        {"schema": TEXT | {"enum": [WEEK, "now"]}, "example": WEEK},
        {"schema": TEXT | {"default": WEEK}, "example": WEEK},
        {"schema": TEXT | {"maxLength": 3}, "example": WEEK},
        {"schema": COUNT | {"default": 20}, "example": 2},
        {"schema": {"type": "boolean"}, "example": True},
        {"schema": TEXT, "example": "string"},
        {"schema": {"type": "object", "additionalProperties": COUNT}, "example": {"a": 1}},
        {"schema": TEXT, "example": "x" * 100},
    ],
)
def test_an_example_that_adds_nothing_or_misleads_is_left_out(generate, parameter):
    assert "Example" not in description(generate, parameter)
