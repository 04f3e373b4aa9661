"""How a `[TOOL:]PATH` is matched, shown with `--drop`, `--describe` and `--keep`."""

import json

import pytest

from tests.pipeline.support import INTEGER, STRING, getting, query, record, ref
from tests.shaping.orders import LINES, ORDERS, fields, listing, mapping, sent_body
from tests.support import document, posting, toolcast, write_source


@pytest.mark.parametrize(
    ("path", "gone"),
    [
        ("shipping.street", {"shipping.street"}),
        ("lines.quantity", {"lines.quantity"}),
        ("extras.quantity", {"extras.value.quantity"}),
        ("payment.issuer", {"payment.issuer"}),
        ("payment.iban", {"payment.iban"}),
        ("category.secret", {"category.secret"}),
        ("category.children.secret", {"category.children.secret"}),
        ("*.street", {"billing.street", "shipping.street"}),
        ("*e", {"note"}),
    ],
)
def test_a_drop_reaches_no_other_path_and_no_other_tool(generate, path, gone):
    whole, shaped = generate(ORDERS), generate(ORDERS, "--drop", f"order:{path}")
    assert fields(whole) - fields(shaped) == gone
    assert shaped.definitions["quote"] == whole.definitions["quote"]


def test_a_path_passes_through_containers_that_hold_themselves(generate):
    tree = {"anyOf": [record("id", id=INTEGER, x=INTEGER), listing(ref("T")), mapping(ref("T"))]}
    source = posting(record(a=ref("T"), b=ref("T")), schemas={"T": tree})
    package = generate(source, "--pin", "a.x=1")
    arguments = package.toolset().encode(
        "send", {"body": {"a": [[{"k": {"id": 7}}]], "b": [{"id": 8}]}}
    )
    assert sent_body(package, arguments, "send") == {
        "a": [[{"k": {"id": 7, "x": 1}}]],
        "b": [{"id": 8}],
    }


def test_a_changed_branch_of_a_union_keeps_its_label(generate):
    schemas = {"Voucher": record(code=STRING, x=STRING), "Debit": record(iban=STRING, x=STRING)}
    source = posting(record(pay={"oneOf": [ref("Voucher"), ref("Debit")]}), schemas=schemas)
    shown = json.dumps(generate(source, "--drop", "pay.x").parameters())
    assert "Voucher" in shown and "Debit" in shown


def test_a_name_with_a_dot_wins(generate):
    inner = record(**{"b": STRING, "c.d": STRING, "c": record(d=STRING)})
    package = generate(
        posting(record(**{"a.b": STRING, "a": inner})), "--drop", "a.b", "--drop", "a.c.d"
    )
    assert list(package.parameters()["properties"]) == ["a"]
    assert list(package.parameters()["properties"]["a"]["properties"]) == ["b", "c"]


@pytest.mark.parametrize("pattern", ["dc:title", "find:dc:title", "*:dc:title", "page[size]"])
def test_a_name_may_have_a_colon_or_brackets(generate, pattern):
    package = generate(getting(query("dc:title"), query("page[size]")), "--drop", pattern)
    assert len(package.parameters("find")["properties"]) == 1


def test_a_path_enters_a_whole_body(generate):
    source = posting(
        {"oneOf": [record("a", a=STRING, tenant=STRING), listing(record(tenant=STRING))]}
    )
    package = generate(source, "--hide", "body.tenant")
    assert "warning" not in package.printed
    body = sent_body(package, {"body": [{}]}, "send", context={"body.tenant": "t"})
    assert body == [{"tenant": "t"}]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--keep order:shipping.stret", "Did you mean shipping.street"),
        ("--hide shiping.street", "Did you mean shipping"),
        ("--drop warehouse", "lines.warehouse"),
        ("--keep order:lines[].quantty", "Did you mean lines.quantity"),
        ('--pin lines={"sku":"a"}', "a key with a dot needs quotes"),
        ("--pin note.length=1", "matches no argument"),
        ("--describe order:lines.skew=Text", "Did you mean lines.sku"),
        ("--keep oder:note", "No chosen tool is named 'oder'. Did you mean order"),
        ("--drop shipping.city", "`shipping.city`, which order requires"),
        ("--drop lines.sku", "`lines.sku`, which order requires"),
        ("--drop payment.code --drop payment.iban", "which order requires"),
        ('--pin shipping.country="XX"', "`shipping.country` must be one of"),
        ('--pin billing={"street":"x"}', "`billing.city` is required"),
        ("--pin note=hello", "Text needs double quotes"),
        ("--pin dry_run=NaN", "is not PATH=JSON"),
    ],
)
def test_a_setting_that_cannot_apply_is_an_error(tmp_path, flags, message):
    done = toolcast("list", write_source(tmp_path, ORDERS), *flags.split())
    assert done.exit_code == 2
    assert message in done.stderr


def test_a_description_reaches_only_its_path(generate):
    flags = ["--describe", "order:billing.city=Where to bill, as a=b.", "--describe", "*:note=Hi."]
    package = generate(ORDERS, *flags)
    order, quote = (package.parameters(name) for name in ("order", "quote"))
    assert json.dumps(order).count("Where to bill, as a=b.") == 1
    assert "Where to bill" in json.dumps(order["properties"]["billing"])
    assert "Where to bill" not in json.dumps(quote)
    assert quote["properties"]["note"]["description"] == "Hi."


@pytest.mark.parametrize(
    ("paths", "shown"),
    [
        ("note", "note"),
        ("billing", "billing billing.city billing.street billing.country"),
        ("billing.street", "billing billing.city billing.street"),
        ("lines.quantity dry_run", "lines.quantity dry_run"),
        ("payment.issuer", "payment payment.code payment.issuer"),
        (
            "extras.quantity",
            "extras extras.key extras.value extras.value.sku extras.value.quantity",
        ),
        ("category.children.name", "category category.children category.children.name"),
    ],
)
def test_keep_shows_the_paths_and_what_they_require(generate, paths, shown):
    package = generate(ORDERS, *(f"--keep=order:{path}" for path in paths.split()))
    assert fields(package) == {"lines", "lines.sku", *shown.split()}
    assert package.definitions["quote"] == generate(ORDERS).definitions["quote"]
    package.round_trip({"body": {"lines": LINES}}, "order")


def test_a_keep_without_a_tool_applies_where_the_path_is(generate):
    assert "note" in fields(generate(ORDERS, "--keep", "dry_run"), "quote")
    assert "note" not in fields(generate(ORDERS, "--keep", "*:dry_run"), "quote")


@pytest.mark.parametrize(
    ("conditions", "shown"),
    [
        ({"dependentRequired": {"a": ["b"], "b": ["c"]}}, "abc"),
        ({"anyOf": [{"required": ["b", "c"]}, {"required": ["d"]}]}, "ad"),
        ({"anyOf": [{"required": ["d"]}, {"required": ["a"]}]}, "a"),
        ({"if": {"required": ["a"]}, "then": {"required": ["c"]}}, "ac"),
        ({"minProperties": 2}, "abcd"),
        ({"additionalProperties": STRING}, "a"),
    ],
)
def test_keep_follows_an_objects_conditions(generate, conditions, shown):
    holder = record(**dict.fromkeys("abcd", STRING)) | conditions
    assert fields(generate(posting(holder), "--keep", "a"), "send") == set(shown)
    nested = generate(posting(record(x=holder)), "--keep", "x.a")
    assert fields(nested, "send") == {"x", *(f"x.{key}" for key in shown)}
    nested.round_trip({"body": {"x": dict.fromkeys(shown, "v")}})


@pytest.mark.parametrize("inside", ["", "x."])
@pytest.mark.parametrize(
    ("flags", "shown"),
    [("--drop={}a", "bcd"), ("--keep={}c", "ac"), ("--drop={0}a --keep={0}c", "bc")],
)
def test_a_condition_names_only_the_fields_that_are_left(generate, inside, flags, shown):
    either = {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    holder = record(**dict.fromkeys("abcd", STRING)) | either
    source = posting(record(x=holder) if inside else holder)
    package = generate(source, *flags.format(inside).split())
    assert fields(package, "send") - {"x"} == {inside + key for key in shown}
    assert f"Give {shown[0]}." in json.dumps(package.definitions["send"])
    given = dict.fromkeys(shown, "v")
    package.round_trip({"body": {"x": given} if inside else given})


@pytest.mark.parametrize(
    ("conditions", "flag"),
    [
        ({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, "--drop=a"),
        ({"dependentRequired": {"a": ["b"]}}, "--hide=a"),
    ],
)
def test_dropping_what_every_call_needs_is_an_error(tmp_path, conditions, flag):
    source = posting(record(a=STRING, b=STRING) | conditions)
    done = toolcast("list", write_source(tmp_path, source), flag, "--drop=b")
    assert done.exit_code == 2 and "`b`, which send requires" in done.stderr


def test_a_field_that_needs_a_dropped_one_goes_with_it(generate):
    needs = {"dependentRequired": {"a": ["b"], "b": ["a", "c"]}}
    package = generate(posting(record(**dict.fromkeys("abcd", STRING)) | needs), "--drop", "c")
    assert fields(package, "send") == {"d"}
    assert "needs" not in package.definitions["send"]["description"]


@pytest.mark.parametrize("flag", ["--drop=pay.account.id", '--pin=pay.account.id="text"'])
def test_a_branch_goes_if_what_it_requires_deep_inside_is_impossible(generate, flag):
    bank = record("account", account=record("id", id=INTEGER))
    wallet = record("name", name=STRING, account=record(id=STRING, note=STRING))
    package = generate(posting(record(pay={"oneOf": [bank, wallet]})), flag)
    assert fields(package, "send") == {"pay", "pay.name", "pay.account", "pay.account.note"}


@pytest.mark.parametrize(
    "needs", [{"required": ["a"]}, {"anyOf": [{"required": ["a"]}, {"required": ["c"]}]}]
)
def test_an_optional_body_requires_its_fields_only_if_one_is_kept(generate, needs):
    source = posting(record(a=STRING, b=STRING, c=STRING) | needs, required=False)
    source["paths"]["/things"]["post"]["parameters"] = [query("q")]
    assert fields(generate(source, "--keep", "b"), "send") == {"a", "b"}
    package = generate(source, "--keep", "q")
    assert fields(package, "send") == {"q"}
    assert package.round_trip({"query": {"q": "x"}}).content == b""


def test_keep_ends_in_a_schema_that_requires_itself(generate):
    node = record("id", "children", id=INTEGER, label=STRING, children=listing(ref("Node")))
    package = generate(
        posting(record("root", root=ref("Node"), q=STRING), schemas={"Node": node}), "--keep", "q"
    )
    assert "label" not in json.dumps(package.parameters())
    package.round_trip({"body": {"root": {"id": 1, "children": [{"id": 2, "children": []}]}}})


@pytest.mark.parametrize("flag", ["--drop={}", "--keep={}", "--hide={}", "--pin={}=1"])
def test_every_spelling_of_a_path_gives_the_same_tool(generate, flag):
    def tool(*paths):
        package = generate(ORDERS, "--include", "order", *(flag.format(path) for path in paths))
        return package.read("manifest.json")["tools"], package.definitions

    expected = tool("lines.quantity", "extras.quantity")
    assert tool("lines[].quantity", "order:extras.*.quantity") == expected
    assert tool("lines[0].quantity", "extras.quantity") == expected


def test_a_star_tells_the_values_of_a_map_from_a_field_of_the_same_name(generate):
    by = record(sku=STRING) | {"additionalProperties": record(sku=STRING, count=INTEGER)}
    package = generate(posting(record(by=by)), "--pin", 'by.*.sku="x"')
    assert package.toolset().decode("send", '{"by": {"sku": "a", "k": {}}}', plain=True) == {
        "body": {"by": {"sku": "a", "k": {"sku": "x"}}}
    }


def test_a_name_in_fields_may_be_a_pattern(generate):
    text = {"type": "string"}
    user = {"type": "object", "properties": {"user_id": text, "team_id": text, "name": text}}
    by = {"type": "object", "additionalProperties": user}
    schema = {"type": "object", "properties": {"by": by, "size": text}}
    replies = {"200": {"content": {"application/json": {"schema": schema}}}}
    source = document({"/a": {"get": {"operationId": "find", "responses": replies}}})
    package = generate(source, "--fields", "find=by.*.*_id,s?ze")
    fields = [["by", "*", "team_id"], ["by", "*", "user_id"], ["size"]]
    assert package.read("manifest.json")["tools"][0]["fields"] == fields
