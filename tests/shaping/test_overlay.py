"""`--overlay`."""

from pathlib import Path

import pytest

from tests.support import toolcast, write_source
from toolcast_gen.sources.openapi import overlay as overlay_module

API = """
    openapi: 3.1.0
    info: {title: Pets, version: '1'}
    servers: [{url: 'http://127.0.0.1'}]
    paths:
      /cats:
        get:
          operationId: list_cats
          summary: Cats.
          parameters: &shared
            - {name: limit, in: query, schema: {type: integer}}
            - {name: debug, in: query, schema: {type: boolean}}
            - {name: version, in: query, schema: {type: string, enum: [0.9, 1.10]}}
      /dogs:
        get: {operationId: list_dogs, summary: Dogs., parameters: *shared}
"""
CATS = "$.paths['/cats'].get"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def overlay(*actions, name="fixes.json", **rest):
    head = {"overlay": "1.1.0", "info": {"title": "Fixes", "version": "1"}}
    return "--overlay", write_source(Path(), head | {"actions": list(actions)} | rest, name)


def arguments(package, name="list_cats"):
    return package.parameters(name)["properties"]


def test_an_update_merges_objects_and_does_not_follow_a_yaml_alias(generate):
    action = {"target": f"{CATS}.parameters[0]", "update": {"schema": {"maximum": 5}}}
    package = generate(API, *overlay(action))
    assert arguments(package)["limit"] == {"type": ["integer", "null"], "maximum": 5}
    assert "maximum" not in arguments(package, "list_dogs")["limit"]


@pytest.mark.parametrize("version", ["1.0.0", "1.1.0"])
@pytest.mark.parametrize(
    "action",
    [
        {"target": "$.paths.*.get.parameters", "update": {"name": "q", "in": "query"}},
        {"target": "$.paths.*.get.parameters", "update": [{"name": "q", "in": "query"}]},
        {"target": "$.paths.*.get", "update": {"parameters": [{"name": "q", "in": "query"}]}},
    ],
)
def test_an_array_grows_once_in_each_place(generate, action, version):
    rename = {"target": f"{CATS}.parameters[-1]", "update": {"name": "breed"}}
    package = generate(API, *overlay(action, rename, overlay=version))
    assert list(arguments(package))[2:] == ["version", "breed"]
    assert list(arguments(package, "list_dogs"))[2:] == ["version", "q"]


def test_a_primitive_value_is_replaced(generate):
    package = generate(API, *overlay({"target": f"{CATS}.summary", "update": "Felines."}))
    assert package.definitions["list_cats"]["description"] == "Felines."


@pytest.mark.parametrize("selector", ["[0,1]", "[1,0,0]", "[?@.name != 'version']"])
def test_several_items_of_one_array_are_removed(generate, selector):
    package = generate(API, *overlay({"target": f"{CATS}.parameters{selector}", "remove": True}))
    assert list(arguments(package)) == ["version"]
    assert len(arguments(package, "list_dogs")) == 3


def test_a_value_is_removed_together_with_its_container(generate):
    package = generate(API, *overlay({"target": f"{CATS}..*", "remove": True}))
    assert list(package.definitions) == ["get_cats", "list_dogs"]


def test_unquoted_numbers_in_an_edited_enum_keep_their_spelling(generate):
    fixes = """
        overlay: 1.1.0
        actions:
          - {target: '$..enum[0]', remove: true}
          - {target: '$..enum', update: [2.50]}
    """
    package = generate(API, "--overlay", write_source(Path(), fixes, "fixes.yaml"))
    assert arguments(package)["version"]["enum"] == ["1.10", "2.50", None]


def test_copy_moves_an_operation(generate):
    actions = [
        {"target": "$.paths", "update": {"/v2/cats": {}}},
        {"target": "$.paths['/v2/cats']", "copy": "$.paths['/cats']"},
        {"target": "$.paths['/cats']", "remove": True},
    ]
    assert generate(API, *overlay(*actions)).round_trip({}, "list_cats").url.path == "/v2/cats"


def test_overlays_apply_in_order_and_before_validation(generate):
    replies = {"responses": {"200": {"description": "Done."}}}
    first = overlay({"target": "$.paths.*.get", "update": replies | {"summary": "First."}})
    second = overlay(
        {"target": "$..[?@.summary == 'First.'].summary", "update": "B."}, name="b.json"
    )
    package = generate(API, *first, *second, "--validate")
    assert package.definitions["list_dogs"]["description"] == "B."


def test_a_target_that_matches_nothing_is_a_warning():
    flags = [write_source(Path(), API), *overlay({"target": "$.paths['/cows']", "remove": True})]
    done = toolcast("list", *flags)
    assert done.exit_code == 0
    assert "fixes.json#/actions/0\n    $.paths['/cows'] matches nothing." in done.stderr
    assert toolcast("list", *flags, "--fail-on-warning").exit_code == 1


def test_extends_chooses_a_file_of_a_document_in_several_files(generate):
    write_source(Path(), "{operationId: list_cats, summary: Cats.}", "parts/cats.yaml")
    source = "{openapi: 3.1.0, paths: {/cats: {get: {$ref: parts/cats.yaml}}}}"
    update = {"update": {"summary": "Felines."}}
    inside = overlay({"target": "$", **update}, name="own/a.json", extends="../parts/cats.yaml")
    assert generate(source, *inside).definitions["list_cats"]["description"] == "Felines."
    beside = overlay({"target": CATS, **update}, extends="http://127.0.0.1:9/api.yaml")
    assert "is a $ref to an operation" in generate(source, *beside).printed


def test_a_configured_overlay_is_relative_to_the_configuration(tmp_path, monkeypatch):
    write_source(tmp_path, API)
    overlay({"target": "$.paths['/dogs']", "remove": True}, name="own/fixes.json")
    settings = 'source = "api.yaml"\noutput = "out"\noverlay = ["own/fixes.json"]'
    Path("toolcast.toml").write_text(f"[[toolsets]]\n{settings}")
    monkeypatch.chdir("own")
    printed = toolcast("list").stdout
    assert "1 tool," in printed
    assert "Overlays: own/fixes.json" in printed


@pytest.mark.parametrize(
    ("actions", "rest", "message"),
    [
        ([{"target": "$"}], {"overlay": None}, "is not an overlay"),
        ([{"target": "$"}], {"overlay": "2.0.0"}, "reads 1.0 and 1.1"),
        ([], {}, "at least one action"),
        (["remove"], {}, "`target` must be a JSONPath query"),
        ([{"target": "$.paths./cats", "remove": True}], {}, "is not RFC 9535 JSONPath"),
        ([{"target": "$", "updates": {}}], {}, "Did you mean update?"),
        ([{"target": "$", "remove": "yes"}], {}, "true or false"),
        ([{"target": "$", "remove": True}], {}, "cannot be removed"),
        ([{"target": "$", "update": {}, "copy": "$"}], {}, "not both"),
        ([{"target": "$", "copy": "$.paths.*"}], {}, "selects 2"),
        ([{"target": "$.*", "update": {}}], {}, "all objects"),
        ([{"target": "$.info", "update": {"title": []}}], {}, "#/info/title is a primitive"),
    ],
)
def test_an_invalid_overlay_is_an_error(actions, rest, message):
    done = toolcast("list", write_source(Path(), API), *overlay(*actions, **rest))
    assert done.exit_code == 2
    assert message in done.stderr and "fixes.json" in done.stderr


def test_an_overlay_cannot_grow_the_document_without_bound(monkeypatch):
    monkeypatch.setattr(overlay_module, "MAX_ALIASED_VALUES", 10_000)
    doubling = [{"target": "$..[?@.get]", "copy": "$"}] * 40
    done = toolcast("list", write_source(Path(), API), *overlay(*doubling))
    assert "adds over 10,000 values" in done.stderr


def test_a_fastapi_application_takes_an_overlay(generate):
    pytest.importorskip("fastapi")
    code = """
        import fastapi
        app = fastapi.FastAPI()
        @app.get("/cats")
        def cats(limit: int = 5): ...
    """
    source = write_source(Path(), code, "cat_service.py")
    action = {"target": f"{CATS}.parameters[0].schema", "update": {"maximum": 9}}
    package = generate(Path(f"{source}:app"), *overlay(action), "--names", "route")
    assert arguments(package, "get_cats")["limit"]["maximum"] == 9


def test_a_python_source_takes_no_overlay():
    source = write_source(Path(), "def add(a: int) -> int: ...", "sums.py")
    assert "is for OpenAPI" in toolcast("list", source, *overlay({"target": "$"})).stderr
