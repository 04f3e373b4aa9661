"""`--budget`: what is shortened and folded, in which order, and that no call is lost."""

import json
from functools import reduce

import pytest

from tests.lowering.schemas import COUNT, TEXT, assert_survives, obj, ref
from tests.support import document, posting, toolcast, write_source

PROSE = "It says what the value is. " + "It also has a long history that nobody needs. " * 8


def array(items):
    return {"type": "array", "items": items}


def texts(prefix, count):
    return {f"{prefix}Option{number}": TEXT for number in range(count)}


PROBE = obj(["port"], port=COUNT | {"minimum": 1}, path=TEXT, mode={"enum": ["fast", "slow"]})
WORKER = obj(["name"], **texts("worker", 20), healthProbe=ref("Probe"), image=TEXT, name=TEXT)
JOB = obj(
    ["workers"],
    tuningKnobs=obj(**texts("knob", 30)),
    fallbackProbes=array(ref("Probe")),
    workers=array(WORKER),
    note={"type": ["string", "null"]},
)
SOURCE = posting(JOB, schemas={"Probe": PROBE})
FULL_CALL = {
    "workers": [{"name": "a", "workerOption19": "x", "healthProbe": {"port": 80, "mode": "fast"}}],
    "tuningKnobs": {"knobOption29": "y"},
    "fallbackProbes": [{"port": 1}],
    "note": None,
}


def tokens(package):
    text = json.dumps(package.definitions["send"], separators=(",", ":"), ensure_ascii=False)
    return len(text.encode()) / 4.5


def real_fields(package):
    root = package.parameters()

    def walk(schema, path):
        if "$ref" in schema:
            schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
        for inner in [*schema.get("anyOf", []), *filter(None, [schema.get("items")])]:
            yield from walk(inner, path)
        for key, child in schema.get("properties", {}).items():
            yield path + key
            yield from walk(child, f"{path}{key}.")

    return set(walk(root, ""))


@pytest.fixture
def folded(generate):
    """Has only the required path, and `note`, as real fields."""
    package = generate(SOURCE, "--budget", 330)
    assert {"workers.name", "workers.more_fields"} <= real_fields(package)
    assert not {"workers.healthProbe", "fallbackProbes.port"} & real_fields(package)
    return package


def worker(more_fields):
    return {"workers": [{"name": "a", "more_fields": more_fields}]}


@pytest.mark.parametrize("cursor", ["pageToken", "starting_after", "continue", "page"])
def test_a_paging_argument_is_folded_after_the_filters(generate, cursor):
    names = ["name", "type", *(f"filter{letter}" for letter in "abcdefghijklmnopqrstuvw"), cursor]
    parameters = [{"name": name, "in": "query", "schema": TEXT} for name in names]
    source = document({"/things": {"get": {"operationId": "send", "parameters": parameters}}})
    real = real_fields(generate(source, "--budget", 200))
    assert cursor in real
    assert "filterw" not in real


def test_a_tool_that_fits_is_unchanged(generate):
    whole = generate(SOURCE)
    fitted = generate(SOURCE, "--budget", int(tokens(whole)) + 2)
    assert fitted.read("manifest.json") == whole.read("manifest.json")
    assert fitted.definitions == whole.definitions


@pytest.mark.parametrize("budget", [150, 200, 300, 450, 600, 800, 1000])
def test_the_budget_is_met_and_used_and_no_call_is_lost(generate, budget):
    package = generate(SOURCE, "--budget", budget)
    assert 0.8 * budget < tokens(package) <= budget
    assert "warning" not in package.printed
    assert_survives(package, FULL_CALL, {"workers": []})


def test_descriptions_are_cut_first_and_no_further_than_needed(generate):
    source = posting(obj(a=obj(b=COUNT | {"description": PROSE}), c=TEXT | {"description": PROSE}))
    whole = generate(source)
    package = generate(source, "--budget", int(tokens(whole)) - 10)
    assert real_fields(package) == real_fields(whole)
    assert len(PROSE) / 2 < len(package.parameters()["properties"]["c"]["description"]) < len(PROSE)


@pytest.mark.parametrize("budget", [1, 90])
def test_a_unit_survives_the_hardest_cut(generate, budget):
    amount = COUNT | {"description": f"{PROSE}Give it in cents, so 100 is one euro."}
    package = generate(posting(obj(["amount"], amount=amount)), "--budget", budget)
    assert "in cents" in package.parameters()["properties"]["amount"]["description"]
    assert "history" not in json.dumps(package.parameters()) or budget > 1


@pytest.mark.parametrize("budget", [1, 150])
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_folded_field_keeps_its_warning_of_loss(generate, budget, is_nested):
    members = array(TEXT) | {"description": "Who belongs. This replaces all current members."}
    body = obj(**texts("a", 20), teamMembers=members)
    package = generate(posting(obj(team=body) if is_nested else body), "--budget", budget)
    assert not any(path.endswith("teamMembers") for path in real_fields(package))
    for definition in (package.definitions, package.toolset().mcp_tools()):
        assert "This replaces all current members." in json.dumps(definition)


@pytest.mark.parametrize("budget", [60, 200])
def test_the_nearest_warnings_deep_inside_a_folded_value_stay(generate, budget):
    lists = {f"l{n}": array(TEXT) | {"description": f"This replaces all {n}s."} for n in range(9)}
    source = posting(obj(**texts("a", 30), outer=obj(**texts("b", 30), inner=obj(**lists))))
    package = generate(source, "--budget", budget)
    for definition in map(json.dumps, (package.definitions, package.toolset().mcp_tools())):
        assert "inner.l0: This replaces all 0s." in definition
        assert definition.count("This replaces") < 5


def test_a_name_of_one_word_folds_after_a_longer_one(generate):
    fields = real_fields(generate(posting(obj(**texts("a", 40), image=TEXT)), "--budget", 200))
    assert "image" in fields and "aOption39" not in fields


def test_required_paths_and_plain_values_beside_them_fold_last(generate):
    fields = real_fields(generate(SOURCE, "--budget", 800))
    assert {"note", "workers.name", "workers.image", "workers.workerOption19"} <= fields
    assert "tuningKnobs.knobOption29" not in fields


def first_kept(generate, one, other, **media):
    """Return which of two objects of the same size is still real when only one can be."""
    source = posting(obj(one=obj(**texts("a", 12)) | one, two=obj(**texts("b", 12)) | other))
    source["paths"]["/things"]["post"]["requestBody"]["content"]["application/json"] |= media
    fields = real_fields(generate(source, "--budget", 330))
    (kept,) = {"one.aOption11", "two.bOption11"} & fields
    return kept.partition(".")[0]


@pytest.mark.parametrize(
    "mark",
    [{"deprecated": True}, {"description": "Read-only."}, {"description": "Set by the server."}],
)
def test_what_callers_rarely_set_folds_first_wherever_it_stands(generate, mark):
    assert first_kept(generate, mark, {}) == "two"
    assert first_kept(generate, {}, mark) == "one"


@pytest.mark.parametrize("name", ["one", "two"])
def test_what_the_documents_examples_use_folds_last(generate, name):
    value = {name: dict.fromkeys([*texts("a", 12), *texts("b", 12)], "x")}
    assert first_kept(generate, {}, {}, example=value) == name
    assert first_kept(generate, {}, {}, example=json.dumps(value)) == name
    assert first_kept(generate, {}, {}, examples={"usual": {"value": value}}) == name


def test_many_optional_arguments_share_one_string_that_names_them(generate):
    source = posting(obj(["id"], **texts("some", 60), id=COUNT))
    source["paths"]["/things"]["post"]["parameters"] = [
        {"name": "id", "in": "query", "schema": TEXT},
        {"name": "aVeryRareFilter", "in": "query", "schema": TEXT, "deprecated": True},
    ]
    package = generate(source, "--budget", 400)
    text = package.parameters()["properties"]["more_fields"]["description"]
    assert all(name in text or name in real_fields(package) for name in texts("some", 60))
    assert "aVeryRareFilter" in text
    call = {"query": {"aVeryRareFilter": "q"}, "body": {"id": 1, "someOption59": "x"}}
    assert package.round_trip(call).url.query == b"aVeryRareFilter=q"


def test_a_folded_value_shows_its_shape(generate):
    package = generate(posting(obj(it=ref("Probe")), schemas={"Probe": PROBE}), "--budget", 75)
    assert package.parameters()["properties"]["it"]["description"] == (
        "JSON, encoded as a string. Shape: {port: integer, path?: string, mode?: 'fast'|'slow'}"
    )


@pytest.mark.parametrize(
    ("probe", "problem"),
    [
        ({"port": 0}, "`workers[0].healthProbe.port` must be at least 1."),
        ({}, "`workers[0].healthProbe.port` is required."),
        ({"port": 1, "Path": "/"}, "`workers[0].healthProbe.Path` is not a known field."),
        ("80", "`workers[0].healthProbe` must"),
    ],
)
def test_a_wrong_folded_value_is_refused_with_the_expected_shape(folded, probe, problem):
    error = folded.refusal(worker(json.dumps({"healthProbe": probe})))
    assert problem in error
    assert "{port: integer, path?: string, mode?: 'fast'|'slow'}" in error


@pytest.mark.parametrize("written", ["{oops", "[]", '{"helthProbe": {}}', {"helthProbe": {}}, 7])
def test_a_malformed_folded_string_is_refused_with_its_fields(folded, written):
    assert "healthProbe" in folded.refusal(worker(written))


@pytest.mark.parametrize("written", ["5", "[]", "null"])
def test_the_error_shows_a_shape_that_the_definition_had_no_room_for(generate, written):
    package = generate(posting(obj(["it"], it=WORKER), schemas={"Probe": PROBE}), "--budget", 1)
    assert "healthProbe" not in json.dumps(package.definitions)
    assert "healthProbe?: {port: integer" in package.refusal({"it": written})


def test_the_further_items_of_a_tuple_can_be_folded(generate):
    pair = {"type": "array", "prefixItems": [PROBE], "items": obj(**texts("a", 30))}
    package = generate(posting(obj(["it"], it=pair)), "--budget", 200)
    assert_survives(package, {"it": [{"port": 1}, {"aOption29": "x"}]})


def test_a_folded_union_shows_its_discriminator_values(generate):
    pet = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}}
    schemas = {name: obj(["kind"], kind=TEXT, **texts(name, 12)) for name in ("Cat", "Dog")}
    package = generate(posting(obj(pet=pet), schemas=schemas), "--budget", 180)
    text = package.parameters()["properties"]["pet"]["description"]
    assert "{kind: 'Cat', CatOption0?" in text
    assert "{kind: 'Dog', DogOption0?" in text


def test_a_field_in_the_wrong_place_is_told_the_right_one(folded):
    assert "Give it in its own field" in folded.refusal(worker('{"name": "b"}'))
    outside = {"workers": [{"name": "a", "healthProbe": {"port": 1}}]}
    assert "goes inside the JSON in `more_fields`" in folded.refusal(outside)


def test_an_error_in_a_real_field_shows_no_shape(folded):
    assert folded.refusal({"workers": [{}]}) == "`workers[0].name` is required. Give it a value."


def test_an_undeclared_key_in_a_folded_value_cannot_be_encoded(folded):
    with pytest.raises(ValueError, match="other` is not a known field"):
        folded.toolset().encode("send", {"body": {"workers": [], "tuningKnobs": {"other": 1}}})


def test_a_large_enum_is_described_and_leaves_room_for_other_fields(generate):
    zones = {"type": "string", "enum": [f"Zone/Number{number}" for number in range(400)]}
    package = generate(posting(obj(["zone"], zone=zones, it=obj(a=TEXT))), "--budget", 300)
    assert tokens(package) <= 300
    assert real_fields(package) == {"zone", "it", "it.a"}
    assert_survives(package, {"zone": "Zone/Number399"})
    assert "`zone` must be one of" in package.refusal({"zone": "other"})


def test_a_tool_that_cannot_fit_is_as_small_as_it_gets_with_a_warning(generate):
    package = generate(SOURCE, "--budget", 10)
    assert "over-budget" in package.printed
    assert tokens(package) <= tokens(generate(SOURCE, "--budget", 150))
    assert_survives(package, FULL_CALL)


def test_list_does_not_call_a_tool_shortened_if_nothing_could_go(tmp_path):
    done = toolcast("list", write_source(tmp_path, posting(obj(a=TEXT))), "--budget", 10)
    assert "over-budget" in done.output and "shortened" not in done.output


def test_schemas_that_all_lead_to_each_other_fit(generate):
    def node(number):
        links = {f"link{step}": ref(f"S{(number * 3 + step) % 300}") for step in range(1, 4)}
        return obj(["id"], id=COUNT, **links)

    schemas = {f"S{number}": node(number) for number in range(300)}
    package = generate(posting(ref("S0"), schemas=schemas), "--budget", 500)
    assert tokens(package) <= 500
    assert_survives(
        package, reduce(lambda inner, n: {"id": n, "link3": inner}, range(9), {"id": 0})
    )


def test_a_budget_rescues_a_tool_with_too_many_arguments(generate):
    package = generate(posting(obj(**{f"f{n}": COUNT for n in range(5_001)})), "--budget", 2000)
    assert tokens(package) <= 2000
    assert_survives(package, {"f0": 0, "f5000": 1})


@pytest.mark.parametrize("budget", [0, -5, "many"])
def test_a_budget_is_a_positive_number(tmp_path, budget):
    done = toolcast("list", write_source(tmp_path, SOURCE), "--budget", budget)
    assert done.exit_code == 2
    assert "budget" in done.output


def test_list_says_what_was_folded(tmp_path):
    printed = toolcast("list", write_source(tmp_path, SOURCE), "--budget", 330, "-v").output
    (line,) = [line for line in printed.splitlines() if "folded" in line]
    assert "tuningKnobs" in line
    assert "workers.healthProbe" in line


def test_list_says_which_paths_of_a_large_tool_cost_most(tmp_path):
    source = posting(obj(spec=obj(**{key: obj(**texts(key, 20)) for key in "abcd"}), id=COUNT))
    printed = toolcast("list", write_source(tmp_path, source)).output
    (line,) = [line for line in printed.splitlines() if "largest" in line]
    assert line.index("spec.a ") < line.index("id ")


@pytest.mark.parametrize("text", ["Required if a is set.", "This field is required."])
def test_a_field_that_is_required_only_in_words_folds_last(generate, text):
    fields = {f"filter{letter}": TEXT for letter in "abcdefghijklmnopqrstuvw"}
    fields["last"] = {"type": "string", "description": text}
    real = real_fields(generate(posting({"type": "object", "properties": fields}), "--budget", 200))
    assert "last" in real
    assert "filterw" not in real
