"""Every strict schema compiles in llguidance, an independent constrained decoder.

TOOLCAST_CORPUS names a folder of OpenAPI documents. Its MANIFEST.tsv has a row for each, with the
columns `name`, `root` (the document's path in the folder) and `operations count`.
"""

import csv
import os
from pathlib import Path

import pytest
from llguidance import LLMatcher

from tests.support import HELPDESK, ROOT


def corpus():
    folder = os.environ.get("TOOLCAST_CORPUS")
    if not folder:
        skip = pytest.mark.skip(reason="TOOLCAST_CORPUS is not set, so only specs/ is compiled.")
        return [pytest.param(None, 0, id="none", marks=skip)]
    with Path(folder, "MANIFEST.tsv").open(encoding="utf-8", newline="") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        pytest.param(Path(folder, row["root"]), operations, id=row["name"])
        for row in rows
        if (operations := int(row["operations count"]))  # Webhooks alone give no tools.
    ]


def complaint(schema):
    """Why llguidance cannot decode to this schema, or nothing."""
    return LLMatcher.validate_grammar(LLMatcher.grammar_from_json_schema(schema))


def assert_every_tool_compiles(package):
    assert package.definitions
    refused = [
        f"{name}: {text[:400]}"
        for name in package.definitions
        if (text := complaint(package.parameters(name)))
    ]
    assert not refused, "\n".join(refused)


def test_the_decoder_refuses_a_schema_that_it_cannot_follow():
    assert complaint({"type": "string", "pattern": "^(?!admin)[a-z]+$"})


@pytest.mark.parametrize("source", [HELPDESK, ROOT / "specs" / "billing.py"], ids=lambda p: p.name)
def test_the_examples_compile(generate, source):
    assert_every_tool_compiles(generate(source))


@pytest.mark.parametrize(("source", "operations"), corpus())
def test_the_corpus_compiles(generate, source, operations):
    package = generate(source)

    assert_every_tool_compiles(package)
    # An operation that vanished would pass unseen.
    assert len(package.definitions) + len(package.read("manifest.json")["skipped"]) == operations
