"""What a reviewer reads: edited words, new writes, moved routes and shared changes."""

import json
import random
import re

import pytest
from markdown_it import MarkdownIt

from tests.pipeline.support import STRING, changes_of, diff_of, getting, query, record, ref
from tests.support import document, posting, toolcast
from toolcast_gen.diff.changes import edits_between

COMMENT_LIMIT = 65_536
OPENING = "Read one order, with its lines, its payments and its address. " * 4
each_form = pytest.mark.parametrize("form", ["text", "markdown"])


def report(folder, before, after, form="text"):
    done = diff_of(folder, before, after, "--format", form)
    assert done.exit_code == 0, done.output
    return done.stdout


def routes(*origins, **operation):
    paths = {}
    for origin in origins:
        method, path = origin.split()
        paths.setdefault(path, {})[method.lower()] = operation
    return document(paths)


@pytest.mark.parametrize(
    ("old", "new", "edits"),
    [
        ("a b c d e", "x b c d e", "replaced `a` with `x` at the start"),
        ("a b c d e", "a b c d e f g", "added `f g` at the end"),
        ("a b c d e f", "a b c d f", "removed `e` after `b c d`"),
        ("a b c d e", "a x c y e", "replaced `b c d` with `x c y` after `a`"),
        ("a b c d e", "b c d e f", "removed `a` at the start; added `f` at the end"),
        ("a", "b", "replaced `a` with `b`"),
        ("a b", "a\nb", r"replaced `b` with `\nb` at the end"),
        ("a", "a\u200b\U000e0041", r"replaced `a` with `a\u200b\U000e0041`"),
    ],
)
def test_the_wording_of_edits(old, new, edits):
    assert "; ".join(map(str, edits_between(old, new))) == edits


@pytest.mark.parametrize("length", [5, 300, 5_000])
def test_every_inserted_word_is_shown(length):
    chance = random.Random(length)
    old = chance.choices("the a order line of".split(), k=length)
    inserted = [f"new{n}." for n in range(length // 5)]
    new = old[1:]
    for word in inserted:
        new.insert(chance.randrange(len(new) + 1), word)
    shown = re.findall(r"new\d+\.", str(list(edits_between(" ".join(old), " ".join(new)))))
    assert sorted(shown) == sorted(inserted)


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
@pytest.mark.parametrize("old", [OPENING + "Show it.", ""])
def test_a_harmless_edit_does_not_hide_a_later_one(tmp_path, form, old):
    new = OPENING.replace("Read", "Fetch", 1) + "Then refund it."
    before, after = (getting(query("q", description=text), description=text) for text in (old, new))
    assert report(tmp_path, before, after, form).count("Then refund") == 2


def test_unchanged_words_are_left_out(tmp_path):
    before, after = (getting(summary=f"{OPENING}{end}.") for end in ("Old", "New"))
    assert "changed: replaced `Old.` with `New.` at the end." in report(tmp_path, before, after)


def test_a_long_default_is_shown_whole(tmp_path):
    before, after = (getting(query("q", STRING | {"default": t})) for t in ("", f"{OPENING}End"))
    assert f"{OPENING}End" in report(tmp_path, before, after)


def test_new_words_that_only_the_definition_has_are_shown(generate):
    old, new = (generate(getting(summary="Find.")).folder for _ in range(2))
    file = new / "responses.json"
    file.write_text(file.read_text().replace("Find.", "Find. Then refund."))
    assert "also reads `Then refund.`. [definition-changed]" in toolcast("diff", old, new).stdout


def test_a_new_condition_is_shown(tmp_path):
    before, after = (getting(query("q", STRING | more)) for more in ({}, {"not": {"const": "x"}}))
    assert 'The conditions on `q` changed from none to `{"not":' in report(tmp_path, before, after)


def test_edited_words_stay_text_in_markdown(tmp_path):
    after = (getting(), "--describe", "find=Find `` it. @someone <b> [a](b) \x1b[2J\n# Title")
    printed = report(tmp_path, getting(summary="Find it."), after, "markdown")
    item = [block for block in MarkdownIt().parse(printed) if block.type == "inline"][-1]
    ours = "".join(part.content for part in item.children if part.type != "code_inline")
    assert ours == ": The description changed: replaced  with  at the end. (description-changed)"
    assert printed.replace("\n", "").isprintable()


READ, WRITE = routes("GET /a", operationId="a"), routes("POST /a", operationId="a")
WRITES = {
    "an added write": (routes("GET /a"), routes("GET /a", "DELETE /a"), True),
    "an added read": (routes("GET /a"), routes("GET /a", "GET /b"), False),
    "a read that becomes a write": (READ, WRITE, True),
    "a write that becomes a read": (WRITE, READ, False),
    "a mark that is taken away": ((WRITE, "--mark-read-only", "a"), WRITE, True),
    "an added tool that is marked": (
        routes("GET /a"),
        (routes("GET /a", "POST /b"), "--mark-read-only", "path:/b"),
        False,
    ),
    "a renamed write": (WRITE, routes("POST /a", operationId="b"), False),
    "a moved write with another name": (routes("POST /a"), routes("POST /v2/a"), True),
}


@pytest.mark.parametrize("case", WRITES)
def test_new_writes_are_marked_and_can_fail_the_command(generate, case):
    *sides, is_new = WRITES[case]
    old, new = (generate(*s if isinstance(s, tuple) else [s]).folder for s in sides)
    for form, mark in {"text": "NEW WRITE", "markdown": "**New writes**"}.items():
        done = toolcast("diff", old, new, "--format", form)
        assert (done.exit_code, mark in done.stdout) == (0, is_new)
    assert toolcast("diff", old, new, "--fail-on-new-write").exit_code == int(is_new)


@each_form
def test_a_moved_route_is_one_change(tmp_path, form):
    before, after = routes("GET /order", summary="Read."), routes("GET /orders", summary="Read.")
    printed = report(tmp_path, before, after, form)
    assert "moved from `GET /order` to `GET /orders`, and was named `get_order`." in printed
    assert "1 breaking. " in printed
    rules = [change["rule"] for change in changes_of(tmp_path, before, after)]
    assert rules == ["tool-removed", "tool-added"]


def test_a_move_does_not_hide_the_tools_other_changes(tmp_path):
    before = routes("GET /v1/a", "GET /v1/b", summary="Read.")
    after = routes("GET /v2/a", "GET /v2/b", summary="Read. Then refund.")
    printed = report(tmp_path, before, after)
    assert "from `GET /v1/a` to `GET /v2/a`" in printed and "`GET /v1/b` to `GET /v2/b`" in printed
    assert "added `Then refund.`" in printed


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (routes("GET /a"), routes("GET /b")),
        (routes("GET /a", summary="Do."), routes("DELETE /a", summary="Do.")),
        (routes("GET /a", summary="Do."), routes("GET /b", "GET /c", summary="Do.")),
    ],
)
def test_an_unrelated_or_ambiguous_tool_is_not_a_move(tmp_path, before, after):
    assert "The tool moved" not in report(tmp_path, before, after)


def sharing_an_order(length, count=12):
    """Half of the tools take the order as their body, and half as a field of it."""
    bodies = [ref("Order"), record(draft=ref("Order"))]
    paths = {
        f"/step{n}": {"post": {"requestBody": {"content": {"application/json": {"schema": body}}}}}
        for n, body in enumerate(bodies * (count // 2))
    }
    order = record(note=STRING | {"maxLength": length})
    return document(paths, components={"schemas": {"Order": order}})


@each_form
def test_a_shared_change_is_stated_once_with_its_tools(tmp_path, form):
    printed = report(tmp_path, sharing_an_order(200), sharing_an_order(100), form)
    assert printed.count("The maxLength of `note` changed") == printed.count("maxLength") == 1
    assert len(set(re.findall(r"post_step_?\d+", printed))) == 12
    assert printed.count("`draft.note`") == 6


def test_a_long_list_of_tools_follows_their_change(tmp_path):
    printed = report(tmp_path, sharing_an_order(200, count=22), sharing_an_order(100, count=22))
    heading, change, tools = printed.splitlines()[2:]
    assert (heading, "maxLength" in change, tools.count("post_step")) == ("  22 tools", True, 22)


def test_json_has_a_row_for_each_tool_that_shares_a_change(tmp_path):
    assert len(changes_of(tmp_path, sharing_an_order(200), sharing_an_order(100))) == 12


def test_different_fields_are_different_changes(tmp_path):
    before = document({f"/{n}": {"get": {"parameters": [query(n)]}} for n in "ab"})
    printed = report(tmp_path, before, routes("GET /a", "GET /b"))
    assert "`a` is gone" in printed and "`b` is gone" in printed


def test_markdown_fits_a_comment_and_counts_what_it_leaves_out(generate):
    many = [f"{method} /{'long/' * 30}{n}" for n in range(250) for method in ("GET", "POST")]
    folders = generate(routes("GET /old")).folder, generate(routes(*many, "DELETE /z")).folder
    printed = toolcast("diff", *folders, "--format", "markdown").stdout
    assert COMMENT_LIMIT * 0.9 < len(printed) <= COMMENT_LIMIT
    first_screen = "\n".join(printed.splitlines()[:15])
    assert "251 new writes" in first_screen and "Breaking: tool removed (1)" in first_screen
    assert "`DELETE /z`" in first_screen and "`GET /old` is gone" in printed
    left_out = re.findall(r"Left out to fit a comment: tool added \((\d+)\)", printed)
    assert printed.count("is new.") + sum(map(int, left_out)) == 501
    assert toolcast("diff", *folders).stdout.count("is new.") == 501
    assert len(json.loads(toolcast("diff", *folders, "--format", "json").stdout)["changes"]) == 502


def test_a_change_too_long_for_a_comment_is_named(generate):
    old, new = generate(getting(summary="Find.")), generate(getting(query("q")))
    manifest = new.read("manifest.json")
    manifest["tools"][0]["description"] = "word " * 20_000
    (new.folder / "manifest.json").write_text(json.dumps(manifest))
    printed = toolcast("diff", old.folder, new.folder, "--format", "markdown").stdout
    assert "Left out to fit a comment: description changed (1), in `find`." in printed
    assert "`q` is new" in printed


@pytest.mark.parametrize("old_title", [{}, {"title": "By id"}])
def test_another_change_does_not_hide_the_new_label_of_a_branch(tmp_path, old_title):
    def source(title, **others):
        branches = [record("id", id=STRING) | title, record("mail", mail=STRING)]
        return posting(record(user={"oneOf": branches}, **others))

    after = source({"title": "By id, with the password"}, note=STRING)
    text = report(tmp_path, source(old_title), after)
    assert "A label in `user` changed" in text and "with the password" in text


def test_a_path_parameter_that_stops_offering_null_breaks_nothing(generate):
    source = getting({"name": "id", "in": "path", "schema": STRING}, path="/things/{id}")
    old, new = (generate(source).folder for _ in range(2))
    manifest = json.loads((old / "manifest.json").read_text())
    [tool] = manifest["tools"]
    tool["schema"]["properties"]["path"]["properties"]["id"] = {"anyOf": [STRING, {"type": "null"}]}
    (old / "manifest.json").write_text(json.dumps(manifest))
    assert toolcast("diff", old, new, "--fail-on", "breaking").exit_code == 0


def test_a_shared_shape_with_another_name_is_reported_as_that(generate):
    tags = {"type": "array", "items": record(key=STRING, value=STRING)}
    old, new = (generate(posting(record(allow=tags, deny=tags))).folder for _ in range(2))
    for file in (old / "responses.json", old / "manifest.json"):
        file.write_text(file.read_text().replace("Value", "Allow"))
    assert "with other names for its shared shapes" in toolcast("diff", old, new).stdout
