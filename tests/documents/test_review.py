"""`diff` reports the changes that only a source's own schema or its discriminator shows."""

import json

from tests.lowering.schemas import COUNT, TEXT, obj, ref
from tests.support import posting, toolcast


def rules(generate, *sources):
    old, new = (generate(source).folder for source in sources)
    printed = toolcast("diff", old, new, "--format", "json").stdout
    return sorted({row["rule"] for row in json.loads(printed)["changes"]} - {"description-changed"})


def test_a_change_behind_unevaluated_items(generate):
    listed = obj(it={"type": "array", "contains": TEXT, "unevaluatedItems": ref("Size")})
    sources = (posting(listed, schemas={"Size": COUNT | {"maximum": n}}) for n in (9, 5))
    assert rules(generate, *sources) == ["constraint-narrowed"]


def pets(kind=TEXT, **mapping):
    schemas = {
        name: {"allOf": [ref("Pet"), obj(**{name.lower(): COUNT})]} for name in mapping.values()
    }
    discriminator = {"propertyName": "kind", "mapping": mapping}
    schemas["Pet"] = obj(["kind"], kind=kind) | {"discriminator": discriminator}
    return posting(obj(it=ref("Pet")), schemas=schemas)


def test_a_value_that_selects_another_branch(generate):
    old, new = pets(a="Cat", b="Dog", c="Dog"), pets(a="Cat", b="Dog", c="Cat")
    assert rules(generate, old, new) == ["constraint-narrowed"]


def test_an_added_subtype_narrows_nothing(generate):
    assert rules(generate, pets(a="Cat"), pets(a="Cat", b="Dog")) == ["type-widened"]


def test_an_added_value_of_the_discriminator_narrows_nothing(generate):
    old = pets({"enum": ["a", "b"]}, a="Cat", b="Dog")
    new = pets({"enum": ["a", "b", "c"]}, a="Cat", b="Dog", c="Dog")
    assert rules(generate, old, new) == ["enum-widened"]
