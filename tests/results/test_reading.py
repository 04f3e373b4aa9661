"""`read_result`: its pages, its queries and their limits."""

import json

import httpx2
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.results.support import ISSUES, VALUES, fetch, read, read_whole, serving
from toolcast.results import reading


@pytest.fixture
def ask(api):
    """`ask(query, offset)` reads from a stored `{"data": ISSUES}`, or from another body."""

    def answer(query=None, offset=None, body=None, **options):
        tools = serving(api, body or {"data": ISSUES}, read_results=True, **options)
        return json.loads(read(tools, fetch(tools)["result_id"], query, offset).output)

    return answer


@settings(derandomize=True, max_examples=60, deadline=None, database=None, phases=[Phase.generate])
@given(value=VALUES, limit=st.integers(200, 1500))
def test_following_read_result_rebuilds_any_body(api, value, limit):
    body = {"padding": "x" * limit, "value": value}
    tools = serving(api, body, max_output=limit, read_results=True)
    assert read_whole(tools, fetch(tools)["result_id"], limit=limit) == body


def test_an_item_larger_than_a_page_comes_shortened_with_a_query_for_the_rest(ask):
    page = ask("data", 1, {"data": [1, {"id": 7, "text": "a b " * 9000}, 3]})
    assert page["body"][0]["id"] == 7
    assert (page["next_offset"], page["rest_query"]) == (2, "data | [1]")


def test_an_offset_counts_items_or_characters(ask):
    assert ask("data", 39) == {"body": [ISSUES[39]]}
    assert ask("data[3].title", 6) == {"body": "number 3"}
    assert ask("data", 40) == {"body": []}


@pytest.mark.parametrize("offset", [-1, 41])
def test_an_offset_outside_the_value_is_an_error(ask, offset):
    assert "offset" in ask("data", offset)["error"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("data[?id==`7003`].body | [0]", ISSUES[3]["body"]),
        ("data[?contains(title, 'number 39')].{by: user.login}", [{"by": "user39"}]),
        ("length(data[?state=='open'])", 20),
        ("reverse(sort_by(data, &id))[:2].id", [7039, 7038]),
        ("data[:2].labels[].name | join('+', @)", "bug+bug"),
    ],
)
def test_a_query_selects_from_the_body(ask, query, expected):
    assert ask(query) == {"body": expected}


def test_a_query_that_matches_nothing_says_what_the_body_holds(ask):
    page = ask("body.data")
    assert page["body"] is None
    assert "keys data" in page["note"]


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        (".data[] | select(.id)", "must be JMESPath"),
        ("data[?id==7003]", "`7`"),
        ("data[?id>'7']", "`7`"),
        ("nonsense(data)", "nonsense"),
        ("sum(data)", "sum() needs array-number"),
        ("data[::0]", "does not fit"),
        ("&data", "does not fit"),
        ("to_number('nan')", "does not fit"),
        ("(" * 990 + "data" + ")" * 990 + "." * 30, "shorter"),
    ],
)
def test_a_wrong_query_gets_advice(ask, query, advice):
    assert advice in ask(query)["error"]


DOUBLED = " | ".join(["[@, @]"] * 40)


@pytest.mark.parametrize(
    "query",
    [
        DOUBLED,
        f"{DOUBLED} | to_string(@)",
        f"{DOUBLED} | sum(@)",
        f"({DOUBLED}) == ({DOUBLED})",
        f"contains({DOUBLED}, {DOUBLED} | [0])",
        f"{DOUBLED} | {'[]' * 40} | length(@)",
        f"{DOUBLED} | {'[*]' * 40}.missing | length(@)",
        "data[0].body | " + " | ".join(["join(@, [@, @, @])"] * 30),
    ],
)
def test_a_query_that_explodes_is_refused(ask, query):
    assert "too much time or memory" in ask(query)["error"]


def test_exact_numbers_are_read_exactly_and_can_be_summed(api):
    content = b'{"pad": "%s", "n": [0.10000000000000000001, 2]}' % (b"x" * 20_000)
    tools = api.toolset(answer=lambda _: httpx2.Response(200, content=content), read_results=True)
    result_id = fetch(tools)["result_id"]
    assert read(tools, result_id, "n").output == '{"body":[0.10000000000000000001,2]}'
    assert read(tools, result_id, "sum(n)").output == '{"body":2.10000000000000000001}'


@pytest.mark.parametrize("by_handler", [False, True])
def test_a_query_sees_only_masked_data(api, by_handler):
    body = {"data": ISSUES, "echo": "token-4711"}
    handlers = {"fetch": lambda: body} if by_handler else {}
    options = {"credentials": {"Token": "token-4711"}, "handlers": handlers, "read_results": True}
    tools = serving(api, body, **options)
    assert read(tools, fetch(tools)["result_id"], "reverse(echo)").value == "***"


def test_changing_the_value_does_not_change_the_stored_result(api):
    tools = serving(api, ISSUES, read_results=True)
    result = tools.dispatch("fetch", "{}")
    result.value.clear()
    assert read_whole(tools, json.loads(result.output)["result_id"]) == ISSUES


def test_a_large_error_can_be_read_too(api):
    tools = serving(api, {"errors": ISSUES}, status=422, read_results=True)
    shown = fetch(tools)
    assert (shown["status"], len(shown["body"]["errors"])) == (422, 40)
    assert read_whole(tools, shown["result_id"], "errors") == ISSUES


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("[?x == `0.10000000000000001`].id", "[2]"),
        ("sort_by(@, &x)[].id", "[2,1,3]"),
        ("max_by(@, &x).x", "0.70000000000000001"),
        ("[to_number([1].x), type([1].x)]", '[0.10000000000000001,"number"]'),
        ("[sum([:2].x), avg([:2].x)]", "[0.60000000000000001,0.300000000000000005]"),
        ("[contains([].x, `0.1`), contains([].x, `0.10000000000000001`)]", "[false,true]"),
        ("to_number('01.0000000000000001e-1')", "0.10000000000000001"),
        ("[?x > `0.1`].id", "[1,2,3]"),
        ("[?x <= `0.7`].id", "[1,2]"),
        ("[length([?x == `0.1`]), '`0.10000000000000001`']", '[0,"`0.10000000000000001`"]'),
        ("[min([].x), sum(`[0.1, 0.2]`), floor([2].x)]", "[0.10000000000000001,0.3,0]"),
    ],
)
def test_a_query_works_on_numbers_with_more_digits_than_a_float(api, query, expected):
    text = '[{"id":1,"x":0.5},{"id":2,"x":0.10000000000000001},{"id":3,"x":0.70000000000000001}]'
    padded = text.replace('"id":1', f'"text":"{"a " * 9000}","id":1')
    tools = api.toolset(answer=lambda _: httpx2.Response(200, content=padded), read_results=True)
    assert read(tools, fetch(tools)["result_id"], query).output == f'{{"body":{expected}}}'


def test_the_pages_of_a_result_parse_it_and_run_their_query_once(api, monkeypatch):
    tools = serving(api, {"data": ISSUES}, read_results=True)
    result_id, queries = fetch(tools)["result_id"], []
    monkeypatch.setattr(reading, "_evaluate", lambda *given: queries.append(given) or ISSUES)
    assert read_whole(tools, result_id, "data") == read_whole(tools, result_id, "@.data") == ISSUES
    assert len(queries) == 2
    assert queries[0][1] is queries[1][1]


def test_changing_a_page_does_not_change_the_next_one(api):
    tools = serving(api, ISSUES, read_results=True)
    result_id = fetch(tools)["result_id"]
    read(tools, result_id).value[0].clear()
    assert read(tools, result_id).value[0] == ISSUES[0]
