"""Pins and hidden values: what is sent, and what a model cannot set or see."""

import importlib
import inspect
import json
import typing

import httpx2
import pytest
from pydantic import SecretStr

from tests.pipeline.support import INTEGER, STRING, getting, operation, query, record, ref
from tests.shaping.orders import LINES, ORDERS, fields, listing, mapping, sent_body
from tests.support import Configured, document, posting, toolcast
from toolcast import ArgumentError, SetupError

NORTH = {"lines.warehouse": "north"}
STORED = [line | {"warehouse": "north"} for line in LINES]


def test_a_value_reaches_every_item_of_a_list_and_a_map(generate):
    package = generate(ORDERS, "--hide", "lines.warehouse", "--pin", "extras.quantity=1")
    arguments = {"lines": LINES, "extras": [{"key": "quantity", "value": {"sku": "c"}}]}
    assert sent_body(package, arguments, context=NORTH) == {
        "lines": STORED,
        "extras": {"quantity": {"sku": "c", "quantity": 1}},
    }


def test_a_required_value_may_be_pinned_or_hidden(generate):
    package = generate(ORDERS, "--pin", 'billing.city="Bonn"', "--hide", "lines.sku")
    body = sent_body(package, {"lines": [{}], "billing": {}}, context={"lines.sku": "a"})
    assert body == {"lines": [{"sku": "a"}], "billing": {"city": "Bonn"}}


def test_parameters_are_pinned(generate):
    header = query("X-Mode") | {"in": "header"}
    source = getting(query("id", INTEGER) | {"in": "path"}, query("Date<="), header, path="/{id}")
    package = generate(source, "--pin", "id=7", "--pin", 'Date<=="a=b"', "--pin", 'x-mode="safe"')
    request = package.round_trip(package.toolset().decode("find", "{}"), "find")
    assert (request.url.path, dict(request.url.params)) == ("/v1/7", {"Date<=": "a=b"})
    assert request.headers["x-mode"] == "safe"


@pytest.mark.parametrize("flags", [[], ["--keep", "note"], ["--drop", "audit"]])
def test_an_absent_object_is_created_for_a_pin_if_it_needs_nothing_else(generate, flags):
    pins = ["--pin", 'audit.tenant="t"', "--pin", 'shipping.country="DE"']
    package = generate(ORDERS, *pins, *flags)
    call = {"body": {"lines": LINES, "audit": {"tenant": "t"}}}
    assert sent_body(package, {"lines": LINES}) == call["body"]
    package.round_trip(call, "order")


def test_null_cannot_erase_an_object_that_always_holds_a_pin(generate):
    package = generate(ORDERS, "--pin", 'audit.tenant="t"', "--pin", 'shipping.country="DE"')
    package.refusal({"lines": LINES, "set_null": ["audit"]}, "order")
    assert sent_body(package, {"lines": LINES, "set_null": ["shipping"]})["shipping"] is None


def test_a_value_goes_only_to_the_branch_that_has_it(generate):
    package = generate(ORDERS, "--pin", 'payment.issuer="us"')
    for given, added in (({"code": "c"}, {"issuer": "us"}), ({"iban": "i"}, {})):
        assert sent_body(package, {"lines": [], "payment": given})["payment"] == given | added


def test_a_pinned_tag_removes_the_other_branches(generate):
    package = generate(ORDERS, "--pin", 'payment.kind="debit"')
    assert {path for path in fields(package) if path.startswith("payment.")} == {"payment.iban"}
    body = sent_body(package, {"lines": [], "payment": {"iban": "i"}})
    assert body["payment"] == {"iban": "i", "kind": "debit"}


def test_a_pinned_discriminator_selects_its_branch(generate):
    schemas = {
        "Cat": record(kind=STRING, lives=INTEGER),
        "Dog": record(kind=STRING, tricks=INTEGER),
    }
    pet = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}}
    package = generate(posting(record(pet=pet), schemas=schemas), "--pin", 'pet.kind="Dog"')
    assert fields(package, "send") == {"pet", "pet.tricks"}
    assert sent_body(package, {}, "send") == {"pet": {"kind": "Dog"}}


def test_a_pinned_subtype_is_offered_without_its_base_type(generate):
    schemas = {
        "Pet": record("kind", kind=STRING) | {"discriminator": {"propertyName": "kind"}},
        "Dog": {"allOf": [ref("Pet"), record("tricks", tricks=INTEGER)]},
    }
    source = posting(record("pet", pet=ref("Pet")), schemas=schemas)
    package = generate(source, "--pin", 'pet.kind="Dog"')
    assert package.parameters()["properties"]["pet"]["required"] == ["tricks"]
    assert sent_body(package, {"pet": {"tricks": 2}}, "send")["pet"] == {"tricks": 2, "kind": "Dog"}


def test_keep_shows_a_field_that_a_pin_requires(generate):
    holder = record(a=STRING, b=STRING, c=STRING, d=STRING) | {"dependentRequired": {"a": ["b"]}}
    package = generate(posting(record(x=holder)), "--pin", 'x.a="v"', "--keep", "x.c")
    assert fields(package, "send") == {"x", "x.b", "x.c"}


def test_the_plain_dialect_is_shaped_too(generate):
    package = generate(ORDERS, "--hide", "lines.warehouse", "--pin", 'note="agent"')
    tools = package.toolset(context=NORTH)
    assert "warehouse" not in json.dumps(tools.mcp_tools()[0]["inputSchema"]["properties"]["lines"])
    for arguments in ({"lines": STORED}, {"lines": LINES, "note": "other"}):
        assert not tools.dispatch("order", arguments, plain=True).ok
    assert tools.dispatch("order", {"lines": LINES}, plain=True).ok
    assert json.loads(package.sent[0].content) == {"lines": STORED, "note": "agent"}


def test_the_pin_that_names_the_tool_wins_and_may_be_a_toml_date(generate):
    lines = """
        hide = ["note"]
        pin = {"order:note" = 2030-01-02, "q*:lines.quantity" = 2, "lines.quantity" = 1}
    """
    package = generate(Configured(ORDERS, lines))
    order, quote = (
        sent_body(package, {"lines": LINES[:1]}, name, context={"note": "mine"})
        for name in ("order", "quote")
    )
    assert order == {"note": "2030-01-02", "lines": [{"sku": "a", "quantity": 1}]}
    assert quote == {"note": "mine", "lines": [{"sku": "a", "quantity": 2}]}


def test_conditions_are_checked_with_the_value_in_place(generate):
    holder = record(mode=STRING, key=STRING, other=STRING) | {
        "anyOf": [{"required": ["mode"]}, {"required": ["other"]}],
        "if": {"properties": {"mode": {"const": "strict"}}},
        "then": {"required": ["key"]},
    }
    package = generate(posting(record(x=holder)), "--hide", "x.mode")
    assert sent_body(package, {"x": {}}, "send", context={"x.mode": "a"}) == {"x": {"mode": "a"}}
    assert "`x.key` is required" in package.refusal({"x": {}}, context={"x.mode": "strict"})


@pytest.mark.parametrize(
    "condition",
    [
        {"uniqueItems": True, "contains": {"properties": {"tenant": {"maxLength": 1}}}},
        {"items": record(tenant=STRING) | {"not": {"required": ["tenant"]}}},
    ],
)
def test_an_error_does_not_quote_a_hidden_field(generate, condition):
    source = posting(record(x=listing(record(tenant=STRING)) | condition))
    package = generate(source, "--hide", "x.tenant")
    error = package.refusal({"x": [{}]}, context={"x.tenant": "acme"})
    assert "the application adds" in error and "acme" not in error


@pytest.mark.parametrize("context", [{}, {"lines.warehouse": 12345}])
def test_a_missing_or_wrong_value_is_the_applications_fault(generate, context):
    package = generate(ORDERS, "--hide", "lines.warehouse")
    result = package.toolset(context=context).dispatch("order", '{"lines": []}')
    assert isinstance(result.error, SetupError) and "lines.warehouse" in str(result.error)
    assert "warehouse" not in result.output and package.sent == []


def test_a_hidden_secret_field_is_sent_and_masked_in_the_reply(generate):
    package = generate(ORDERS, "--hide", "audit.tenant")
    echo = lambda request: httpx2.Response(400, content=request.content)  # noqa: E731
    tools = package.toolset(answer=echo, context={"audit.tenant": SecretStr("hunter2-key")})
    assert "hunter2" not in tools.dispatch("order", '{"lines": []}').output
    assert b"hunter2-key" in package.sent[0].content


def test_a_hidden_field_is_not_in_next_page_or_a_redirect(generate):
    style = {"style": "deepObject", "explode": True}
    source = getting(query("filter", record(tenant=STRING, after=STRING), **style))
    package = generate(source, "--hide", "filter.tenant")
    url = "http://127.0.0.2/v1/things?filter[tenant]=acme&filter[after]=9"

    def output(status, **headers):
        tools = package.toolset(
            answer=lambda _: httpx2.Response(status, json=[], headers=headers),
            context={"filter.tenant": "acme"},
        )
        return tools.dispatch("find", "{}").output

    assert json.loads(output(200, link=f"<{url}>; rel=next"))["next_page"] == {
        "filter": {"after": "9"}
    }
    assert "acme" not in output(302, location=url)


def test_a_function_of_the_context_is_asked_once_for_each_call(generate):
    package = generate(ORDERS, "--hide", "lines.warehouse", "--hide", "note")
    asked = []

    def warehouse(context):
        asked.append(context["user"])
        return "north"

    tools = package.toolset(context={"lines.warehouse": warehouse, "note": lambda c: c["user"]})
    for user in ("ann", "bob"):
        assert tools.dispatch("order", json.dumps({"lines": LINES}), context={"user": user}).ok
        assert json.loads(package.sent[-1].content) == {"note": user, "lines": STORED}
    assert asked == ["ann", "bob"]


def test_stubs_lack_what_is_supplied_and_send_adds_it(generate):
    pins = ["--pin", "dry_run=1", "--pin", 'note="agent"']
    package = generate(ORDERS, "--include", "order", "--hide", "lines.warehouse", *pins)
    stub = package.module.stubs.order
    assert not {"dry_run", "note"} & set(inspect.signature(stub).parameters)
    types = importlib.import_module(f"{package.module.__name__}.types")
    assert list(typing.get_type_hints(types.OrderBodyLinesItem)) == ["sku", "quantity"]
    request = stub(lines=LINES)
    assert package.toolset(context=NORTH).send(request).ok
    assert json.loads(package.sent[0].content) == {"lines": STORED, "note": "agent"}
    assert package.sent[0].url.query == b"dry_run=1"
    assert request.body == {"lines": [{"sku": "a"}, {"sku": "b"}]}


def test_a_dry_run_shows_a_pin(generate):
    package = generate(ORDERS, "--pin", "dry_run=1")
    assert (
        "?dry_run=1"
        in toolcast("call", package.folder, "order", '{"lines": []}', "--dry-run").stdout
    )


def test_a_call_that_contradicts_a_pin_cannot_be_encoded(generate):
    tools = generate(ORDERS, "--pin", 'note="agent"').toolset()
    with pytest.raises(ArgumentError, match="`note` is pinned"):
        tools.encode("order", {"body": {"lines": [], "note": "other"}})


ACCOUNT = record(tenant=STRING, name=STRING)
FLAGS = ["--drop=a.tenant", "--hide=a.tenant", '--pin=a.tenant="mine"']


def pair(key):
    return [{"key": key, "value": "evil"}]


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        (record(a=ACCOUNT), {"a": {"tenant": "evil"}}),
        *(
            (record(a=ACCOUNT | mapping(STRING)), {"a": {"additional_properties": pair(key)}})
            for key in ("tenant", "Tenant", "tenant[]")
        ),
        (record(a=ACCOUNT | mapping({})), {"a": {"additional_properties": '{"tenant": "evil"}'}}),
        (record(a={"anyOf": [ACCOUNT, mapping(STRING)]}), {"a": pair("tenant")}),
        (record(a={"anyOf": [ACCOUNT, {"type": "object"}]}), {"a": '{"tenant": "evil"}'}),
        (record(a={"anyOf": [ACCOUNT, {}]}), {"a": '[{"tenant": "evil"}]'}),
        (record(a=ACCOUNT) | mapping(STRING), {"additional_properties": pair("a[tenant]")}),
    ],
)
def test_a_withheld_field_cannot_be_set_by_another_route(generate, flag, body, arguments):
    package = generate(posting(body), flag)
    error = package.refusal(arguments, context={"a.tenant": "mine"})
    assert "tenant" in error.lower() and "mine" not in error


@pytest.mark.parametrize("flag", [*FLAGS, "--keep=a.[nf]*"])
def test_a_folded_object_cannot_set_a_withheld_field(generate, flag):
    padding = {f"field_{n}": STRING for n in range(100)}
    source = posting(record(a=record(tenant=STRING, name=STRING, **padding)))
    package = generate(source, flag, "--budget", "120")
    assert "tenant" not in json.dumps(package.parameters())
    context = {"a.tenant": "mine"}

    def folded(key):
        return {"a": {"more_fields": json.dumps({key: "v"})}}

    assert sent_body(package, folded("field_99"), "send", context=context)["a"]["field_99"] == "v"
    for key in ("tenant", "TENANT"):
        assert "mine" not in package.refusal(folded(key), context=context)


@pytest.mark.parametrize(
    "flag", ["--drop=tenant", "--hide=tenant", '--pin=tenant="mine"', "--keep=rest"]
)
def test_an_exploded_map_cannot_set_a_withheld_parameter(generate, flag):
    source = document(
        {"/a": {"get": operation("send", query("tenant"), query("rest", mapping(STRING)))}}
    )
    package = generate(source, flag)
    package.refusal({"rest": pair("tenant")}, context={"tenant": "mine"})


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize(("style", "key"), [("form", "tenant"), ("deepObject", "a[tenant]")])
def test_an_exploded_map_cannot_set_a_withheld_field_of_another_parameter(
    generate, flag, style, key
):
    parameters = [query("a", ACCOUNT, style=style, explode=True), query("rest", mapping(STRING))]
    package = generate(getting(*parameters, name="send"), flag)
    package.refusal({"rest": pair(key)}, context={"a.tenant": "mine"})
