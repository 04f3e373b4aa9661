"""What a model is told of the functions."""

import json

import pytest

import toolcast
from tests.support import ROOT, Package, document, posting
from tests.support import toolcast as command


def find(code, *queries):
    return json.loads(code.dispatch("find_functions", {"queries": list(queries)}).output)


def replying(schema):
    content = {"application/json": {"schema": schema}}
    return {"responses": {"200": {"description": "", "content": content}}}


def test_both_tools_are_strict_and_a_small_toolset_needs_no_search(library, tmp_path):
    definitions = library.code().responses_tools()
    (tmp_path / "tools.json").write_text(json.dumps(definitions))
    assert command("lint", tmp_path / "tools.json").exit_code == 0
    assert [tool["name"] for tool in definitions] == ["find_functions", "run_code"]
    assert "get_book(id: integer) -> {id: integer, title" in definitions[1]["description"]


def test_the_definitions_of_a_large_toolset_are_small(generate):
    paths = {f"/things{n}": {"get": {"summary": f"Read thing {n}. " * 9}} for n in range(300)}
    definitions = toolcast.code_mode(generate(document(paths)).toolset()).responses_tools()
    assert len(json.dumps(definitions, separators=(",", ":"))) / 4.5 < 300


def test_a_signature_has_values_limits_and_units(library):
    assert find(library.code(), "change a book")[0].splitlines() == [
        "edit_book(id: integer, shelf?: 'lent'|'stacks', blurb?: string|null, from_?: string, "
        "fine?: integer <=900, loan?: {days?: integer})",
        "Edit a book.",
        "fine: What is owed. It is in cents.",
        "Also callable: list_books, get_book",
    ]


def test_a_reply_shows_its_list_and_its_identifying_fields_first(library):
    (found,) = find(library.code(), "list_books")
    assert found.splitlines()[0].partition(" -> ")[2] == (
        "[{id: integer, title, blurb, pages: integer, shelf: 'lent'|'stacks', "
        "author: {name, bio, born: integer}, cover_url}]"
    )


def test_a_wide_reply_keeps_what_identifies_it_and_counts_the_rest(generate):
    fields = {f"attribute_number_{n}": {"type": "string"} for n in range(90)}
    record = {"properties": fields | {"name": {"type": "string"}}}
    reply = replying({"properties": {**record["properties"], "owner": record}})
    code = toolcast.code_mode(
        generate(document({"/a": {"get": {"operationId": "get_a", **reply}}})).toolset()
    )
    brief, whole = find(code, "get_a", "get_a.reply.owner")
    assert brief.startswith("get_a() -> {name, owner: {name, …}, attribute_number_0,")
    assert (" more}" in brief, len(brief) < 700, "attribute_number_89" in whole) == (True,) * 3


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("edit_book.loan", "days: Counted from the next opening day."),
        ("edit_book.loan.days", "Counted from the next opening day."),
        ("list_books.reply.author", "{name, bio, born: integer}"),
        ("list_books.reply[].author.born", "integer"),
        ("edit_book.loan.weeks", "edit_book.loan has: days."),
        ("get_book.reply.isbn", "get_book.reply has: blurb"),
        ("edit_book.reply", "is not described"),
        ("zzzz", "Nothing matches"),
    ],
)
def test_a_path_looks_inside(library, query, words):
    assert words in find(library.code(), query)[0]


def test_a_long_enum_can_be_read_whole(generate):
    zones = [f"zone{n}" for n in range(60)]
    code = toolcast.code_mode(
        generate(posting({"properties": {"zone": {"enum": zones}}})).toolset()
    )
    assert all(f"'{zone}'" in find(code, "send.zone")[0] for zone in zones)


def test_no_sentence_is_cut_and_a_missing_warning_is_named(generate):
    warning = "This replaces all existing entries of list {} and of every list that it holds."
    fields = {f"list{n}": {"type": "string", "description": warning.format(n)} for n in range(60)}
    code = toolcast.code_mode(generate(posting({"properties": fields})).toolset())
    *notes, last = find(code, "send")[0].splitlines()[2:]
    assert all(note.endswith("that it holds.") for note in notes)
    assert last.startswith(f"If you set one of these, first query its path: list{len(notes)}, ")


def test_a_unit_inside_an_argument_is_shown(generate):
    data = {"type": "string", "description": "The content. It must be base64 encoded."}
    files = {"type": "array", "items": {"properties": {"data": data}}}
    code = toolcast.code_mode(generate(posting({"properties": {"files": files}})).toolset())
    assert "files.data: The content. It must be base64 encoded." in find(code, "send")[0]


def test_a_read_ranks_above_a_write_with_a_similar_name(generate):
    paths = {
        "/file-contents": {
            "post": {"operationId": "getFileContents", "summary": "Get file contents"}
        },
        "/contents/{file}": {"get": {"operationId": "getContents", "summary": "Get file contents"}},
    }
    code = toolcast.code_mode(generate(document(paths)).toolset())
    assert find(code, "get file contents")[0].startswith("get_contents(")


def test_a_list_by_post_ranks_first_for_a_list_and_not_for_one_item(generate):
    paths = {
        "/runs/{id}": {"get": {"operationId": "read_run", "summary": "Read Run"}},
        "/runs/filter": {"post": {"operationId": "read_runs", "summary": "Read Runs"}},
        "/runs/": {"post": {"operationId": "create_run", "summary": "Create Run"}},
    }
    code = toolcast.code_mode(generate(document(paths)).toolset())
    best = [find(code, query)[0].partition("(")[0] for query in ("list runs", "get run")]
    assert best == ["read_runs", "read_run"]


def test_a_reply_is_written_once_in_an_answer(generate):
    record = {"properties": {f"field_number_{n}": {"type": "string"} for n in range(5)}}
    paths = {
        "/pens": {"get": {"operationId": "list_pens", **replying({"items": record})}},
        "/pen": {"get": {"operationId": "get_pen", **replying(record)}},
        "/pen/ink": {"put": {"operationId": "refill_pen", **replying(record)}},
    }
    code = toolcast.code_mode(generate(document(paths)).toolset())
    assert "-> one item of list_pens\n" in find(code, "list pens", "get pen")[1]
    assert "-> as for get_pen\n" in find(code, "get pen", "refill pen")[1]
    # A write's reply is sketched in less detail, so it cannot stand for a read's.
    assert "field_number_4" in find(code, "refill pen", "get pen")[1]


def test_an_argument_of_most_functions_is_explained_only_on_request(generate):
    pretty = {"name": "pretty", "in": "query", "description": "Indents the output for a reader."}
    wait = {"name": "wait", "in": "query", "description": "How long to block, in seconds."}
    paths = {f"/things{n}": {"get": {"parameters": [pretty, wait]}} for n in range(25)}
    code = toolcast.code_mode(generate(document(paths)).toolset())
    (searched,) = find(code, "get things")
    assert ("Indents" in searched, "in seconds" in searched) == (False, True)
    assert "Indents" in find(code, searched.partition("(")[0])[0]


def test_inner_fields_spend_no_words_on_null_or_on_a_unit_in_their_name(generate):
    wait = {"type": ["integer", "null"], "description": "The number of seconds to wait."}
    retry = {"type": ["object", "null"], "properties": {"waitSeconds": wait}, "default": {}}
    code = toolcast.code_mode(generate(posting({"properties": {"retry": retry}})).toolset())
    brief, inner = find(code, "send", "send.retry.waitSeconds")
    assert brief.startswith("send(retry?: {waitSeconds?: integer}|null)")
    assert ("to wait" in brief, "integer|null" in inner, "to wait" in inner) == (False, True, True)


def test_hidden_values_are_in_no_signature(generate):
    source = posting({"properties": {"tenant": {"type": "string"}, "word": {"type": "string"}}})
    code = toolcast.code_mode(generate(source, "--hide", "tenant").toolset())
    assert "tenant" not in json.dumps([code.responses_tools(), find(code, "send", "send.x")])


def test_a_package_without_reply_shapes_works():
    tools = Package(ROOT / "tests/formats/format_1_openapi").toolset()
    (found,) = find(toolcast.code_mode(tools), "get_ticket")
    assert found.startswith("get_ticket(ticketId: integer") and "->" not in found


def test_too_many_queries_are_refused(library):
    assert "1 to 20" in find(library.code(), *"x" * 21)["error"]


@pytest.mark.parametrize("flags", [[], ["--compact"], ["--budget=120"]])
def test_a_numbered_enum_has_its_names_in_arguments_and_in_the_reply(generate, flags):
    level = {"$ref": "#/components/schemas/Level"}
    month = {"type": "integer", "enum": [*range(1, 13)], "x-enumNames": [*"ABCDEFGHIJKL"]}
    fields = {"level": level, "months": {"type": "array", "items": month}}
    schemas = {"Level": {"type": "integer", "enum": [1, 2], "x-enum-varnames": ["Low", "High"]}}
    source = posting({"properties": fields}, schemas=schemas)
    reply = {"properties": {"state": {"anyOf": [level, {"type": "null"}]}}}
    source["paths"]["/things"]["post"] |= replying(reply)
    code = toolcast.code_mode(generate(source, *flags).toolset())
    whole, months = find(code, "send", "send.months")
    assert "level?: 1(Low)|2(High)" in whole
    assert "-> {state: 1(Low)|2(High)|null}" in whole
    assert "11(K)|12(L)" in months


def test_a_signature_marks_what_a_caller_would_get_wrong(generate):
    same = {"type": "string", "description": "A day, in UTC."}
    fields = {
        "title": {"type": "string"},
        "blob": {"type": "string", "format": "byte"},
        "old": {"type": "integer", "deprecated": True, "maximum": 2**31 - 1},
        "prices": {"type": "array", "items": {"type": "integer", "description": "In cents."}},
        "sort": {"type": "string", "description": "Sorts. Valid values are new, old and top."},
        "mode": {"type": "integer", "enum": [0, 1], "description": "0: Off. 1: On."},
        "since": same,
        "until": same,
    }
    source = posting({"properties": fields, "required": ["title"]}, required=False)
    head, _, *notes = find(toolcast.code_mode(generate(source).toolset()), "send")[0].splitlines()
    assert "blob?: string(base64), old?: integer (deprecated), " in head
    assert notes == [
        "title: Required if any body field is given.",
        "prices: In cents.",
        "sort: Valid values are new, old and top.",
        "mode: 0: Off. 1: On.",
        "since, until: A day, in UTC.",
    ]


@pytest.mark.parametrize(
    ("media_type", "reply"),
    [
        ("text/csv", "string"),
        ("application/x-ndjson", "string"),
        ("application/zip", "string|{handle, media_type, bytes, body?}"),
        ("application/problem+json", ""),
    ],
)
def test_a_reply_that_is_not_json_is_described(generate, media_type, reply):
    responses = {"200": {"description": "", "content": {media_type: {}}}}
    source = document({"/a": {"get": {"operationId": "get_a", "responses": responses}}})
    (found,) = find(toolcast.code_mode(generate(source).toolset()), "get_a")
    assert found.splitlines()[0].partition(" -> ")[2] == reply


def test_a_record_without_an_id_starts_with_what_stands_for_one(generate):
    fields = {name: {"type": "string"} for name in ("state", "note", "run_id")}
    source = document({"/a": {"get": {"operationId": "get_a", **replying({"properties": fields})}}})
    code = toolcast.code_mode(generate(source).toolset())
    assert find(code, "get_a")[0].startswith("get_a() -> {run_id, state, note}")


def test_a_reply_has_the_units_that_only_its_descriptions_give(generate):
    fields = {
        "total": {"type": ["integer", "null"], "description": "What is owed, in cents."},
        "blob": {"type": "string", "description": "Base64 of the content."},
    }
    source = document({"/a": {"get": {"operationId": "get_a", **replying({"properties": fields})}}})
    (found,) = find(toolcast.code_mode(generate(source).toolset()), "get_a")
    assert "{total: integer(cents)|null, blob: string(base64)}" in found


def test_a_deprecated_patch_says_each_thing_once(generate):
    body = {"content": {"application/json-patch+json": {"schema": {"type": "array"}}}}
    operation = {
        "operationId": "edit_a",
        "summary": "Edit.",
        "deprecated": True,
        "requestBody": body,
    }
    code = toolcast.code_mode(generate(document({"/a": {"patch": operation}})).toolset())
    (found,) = find(code, "edit_a")
    assert [found.count(text) for text in ("Deprecated", "JSON patch", "replaced whole")] == [1] * 3


def test_a_path_into_a_reply_may_have_an_index(library):
    found, unknown = find(library.code(), "list_books.reply[0].pages", "list_books.reply[0].x")
    assert found == "list_books.reply[0].pages: integer"
    assert "reply[0] has: blurb" in unknown


def test_an_inner_field_whose_name_needs_quotes_keeps_its_unit(generate):
    age = {"type": "integer", "description": "How old, in seconds."}
    source = posting({"properties": {"cache": {"properties": {"max age": age}}}})
    (found,) = find(toolcast.code_mode(generate(source).toolset()), "send")
    assert "cache.max age: How old, in seconds." in found
