"""What a model sees of a result that is larger than `max_output`."""

import json

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.results.support import ISSUES, VALUES, fetch, issue, serving
from tests.support import document

CUT_MARK = "[cut]…"
FILLER = {f"detail_{n}": f"https://a.example/{'x' * 80}" for n in range(12)}


@pytest.fixture
def digest(api):
    def of(body, limit=16_000):
        output = serving(api, body, max_output=limit).dispatch("fetch", "{}").output
        assert len(output) <= limit
        return json.loads(output)

    return of


def column(items, *path):
    for key in path:
        items = [item[key] for item in items]
    return items


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(body=VALUES.filter(lambda v: v is not None), limit=st.integers(200, 1500), ids=st.booleans())
def test_any_body_gives_json_within_the_limit_that_says_if_it_was_cut(api, body, limit, ids):
    output = serving(api, body, max_output=limit, read_results=ids).dispatch("fetch", "{}").output
    assert len(output) <= limit
    shown, whole = json.loads(output), {"status": 200, "body": body}
    if len(json.dumps(whole, ensure_ascii=False, separators=(",", ":"))) <= limit:
        assert shown == whole
    else:
        assert "left out" in shown["note"]
        assert ("result_id" in shown) == ids


def test_every_item_stays_with_the_same_fields(digest):
    items = digest(ISSUES)["body"]
    assert len({tuple(item) for item in items}) == 1
    for path in (["id"], ["title"], ["state"], ["created_at"], ["user", "login"]):
        assert column(items, *path) == column(ISSUES, *path)
    assert items[0]["labels"][0]["name"] == "bug"


def test_links_nulls_long_text_and_nested_records_go_first(digest):
    shown = digest(ISSUES, 4000)
    assert set(shown["body"][0]) >= {"id", "title", "state"}
    assert not set(shown["body"][0]) & {"url", "body", "milestone"}
    assert all(name in shown["note"] for name in ("url", "body", "milestone"))


def test_the_identifier_is_the_last_field_to_go(digest):
    assert digest(ISSUES, 700)["body"] == [{"id": item["id"]} for item in ISSUES]


def test_an_identifier_is_never_cut(digest):
    items = [{"key": f"{n} {'k ' * 60}", "text": "word " * 100} for n in range(10)]
    assert column(digest(items, 1600)["body"], "key") == column(items, "key")


def test_a_field_that_differs_identifies_an_item_in_any_language(digest):
    items = [{"art": "Brief", **FILLER, "nummer": f"B-{n}"} for n in range(40)]
    assert column(digest(items, 1000)["body"], "nummer") == column(items, "nummer")


def test_titles_are_cut_before_they_are_left_out(digest):
    items = [{"id": n, "title": f"{n} " + "long title " * 30} for n in range(30)]
    shown = digest(items, 3000)
    assert all(item["title"].startswith(f"{item['id']} long title") for item in shown["body"])
    assert "title" in shown["note"]


def test_a_record_without_a_name_keeps_the_start_of_its_text(digest):
    comments = [{**FILLER, "id": n, "body": f"Comment {n}. " * 90} for n in range(30)]
    assert digest(comments, 4000)["body"][7]["body"].startswith("Comment 7.")


def test_a_name_and_a_state_inside_wrappers_stay(digest):
    def pod(n):
        metadata = {"uid": f"{n:036}", "name": f"web-{n}", "namespace": "shop", "labels": FILLER}
        return {"metadata": metadata, "spec": FILLER, "status": {"phase": "Running", **FILLER}}

    expected = {"metadata": {"name": "web-7", "namespace": "shop"}, "status": {"phase": "Running"}}
    assert digest({"items": [pod(n) for n in range(50)]}, 4400)["body"]["items"][7] == expected


def test_a_summary_among_many_custom_fields_stays(digest):
    def task(n):
        custom = {f"custom_{index}": None for index in range(300)}
        status = {"id": "3", "name": "In Progress", **FILLER}
        return {
            "id": n,
            "key": f"T-{n}",
            "fields": {**custom, "status": status, "summary": f"S{n}"},
        }

    fields = {"status": {"name": "In Progress"}, "summary": "S7"}
    shown = digest({"total": 900, "tasks": [task(n) for n in range(50)]}, 4600)
    assert shown["body"]["tasks"][7] == {"id": 7, "key": "T-7", "fields": fields}


def test_an_amount_keeps_its_currency(digest):
    charges = [{**FILLER, "id": f"c{n}", "amount": n, "currency": "eur"} for n in range(50)]
    assert digest(charges, 3000)["body"][7] == {"id": "c7", "amount": 7, "currency": "eur"}


def test_a_value_that_all_items_share_is_stated_once(digest):
    items = [{"id": n, "title": f"Title {n}", "visibility": "internal"} for n in range(60)]
    shown = digest(items, 2300)
    assert "visibility" not in shown["body"][0]
    assert 'visibility="internal"' in shown["note"]


@pytest.mark.parametrize("count", [40, 4000])
def test_cursors_counts_and_flags_beside_a_list_stay_whole(digest, count):
    beside = {
        "has_more": True,
        "total": count,
        "meta": {"continue": "c" * 3000},
        "links": {"next": f"https://a.example/?after={'a' * 2000}", "prev": None},
        "cursor": '{"sorted by": "name"} ' * 20,
        "region": "eu",
    }
    shown = digest({"data": [{**ISSUES[0], "id": n} for n in range(count)], **beside})["body"]
    assert shown.pop("data")[0]["id"] == 0
    assert shown == beside


def test_what_the_pager_takes_for_a_position_or_a_size_comes_first(digest):
    others = {f"setting{n}": n for n in range(90)}
    body = {**others, "issues": ISSUES, "startAt": 40, "maxResults": 40}
    assert digest(body, 600)["body"].keys() >= {"startAt", "maxResults"}


def test_next_page_never_leads_past_items_that_cannot_be_read(generate):
    page = {"name": "page", "in": "query", "schema": {"type": "integer"}}
    package = generate(
        document({"/things": {"get": {"operationId": "fetch", "parameters": [page]}}})
    )
    link = {"link": '</v1/things?page=2>; rel="next"'}
    rows = [{"id": n} for n in range(9000)]
    options = {"answer": lambda _: httpx2.Response(200, json=rows, headers=link)}
    shown = fetch(package.toolset(**options))
    assert "next_page" not in shown
    assert "ask for smaller pages" in shown["note"]
    grouped = httpx2.Response(200, json={"count": 2, "data": [{"rows": rows}] * 2}, headers=link)
    assert "next_page" not in fetch(package.toolset(answer=lambda _: grouped, max_output=200))
    shown = fetch(package.toolset(**options, read_results=True))
    assert shown["next_page"] == {"page": 2}
    assert "next_page starts after the items that are left out" in shown["note"]


def test_if_the_items_do_not_fit_the_first_stay_and_the_rest_are_counted(digest):
    rows = [{"id": n, "name": f"Row {n}"} for n in range(5000)]
    shown = digest(rows)
    kept = len(shown["body"])
    assert kept > 400
    assert shown["body"] == rows[:kept]
    assert f"{5000 - kept} more items of the body are left out, from offset {kept}" in shown["note"]


def test_a_short_list_is_not_crowded_out_by_a_long_one(digest):
    shown = digest({"rows": [{"id": n} for n in range(9000)], "issues": ISSUES})["body"]
    assert column(shown["issues"], "title") == column(ISSUES, "title")
    assert len(shown["rows"]) > 500


def test_a_list_inside_a_single_item_keeps_every_item(digest):
    shown = digest([{"took": 3, "hits": {"hits": ISSUES}}])["body"]
    assert column(shown[0]["hits"]["hits"], "id") == column(ISSUES, "id")


def test_a_map_of_records_keeps_every_entry(digest):
    shown = digest({f"u{n}": issue(n) for n in range(40)})["body"]
    assert {key: entry["title"] for key, entry in shown.items()} == {
        f"u{n}": f"Crash number {n}" for n in range(40)
    }


@pytest.mark.parametrize("item", [lambda n: n, lambda n: f"line {n}", lambda n: [n, "a", None]])
def test_plain_values_and_rows_stay_whole(digest, item):
    values = [item(n) for n in range(9000)]
    shown = digest(values)["body"]
    assert len(shown) > 500
    assert shown == values[: len(shown)]


def test_a_single_object_keeps_its_small_fields_and_shares_the_rest_among_texts(digest):
    record = {**issue(1), "body": "a b " * 9000, "patch": "c d " * 9000}
    shown = digest(record)
    texts = [shown["body"].pop(key) for key in ("body", "patch")]
    assert shown["body"].items() <= record.items()
    assert shown["body"].keys() == record.keys() - {"body", "patch"}
    assert len(texts[0]) == len(texts[1]) > 6000
    assert f"of patch are left out, from offset {len(texts[1]) - len(CUT_MARK)}" in shown["note"]


def test_a_text_is_not_taken_for_a_cursor_because_of_its_name(digest):
    assert digest({"page": "一二三" * 9000})["body"]["page"].startswith("一二三" * 4000)


def test_a_long_text_keeps_its_start(api):
    text = 'A "line".\n' * 9000
    shown = fetch(api.toolset(answer=lambda _: httpx2.Response(200, text=text)))
    assert len(shown["body"]) > 10_000
    start = shown["body"].removesuffix(CUT_MARK)
    assert text.startswith(start)
    assert f"from offset {len(start)}" in shown["note"]


def test_the_application_gets_the_whole_value(api):
    assert serving(api, ISSUES).dispatch("fetch", "{}").value == ISSUES


@pytest.mark.parametrize("label", [lambda name: name, lambda name: {"id": 1, "name": name}])
def test_labels_that_differ_come_before_an_author_who_is_always_the_same(digest, label):
    def item(n):
        author = {"id": 9, "login": "the-release-robot", **FILLER}
        return {**issue(n), "user": author, "labels": [label("bug")] * (n % 2)}

    shown = digest([item(n) for n in range(40)], 5400)
    assert "bug" in json.dumps(shown["body"][1]["labels"])
    assert "user" not in shown["body"][1]
    assert 'user.login="the-release-robot"' in shown["note"]


def test_the_note_admits_fields_that_only_a_few_records_have(digest):
    items = [{"id": n, "text": "x" * 900, **{f"{n}_{m}": m for m in range(30)}} for n in range(60)]
    assert "Other fields are left out too." in digest(items)["note"]


@pytest.mark.parametrize("limit", [200, 700, 16_000])
def test_the_note_says_that_records_are_not_fit_to_write_back(digest, limit):
    assert "Not fit to write back." in digest(ISSUES, limit)["note"]


def test_a_list_that_was_cut_inside_an_item_ends_with_the_mark(digest):
    teams = [{"id": n, "members": [f"user{m}" for m in range(2000 * n + 1)]} for n in range(3)]
    whole, *cut = column(digest(teams)["body"], "members")
    assert (whole, [members[-1] for members in cut]) == (["user0"], [CUT_MARK, CUT_MARK])
