"""Unions of unions have exponentially many routes, and no stage may follow them all."""

import json
from functools import reduce

from tests.lowering.schemas import COUNT, TEXT, assert_survives, obj, ref
from tests.support import posting

DEPTH = 30
LEAVES = {f"A{DEPTH}": obj(["a"], a=TEXT), f"B{DEPTH}": obj(["b"], b=COUNT)}


def ladder(step):
    """Each of two schemas on a level is a union of both on the next."""
    return LEAVES | {
        f"{side}{n}": step(f"{side}{n}", [ref(f"A{n + 1}"), ref(f"B{n + 1}")])
        for n in range(DEPTH)
        for side in "AB"
    }


def test_plain_unions_of_unions(generate):
    schemas = ladder(lambda _, branches: {"oneOf": branches})
    package = generate(posting(obj(it=ref("A0")), schemas=schemas))
    assert_survives(package, {"it": {"b": 1}})
    assert "`it.b` must be an integer" in package.refusal({"it": {"b": "x"}})


def test_unions_with_properties_beside_them_are_validated_as_json(generate):
    schemas = ladder(lambda name, branches: obj(**{name: TEXT}) | {"oneOf": branches})
    package = generate(posting(obj(it=ref("A0")), schemas=schemas))
    assert_survives(package, {"it": {"b": 1, "A3": "x"}})
    assert "`it.A0` must have" in package.refusal({"it": json.dumps({"b": 1, "A0": 1})})


def test_unions_inside_the_properties_of_unions(generate):
    schemas = ladder(lambda _, branches: {"oneOf": [obj(["x"], x=one) for one in branches]})
    package = generate(posting(obj(it=ref("A0")), schemas=schemas))
    good, bad = (reduce(lambda x, _: {"x": x}, range(DEPTH), {"b": b}) for b in (1, "one"))
    assert_survives(package, {"it": good})
    assert package.refusal({"it": bad}).startswith(f"`it{'.x' * DEPTH}.b` ")
