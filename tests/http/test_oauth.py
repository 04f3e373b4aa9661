"""The recipe for OAuth client credentials in docs/http.md, against a token endpoint on loopback."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from authlib.integrations.httpx_client import AsyncOAuth2Client, OAuth2Client

from tests.http.documents import every_method
from tests.http.loopback import clients
from tests.support import ROOT


@pytest.fixture(scope="module")
def api(generate_once):
    return generate_once(every_method())


@pytest.fixture
def tools(api, server, elsewhere):
    """A toolset for `server`, whose tokens come from `elsewhere`."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/http.md").read_text(), re.DOTALL)
    recipe = {}
    exec(next(block for block in blocks if "OAuth2Client" in block), recipe)
    options = recipe["oauth_options"]("Token", f"{elsewhere.url}/token", "my-app", "my-secret")
    return api.module.toolset(base_url=server.url, **options, **clients())


def issue(endpoint, token, seconds=3600):
    body = {"access_token": token, "token_type": "Bearer", "expires_in": seconds}
    endpoint.reply(200, json.dumps(body).encode(), content_type="application/json")


def tokens_seen(server):
    return [request.headers["authorization"].removeprefix("Bearer ") for request in server.received]


def test_calls_share_one_token(tools, server, elsewhere):
    issue(elsewhere, "first-token")
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: tools.dispatch("get", "{}").ok, range(4)))
    assert tokens_seen(server) == ["first-token"] * 4
    assert [seen.content for seen in elsewhere.received] == [b"grant_type=client_credentials"]


def test_a_token_is_renewed_when_it_expires_or_is_refused(tools, server, elsewhere, dispatch):
    issue(elsewhere, "expiring", seconds=1)
    issue(elsewhere, "revoked")
    issue(elsewhere, "accepted")
    assert dispatch(tools, "get", "{}").ok
    server.reply(401)
    server.reply(200, b'"You sent accepted"')
    assert json.loads(dispatch(tools, "get", "{}").output)["body"] == "You sent ***"
    assert tokens_seen(server) == ["expiring", "revoked", "accepted"]


@pytest.mark.parametrize(
    ("option", "kind"), [("http_client", OAuth2Client), ("async_http_client", AsyncOAuth2Client)]
)
def test_an_authlib_client_is_refused_with_the_remedy(api, option, kind):
    with pytest.raises(TypeError, match=r"would send no token.*credentials="):
        api.module.toolset(**{option: kind("my-app", "my-secret", verify=False)})
