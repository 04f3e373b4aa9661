"""Secrets that come back in base64 or as keys."""

import base64
import json
from urllib.parse import quote, unquote

import pytest
from pydantic import SecretStr

from tests.pipeline.support import getting, query
from tests.results.support import fetch, serving
from toolcast import combine

KEY = "sk-live-9fQ2x?T7m>Zp~L4>>>"


def echoed(api, body, secret=KEY, **options):
    return fetch(serving(api, body, credentials={"Token": secret}, **options))["body"]


@pytest.mark.parametrize("before", ["", "u", "us", "user:"])
@pytest.mark.parametrize("after", ["", "!", "!!"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_a_secret_in_base64_is_masked_wherever_it_starts(api, before, after, encode):
    shown = echoed(api, [f"Seen: {encode((before + KEY + after).encode()).decode()} today"])[0]
    start, end = shown.removeprefix("Seen: ").removesuffix(" today").split("***")
    assert len(start) <= len(before) * 4 // 3
    assert len(end.rstrip("=")) <= 3


@pytest.mark.parametrize("escape", [quote, json.dumps])
def test_base64_is_masked_inside_an_escape_and_around_one(api, escape):
    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    secret = f'{KEY}"é'
    assert "***" in echoed(api, [escape(encoded(secret))], secret)[0]
    assert "***" in echoed(api, [encoded(escape(secret))], secret)[0]


def test_a_hidden_value_with_a_credentials_name_is_masked(generate):
    source = getting(query("token"), query("team"))
    api = generate(source, "--hide", "token", "--hide", "team")
    context = {"token": "plain-words", "team": "production"}
    result = serving(api, context).dispatch("find", "{}", context=context)
    assert json.loads(result.output)["body"] == {"token": "***", "team": "production"}
    assert dict(api.sent[0].url.params) == context


@pytest.mark.parametrize("context", [{"api_key": KEY}, {"mine": SecretStr(KEY)}])
def test_a_secret_of_the_context_is_masked_in_a_call_that_does_not_send_it(api, context):
    shown = fetch(serving(api, [KEY, "user"]), context={**context, "auth": "user"})
    assert shown["body"] == ["***", "user"]


def test_a_short_secret_is_masked_in_base64_when_it_stands_alone(api):
    assert echoed(api, ["aHVudGVy", "aHVudA=="], "hunter") == ["***", "aHVudA=="]


@pytest.mark.parametrize("padding", [0, 40, 41, 42])
def test_a_file_in_wrapped_base64_still_decodes_without_its_secret(api, padding):
    file = f"{'#' * padding}\nTOKEN={KEY}\nDEBUG=1\n"
    shown = echoed(api, {"content": base64.encodebytes(file.encode()).decode()})
    assert base64.b64decode(shown["content"]).decode() == file.replace(KEY, "***")


def test_keys_that_are_masked_stay_apart(api):
    body = {KEY: 1, "other-key-123": 2, "***": 3}
    shown = echoed(api, body, headers={"X-Api-Key": "other-key-123"})
    assert shown == {"*** (2)": 1, "*** (3)": 2, "***": 3}


@pytest.mark.parametrize("before", range(30, 57))
def test_base64_is_masked_in_indented_lines(api, before):
    lines = base64.encodebytes(b"x" * before + KEY.encode()).decode().replace("\n", "\r\n    ")
    assert "***" in echoed(api, [f"data: |\n    {lines}"])[0]


@pytest.mark.parametrize("secret", [KEY, quote(KEY), "73310457"])
def test_a_secret_is_found_in_a_reply_that_is_full_of_escapes(api, secret):
    for found in ({secret: 1}, [int(secret) if secret.isdigit() else secret]):
        body = {"text": '"\n' * 5000, "found": found}
        assert "***" in json.dumps(echoed(api, body, unquote(secret))["found"])


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        ("X-Auth-Role", "administrator", False),
        ("X-Auth-Tenant-Id", "12345678", False),
        ("X-Api-Key-Name", "production", False),
        ("X-Custom", "0123456789abcdef0123456789abcdef", True),
    ],
)
def test_a_header_is_masked_only_if_it_is_a_credential(api, name, value, is_masked):
    assert echoed(api, [value], headers={name: value}) == ["***" if is_masked else value]


def test_the_secret_of_a_combined_toolset_is_masked(api, generate):
    other = generate(getting(query("q"))).toolset(headers={"X-Api-Key": KEY})
    assert fetch(combine(serving(api, [KEY]), other))["body"] == ["***"]
