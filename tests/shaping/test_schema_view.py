"""The decisions that every reader of a schema shares, as a model's calls show them."""

import json

import pytest

from tests.pipeline.support import INTEGER, STRING, record, ref
from tests.support import posting


def decoded(package, value):
    return package.toolset().decode("send", json.dumps({"it": value}), plain=True)["body"]["it"]


def test_a_key_takes_the_schema_of_the_pattern_that_it_matches(generate):
    patterns = {"^a": record(store=STRING), "^b": record(count=INTEGER)}
    source = posting(record(it={"type": "object", "patternProperties": patterns}))
    package = generate(source, "--pin", 'it.store="north"')
    assert decoded(package, {"a1": {}, "b1": {}}) == {"a1": {"store": "north"}, "b1": {}}


def test_only_an_object_that_declares_nothing_takes_any_key(generate):
    package = generate(posting(record(it=record(free={"type": "object"}, a=record(b=STRING)))))
    assert decoded(package, {"free": {"x": 1}}) == {"free": {"x": 1}}
    with pytest.raises(ValueError, match=r"`it\.a\.x`"):
        decoded(package, {"a": {"x": 1}})


@pytest.mark.parametrize("discriminator", [{}, {"discriminator": {"propertyName": "kind"}}])
def test_the_tag_decides_which_branch_an_error_is_about(generate, discriminator):
    schemas = {
        "Cat": record("kind", "lives", kind={"const": "Cat"}, lives=INTEGER),
        "Dog": record("kind", kind={"const": "Dog"}, lives=STRING),
    }
    union = {"oneOf": [ref("Cat"), ref("Dog")], **discriminator}
    package = generate(posting(record(it=union), schemas=schemas))
    with pytest.raises(ValueError, match=r"`it\.lives`.*integer"):
        decoded(package, {"kind": "Cat", "lives": "nine"})
    with pytest.raises(ValueError, match=r'`it\.kind` must be one of \["Cat","Dog"\]'):
        decoded(package, {"kind": "Cow", "lives": 1})
