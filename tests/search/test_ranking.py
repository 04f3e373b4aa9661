"""Ranking by words: what the method, the path, the tags and the API's own phrases add."""

import pytest

from tests.search.documents import api
from tests.support import generate_into

# The names and summaries say nothing, so only the routes can tell these tools apart.
ROUTES = api(
    "GET /orders op_a Operation.",
    "POST /orders op_b Operation.",
    "GET /orders/{id} op_c Operation.",
    "PATCH /orders/{id} op_d Operation.",
    "DELETE /orders/{id} op_e Operation.",
    "POST /orders/{id}/cancel op_f Operation.",
    "GET /orders/{id}/notes op_g Operation.",
    "POST /orders/{id}/notes op_h Operation.",
    "POST /policies/{id} op_i Operation.",
    "POST /policies op_j Operation.",
    ("GET /x op_k Operation.", {"tags": ["Payroll"]}),
)
PHRASES = api(
    "GET /a read_config_map Read a ConfigMap.",
    "GET /b read_config Read the configuration.",
    "GET /c read_map Read a map.",
    "GET /c/proxy connect_get_map_proxy Connect GET requests to the proxy of a map.",
    "GET /d list_webhooks List webhooks.",
    "GET /e list_pulls List pull requests.",
    "GET /f get_pull Get a pull request.",
    "PUT /g merge_pull Merge a pull request.",
    "PUT /h merge_branch Merge a branch.",
    "GET /check-runs list_check_runs List check runs.",
    "GET /runs list_runs List runs. " + "They are the newest first. " * 9,
    "POST /i fork_repo Fork it.",
    "POST /j fork_gist Fork it.",
    "POST /projectCategory create_project_category Create a project category.",
    "POST /project create_project Create a project. " + "It has a lead, a key and a template. " * 9,
)
LANGUAGES = api(
    "GET /a zh_read 查询用户的订单列表。",
    "DELETE /b zh_delete 删除指定的订单。",
    "POST /c zh_pet 给猫拍照\uff0c并上传到GitHub仓库。",
    "GET /d ja_read 請求書の一覧を取得します。",
    "POST /e ja_send メールを送信します。",
    "GET /f ko_read 회원의 주소를 조회합니다.",
    "GET /g fr_read Lire le résumé.",
)


def searcher(source):
    @pytest.fixture(scope="module")
    def fixture(tmp_path_factory):
        return generate_into(tmp_path_factory.mktemp("search"), source).toolset().search

    return fixture


by_route, by_phrase, by_language = map(searcher, [ROUTES, PHRASES, LANGUAGES])


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("list orders", "op_a"),
        ("get orders", "op_a"),
        ("orders", "op_a"),
        ("add an order", "op_b"),
        ("get order", "op_c"),
        ("show order details", "op_c"),
        ("edit order", "op_d"),
        ("please remove the order", "op_e"),
        ("order delete", "op_e"),
        ("stop order", "op_f"),
        ("which notes does the order have", "op_g"),
        ("new order note", "op_h"),
        ("note an order", "op_h"),
        ("change policy", "op_i"),
        ("set up a policy", "op_j"),
        ("payroll", "op_k"),
    ],
)
def test_the_route_tells_what_a_tool_does(by_route, query, best):
    assert by_route(query)[0] == best


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("get configmap", "read_config_map"),
        ("web hooks", "list_webhooks"),
        ("get map", "read_map"),
        ("merge PR", "merge_pull"),
        ("list prs", "list_pulls"),
        ("fork repository", "fork_repo"),
        ("create project", "create_project"),
        ("create category", "create_project_category"),
        ("list runs", "list_runs"),
        ("list check runs", "list_check_runs"),
    ],
)
def test_a_phrase_is_found_however_it_is_written(by_phrase, query, best):
    assert by_phrase(query)[0] == best


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("查询订单", "zh_read"),
        ("请帮我删除这个订单", "zh_delete"),
        ("移除订单", "zh_delete"),
        ("猫", "zh_pet"),
        ("github", "zh_pet"),
        ("請求書", "ja_read"),
        ("メールを送りたい", "ja_send"),
        ("ﾒｰﾙ", "ja_send"),
        ("주소", "ko_read"),
        ("RESUME", "fr_read"),
    ],
)
def test_other_languages(by_language, query, best):
    assert by_language(query)[0] == best


def test_a_function_is_ranked_by_its_verb(generate, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = '''
        def fetch_loan(key: str) -> None: """One loan."""
        def erase_loan(key: str) -> None: """One loan."""
        def register_loan(key: str) -> None: """One loan."""
    '''
    search = generate(source, name="loans_by_verb.py").toolset().search
    found = [search(f"{verb} loan")[0] for verb in ("get", "delete", "create")]
    assert found == ["fetch_loan", "erase_loan", "register_loan"]


def test_exact_names_come_first_in_the_order_given(by_route):
    assert by_route(" op_k,op_b ")[:2] == ["op_k", "op_b"]


def test_a_huge_query_is_cut(by_route):
    assert by_route("cancel " + "x" * 1_000_000 + " orders") == ["op_f"]


def test_a_deprecated_operation_follows_the_other_matches(generate):
    old = ("GET /a list_teams List teams.", {"deprecated": True})
    tools = generate(api(old, "GET /b list_org_groups List the teams of an org.")).toolset()
    assert tools.search("list teams") == ["list_org_groups", "list_teams"]
    assert tools.search("list teams", limit=1) == ["list_org_groups"]
    assert tools.search("list_teams")[0] == "list_teams"
