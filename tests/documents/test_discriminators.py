"""A discriminator selects the branch that validates a value, and the one that explains it."""

import json

import pytest

from tests.lowering.schemas import COUNT, TEXT, assert_survives, obj, ref
from tests.support import generate_into, posting, toolcast, write_source


def discriminator(**mapping):
    return {"discriminator": {"propertyName": "kind", "mapping": mapping}}


def extending(parent, required=(), **properties):
    return {"allOf": [parent, obj(required, **properties)]}


PET = obj(["kind"], kind=TEXT)
MAPPED = discriminator(cat="Cat", kitten="#/components/schemas/Cat", dog="Dog")
SUBTYPES = {
    "Dog": extending(ref("Pet"), lives=TEXT),
    "Cat": extending(ref("Pet"), ["lives"], lives=COUNT | {"maximum": 9}),
}
EITHER = {"oneOf": [ref("Dog"), ref("Cat")]}


@pytest.mark.parametrize(
    ("it", "pet"),
    [
        (ref("Pet"), PET | MAPPED),
        ({"oneOf": [ref("Pet"), ref("Dog"), ref("Cat")]} | MAPPED, PET),
        (ref("Pet"), PET | MAPPED | EITHER),
        (EITHER, PET | MAPPED),
        (EITHER | MAPPED, obj(["kind"], kind={"enum": ["cat", "kitten", "dog", "fish"]})),
    ],
    ids=["subtypes", "union with its base", "parent that lists them", "inherited", "enum"],
)
def test_a_value_must_fit_the_branch_that_it_names(generate, it, pet):
    package = generate(posting(obj(it=it), schemas=SUBTYPES | {"Pet": pet}))
    assert "Set kind to cat or kitten." in json.dumps(package.parameters())
    valid = [{"kind": "kitten", "lives": 9}, {"kind": "dog"}, {"kind": "fish"}]
    assert_survives(package, *({"it": value} for value in valid))
    assert package.refusal({"it": {"kind": "cat", "lives": 10}}) == "`it.lives` must be at most 9."
    assert package.refusal({"it": {"kind": "kitten"}}) == "`it.lives` is required. Give it a value."
    assert "`it.lives` must" in package.refusal({"it": {"kind": "cat", "lives": "nine"}})
    assert "must be a string" in package.refusal({"it": {"kind": "dog", "lives": 10}})


def test_a_discriminator_may_be_a_number(generate):
    either = EITHER | discriminator(**{"1": "Cat", "2": "Dog"})
    package = generate(posting(obj(it=either), schemas=SUBTYPES | {"Pet": obj(kind=COUNT)}))
    assert "`it.lives` is required" in package.refusal({"it": {"kind": 1}})


def test_a_mapping_that_contradicts_the_branches_loses_no_value(generate):
    schemas = {
        name: obj(["kind", name], kind={"const": "pet"}, **{name: TEXT}) for name in SUBTYPES
    }
    package = generate(posting(obj(it=EITHER | discriminator(pet="Cat")), schemas=schemas))
    assert_survives(package, {"it": {"kind": "pet", "Dog": "a"}})


def test_a_nested_union_keeps_its_own_branch_for_a_mapped_value(generate):
    schemas = {
        name: obj(["kind", name], kind={"const": "pet"}, **{name: TEXT}) for name in SUBTYPES
    }
    either = {"oneOf": [ref("Cat"), {"oneOf": [ref("Dog"), obj(["fins"], fins=COUNT)]}]}
    package = generate(posting(obj(it=either | discriminator(pet="Cat")), schemas=schemas))
    assert_survives(package, {"it": {"kind": "pet", "Dog": "a"}})


def test_subtypes_may_extend_their_parent_with_a_bare_reference(generate):
    schemas = {name: ref("Pet") | one["allOf"][1] for name, one in SUBTYPES.items()}
    package = generate(posting(obj(it=EITHER | MAPPED), schemas=schemas | {"Pet": PET}))
    assert "`it.lives` is required" in package.refusal({"it": {"kind": "cat"}})


def constant_union():
    colour = {"enum": ["red", "blue"]}
    return {
        "oneOf": [
            obj(["kind"], kind={"const": "dot"}, fill=TEXT, line=TEXT),
            obj(["kind"], kind={"const": "box"}, fill=colour, line=colour),
        ]
    }


def test_a_constant_selects_the_advice_without_a_discriminator(generate):
    package = generate(posting(obj(it=constant_union())))
    error = package.refusal({"it": {"kind": "box", "fill": "a", "line": "b"}})
    assert error.startswith('`it.fill` must be one of ["red","blue"].')
    assert "kind" not in error


def test_an_unknown_constant_gets_the_whole_list(generate):
    package = generate(posting(obj(it=constant_union())))
    assert package.refusal({"it": {"kind": "star"}}) == '`it.kind` must be one of ["dot","box"].'


def file(name):
    return {"$ref": name}


@pytest.mark.parametrize(
    ("it", "schemas", "files"),
    [
        (file("pet.json"), {}, {"pet.json": PET | discriminator(Cat="./cats/cat.json")}),
        (ref("Pet"), {"Pet": file("pet.json"), "Cat": file("cats/cat.json")}, {}),
        (file("pet.json"), {"Cat": extending(file("pet.json"), ["lives"], lives=COUNT)}, {}),
        (
            file("all.json#/Pet"),
            {},
            {
                "all.json": {
                    "Pet": PET | discriminator(),
                    "Cat": extending(file("#/Pet"), ["lives"], lives=COUNT),
                }
            },
        ),
    ],
    ids=["mapped", "listed", "child in the root", "beside the parent"],
)
def test_subtypes_in_other_files_are_offered(tmp_path, it, schemas, files):
    cat = extending(file("../pet.json"), ["lives"], lives=COUNT)
    for name, content in (
        {"pet.json": PET | discriminator(), "cats/cat.json": cat} | files
    ).items():
        write_source(tmp_path, content, name)
    package = generate_into(tmp_path, posting(obj(it=it), schemas=schemas))
    assert "Set kind to Cat." in json.dumps(package.parameters())
    assert_survives(package, {"it": {"kind": "Cat", "lives": 9}})
    assert "`it.lives` is required" in package.refusal({"it": {"kind": "Cat"}})


def wide_union(count):
    schemas = {f"K{n}": obj(["kind"], kind=TEXT, size={"const": n}) for n in range(count)}
    either = {"oneOf": list(map(ref, schemas))} | discriminator()
    return posting(obj(["it"], it=either), schemas=schemas)


def test_a_wide_union_stores_its_values_once_and_still_checks_them(generate):
    narrow, wide = generate(wide_union(30)), generate(wide_union(90))
    sizes = [(package.folder / "manifest.json").stat().st_size for package in (narrow, wide)]
    assert sizes[1] < 3 * sizes[0]
    assert_survives(narrow, {"it": {"kind": "K7", "size": 7}}, {"it": {"kind": "new", "size": 8}})
    assert "`it.size` must" in narrow.refusal({"it": {"kind": "K7", "size": 8}})
    pinned = generate(wide_union(30), "--pin", 'it.kind="K7"')
    assert "`it.size` must" in pinned.refusal({"it": {"size": 8}})


def test_a_union_that_becomes_wide_has_only_gained_a_branch(generate):
    report = toolcast("diff", generate(wide_union(20)).folder, generate(wide_union(21)).folder)
    assert "K20" in report.output
    assert "constraint" not in report.output
