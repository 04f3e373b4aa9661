"""How a document's descriptions are cleaned, joined and shortened."""

import subprocess
import sys

import pytest

from tests.support import document, posting, write_source


def described(generate, *flags, **operation):
    package = generate(document({"/a": {"get": operation}}), *flags)
    return package.definitions["get_a"]["description"]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Uses the [search API](https://example.com/a_(b)).", "Uses the search API."),
        ('Lists. For more information, see "[Paging](https://example.com)." Slow.', "Lists. Slow."),
        ("Lists. See [Paging](https://example.com) for more details.", "Lists."),
        (
            "For old accounts this fails, see [Limits](https://example.com).",
            "For old accounts this fails, see Limits.",
        ),
        ("<p>A <b>bold</b> <code>x</code> &amp; ![logo](a.png)more</p>", "A bold `x` & more"),
        ("## Notes\n\n> [!WARNING]\n> **Never** _twice_.", "Notes: Warning: Never twice."),
        ("One of:\n\n* a\n* b", "One of:\n- a\n- b"),
        ("Keep `**/*.py`, refs/<name>, a*b*c, snake_case_name and __init__.", None),
        ("True if a<b and c>d, or x<i.", None),
        ("Calls handlers[name](args), m[i][j](x.y) and f[0](a, b).", None),
        ("Send ?code=<code> to <table>.<column>, as List<a> or <https://example.com>.", None),
        ("Use '*' or '*', a[*].b[*].c, /x/*/y/*, 2*3*4 and 2**8 or 2**16.", None),
        (r"Matches ^\d+\.\d+$ or *.py, *.js and C:\\dir.", None),
        (">= 5 items", None),
        ("# of items", None),
        ("* matches all", None),
        ("[id]: required", None),
        ("## In C#\nWorks.", "In C#: Works."),
        ("An [RFC][1] hash.\n\n[1]: https://example.com", "An RFC hash."),
        ("For example, *q=1&r=2*. _Note: slow._", "For example, q=1&r=2. Note: slow."),
        ("Run:\n```sh\nls *.a *.b\n\n<b>x</b>\n```\nDone.", "Run: `ls *.a *.b <b>x</b>` Done."),
        ("Steps:\n\n1. **a**\n2. b", "Steps: 1. a 2. b"),
        ("<ul><li>a</li><li>b</li></ul>\n<!-- a\n\nb -->", "- a\n- b"),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "| a | b | | 1 | 2 |"),
        ("Escape \x1b[31m codes.", "Escape [31m codes."),
    ],
)
def test_markup_is_removed_and_the_meaning_is_kept(generate, written, shown):
    assert described(generate, description=written) == (shown or written)


def test_a_summary_is_not_said_twice(generate):
    assert described(generate, summary="Get a pet", description="Gets one pet.") == "Gets one pet."
    assert described(generate, summary="Get a pet", description="Slow.") == "Get a pet. Slow."


def test_a_long_description_is_cut_at_a_sentence(generate):
    text = described(generate, description="Sentence of some length, e.g. This one. " * 50)
    assert 980 < len(text) <= 1024
    assert text.endswith("This one.")


def test_compact_keeps_first_sentences_and_the_notes_that_lowering_adds(generate):
    parameter = {
        "name": "n",
        "in": "query",
        "description": "Size. More.",
        "schema": {"type": "integer", "default": 3, "title": "N"},
    }
    source = document({"/a": {"get": {"description": "Lists. More.", "parameters": [parameter]}}})
    tool = generate(source, "--compact").definitions["get_a"]
    assert tool["description"] == "Lists."
    assert tool["parameters"]["properties"]["n"] == {
        "type": ["integer", "null"],
        "description": "Size. Default: 3.",
    }


@pytest.mark.parametrize(("text", "is_loaded"), [("Use `a*b*c`.", False), ("A *b*.", True)])
def test_the_markdown_parser_is_loaded_only_for_markup(tmp_path, text, is_loaded):
    source = write_source(tmp_path, document({"/a": {"get": {"description": text}}}))
    command = [sys.executable, "-X", "importtime", "-m", "toolcast_gen", "list", source]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert ("markdown_it" in imports) == is_loaded


@pytest.mark.parametrize(
    "sentence",
    [
        "Give it in cents, so 100 is one euro.",
        "A positive integer in the smallest currency unit.",
        "Seconds.",
        "Defaults to 10 seconds.",
        "Measured in furlongs.",
        "Use YYYY-MM-DD.",
        "Must be an RFC 3339 timestamp.",
        "A comma-separated list.",
        "A two-letter code.",
        "Give an ISO date.",
        "It has the format `owner/name`.",
    ],
)
def test_compact_keeps_a_sentence_that_gives_a_unit_or_a_format(generate, sentence):
    written = f"The value. It is stored in a structured format. {sentence} Try a second time."
    assert described(generate, "--compact", description=written) == f"The value. {sentence}"


@pytest.mark.parametrize("flags", [["--compact"], ["--budget", 1], []])
@pytest.mark.parametrize(
    "warning",
    [
        "This replaces all existing labels.",
        "Members that are not listed will be removed.",
        "Pass an empty list to clear it.",
        "Pass one or more labels to replace the set of labels.",
        "The old file is overwritten, and this cannot be undone.",
        "Existing tags are not preserved.",
        "Omitted fields revert to their defaults.",
        "This results in the deletion of its tasks.",
        "This action is not reversible.",
    ],
)
def test_a_warning_of_loss_survives_every_cut(generate, flags, warning):
    text = "Sets the labels. " + "Labels help to sort things. " * 40 + warning
    source = posting({"properties": {"labels": {"type": "string", "description": text}}})
    source["paths"]["/things"]["post"]["description"] = text
    package = generate(source, *flags)
    plain = package.toolset().mcp_tools()[0]
    strict = package.definitions["send"]
    for tool, schema in [(strict, strict["parameters"]), (plain, plain["inputSchema"])]:
        assert warning in tool["description"]
        assert warning in schema["properties"]["labels"]["description"]
    assert len(strict["description"]) <= 1024


@pytest.mark.parametrize(
    "sentence",
    [
        "It does not delete any file.",
        "This field will be removed in a future release.",
        "You need the admin scope to delete.",
    ],
)
def test_compact_drops_a_sentence_that_only_sounds_like_a_warning(generate, sentence):
    operation = {"operationId": "send", "description": f"Sends. {sentence}"}
    package = generate(document({"/": {"post": operation}}), "--compact")
    assert package.definitions["send"]["description"] == "Sends."


@pytest.mark.parametrize("flags", [[], ["--compact", "--budget", 1]])
@pytest.mark.parametrize(
    ("subtype", "kind"),
    [
        ("merge-patch+json; charset=utf-8", "JSON merge patch"),
        ("strategic-merge-patch+json", "strategic merge patch"),
        ("json-patch+json", "JSON patch"),
    ],
)
def test_a_patch_says_its_kind_and_that_a_list_is_replaced(generate, subtype, kind, flags):
    package = generate(posting({"type": "object"}, media_type=f"application/{subtype}"), *flags)
    for tool in (package.definitions["send"], package.toolset().mcp_tools()[0]):
        assert kind in tool["description"]
        assert "replaced whole" in tool["description"]


def test_compact_cuts_a_long_sentence_to_the_clause_with_the_format(generate):
    written = f"The value. {'It is old, ' * 30}and in the form `{{a, b}}`, as ever."
    assert described(generate, "--compact", description=written) == (
        "The value. …and in the form `{a, b}`."
    )
