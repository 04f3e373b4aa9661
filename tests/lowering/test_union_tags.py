"""A union's branch is wrapped in a tag only if its value could be decoded as another branch's."""

from tests.lowering.schemas import COUNT, TEXT, assert_survives, obj
from tests.support import posting

TEXT_OR_NULL = {"type": ["string", "null"]}


def union_of(generate, *branches):
    return generate(posting(obj(["value"], value={"anyOf": list(branches)})))


def test_null_that_means_absent_in_one_branch_and_null_in_the_other_gets_a_tag(generate):
    package = union_of(
        generate, obj(["id"], id=COUNT, note=TEXT), obj(["id", "note"], id=COUNT, note=TEXT_OR_NULL)
    )
    assert_survives(package, {"value": {"id": 1}}, {"value": {"id": 1, "note": None}})


def test_branches_that_decode_alike_get_no_tag(generate):
    package = union_of(
        generate,
        obj(["id"], id=COUNT | {"maximum": 5}, note=TEXT),
        obj(["id", "note"], id=COUNT | {"minimum": 3}, note=TEXT),
    )
    for value in ({"id": 1}, {"id": 9, "note": "n"}):
        arguments = package.toolset().encode("send", {"body": {"value": value}})
        assert arguments == {"value": {"note": None, **value}}
