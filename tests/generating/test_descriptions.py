import pytest

from tests.support import document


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
        ("Escape \x1b[31m codes.", "Escape [31m codes."),
    ],
)
def test_markup_goes_and_meaning_stays(generate, written, shown):
    assert described(generate, description=written) == (shown or written)


def test_a_summary_is_not_said_twice(generate):
    assert described(generate, summary="Get a pet", description="Gets one pet.") == "Gets one pet."
    assert described(generate, summary="Get a pet", description="Slow.") == "Get a pet. Slow."


def test_a_long_description_is_cut_at_a_sentence(generate):
    text = described(generate, description="Sentence of some length, e.g. This one. " * 50)
    assert 980 < len(text) <= 1024
    assert text.endswith("This one.")


def test_compact_keeps_first_sentences_and_what_lowering_must_say(generate):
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
