"""Which credentials a request carries, and where they go."""

import json
from itertools import count

import pytest

import toolcast
from tests.http.documents import get, parameter, swagger
from tests.support import document

SCHEMES = {
    "header": {"type": "apiKey", "in": "header", "name": "X-Key"},
    "query": {"type": "apiKey", "in": "query", "name": "key"},
    "cookie": {"type": "apiKey", "in": "cookie", "name": "session"},
    "basic": {"type": "http", "scheme": "basic"},
    "bearer": {"type": "http", "scheme": "Bearer"},
    "oauth": {"type": "oauth2", "flows": {}},
    "openid": {"type": "openIdConnect", "openIdConnectUrl": "http://127.0.0.1/"},
    "tls": {"type": "mutualTLS"},
}


def needing(*alternatives):
    return [{name: [] for name in names.split()} for names in alternatives]


OWN_PARAMETERS = [
    parameter("X-Key", "header"),
    parameter("key", "query"),
    parameter("session", "cookie"),
]
PATHS = {f"/{name}": get(name, security=needing(name)) for name in SCHEMES} | {
    "/either": get("either", security=needing("", "header query", "bearer")),
    "/inherits": get("inherits"),
    "/public": get("public", security=[]),
    "/declared": get("declared", parameter("x-key", "header"), security=needing("header")),
    "/authorized": get("authorized", parameter("Authorization", "header"), security=[]),
    **{
        f"/own/{name}": get(f"own_{name}", *OWN_PARAMETERS, **security)
        for name, security in {"inherited": {}, "public": {"security": []}}.items()
    },
}


@pytest.fixture(scope="module")
def api(generate_once):
    components = {"securitySchemes": SCHEMES}
    return generate_once(document(PATHS, components=components, security=needing("bearer")))


def carried(api, name, **options):
    """Call a tool, and return the credentials that its request has."""
    request = api.round_trip({}, name, **options)
    names = {"x-key", "authorization", "cookie"} & set(request.headers)
    return {name: request.headers[name] for name in names} | dict(request.url.params)


@pytest.mark.parametrize(
    ("name", "secret", "expected"),
    [
        ("header", "abc\n", {"x-key": "abc"}),
        ("query", "a&b+c", {"key": "a&b+c"}),
        ("cookie", "a/b==;c", {"cookie": "session=a/b==%3Bc"}),
        ("basic", "Aladdin:open sesame", {"authorization": "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="}),
        ("basic", "key", {"authorization": "Basic a2V5Og=="}),
        ("bearer", "abc", {"authorization": "Bearer abc"}),
        ("oauth", "abc", {"authorization": "Bearer abc"}),
        ("openid", "abc", {"authorization": "Bearer abc"}),
    ],
)
def test_each_kind_of_credential(api, name, secret, expected):
    assert carried(api, name, credentials={name: secret}) == expected


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("either", "header query bearer", {"x-key", "key"}),
        ("either", "header bearer", {"authorization"}),
        ("either", "query cookie", {"key"}),
        ("either", "", set()),
        ("inherits", "header bearer", {"authorization"}),
        ("public", "header bearer", set()),
        ("declared", "header bearer", {"x-key"}),
        ("authorized", "header bearer", {"authorization"}),
        ("tls", "header bearer", set()),
    ],
)
def test_only_the_first_complete_alternative_is_sent(api, name, given, expected):
    assert set(carried(api, name, credentials=dict.fromkeys(given.split(), "abc"))) == expected


def test_a_model_never_sees_a_credential_parameter(api):
    assert api.parameters("declared")["properties"] == {}


@pytest.mark.parametrize("name", ["own_inherited", "own_public"])
def test_a_parameter_named_like_an_unused_scheme_stays_with_the_model(api, name):
    call = {"query": {"key": "a"}, "header": {"X-Key": "b"}, "cookie": {"session": "c"}}
    credentials = dict.fromkeys(["header", "query", "cookie"], "a-secret")
    request = api.round_trip(call, name, credentials=credentials)
    assert request.url.query == b"key=a"
    assert (request.headers["x-key"], request.headers["cookie"]) == ("b", "session=c")


def test_a_scheme_that_is_never_applied_applies_everywhere(generate):
    api = generate(swagger({"/a": get("send")}, securityDefinitions={"Login": {"type": "basic"}}))
    assert carried(api, "send", credentials={"Login": "a:b"}) == {"authorization": "Basic YTpi"}


def test_a_function_is_asked_once_on_each_call_with_its_context(api, send):
    numbers = count()

    def token(context):
        return f"{context['user']}{next(numbers)}"

    tools = api.toolset(credentials={"bearer": token, "cookie": pytest.fail}, context={"user": "a"})
    send(tools, api.module.stubs.either())
    send(tools, api.module.stubs.either(), context={"user": "b"})
    assert [sent.headers["authorization"] for sent in api.sent[-2:]] == ["Bearer a0", "Bearer b1"]


def test_a_function_that_gives_none_passes_to_the_next_alternative(api):
    credentials = {"header": lambda _: None, "query": "abc", "bearer": "abc"}
    assert set(carried(api, "either", credentials=credentials)) == {"authorization"}


def test_headers_authenticate_where_the_document_declares_nothing(api):
    headers = {"Authorization": lambda context: f"token {context['user']}", "X-Key": "abc"}
    found = carried(api, "public", headers=headers, context={"user": "me"})
    assert found == {"authorization": "token me", "x-key": "abc"}


@pytest.mark.parametrize("secret", ["hunter22\nmore", b"hunter22"])
def test_a_credential_that_is_not_a_line_of_text_is_refused_and_not_shown(api, secret, caplog):
    result = api.toolset(credentials={"header": secret}).dispatch("header", "{}")
    assert isinstance(result.error, toolcast.SetupError)
    assert json.loads(result.output) == {"error": "The tool failed with an internal error."}
    assert "hunter22" not in repr(result) + caplog.text
