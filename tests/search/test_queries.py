"""`Toolset.search`: the order of its matches, the query's syntax and the limit."""

import pytest

from tests.support import HELPDESK, generate_into


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    return generate_into(tmp_path_factory.mktemp("search"), HELPDESK).toolset()


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("Could you upload these files?", "attach_file"),
        ("change the assignee", "update_ticket"),
        ("newest", "list_tickets"),
        ("phone", "create_ticket"),
        ("get_ticket", "get_ticket"),
    ],
)
def test_the_best_match_comes_first(tools, query, best):
    assert tools.search(query)[0] == best


@pytest.mark.parametrize("query", ["", "zebra", '" OR * NEAR(', "\x00"])
def test_a_query_has_no_operators(tools, query):
    assert tools.search(query) == []


def test_the_limit(tools):
    assert len(tools.search("ticket", 2)) == 2
