"""A value under `allOf` must meet every member, so the tightest bound wins."""

import pytest

from tests.lowering.schemas import COUNT, assert_survives, obj
from tests.support import posting

LIST = {"type": "array", "items": COUNT}


@pytest.mark.parametrize("order", [list, reversed], ids=["tight first", "loose first"])
@pytest.mark.parametrize(
    ("kind", "keyword", "tight", "loose", "valid", "invalid"),
    [
        (COUNT, "minimum", 5, 1, 5, 4),
        (COUNT, "maximum", 5, 9, 5, 6),
        (COUNT, "exclusiveMinimum", 5, 1, 6, 5),
        (COUNT, "exclusiveMaximum", 5, 9, 4, 5),
        ({"type": "string"}, "minLength", 2, 1, "ab", "a"),
        ({"type": "string"}, "maxLength", 2, 9, "ab", "abc"),
        (LIST, "minItems", 2, 1, [1, 2], [1]),
        (LIST, "maxItems", 1, 9, [1], [1, 2]),
    ],
)
def test_the_tighter_bound_wins(generate, order, kind, keyword, tight, loose, valid, invalid):
    members = [kind | {keyword: bound} for bound in order([tight, loose])]
    package = generate(posting(obj(["value"], value={"allOf": members})))
    assert package.parameters()["properties"]["value"][keyword] == tight
    assert_survives(package, {"value": valid})
    assert "`value`" in package.refusal({"value": invalid})
