import json
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import toolcast

# Repeating a short text gives long values with many escapes, at little cost to Hypothesis.
TEXTS = st.builds(str.__mul__, st.text('a"\n\0…😀', max_size=4), st.sampled_from([1, 1, 20, 300]))
SCALARS = st.none() | st.booleans() | st.floats(-1e300, 1e300) | st.integers(0, 10**300) | TEXTS
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.builds(list.__mul__, st.lists(inner, max_size=4), st.sampled_from([1, 1, 6]))
        | st.dictionaries(TEXTS, inner, max_size=6)
    ),
    max_leaves=15,
)


def returning(package, value, **options):
    handlers = {"list_tickets": lambda: value}
    return package.toolset(handlers=handlers, **options).dispatch("list_tickets", "{}")


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(value=VALUES, limit=st.integers(200, 1500))
def test_output_is_json_within_the_cap_and_says_if_it_was_cut(helpdesk, value, limit):
    output = returning(helpdesk, value, max_output=limit).output
    assert len(output) <= limit
    if len(json.dumps(value, ensure_ascii=False, separators=(",", ":"))) <= limit:
        assert json.loads(output) == value
    else:
        assert "left out" in json.dumps(json.loads(output))


def test_a_cursor_after_a_long_list_is_kept(helpdesk):
    page = {"items": list(range(1000)), "cursor": "abc"}
    assert json.loads(returning(helpdesk, page, max_output=300).output)["body"]["cursor"] == "abc"


def test_a_large_item_after_a_small_one_is_cut_and_not_lost(helpdesk):
    output = returning(helpdesk, ["title", "x" * 5000], max_output=1000).output
    assert json.loads(output)["body"][1].startswith("x" * 800)


def test_a_value_that_is_not_json(helpdesk):
    assert returning(helpdesk, [date(2026, 1, 2)]).output == '["2026-01-02"]'
    result = returning(helpdesk, object())
    assert not result.ok
    assert "The tool ran" in result.output


def test_a_handler_may_return_the_result_of_its_own_send(helpdesk):
    error = toolcast.APIError("HTTP 404", status=404)
    inner = toolcast.Result(output=json.dumps({"status": 404, "body": "x" * 900}), error=error)
    result = returning(helpdesk, inner, max_output=300)
    assert (result.error, json.loads(result.output)["status"]) == (error, 404)
    assert len(result.output) <= 300


@pytest.mark.parametrize(("kind", "shown"), [(toolcast.ToolError, True), (KeyError, False)])
def test_only_a_tool_error_is_read_by_the_model(helpdesk, kind, shown):
    def fail():
        raise kind("private" * 100)

    tools = helpdesk.toolset(handlers={"list_tickets": fail}, max_output=200)
    result = tools.dispatch("list_tickets", "{}")
    assert ("private" in json.loads(result.output)["error"]) == shown
    assert len(result.output) <= 200
