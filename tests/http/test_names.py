"""The words of a name, and what is taken for a credential."""

import pytest

from toolcast.names import is_credential_name, is_position, looks_like_credential, words


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nextPageToken", "next Page Token"),
        ("listURLs", "list URLs"),
        ("HTTPServer.getIPv6", "HTTP Server get IPv6"),
        ("@odata.nextLink", "odata next Link"),
        ("X-API-Key", "X API Key"),
        ("größteMüllmenge", "größte Müllmenge"),
    ],
)
def test_a_name_is_split_in_any_casing(name, expected):
    assert words(name) == tuple(expected.split())


def test_the_names_of_credentials():
    credentials = """jwt id_jwt subscription_key Ocp-Apim-Subscription-Key apiKey APIKEY accessToken
        client_secret db_password passwd github_pat Authorization x-auth cookie private_key
        secret_access_key license_key connection_string api_key_2""".split()
    others = """author authority sort_key max_tokens key issue_key page_token nextPageToken
        $skiptoken idempotency_key token_type tokenizer secretary passenger path format public_key
        include_token signature session_id""".split()
    assert [name for name in credentials if not is_credential_name(name)] == []
    assert [name for name in others if is_credential_name(name)] == []


def test_in_a_header_one_word_is_enough():
    credentials = "key X-Acme-Key X-Auth-User X-Hub-Signature-256 X-Session-Id X-Client-Token sig"
    others = "X-Author Idempotency-Key X-Max-Tokens X-Keyboard X-Account-Id X-Passenger"
    others += " X-Auth-Email X-Auth-Tenant X-Token-Type"
    assert all(is_credential_name(name, is_header=True) for name in credentials.split())
    assert not any(is_credential_name(name, is_header=True) for name in others.split())


@pytest.mark.parametrize(
    ("value", "name", "expected"),
    [
        ("eyJhbGciOiJub25lIn0.e30.x", "X-Tenant", True),
        ("Bearer abc123def", "", True),
        ("postgres://app:hunter2@db/shop", "", True),
        ("sk-live-abcdefgh", "", True),
        ("9f86d081884c7d659a2feaa0c55ad015", "X-Acme", True),
        ("9f86d081884c7d659a2feaa0c55ad015", "X-Account-Id", False),
        ("acct_1032D82eZvKYlo2C", "Stripe-Account", False),
        ("shop1a2b3c4d.myshop.example", "X-Shop-Domain", False),
        ("123e4567-e89b-12d3-a456-426614174000", "", False),
        ("production", "", False),
        ("Basic subscription", "", False),
        ("gpt-4o-mini-2024-07-18", "", False),
        ("2024-01-31T10:00:00Z", "", False),
    ],
)
def test_the_look_of_a_credential(value, name, expected):
    assert looks_like_credential(value, name) is expected


@pytest.mark.parametrize("name", ["StartingToken", "start_token", "resumptionToken"])
def test_a_cursor_is_no_credential(name):
    assert is_position(name) and not is_credential_name(name)
