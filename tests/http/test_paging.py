"""`next_page` holds arguments that a model can merge into its last call, and is never a guess."""

import json

import httpx2
import pytest

from tests.http.documents import INTEGER, STRING, array, get, parameter, post, record
from tests.support import document

BOOLEAN = {"type": "boolean"}
ITEMS = [{"id": "a"}, {"id": "b"}]
HERE = "http://127.0.0.1/v1/things"


def taking(*texts, **schemas):
    """An operation with these query parameters. Those given by name alone are strings."""
    declared = dict.fromkeys(texts, STRING) | schemas
    return [parameter(name, "query", schema) for name, schema in declared.items()]


def report_of(api, sent=None, body=ITEMS, link=None, status=200, **options):
    """Call the tool, and return the output after checking that its `next_page` can be merged."""
    headers = {"Link": f'<{link}>; rel="next"' if "<" not in link else link} if link else {}
    tools = api.toolset(
        answer=lambda _: httpx2.Response(status, json=body, headers=headers), **options
    )
    arguments = dict.fromkeys(api.parameters()["properties"]) | (sent or {})
    report = json.loads(tools.dispatch("send", json.dumps(arguments)).output)
    if "next_page" in report:
        assert report["next_page"].keys() <= arguments.keys()
        assert tools.dispatch("send", json.dumps(arguments | report["next_page"])).ok
        assert (api.sent[-1].url, api.sent[-1].content) != (api.sent[-2].url, api.sent[-2].content)
    return report


@pytest.fixture(scope="module")
def linked(generate_once):
    parameters = [
        *taking("q", "after", "tenant", "debug", page=INTEGER, per_page=INTEGER, open=BOOLEAN),
        *taking(ids=array(INTEGER), sort={"enum": ["new", "old"]}),
        parameter("tags", "query", array(), explode=False),
        parameter("window", "query", record(number=INTEGER, size=INTEGER), style="deepObject"),
        parameter("q", "header"),
    ]
    key = {"securitySchemes": {"Key": {"type": "apiKey", "in": "query", "name": "key"}}}
    source = document({"/things": get("send", *parameters)}, components=key)
    return generate_once(source, "--hide", "tenant", "--drop", "debug")


PRIVATE = {"context": {"tenant": "tenant-1"}, "credentials": {"Key": "the-key-1"}}


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("?page=2&open=true&per_page=30", {"page": 2, "open": True, "per_page": 30}),
        ("?page=2&q=a+b%26c&after=007", {"page": 2, "q_query": "a b&c", "after": "007"}),
        ("?page=2&ids=1&tags=a,b", {"page": 2, "ids": [1], "tags": ["a", "b"]}),
        ("?window%5Bnumber%5D=2", {"window": {"number": 2, "size": None}}),
        ("?page=2&tenant=tenant-1&debug=1&key=the-key-1&unknown=1&sort=odd", {"page": 2}),
        ("?page=2&q=the-key-1", {"page": 2}),
        ("/repositories/7/things?page=2&before=x", {"page": 2}),
        ('</t?page=1>; rel="prev", </t?page=3>; rel="next"', {"page": 3}),
        ('</t?after=a;b>; title="a=b"; REL="last Next"', {"after": "a;b"}),
        ('</t?page=2>; title="Items <11-20>, more"; rel="next"', {"page": 2}),
        ("http://[?page=2", {"page": 2}),
    ],
)
def test_a_link_becomes_typed_arguments_under_the_models_names(linked, link, expected):
    assert report_of(linked, link=link, **PRIVATE)["next_page"] == expected


@pytest.mark.parametrize(
    "link",
    [
        "/tenant-1/page/2",
        "?tenant=tenant-1",
        "?cursor=x&sort=new",
        "?other=x&per_page=30",
        "?page=last",
        "?page=1",
    ],
)
def test_a_link_that_no_arguments_can_follow_only_says_that_there_is_more(linked, link):
    report = report_of(linked, {"page": 1}, link=link, **PRIVATE)
    assert report == {"status": 200, "more_pages": True, "body": ITEMS}


@pytest.mark.parametrize(
    "link",
    [
        '</t?page=1>; rel="prev"; title="next"',
        "<a>; rel=next-archive",
        '</t?page=9>; rel="last"; title="see \\"this\\"; rel=next, <?page=2>; rel=next"',
        '</t?page=9>; rel="last"; rel="next"',
        '</t?page=7>; rel="next"; anchor="/other"',
    ],
)
def test_other_links_are_ignored(linked, link):
    assert report_of(linked, link=link, **PRIVATE).keys() == {"status", "body"}


def test_a_location_loses_hidden_values(linked):
    reply = httpx2.Response(201, headers={"Location": "/tenant-1/8?tenant=tenant-1&page=1"})
    output = linked.toolset(answer=lambda _: reply, **PRIVATE).dispatch("send", "{}").output
    assert json.loads(output)["location"] == "/***/8?tenant=***&page=1"


@pytest.mark.parametrize("flag", [("--hide", "page.owner"), ("--pin", 'page.owner="owner-1"')])
def test_a_field_that_the_model_does_not_see_is_left_out_of_an_object(generate, flag):
    page = parameter("page", "query", record(number=INTEGER, owner=STRING), style="deepObject")
    api = generate(document({"/things": get("send", page)}), *flag)
    link = "?page[number]=2&page[owner]=owner-1"
    report = report_of(api, link=link, context={"page.owner": "owner-1"})
    assert report["next_page"] == {"page": {"number": 2}}


def test_a_page_number_in_the_path(generate):
    api = generate(document({"/things/{page}": get("send", parameter("page", "path", INTEGER))}))
    assert report_of(api, {"page": 1}, link=f"{HERE}/2")["next_page"] == {"page": 2}


def test_a_cursor_in_a_request_body(generate):
    schema = record(start_cursor=STRING, query=STRING)
    api = generate(document({"/things": post("send", "application/json", schema)}))
    body = {"results": ITEMS, "next_cursor": "c", "has_more": True}
    assert report_of(api, body=body)["next_page"] == {"start_cursor": "c"}


CURSOR, OFFSET = taking("cursor"), taking(offset=INTEGER, limit=INTEGER)
BY_ID, START_AT = taking("starting_after", "ending_before"), taking(startAt=INTEGER)
NUMBERED = taking(page=INTEGER)
TOKENS = taking("PageToken", Page=INTEGER, PageSize=INTEGER)
TOKEN_QUERY = "?PageSize=2&Page=1&PageToken=PA1"
TOKEN_ARGUMENTS = {"PageSize": 2, "Page": 1, "PageToken": "PA1"}

# The parameters, the last call, the fields beside the list, and `next_page`.
BODIES = [
    # Slack
    (CURSOR, {}, {"response_metadata": {"next_cursor": "dGVh="}}, {"cursor": "dGVh="}),
    (CURSOR, {}, {"response_metadata": {"next_cursor": ""}}, None),
    (
        taking("page"),
        {},
        {"paging": {"count": 2, "total": 5, "page": 1, "pages": 3}},
        {"page": "2"},
    ),
    (taking("page"), {"page": "3"}, {"paging": {"page": 3, "pages": 3}}, None),
    # Stripe
    (BY_ID, {}, {"has_more": True, "url": "/v1/things"}, {"starting_after": "b"}),
    (BY_ID, {}, {"has_more": False}, None),
    (BY_ID, {"ending_before": "z"}, {"has_more": True}, None),
    (taking("page"), {}, {"has_more": True, "next_page": "WzE2"}, {"page": "WzE2"}),
    # Kubernetes
    (taking("continue"), {}, {"metadata": {"continue": "eyJ2"}}, {"continue": "eyJ2"}),
    (taking("continue"), {}, {"metadata": {"resourceVersion": "7"}}, None),
    # Jira
    (
        taking("nextPageToken"),
        {},
        {"nextPageToken": "Ch", "isLast": False},
        {"nextPageToken": "Ch"},
    ),
    (START_AT, {}, {"nextPage": f"{HERE}?startAt=2", "isLast": False}, {"startAt": 2}),
    (START_AT, {"startAt": 2}, {"startAt": 2, "maxResults": 2, "total": 5}, {"startAt": 4}),
    (START_AT, {"startAt": 3}, {"startAt": 3, "maxResults": 2, "total": 5}, None),
    # Twilio
    (TOKENS, {}, {"page": 0, "next_page_uri": f"/v1/things{TOKEN_QUERY}"}, TOKEN_ARGUMENTS),
    (TOKENS, {}, {"meta": {"page": 0, "next_page_url": HERE + TOKEN_QUERY}}, TOKEN_ARGUMENTS),
    (TOKENS, {}, {"page": 0, "start": 0, "next_page_uri": None}, None),
    # Asana
    (
        taking("offset"),
        {},
        {"next_page": {"offset": "eyJ", "uri": f"{HERE}?offset=eyJ"}},
        {"offset": "eyJ"},
    ),
    (taking("offset"), {}, {"next_page": None}, None),
    # Box
    (taking("marker"), {}, {"next_marker": "JV9", "prev_marker": "AA"}, {"marker": "JV9"}),
    (
        OFFSET,
        {},
        {"offset": 0, "limit": 2, "total_count": 5, "order": [{"by": "id"}]},
        {"offset": 2},
    ),
    (OFFSET, {}, {"offset": 0, "limit": 3, "total_count": 5}, None),
    # Other common shapes
    (taking("pageToken"), {}, {"nextPageToken": "n"}, {"pageToken": "n"}),
    (taking("pagination_token"), {}, {"meta": {"next_token": "n"}}, {"pagination_token": "n"}),
    (taking("after"), {}, {"paging": {"next": {"after": "n"}}}, {"after": "n"}),
    (taking("after"), {}, {"has_more": True, "last_id": "b"}, {"after": "b"}),
    (taking("after"), {}, {"pageInfo": {"hasNextPage": True, "endCursor": "n"}}, {"after": "n"}),
    (NUMBERED, {}, {"links": {"pages": {"next": f"{HERE}?page=2"}}}, {"page": 2}),
    (NUMBERED, {}, {"_links": {"next": {"href": "/things?page=2"}}}, {"page": 2}),
    (taking("$skiptoken"), {}, {"@odata.nextLink": f"{HERE}?%24skiptoken=n"}, {"$skiptoken": "n"}),
    # Nothing here is certain.
    (CURSOR, {}, {"cursor": "this"}, None),
    (CURSOR, {}, {"next_token": "n"}, None),
    (CURSOR, {}, {"next_cursor": "n", "has_more": False}, None),
    (CURSOR, {"cursor": "n"}, {"next_cursor": "n"}, None),
    (CURSOR, {}, {"next_cursor": "n", "meta": {"next_cursor": "m"}}, None),
    (CURSOR, {}, {"replies": {"next_cursor": "n"}}, None),
    (taking("user_cursor", "team_cursor"), {}, {"next_cursor": "n"}, None),
    (taking("token", "access_token"), {}, {"next_token": "n"}, None),
    (taking("payment_date"), {}, {"next_payment_date": "2026-01-01"}, None),
    (NUMBERED, {}, {"next": "http://127.0.0.1/v1/others?page=2"}, None),
    (NUMBERED, {}, {"next_page": "soon"}, None),
    (NUMBERED, {}, {"total_count": 9}, None),
]


@pytest.mark.parametrize(("parameters", "sent", "fields", "expected"), BODIES)
def test_a_body_gives_a_next_page_only_where_it_is_certain(
    generate, parameters, sent, fields, expected
):
    api = generate(document({"/things": get("send", *parameters)}))
    assert report_of(api, sent, {"data": ITEMS, **fields}).get("next_page") == expected


@pytest.mark.parametrize(
    "flags", [("--hide", "cursor"), ("--drop", "cursor"), ("--pin", 'cursor="c"')]
)
def test_a_cursor_that_the_model_cannot_set_is_not_offered(generate, flags):
    api = generate(document({"/things": get("send", *CURSOR)}), *flags)
    report = report_of(api, body={"data": ITEMS, "next_cursor": "n"}, context={"cursor": "c"})
    assert "next_page" not in report


@pytest.fixture(scope="module")
def folded(generate_once):
    """Every argument of this tool is folded into the JSON string `more_fields`."""
    filters = [f"filter_{number}" for number in range(30)]
    parameters = taking(*filters, "tenant", "mode", page=INTEGER, per_page=INTEGER)
    shaping = ["--budget", "60", "--hide", "tenant", "--pin", 'mode="fast"']
    return generate_once(document({"/things": get("send", *parameters)}), *shaping)


def test_a_folded_position_comes_with_the_values_that_share_its_string(folded):
    sent = {"more_fields": '{"filter_9": "x", "page": 1}'}
    report = report_of(folded, sent, link="?page=2&per_page=5", context={"tenant": "north"})
    assert list(report["next_page"]) == ["more_fields"]
    expected = {"filter_9": "x", "page": 2, "per_page": 5}
    assert json.loads(report["next_page"]["more_fields"]) == expected


def test_a_folded_position_is_an_ordinary_argument_in_the_plain_dialect(folded):
    reply = httpx2.Response(200, json=[], headers={"Link": '<?page=2>; rel="next"'})
    tools = folded.toolset(answer=lambda _: reply, context={"tenant": None})
    output = tools.dispatch("send", {"filter_9": "x"}, plain=True).output
    assert json.loads(output)["next_page"] == {"page": 2}


def test_a_folded_position_is_validated(folded):
    report = report_of(folded, link="?page=two", context={"tenant": "north"})
    assert report == {"status": 200, "more_pages": True, "body": ITEMS}
