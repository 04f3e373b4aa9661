"""Secrets are masked in what a model or a log sees, and never in what the application gets."""

import html
import json
import logging
from dataclasses import dataclass
from urllib.parse import quote, quote_plus

import httpx2
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import toolcast
from tests.http.documents import STRING, array, every_method, parameter, post, record

SECRET = "alpha/bravo&char+lie 'é😀%41"
ESCAPES = {
    "HTML": html.escape,
    "named entities": lambda text: html.escape(text).replace("/", "&sol;").replace("é", "&eacute;"),
    "decimal entities": lambda text: "".join(f"&#{ord(char):04};" for char in text),
    "hex entities": lambda text: "".join(f"&#X{ord(char):x};" for char in text),
    "entities without semicolons": lambda text: "".join(f"&#{ord(char)}" for char in text),
    "URL": lambda text: quote(text, safe=""),
    "JSON": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
}


@pytest.fixture(scope="module")
def api(generate_once):
    source = every_method()
    login = record(user=STRING, keys=array(record(key=STRING)))
    source["paths"]["/login"] = post("login", "application/json", record(login=login))
    source["paths"]["/login"]["parameters"] = [parameter("pin", "query")]
    return generate_once(source, "--hide", "pin", "--hide", "login")


def shown(api, text, secret=SECRET):
    tools = api.toolset(
        answer=lambda _: httpx2.Response(200, json=text), credentials={"Token": secret}
    )
    result = tools.dispatch("get", "{}")
    assert result.value == text
    return json.loads(result.output)["body"]


@pytest.mark.parametrize("inner", [*ESCAPES.values(), quote_plus], ids=[*ESCAPES, "form"])
@pytest.mark.parametrize("outer", [str, *ESCAPES.values()], ids=["once", *ESCAPES])
def test_an_escaped_secret_is_masked_and_the_text_around_it_is_kept(api, inner, outer):
    text = f"&lt;%20\\n<{outer(inner(SECRET))}>&amp;\\"
    assert shown(api, text) == "&lt;%20\\n<***>&amp;\\"


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.sampled_from([str, *ESCAPES.values()]), min_size=12, max_size=12))
def test_each_character_may_be_escaped_in_its_own_way(api, escapes):
    secret = "tk/xy+z=<q>é"
    text = "".join(escape(char) for escape, char in zip(escapes, secret, strict=True))
    assert shown(api, f"({text}) ({text})", secret) == "(***) (***)"


def echoing(api, handler, **options):
    """A toolset whose API echoes the token, and whose `get` tool is a handler of it."""

    def echo(request):
        return httpx2.Response(200, json={"echo": request.headers["authorization"]})

    handlers = {"get": lambda: handler(lambda: tools.send(api.module.stubs.get()))}
    options = {"credentials": {"Token": lambda _: "the-token"}} | options
    tools = api.toolset(answer=echo, handlers=handlers, **options)
    return tools


@pytest.mark.parametrize(
    "handler",
    [
        lambda fetch: fetch(),
        lambda fetch: fetch().value,
        lambda fetch: toolcast.Result(output=json.dumps(fetch().value), value=fetch().value),
        lambda fetch: toolcast.Result(output=fetch().value["echo"], value=fetch().value),
    ],
)
def test_what_a_handler_returns_is_masked(api, dispatch, handler):
    result = dispatch(echoing(api, handler), "get", "{}")
    assert "Bearer ***" in result.output or '"***"' in result.output
    assert "the-token" not in repr(result)
    assert result.value == {"echo": "Bearer the-token"}


def test_a_fixed_credential_is_masked_in_a_handler_that_sends_nothing(api, dispatch):
    tools = echoing(
        api, lambda _: "x" * 140 + SECRET * 9, credentials={"Token": SECRET}, max_output=200
    )
    assert "alpha" not in dispatch(tools, "get", "{}").output


@pytest.mark.parametrize("kind", [toolcast.ToolError, RuntimeError])
def test_an_error_that_a_handler_raises_is_masked(api, dispatch, caplog, kind):
    def handler(fetch):
        raise kind(f"Refused {fetch().value}")

    result = dispatch(echoing(api, handler), "get", "{}")
    assert "Refused" in result.output + caplog.text
    assert "the-token" not in result.output + caplog.text


def test_a_handlers_own_request_is_logged_with_its_query(api, caplog):
    caplog.set_level(logging.INFO)
    client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200)))
    echoing(api, lambda _: client.get("http://127.0.0.1/?page=2").text).dispatch("get", "{}")
    assert "?page=2" in caplog.text


class KeyModel(pydantic.BaseModel):
    secret: pydantic.SecretBytes = pydantic.Field(serialization_alias="key")


@dataclass
class KeyClass:
    key: pydantic.SecretStr


def test_hidden_secrets_are_sent_as_their_values_at_any_depth_and_masked(api, dispatch):
    def echo(request):
        return httpx2.Response(200, json=[request.url.params["pin"], json.loads(request.content)])

    keys = (KeyModel(secret=b"first-key"), KeyClass(pydantic.SecretStr("second-key")))
    context = {"pin": pydantic.SecretStr("pin-0815"), "login": {"user": "someone", "keys": keys}}
    result = dispatch(api.toolset(answer=echo, context=context), "login", "{}")
    login = {"user": "someone", "keys": [{"key": "first-key"}, {"key": "second-key"}]}
    assert result.value == ["pin-0815", {"login": login}]
    masked = {"login": login | {"keys": [{"key": "***"}] * 2}}
    assert json.loads(result.output)["body"] == ["***", masked]


def test_a_hidden_secret_that_does_not_fit_is_not_logged(api, caplog):
    context = {"pin": "1", "login": pydantic.SecretStr("not-an-object")}
    result = api.toolset(context=context).dispatch("login", "{}")
    assert isinstance(result.error, toolcast.SetupError)
    assert "not-an-object" not in repr(result) + caplog.text
