"""Filters, shaping and `toolcast list`."""

import json
import uuid

import pytest

from tests.support import HELPDESK, document, posting, toolcast
from toolcast import SetupError

TEXT = {"type": "string"}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--include *_ticket", "create_ticket get_ticket update_ticket"),
        ("--include tag:attachments --include method:patch", "attach_file update_ticket"),
        ("--include path:/tickets/{ticketId}", "get_ticket update_ticket"),
        ("--include path:/tickets/* --exclude get_*", "attach_file update_ticket"),
        ("--include get_ticket --include list_* --exclude get_ticket", "list_tickets"),
        ("--read-only", "get_ticket list_tickets"),
        ("--read-only --mark-read-only create_ticket", "create_ticket get_ticket list_tickets"),
        ("--read-only --prefix hd_ --rename get_ticket=read", "hd_list_tickets read"),
    ],
)
def test_filters_choose_the_same_tools_in_generate_and_list(generate, flags, expected):
    assert list(generate(HELPDESK, *flags.split()).definitions) == expected.split()
    rows = toolcast("list", HELPDESK, *flags.split()).stdout.splitlines()[1:-2]
    assert [row.split()[0] for row in rows] == expected.split()


def test_no_deprecated_leaves_out_deprecated_operations(generate):
    source = document(
        {"/old": {"get": {"deprecated": True, "summary": "Old."}}, "/new": {"get": {}}}
    )
    assert generate(source).definitions["get_old"]["description"] == "Deprecated: Old."
    assert list(generate(source, "--no-deprecated").definitions) == ["get_new"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--include get_tickt", "Did you mean get_ticket"),
        ("--exclude tag:tikets", "Did you mean tag:tickets"),
        ("--rename get_tickt=x", "Did you mean get_ticket"),
        ("--describe get_tickt=x", "Did you mean get_ticket"),
        ("--hide ticket_id", "Did you mean ticketId"),
        ("--drop ticketId", "which attach_file requires"),
        ("--rename get_ticket=list_tickets", "would both be named"),
        ("--prefix a.b", "not a tool name"),
        ("--exclude *", "gives no tools"),
    ],
)
def test_a_setting_that_cannot_apply_is_an_error(flags, words):
    done = toolcast("list", HELPDESK, *flags.split())
    assert (done.exit_code, words in done.output) == (2, True), done.output


def test_list_shows_origins_and_sizes():
    printed = toolcast("list", HELPDESK, "--include", "get_ticket").stdout
    name, size, tokens, *rest = printed.splitlines()[1].split()
    assert (name, rest) == ("get_ticket", ["read", "GET", "/tickets/{ticketId}"])
    assert int(size) > int(tokens) > 0
    assert "estimate" in printed


def test_describe_replaces_a_tools_description(generate):
    package = generate(HELPDESK, "--describe", "get_ticket=Use for a=b.")
    assert package.definitions["get_ticket"]["description"] == "Use for a=b."


def test_a_hidden_argument_comes_from_the_context_alone(generate):
    package = generate(HELPDESK, "--hide", "get_*:ticketId")
    assert package.parameters("get_ticket")["properties"] == {}
    assert "ticketId" in package.parameters("update_ticket")["properties"]
    tools = package.toolset(context={"ticketId": 1})
    tools.dispatch("get_ticket", "{}")
    tools.dispatch("get_ticket", "{}", context={"ticketId": 2})
    assert [request.url.path for request in package.sent] == ["/v1/tickets/1", "/v1/tickets/2"]
    assert tools.encode("get_ticket", {}) == {}
    assert "not a known field" in package.refusal(
        {"ticketId": 3}, "get_ticket", context={"ticketId": 1}
    )


@pytest.mark.parametrize("context", [{}, {"status": "no such status"}])
def test_a_missing_or_wrong_context_value_is_the_applications_fault(generate, context):
    package = generate(HELPDESK, "--hide", "status")
    result = package.toolset(context=context).dispatch("list_tickets", "{}")
    assert isinstance(result.error, SetupError)
    assert ("status" in str(result.error), "status" in result.output, package.sent) == (
        True,
        False,
        [],
    )


def test_a_header_is_hidden_in_any_case(generate):
    paths = {
        f"/{index}": {"get": {"parameters": [{"name": name, "in": "header"}]}}
        for index, name in enumerate(["X-Tenant", "x-tenant"])
    }
    package = generate(document(paths), "--hide", "X-Tenant")
    for name in package.definitions:
        assert package.parameters(name)["properties"] == {}
        package.toolset(context={"X-Tenant": "mine"}).dispatch(name, "{}")
    assert [request.headers["x-tenant"] for request in package.sent] == ["mine", "mine"]


def test_a_context_value_is_converted_to_json_and_none_is_left_out(generate):
    package = generate(posting({"properties": {"tenant": TEXT}}), "--hide", "tenant")
    for tenant in (uuid.UUID(int=1), None):
        package.toolset(context={"tenant": tenant}).dispatch("send", "{}")
    assert [json.loads(request.content) for request in package.sent] == [
        {"tenant": str(uuid.UUID(int=1))},
        {},
    ]


@pytest.mark.parametrize("flag", ["--hide", "--drop"])
def test_a_removed_field_cannot_come_back_as_a_key_of_a_map(generate, flag):
    package = generate(
        posting({"properties": {"tenant": TEXT}, "additionalProperties": TEXT}), flag, "tenant"
    )
    assert list(package.parameters()["properties"]) == ["additional_properties"]
    smuggled = {"additional_properties": [{"key": "tenant", "value": "other"}]}
    assert "`tenant`" in package.refusal(smuggled, context={"tenant": "mine"})


def test_drop_touches_only_the_tools_it_names(generate):
    package = generate(HELPDESK, "--drop", "create_ticket:labels", "--drop", "*page")
    assert list(package.parameters("list_tickets")["properties"]) == ["status"]
    assert "labels" not in package.parameters("create_ticket")["properties"]
    assert "labels" in package.parameters("update_ticket")["properties"]
