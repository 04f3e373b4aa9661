"""Prefect: OpenAPI 3.1, authentication that the document omits, and null apart from absent."""

import json
from uuid import uuid4

import pytest

from tests.real.calling import Caller


@pytest.fixture
def call(prefect, prefect_package):
    headers = {"Authorization": prefect.authorization}
    with prefect_package.module.toolset(base_url=f"{prefect.url}/api", headers=headers) as tools:
        yield Caller(prefect_package, tools)


@pytest.fixture
def name():
    return f"variable_{uuid4().hex}"


def stored(prefect, name):
    variable = prefect.get(f"/api/variables/name/{name}")
    return variable["value"], variable["tags"]


def test_every_operation_becomes_a_tool(prefect_package):
    assert len(prefect_package.definitions) == 188


def test_null_keeps_a_value_and_set_null_clears_it(prefect, call, name):
    call("create_variable", name=name, value="kept", tags=["old"])
    assert stored(prefect, name) == ("kept", ["old"])

    call("update_variable_by_name", name_path=name, value=None, tags=["new"])
    assert stored(prefect, name) == ("kept", ["new"])

    call("update_variable_by_name", name_path=name, value=None, set_null=["value"])
    assert stored(prefect, name) == (None, ["new"])


@pytest.mark.parametrize(
    "value",
    ['{"a": 1}', "naïve ✓", 0, 2.5, False, [1, "1", None], {"a": {"b": [None]}}, {}],
    ids="json-text unicode zero fraction false array object empty-object".split(),
)
def test_a_value_of_any_json_type_arrives_as_it_is(prefect, call, name, value):
    arguments = call.tools.encode("create_variable", {"body": {"name": name, "value": value}})

    call("create_variable", **arguments)

    assert json.dumps(stored(prefect, name)[0]) == json.dumps(value)


def test_a_nested_filter_selects_by_the_fields_that_it_gives(call, name):
    call("create_variable", name=name, value=1, tags=[name])
    call("create_variable", name=f"{name}_untagged", value=2)
    wanted = {"body": {"variables": {"tags": {"all_": [name]}}}}

    found = call("read_variables", **call.tools.encode("read_variables", wanted))

    assert [variable["name"] for variable in found] == [name]


def test_without_the_header_the_model_reads_a_401(prefect, prefect_package):
    with prefect_package.module.toolset(base_url=f"{prefect.url}/api") as tools:
        result = Caller(prefect_package, tools).attempt("count_variables")

    assert not result.ok
    assert json.loads(result.output)["status"] == 401
