"""Each way in which a strict schema differs from its source, and how it is decoded."""

import pytest

from tests.lowering.schemas import COUNT, TEXT, assert_survives, obj, ref
from tests.support import posting


def test_optional_becomes_nullable_and_null_leaves_it_out(generate):
    package = generate(posting(obj(["a"], a=TEXT, b=COUNT | {"default": 10})))
    assert package.parameters()["required"] == ["a", "b"]
    assert package.parameters()["properties"]["b"] == {
        "type": ["integer", "null"],
        "description": "Default: 10.",
    }
    assert package.toolset().decode("send", '{"a": "x", "b": null}') == {"body": {"a": "x"}}
    assert package.toolset().decode("send", '{"a": "x"}') == {"body": {"a": "x"}}


def test_null_is_sent_for_a_required_nullable_field(generate):
    package = generate(posting(obj(["a"], a={"type": ["string", "null"]})))
    assert "set_null" not in package.parameters()["properties"]
    assert_survives(package, {"a": None})
    assert "`a` is required" in package.refusal({})


def test_set_null_tells_null_from_absent(generate):
    nullable = {"type": ["string", "null"]}
    package = generate(posting(obj(a=nullable, set_null=TEXT, inner=obj(b=nullable))))
    for body in ({"set_null": "real"}, {"a": None}, {"a": "null", "inner": {"b": None}}):
        assert_survives(package, body)
    assert "Choose one" in package.refusal({"a": "x", "set_null_2": ["a"]})
    assert "can list only: a" in package.refusal({"set_null_2": ["inner"]})


def test_a_map_is_a_list_of_pairs(generate):
    package = generate(posting(obj(m={"type": "object", "additionalProperties": COUNT})))
    assert list(package.parameters()["properties"]["m"]["items"]["properties"]) == ["key", "value"]
    assert_survives(package, {"m": {"x": 1, "": 2}})
    assert "repeats the key 'x'" in package.refusal({"m": [{"key": "x", "value": 1}] * 2})


@pytest.mark.parametrize("others", [True, COUNT])
def test_additional_properties_are_merged_with_the_declared_ones(generate, others):
    fields = obj(a=TEXT) | {"additionalProperties": others}
    package = generate(posting(fields | {"properties": {"a": TEXT, "inner": fields}}))
    body = {"a": "x", "z": 1, "inner": {"a": "y", "z": 2}}
    assert_survives(package, body)
    repeated = '{"a": 1}' if others is True else [{"key": "a", "value": 1}]
    assert "`a`" in package.refusal({"additional_properties": repeated})
    assert "`a`" in package.refusal({"inner": {"additional_properties": repeated}})


def test_an_undeclared_key_cannot_be_encoded(generate):
    tools = generate(posting(obj(a=TEXT, inner=obj(b=TEXT)))).toolset()
    for call in ({"body": {"z": 1}}, {"body": {"inner": {"z": 1}}}, {"query": {"z": 1}}):
        with pytest.raises(ValueError, match=r"z` is not (declared|a known field)"):
            tools.encode("send", call)


@pytest.mark.parametrize(
    "free",
    [{}, True, {"type": "object"}, {"type": "object", "properties": {}}, {"anyOf": [TEXT, {}]}],
)
def test_free_json_is_a_described_string(generate, free):
    package = generate(posting(obj(["it"], it=free)))
    assert package.parameters()["properties"]["it"]["type"] == "string"
    assert "JSON" in package.parameters()["properties"]["it"]["description"]
    assert_survives(package, {"it": {"k": [None, "1"]}})
    assert "`it` is not valid JSON" in package.refusal({"it": "{oops"})


def test_branches_that_look_alike_are_tagged(generate):
    pairs = {"type": "array", "items": obj(["key", "value"], key=TEXT, value=TEXT)}
    branches = [TEXT, {"type": "object"}, pairs, {"type": "object", "additionalProperties": TEXT}]
    package = generate(posting(obj(["it"], it={"oneOf": branches})))
    offered = package.parameters()["properties"]["it"]["anyOf"]
    assert [list(branch.get("properties", ())) for branch in offered] == [
        [],
        ["as_object"],
        [],
        ["as_object_2"],
    ]
    for value in ('{"a": 1}', {"a": 1}, [{"key": "a", "value": "b"}], [], {}):
        assert_survives(package, {"it": value})


def test_branches_with_a_constant_need_no_tag_and_start_with_it(generate):
    cat = obj(["kind"], name=TEXT, kind={"const": "cat"}, toys={"type": "object"})
    dog = obj(["kind"], name=TEXT, kind={"const": "dog"}, toys=TEXT)
    package = generate(posting({"oneOf": [cat, dog]}))
    offered = package.parameters()["properties"]["body"]["anyOf"]
    assert [list(branch["properties"]) for branch in offered] == [["kind", "name", "toys"]] * 2
    assert package.toolset().decode("send", '{"body": {"kind": "dog", "toys": "{}"}}') == {
        "body": {"kind": "dog", "toys": "{}"}
    }


def test_a_discriminator_value_is_described_where_the_schema_does_not_fix_it(generate):
    schemas = {"Cat": obj(kind=TEXT, a=TEXT), "Dog": obj(kind=TEXT, b=TEXT)}
    union = {
        "oneOf": [ref(name) for name in schemas],
        "discriminator": {"propertyName": "kind", "mapping": {"cat": "#/components/schemas/Cat"}},
    }
    offered = generate(posting(union, schemas=schemas)).parameters()["properties"]["body"]["anyOf"]
    assert [branch["description"] for branch in offered] == ["Set kind to cat.", "Set kind to Dog."]


def test_a_union_of_constants_is_one_enum(generate):
    levels = {"oneOf": [{"const": 1, "title": "Low"}, {"const": 2, "title": "High"}]}
    offered = generate(posting(obj(["it"], it=levels))).parameters()["properties"]["it"]
    assert offered == {"type": "integer", "description": "1: Low. 2: High.", "enum": [1, 2]}


def test_tuples(generate):
    def fixed(*positions, **rest):
        return {"type": "array", "prefixItems": list(positions), "minItems": 1, **rest}

    package = generate(posting(obj(same=fixed(COUNT, COUNT), mixed=fixed(TEXT, COUNT, items=TEXT))))
    same, mixed = package.parameters()["properties"].values()
    assert (same["minItems"], same["maxItems"]) == (1, 2)
    assert list(mixed["properties"]) == ["item_1", "item_2", "more_items"]
    for body in ({"same": [1, 2], "mixed": ["a"]}, {"mixed": ["a", 1, "b"]}):
        assert_survives(package, body)
    assert "item_2` is needed" in package.refusal({"mixed": {"item_1": "a", "more_items": ["b"]}})


@pytest.mark.parametrize(
    ("schema", "good", "bad", "words"),
    [
        (
            {"type": "array", "items": COUNT, "uniqueItems": True},
            [1, 2],
            [1, 1],
            "No repeated items",
        ),
        (TEXT | {"pattern": "^(?!root$)[a-z]+$"}, "ada", "root", "Must match ^(?!root$)"),
        (TEXT | {"pattern": "[0-9]"}, "a1", "a", "Must match [0-9]"),
        (TEXT | {"pattern": "^a|b$"}, "ax", "x", "Must match ^a|b$"),
        (TEXT | {"pattern": r"^\p{L}+$"}, "é", "1", "Must match"),
        (TEXT | {"not": {"const": "root"}}, "ada", "root", "Must also fit"),
        (obj(a=TEXT) | {"minProperties": 1}, {"a": "x"}, {"a": None}, "At least 1 fields"),
        (
            obj(a=TEXT, b=TEXT) | {"dependentRequired": {"a": ["b"]}},
            {"b": "x"},
            {"a": "x"},
            "a needs b",
        ),
    ],
)
def test_a_constraint_that_strict_mode_lacks_is_described_and_enforced(
    generate, schema, good, bad, words
):
    package = generate(posting(obj(["it"], it=schema)))
    assert words in package.parameters()["properties"]["it"]["description"]
    assert package.read("manifest.json")["tools"][0]["plan"]["#/properties/it"]["described"]
    assert_survives(package, {"it": good})
    assert "`it" in package.refusal({"it": bad})


def test_a_format_is_shown_but_not_enforced(generate):
    package = generate(
        posting(obj(["a", "b"], a=TEXT | {"format": "uri"}, b=TEXT | {"format": "date"}))
    )
    assert package.parameters()["properties"] == {
        "a": {"type": "string", "description": "Format: uri."},
        "b": {"type": "string", "format": "date"},
    }
    assert_survives(package, {"a": "no uri", "b": "no date"})


def test_the_portable_profile_moves_every_bound_into_the_description(generate):
    fields = obj(
        n=COUNT | {"minimum": 1, "exclusiveMaximum": 5},
        s=TEXT | {"pattern": "^a+$", "maxLength": 3, "format": "date"},
        l={"type": "array", "items": TEXT, "maxItems": 2},
    )
    package = generate(posting(fields), "--profile", "portable")
    offered = package.parameters()["properties"]
    assert all(field.keys() <= {"type", "description", "items"} for field in offered.values())
    assert offered["n"]["description"] == "At least 1. Less than 5."
    assert package.refusal({"n": 5}) == "`n` must be less than 5."


def test_enum_values_and_keys_with_unsafe_characters_get_aliases(generate):
    sizes = {"type": "string", "enum": ['3"', "3'", "a\nb"]}
    package = generate(posting(obj(['the "size"'], **{'the "size"': sizes})))
    assert package.parameters()["properties"] == {
        "the 'size'": {"type": "string", "enum": ["3'_2", "3'", "a b"]}
    }
    for value in sizes["enum"]:
        assert_survives(package, {'the "size"': value})


CODE, IBAN = obj(["code"], code=TEXT), obj(["iban"], iban=TEXT)
FIXED = obj(["kind"], kind={"const": "gift_card"})


@pytest.mark.parametrize(
    ("variants", "labels"),
    [
        ([CODE | {"title": "Voucher"}, IBAN | {"title": "Debit"}], ["Voucher", "Debit"]),
        ([ref("Voucher"), ref("Titled")], ["Voucher", "Direct debit"]),
        ([COUNT | {"title": "User id"}, TEXT | {"title": "Login"}], ["User id", "Login"]),
        ([CODE | {"title": "Gift", "description": "Once."}, IBAN], ["Gift. Once.", None]),
        ([CODE | {"title": "Gift", "description": "A gift."}, IBAN], ["A gift.", None]),
        ([FIXED | {"title": "GiftCard"}, ref("Voucher")], [None, "Voucher"]),
        ([CODE | {"title": "Param"}, IBAN | {"title": "Param"}], [None, None]),
        ([ref("Voucher"), TEXT], [None, None]),
    ],
)
def test_a_variant_gets_a_label_where_it_adds_something(generate, variants, labels):
    schemas = {"Voucher": CODE, "Titled": IBAN | {"title": "Direct debit"}}
    package = generate(posting(obj(["it"], it={"oneOf": variants}), schemas=schemas))
    branches = package.parameters()["properties"]["it"]["anyOf"]
    assert [branch.get("description") for branch in branches] == labels


USE_SET_NULL = " To send null, list the field in set_null."


@pytest.mark.parametrize(
    ("text", "types", "required", "added"),
    [
        ("Pass null to remove it.", ["string", "null"], [], USE_SET_NULL),
        ("`null` clears it.", ["string", "null"], [], USE_SET_NULL),
        ("Pass null to remove it.", ["string", "null"], ["it"], ""),
        ("Set it to null to remove it.", "string", [], " Here, null only leaves the field out."),
        ("None of the nullable kinds.", ["string", "null"], [], ""),
    ],
)
def test_a_description_that_asks_for_null_says_how(generate, text, types, required, added):
    package = generate(posting(obj(required, it={"type": types, "description": text})))
    assert package.parameters()["properties"]["it"]["description"] == text + added
    (plain,) = package.toolset().mcp_tools()
    assert plain["inputSchema"]["properties"]["it"]["description"] == text


def test_a_tools_description_that_asks_for_null_says_how(generate):
    source = posting(obj(set_null=TEXT, owner={"type": ["string", "null"]}))
    source["paths"]["/things"]["post"]["description"] = "Set owner to null to remove it."
    assert generate(source).definitions["send"]["description"].endswith("in set_null_2.")
