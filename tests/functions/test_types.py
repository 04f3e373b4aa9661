"""Each supported annotation gives a schema, and the function receives that type."""

import json
import sys

import jsonschema_rs
import pydantic
import pytest

from tests.functions.kinds import ACCEPTED, REFUSED, SAME, SOURCE, TOOLS
from tests.support import generate_into
from toolcast import ArgumentError, jsontext
from toolcast.objects import pydantic_fields


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield generate_into(folder, SOURCE, name="every_kind.py")
    sys.modules.pop("every_kind", None)


@pytest.fixture(scope="module")
def tools(package):
    return package.module.toolset()


def test_every_supported_type_generates_without_warnings(package):
    assert "warning" not in package.printed.lower(), package.printed


@pytest.mark.parametrize(
    ("annotation", "value", "expected"), ACCEPTED, ids=[a[0] for a in ACCEPTED]
)
def test_the_function_receives_its_type(package, tools, annotation, value, expected):
    name, expected = TOOLS[annotation], value if expected is SAME else expected
    arguments = jsontext.dump(tools.encode(name, {"value": value}))
    jsonschema_rs.validate(package.parameters(name), json.loads(arguments))
    assert tools.decode(name, arguments) == {"value": value}
    result = tools.dispatch(name, arguments)
    assert result.ok, result.error
    assert (type(result.value), result.value) == (type(expected), expected)


@pytest.mark.parametrize(("annotation", "value", "told"), REFUSED, ids=[r[0] for r in REFUSED])
def test_a_bad_value_is_refused(tools, annotation, value, told):
    result = tools.dispatch(TOOLS[annotation], json.dumps({"value": value}))
    assert isinstance(result.error, ArgumentError)
    assert told in result.output


def test_pydantic_still_has_the_private_names_that_we_read():
    class Model(pydantic.BaseModel, extra="allow"):
        id: int

    assert list(pydantic_fields(Model)) == ["id"]
    assert Model(id=1, more=2).__pydantic_extra__ == {"more": 2}
    assert Model.__pydantic_generic_metadata__.keys() >= {"origin", "args"}
    for name in ("core_schema", "decorators", "serializer"):
        assert getattr(Model, f"__pydantic_{name}__")
