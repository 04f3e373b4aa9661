"""Seeded property test: a damaged document gives tools or a message, and never a traceback.

Set MUTATIONS to try more documents than the quick default.
"""

import copy
import json
import os
import random
from pathlib import Path

import pytest
import yaml

from tests.lowering.schemas import COUNT, TEXT, obj
from tests.support import Package, posting, toolcast, write_source

VARIED = yaml.safe_load(Path(__file__).with_name("varied.yaml").read_bytes())
SWAGGER = {
    "swagger": "2.0",
    "info": {"title": "Older", "version": "1"},
    "host": "127.0.0.1",
    "definitions": {"Pet": {"discriminator": "kind", "properties": {"kind": {"type": "string"}}}},
    "paths": {
        "/pets": {
            "post": {
                "parameters": [
                    {"name": "pet", "in": "body", "schema": {"$ref": "#/definitions/Pet"}}
                ]
            },
            "put": {
                "consumes": ["multipart/form-data"],
                "parameters": [
                    {"name": "photo", "in": "formData", "type": "file"},
                    {"name": "ids", "in": "query", "type": "array", "items": {"type": "integer"}},
                ],
            },
        }
    },
}
KEYWORDS = """
    type items prefixItems additionalItems unevaluatedItems properties patternProperties required
    additionalProperties unevaluatedProperties propertyNames dependencies dependentRequired enum
    const dependentSchemas allOf anyOf oneOf not if then contains minContains pattern format
    default nullable minimum exclusiveMaximum multipleOf minItems maxLength discriminator readOnly
    description example examples $ref $id $self $defs $anchor $dynamicRef $recursiveRef schema
    content in name style servers parameters requestBody encoding x-tag
""".split()
VALUES = [
    *(None, True, False, 0, -1, 1.5, 1e308, 10**30, float("inf"), float("nan")),
    *("", " ", "array", "object", "string", "null", "binary", "query", "body", "50", "(", "\0"),
    *("\ud800", "{x}", "#", "#/paths", "#/components/schemas/Pet", "x.json", "http://[", "a" * 300),
    *([], [None], [[]], [{}], [1, "a"], ["array", "object"], ["null"], [False, {}]),
    *({}, {"a": None}, {"a": ["b"]}, {"(": {}}, {"$ref": "#"}, {"type": "array"}, {"not": {}}),
]


def slots(value):
    """Yield each container with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def mutated(rng, original):
    source = copy.deepcopy(original)
    for _ in range(rng.randint(1, 6)):
        every = list(slots(source))
        (holder, key), (donor, donated) = rng.choice(every), rng.choice(every)
        value = copy.deepcopy(rng.choice([rng.choice(VALUES), rng.choice(VALUES), donor[donated]]))
        action = rng.choice(["replace", "add", "add", "rename", "delete", "wrap"])
        if action == "delete":
            del holder[key]
        elif action == "wrap":
            holder[key] = rng.choice([[holder[key]], {rng.choice(KEYWORDS): holder[key]}])
        elif action == "replace" or isinstance(holder, list):
            holder[key] = value
        else:
            name = rng.choice(KEYWORDS) if rng.random() < 0.9 else rng.choice(["", "\ud800", "{"])
            holder[name] = holder.pop(key) if action == "rename" else value
    return source


def sample(rng, schema, named, depth=0):
    """Draw arguments of roughly the shape that a strict schema asks for."""
    if depth > 5 or rng.random() < 0.1:
        return rng.choice([None, "a", 1, [], {}, [[1]], [{"a": [1]}], [None], {"a": None}])
    if "$ref" in schema:
        return sample(rng, named[schema["$ref"].rpartition("/")[2]], named, depth + 1)
    if "anyOf" in schema:
        return sample(rng, rng.choice(schema["anyOf"]), named, depth + 1)
    if "properties" in schema:
        return {k: sample(rng, one, named, depth + 1) for k, one in schema["properties"].items()}
    if "items" in schema:
        return [sample(rng, schema["items"], named, depth + 1)]
    kind = rng.choice(schema["type"]) if isinstance(schema["type"], list) else schema["type"]
    fallback = {"string": rng.choice(["cat", "2", "{}"]), "boolean": True, "null": None}
    return rng.choice(schema.get("enum", [fallback.get(kind, 1)]))


def use(folder, seed):
    rng = random.Random(seed)
    source = write_source(folder, mutated(rng, SWAGGER if seed % 5 == 0 else VARIED))
    output = folder / f"mutant_{seed}"
    done = toolcast("generate", source, "-o", output)
    assert done.exit_code in (0, 2), done.output
    if done.exit_code:
        assert done.output.strip()
        return
    if seed % 10 == 1:
        assert toolcast("lint", source).exit_code in (0, 1)
    assert toolcast("diff", output, output).exit_code == 0
    package = Package(output)
    tools = package.toolset(base_url="http://127.0.0.1")
    for name, definition in package.definitions.items():
        parameters = definition["parameters"]
        for _ in range(4):
            arguments = sample(rng, parameters, parameters.get("$defs", {}))
            result = tools.dispatch(name, json.dumps(arguments))
            assert "internal error" not in result.output, repr(result.error)


@pytest.mark.parametrize("seed", range(int(os.environ.get("MUTATIONS", "40"))))
def test_a_damaged_document_never_crashes(tmp_path, seed):
    use(tmp_path, seed)


def test_a_nested_list_where_a_union_of_flat_lists_is_wanted(generate):
    lists = [{"type": "array", "items": items} for items in (TEXT, COUNT)]
    package = generate(posting(obj(it={"oneOf": lists})))
    assert package.refusal({"it": [[1]]}).startswith("`it[0]` must be a string")


def test_a_pattern_that_is_too_costly_to_match(generate):
    package = generate(posting(obj(it=TEXT | {"pattern": r"^(?=a)(a*)*\1b$"})))
    assert "`it` could not be checked" in package.refusal({"it": "a" * 60 + "c"})
