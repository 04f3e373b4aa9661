"""A hidden, pinned or dropped value can be neither set nor lost, however a request is written.

The property test reads each request as a lenient server would, with code of its own.
"""

import asyncio
import json
import random
import re
from itertools import product
from urllib.parse import parse_qsl

import httpx2
import pytest
from pydantic import SecretStr

from tests.pipeline.support import STRING, getting, operation, query, record, ref
from tests.shaping.orders import mapping, nullable
from tests.support import document, generate_into, posting, toolcast, write_source
from toolcast import ArgumentError, SetupError, combine

FORM = "application/x-www-form-urlencoded"
ACCOUNT = record(tenant_id=STRING, word=STRING)
ANYTHING = mapping({})
SHAPES = {
    "open": nullable(ACCOUNT | ANYTHING),
    "strict": nullable(record("word", tenant_id=STRING, word=STRING)),
    "union": {"anyOf": [ACCOUNT, ANYTHING, STRING, {"type": "array", "items": STRING}]},
}
STYLES = {
    "spread": {"style": "form", "explode": True},
    "deep": {"style": "deepObject", "explode": True},
    "joined": {"style": "form", "explode": False},
}
FLAGS = {"hide": "--hide={}", "pin": '--pin={}="mine"', "drop": "--drop={}"}
CONTEXT = {"a.tenant_id": "mine", "tenant_id": "mine"}
SPELLINGS = ["tenant_id", "Tenant_Id", "tenantId", "TENANT-ID", "tenant.id", "tenant_id[]"]


def operations():
    """Yield each tool's name, its operation, and the keys at which a server reads the value."""
    rest = query("rest", ANYTHING)

    def with_body(schema, media_type, **encoding):
        content = {media_type: {"schema": schema, "encoding": encoding}}
        return {"parameters": [rest], "requestBody": {"content": content}}

    yield "top_query", {"parameters": [query("tenant_id"), rest]}, ["tenantid"]
    for kind, media_type in {"json": "application/json", "form": FORM}.items():
        yield f"top_{kind}", with_body(ACCOUNT | ANYTHING, media_type), ["tenantid"]
    for (name, shape), (how, style) in product(SHAPES.items(), STYLES.items()):
        keys = ["tenantid"] if how == "spread" else ["a", "tenantid"]
        yield f"{name}_{how}_query", {"parameters": [query("a", shape, **style), rest]}, keys
        yield f"{name}_{how}_form", with_body(record(a=shape) | ANYTHING, FORM, a=style), keys
    for name, shape in SHAPES.items():
        for kind, media_type in {"patch": "application/merge-patch+json", "form": FORM}.items():
            body = with_body(record(a=shape) | ANYTHING, media_type)
            yield f"{name}_{kind}", body, ["a", "tenantid"]


OPERATIONS = {name: (fields, keys) for name, fields, keys in operations()}
API = document({f"/{n}": {"patch": {"operationId": n, **f}} for n, (f, _) in OPERATIONS.items()})


def random_arguments(rng, names):
    def key():
        spelling = rng.choice(SPELLINGS)
        return rng.choice([spelling, f"a[{spelling}]", f"A.{spelling}", "A", "word", "word", "x"])

    def value(depth):
        inner = {key(): "theirs"}
        pair = [rng.choice(SPELLINGS), "theirs"]
        harmless = [{"word": "w"}] * 4 + [{}]
        options = [*harmless, inner, inner, json.dumps(inner), ",".join(pair), pair, None, ""]
        return {key(): value(depth - 1)} if depth and rng.random() < 0.2 else rng.choice(options)

    return {name: "w" if name == "word" else value(1) for name in names if rng.random() < 0.5}


def leaves(value, path=()):
    """Yield each scalar with its path, in lower case and without separators."""
    if isinstance(value, dict):
        for name, item in value.items():
            parts = [re.sub("[_-]", "", part).lower() for part in re.findall(r"[^][.]+", name)]
            yield from leaves(item, (*path, *parts))
    elif isinstance(value, list):
        yield from (leaf for item in value for leaf in leaves(item, path))
    else:
        yield path, value


def read_by_a_server(request, keys):
    """Return every value that a request has for these keys, and whether it erases their object."""
    pairs = parse_qsl(request.url.query.decode(), keep_blank_values=True)
    given = []
    if request.headers.get("content-type") == FORM:
        pairs += parse_qsl(request.content.decode(), keep_blank_values=True)
    elif request.content:
        given.append(json.loads(request.content))
    for name, text in pairs:
        words = text.split(",")
        as_pairs = dict(zip(words[::2], words[1::2], strict=False))
        given.append({name: json.loads(text) if text.startswith("{") else as_pairs or text})
    found = [leaf for value in given for leaf in leaves(value)]
    wanted = "".join(keys)
    values = [v for path, v in found if wanted in ("".join(path[:n]) for n in range(len(path) + 1))]
    return values, any(path == tuple(keys[:-1]) and v in (None, "") for path, v in found)


@pytest.fixture(scope="module", params=FLAGS)
def guarded(request, tmp_path_factory):
    flags = [FLAGS[request.param].format(path) for path in CONTEXT]
    return request.param, generate_into(tmp_path_factory.mktemp("guarded"), API, *flags)


def test_a_request_has_the_supplied_value_and_no_other(guarded):
    kind, package = guarded
    tools, rng = package.toolset(context=CONTEXT), random.Random(21)
    for definition in tools.mcp_tools():
        name, names = definition["name"], definition["inputSchema"]["properties"]
        stub, before = getattr(package.module.stubs, name), len(package.sent)
        for number in range(30):
            arguments = random_arguments(rng, names)
            if number % 2:
                is_sent = tools.dispatch(name, arguments, plain=True).ok
            else:
                try:
                    is_sent = tools.send(stub(**arguments)).ok
                except (ArgumentError, TypeError):  # A stub's types are not enforced.
                    is_sent = False
            if is_sent:
                values, is_erased = read_by_a_server(package.sent[-1], OPERATIONS[name][1])
                is_other_branch = isinstance(arguments.get("a"), str | list)
                may_be_absent = name.endswith(("patch", "form")) and name.startswith("strict")
                allowed = [[]] if kind == "drop" else [["mine"]]
                allowed += (
                    [[]]
                    if is_other_branch or (may_be_absent and arguments.get("a") is None)
                    else []
                )
                assert values in allowed, (name, arguments)
                assert kind == "drop" or is_other_branch or not is_erased, (name, arguments)
        assert len(package.sent) > before, name


def test_an_unknown_discriminator_cannot_avoid_a_pin(generate):
    schemas = {"Card": record("kind", kind=STRING, tenant=STRING), "Cash": record(kind=STRING)}
    names = {name.lower(): ref(name)["$ref"] for name in schemas}
    union = {
        "oneOf": [ref("Card"), ref("Cash")],
        "discriminator": {"propertyName": "kind", "mapping": names},
    }
    schemas["Cash"]["properties"]["note"] = STRING
    package = generate(posting(record(pay=union), schemas=schemas), "--pin", 'pay.tenant="mine"')
    assert "must be one of" in package.refusal({"pay": {"kind": "Card", "note": "x"}})
    assert package.round_trip({"body": {"pay": {"kind": "cash", "note": "x"}}})


def test_a_pin_makes_an_optional_body_required(generate):
    body = record("scope", scope=STRING, dry_run={"type": "boolean"})
    package = generate(posting(body, required=False), "--pin", "dry_run=true")
    assert package.parameters()["properties"]["scope"]["type"] == "string"
    assert "`scope` is required" in package.refusal({})


def test_an_update_does_not_offer_null_around_a_hidden_field(generate):
    body = record(owner=nullable(record("name", name=STRING, tenant=STRING)))
    source = posting(body, media_type="application/merge-patch+json")
    package = generate(source, "--hide", "owner.tenant")
    assert "set_null" not in package.parameters()["properties"]
    with pytest.raises(ArgumentError, match="cannot be null"):
        package.toolset(context={"owner.tenant": "a"}).send(package.module.stubs.send(owner=None))


def test_a_secret_that_send_adds_is_masked(generate):
    package = generate(getting(query("key")), "--hide", "key")
    echo = lambda request: httpx2.Response(400, text=str(request.url))  # noqa: E731
    tools = package.toolset(answer=echo, context={"key": SecretStr("hunter2-key")})
    assert "key=***" in tools.send(package.module.stubs.find()).output


def test_a_dropped_object_still_carries_its_pin_and_nothing_else(generate):
    source = posting(record(a=record(word=STRING, owner=ACCOUNT)))
    package = generate(source, "--pin", 'a.owner.tenant_id="mine"', "--drop", "a.owner")
    tools = package.toolset()
    assert tools.dispatch("send", {"a": {"word": "w"}}).ok
    assert json.loads(package.sent[0].content)["a"]["owner"] == {"tenant_id": "mine"}
    with pytest.raises(ArgumentError, match="not allowed"):
        tools.send(package.module.stubs.send(a={"owner": {"word": "theirs"}}))


@pytest.mark.parametrize("path", ["tenant_id", "body.tenant_id"])
def test_a_name_reaches_into_a_body_that_is_one_argument(generate, path):
    source = posting({"oneOf": [ACCOUNT, {"type": "array", "items": ACCOUNT}]})
    package = generate(source, "--hide", "tenant_id", "--hide", path)
    tools = package.toolset(context={path: "mine"})
    assert not tools.dispatch("send", {"body": {"tenant_id": "theirs"}}, plain=True).ok
    assert tools.decode("send", '{"body": [{}]}', plain=True) == {"body": [{"tenant_id": "mine"}]}


def test_a_cookie_header_cannot_set_a_hidden_cookie(generate):
    source = getting(query("tenant") | {"in": "cookie"}, query("Cookie") | {"in": "header"})
    package = generate(source, "--hide", "tenant")
    package.refusal({"Cookie": "a=b; tenant=theirs"}, "find", context={"tenant": "mine"})


@pytest.mark.parametrize("flag", ["hide", "pin"])
@pytest.mark.parametrize(
    ("location", "media_type", "body"),
    [
        ("query", "application/json", {"TenantId": "theirs"}),
        ("query", FORM, "word=w&tenant_id=theirs"),
        ("path", FORM, {"tenant_id": "theirs"}),
    ],
)
def test_a_body_cannot_set_a_parameter(generate, flag, location, media_type, body):
    source = posting(STRING if isinstance(body, str) else ANYTHING, media_type=media_type)
    item = source["paths"].pop("/things")
    item["parameters"] = [query("tenant_id") | {"in": location, "required": True}]
    source["paths"]["/{tenant_id}" if location == "path" else "/things"] = item
    tools = generate(source, FLAGS[flag].format("tenant_id")).toolset(context=CONTEXT)
    assert "not allowed" in tools.dispatch("send", {"body": body}, plain=True).output
    harmless = "word=tenant_id" if isinstance(body, str) else {"word": "w"}
    assert tools.dispatch("send", {"body": harmless}, plain=True).ok


def test_a_parameter_with_brackets_cannot_be_set_through_an_object(generate):
    source = getting(query("by[tenant]"), query("by", mapping(STRING), **STYLES["deep"]))
    tools = generate(source, "--drop", "by[tenant]").toolset()
    assert tools.dispatch("find", {"by": {"word": "w"}}, plain=True).ok
    assert not tools.dispatch("find", {"by": {"Tenant": "theirs"}}, plain=True).ok


def test_send_takes_a_hidden_argument_from_the_context_unless_the_stub_has_it(generate):
    package = generate(getting(query("tenant")), "--hide", "tenant")
    tools, find = package.toolset(context={"tenant": "mine"}), package.module.stubs.find
    asyncio.run(tools.asend(find()))
    tools.send(find(tenant="given"))
    assert [request.url.params["tenant"] for request in package.sent] == ["mine", "given"]
    with pytest.raises(SetupError, match="'tenant' from the context"):
        package.toolset().send(find())


@pytest.mark.parametrize(("name", "good"), [("date", "2030-01-02"), ("email", "a@example.com")])
def test_a_pin_must_have_its_format(generate, tmp_path, name, good):
    source = getting(query("when", STRING | {"format": name}))
    done = toolcast("list", write_source(tmp_path, source), "--pin", 'when="soon"')
    assert f"`when` must have the format {name}." in done.stderr
    assert generate(source, "--pin", f'when="{good}"').toolset().dispatch("find", "{}").ok


@pytest.mark.parametrize(("key", "own"), [("token", "chat-1"), ("workspace", SecretStr("chat-1"))])
def test_a_value_for_all_toolsets_does_not_replace_the_secret_of_one(generate, key, own):
    chat = generate(getting(query(key), query("user")), "--hide", key, "--hide", "user")
    alone = chat.toolset(context={key: own, "user": "nobody"})
    both = combine(alone, generate(document({"/": {"get": operation("other")}})).toolset())
    refused = both.dispatch("find", "{}", context={key: "for-the-other"})
    assert isinstance(refused.error, SetupError) and repr(key) in str(refused.error)
    with pytest.raises(SetupError):
        both.send(chat.module.stubs.find(), context={key: "for-the-other"})
    assert both.dispatch("other", "{}", context={key: "for-the-other"}).ok and not chat.sent
    assert both.dispatch("find", "{}", context={"user": "ann"}).ok
    assert alone.dispatch("find", "{}", context={key: "chat-2"}).ok
    sent = [dict(request.url.params) for request in chat.sent]
    assert sent == [{key: "chat-1", "user": "ann"}, {key: "chat-2", "user": "nobody"}]


@pytest.mark.parametrize("a", [{"tenantId": "theirs"}, ' {"word": "w"}', [{"Tenant_Id": "theirs"}]])
def test_a_part_of_a_multipart_body_is_guarded_too(generate, a):
    source = posting(record(a={"anyOf": [ACCOUNT, {}]}), media_type="multipart/form-data")
    package = generate(source, "--hide", "a.tenant_id")
    tools = package.toolset(context=CONTEXT)
    assert not tools.dispatch("send", {"a": a}, plain=True).ok
    assert tools.dispatch("send", {"a": {"word": "w"}}, plain=True).ok
    assert [b'"tenant_id":"mine"' in request.content for request in package.sent] == [True]
