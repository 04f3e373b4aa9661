"""What `diff` finds in bodies, routes, hidden arguments and Python functions."""

import pytest

from tests.pipeline.support import INTEGER, STRING, changes_of, getting, operation, query, record
from tests.support import document, posting

TITLED = record("title", title=STRING)
NO_BODY = document({"/things": {"post": operation("send")}})
LIST = {"type": "array", "items": STRING}

DOCUMENTS = {
    "a new optional body": (
        NO_BODY,
        posting(TITLED, required=False),
        ["argument-added: `title` is new, and required with a body."],
    ),
    "a new required body": (
        NO_BODY,
        posting(TITLED),
        ["required-argument-added: `title` is new, and required."],
    ),
    "a body now required": (
        posting(TITLED, required=False),
        posting(TITLED),
        ["argument-now-required: `title` is now required."],
    ),
    "a required field in an optional body": (
        posting(record(a=STRING), required=False),
        posting(record("title", a=STRING, title=STRING), required=False),
        ["required-argument-added: `title` is new, and required with a body."],
    ),
    "a whole body": (
        posting(LIST),
        posting(LIST | {"items": INTEGER}),
        ["type-changed: The type of `body[]` changed from `string` to `integer`."],
    ),
    "a body's other fields": (
        posting(TITLED | {"additionalProperties": STRING}),
        posting(TITLED | {"additionalProperties": STRING | {"enum": ["a"]}}),
        ['enum-narrowed: `additional_properties.*` now takes only `"a"`.'],
    ),
    "a media type": (
        posting(TITLED),
        posting(TITLED, media_type="application/x+json"),
        [
            "route-changed: The body's media type changed from `application/json` to "
            "`application/x+json`."
        ],
    ),
    "a location": (
        getting(query("q")),
        getting(query("q") | {"in": "header"}),
        ["route-changed: How `q` is sent changed from `query` to `header`."],
    ),
    "a style": (
        getting(query("q", LIST)),
        getting(query("q", LIST, explode=False)),
        ['route-changed: How `q` is sent changed from `query` to `query {"explode":false}`.'],
    ),
    "a server": (
        getting(),
        getting(servers=[{"url": "/v2"}]),
        ["route-changed: The server changed from `http://127.0.0.1/v1` to `/v2`."],
    ),
    "an argument now hidden": (
        getting(query("q")),
        (getting(query("q")), "--hide", "q"),
        ["argument-removed: `q` is gone.", "context-changed: The context now supplies `q`."],
    ),
    "a hidden argument's type, but not its description": (
        (getting(query("q")), "--hide", "q"),
        (getting(query("q", INTEGER, description="Unseen.")), "--hide", "q"),
        ["type-changed: The type of `q` changed from `string` to `integer`."],
    ),
    "a reply": (getting(), getting(responses={"404": {"description": "None."}}), []),
}
FUNCTIONS = {
    "a default": (
        "def f(n: int = 1): ...",
        "def f(n: int = 2): ...",
        ["default-changed: The default of `n` changed from `1` to `2`."],
    ),
    "now required": (
        "def f(n: int | None = None): ...",
        "def f(n: int): ...",
        [
            "argument-now-required: `n` is now required.",
            "type-changed: `n` no longer takes `null`.",
        ],
    ),
    "a literal": (
        "def f(n: Literal['a', 'b']): ...",
        "def f(n: Literal['a']): ...",
        ['enum-narrowed: `n` no longer takes `"b"`.'],
    ),
    "a class's field": (
        "class P(TypedDict):\n    x: int\ndef f(ps: list[P]): ...",
        "class P(TypedDict):\n    x: int\n    y: int\ndef f(ps: list[P]): ...",
        ["required-argument-added: `ps[].y` is new, and required."],
    ),
    "now injected": (
        "def f(user: str): ...",
        "def f(user: Injected[str]): ...",
        ["argument-removed: `user` is gone.", "context-changed: The context now supplies `user`."],
    ),
    "no longer injected": (
        "def f(n: int, db: Injected[str]): ...",
        "def f(n: int): ...",
        ["context-changed: The context no longer supplies `db`."],
    ),
    "its body": ("def f(n: int): return 1", "def f(n: int): return 2", []),
}
IMPORTS = "from typing_extensions import Literal, TypedDict\nfrom toolcast import Injected\n"


def summaries(changes):
    return [f"{change['rule']}: {change['message']}" for change in changes]


@pytest.mark.parametrize("case", DOCUMENTS)
def test_a_changed_operation_gives_the_expected_findings(tmp_path, case):
    before, after, expected = DOCUMENTS[case]
    assert summaries(changes_of(tmp_path, before, after)) == expected


@pytest.mark.parametrize("case", FUNCTIONS)
def test_a_changed_function_gives_the_expected_findings(tmp_path, case):
    before, after, expected = FUNCTIONS[case]
    changes = changes_of(tmp_path, IMPORTS + before, IMPORTS + after, name="diffed_tools.py")
    assert summaries(changes) == expected


def test_a_bound_on_the_whole_body(tmp_path):
    changes = changes_of(tmp_path, posting(TITLED), posting(TITLED | {"maxProperties": 1}))
    assert (changes[0]["rule"], changes[0]["path"]) == ("constraint-narrowed", "body")


def test_a_renamed_tool_is_still_compared(tmp_path):
    changes = changes_of(tmp_path, getting(), getting(query("q"), name="search"))
    assert [(change["tool"], change["rule"]) for change in changes] == [
        ("search", "tool-renamed"),
        ("search", "argument-added"),
    ]
