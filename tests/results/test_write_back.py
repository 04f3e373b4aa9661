"""A value that was cut or masked is not written back, and any other value is."""

import asyncio
import base64
import json
import random
import sys

import httpx2
import pytest
from sqlalchemy.orm import Session

import toolcast
from tests.results.support import fetch, read, read_whole, serving
from tests.support import Package, document, generate_into
from toolcast.testing import ScriptedModel, Turn

KEY = "sk-live-9fQ2xT7mZpL4"
_random = random.Random(1)
WORDS = ["".join(_random.choices("etaoinshrdlu", k=_random.randint(2, 9))) for _ in range(400)]
PROSE = " ".join(_random.choices(WORDS, k=6000))
MEMBERS = [f"user{number}@example.com" for number in range(2000)]
WHOLE = {
    "prose": PROSE,
    "repetitive": "word " * 8000,
    "unspaced": "".join(_random.choices("一二三四五六七八九十", k=40_000)),
    "members": MEMBERS,
    "numbers": list(range(9000)),
    "records": [{"id": number, "name": name} for number, name in enumerate(MEMBERS)],
    "map": dict.fromkeys(MEMBERS, "admin"),
}
each_value = pytest.mark.parametrize("whole", WHOLE.values(), ids=WHOLE)


def writing(name):
    schema = {"type": "object", "properties": {"value": {}}}
    body = {"content": {"application/json": {"schema": schema}}}
    return {"put": {"operationId": name, "requestBody": body}}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    query = {"name": "q", "in": "query", "schema": {"type": "string"}}
    source = document(
        {"/page": {"get": {"operationId": "fetch", "parameters": [query]}, **writing("save")}},
        security=[{"Token": []}, {}],
        components={"securitySchemes": {"Token": {"type": "http", "scheme": "bearer"}}},
    )
    return generate_into(tmp_path_factory.mktemp("pages"), source)


@pytest.fixture
def pages(generated):
    """The package, imported anew, so that no test meets the omissions of another."""
    return imported_anew(generated)


def imported_anew(package):
    for name in [name for name in sys.modules if name.startswith(f"{package.folder.name}.")]:
        del sys.modules[name]
    return Package(package.folder)


def refusal(tools, value, name="save", **options):
    """Return the error for a write of this value, or None if it was sent."""
    result = tools.dispatch(name, {"value": value}, plain=True, **options)
    assert (result.status is None) == (not result.ok)
    return None if result.ok else json.loads(result.output)["error"]


def edits(value):
    """Return a value as it is, and after each of several small edits."""
    if isinstance(value, str):
        bare = value.removesuffix("[cut]…")
        middle = len(bare) // 2
        edited = [f"Note. {bare}", f"{bare}\n\nDone.", bare[:middle] + "X" + bare[middle + 9 :]]
        return [value, bare, bare[:-20], *edited]
    if isinstance(value, dict):
        return [value, {**value, "new": "admin"}]
    return [value, [*value, value[0]], value[1:], value[:-1], value[::-1]]


@each_value
def test_what_a_digest_cut_is_refused_also_after_a_small_edit(pages, whole):
    tools = serving(pages, {"value": whole}, read_results=True)
    shown = fetch(tools)
    for value in edits(shown["body"]["value"]):
        assert shown["result_id"] in refusal(tools, value)


@each_value
def test_a_page_is_refused_and_the_whole_value_is_sent(pages, whole):
    tools = serving(pages, {"value": whole}, read_results=True)
    result_id = fetch(tools)["result_id"]
    first = json.loads(read(tools, result_id, "value").output)
    second = read(tools, result_id, "value", first["next_offset"]).value
    joined = first["body"] | second if isinstance(second, dict) else first["body"] + second
    assert read_whole(tools, result_id, "value") == whole
    assert all(refusal(tools, value) for value in [*edits(first["body"]), second, joined])
    assert not any(refusal(tools, value) for value in edits(whole))


@pytest.mark.parametrize("whole", [PROSE, MEMBERS], ids=["text", "list"])
@pytest.mark.parametrize("share", [0.01, 0.1, 0.5, 0.9])
def test_a_value_that_the_model_shortened_on_purpose_is_sent(pages, whole, share):
    tools = serving(pages, {"value": whole})
    fetch(tools)
    assert not refusal(tools, whole[: int(share * len(whole))])


def test_a_page_is_refused_when_its_line_endings_have_changed(pages):
    tools = serving(pages, PROSE.replace(" ", "\r\n"), read_results=True)
    assert refusal(tools, read(tools, fetch(tools)["result_id"]).value.replace("\r", ""))


def test_the_names_of_cut_records_are_refused(pages):
    tools = serving(pages, WHOLE["records"])
    assert refusal(tools, [record["name"] for record in fetch(tools)["body"]])


def test_a_text_that_is_the_whole_reply_is_refused(pages):
    tools = pages.toolset(answer=lambda _: httpx2.Response(200, text=PROSE))
    assert all(refusal(tools, value) for value in edits(fetch(tools)["body"]))


def test_the_start_of_an_items_text_is_refused_and_a_text_that_starts_alike_is_not(pages):
    items = [{"id": n, "body": f"{PROSE[:900]} {n}"} for n in range(100)]
    tools = serving(pages, items)
    start = fetch(tools)["body"][3]["body"].removesuffix("[cut]…")
    assert all(refusal(tools, start + end) for end in ("", "…", "\nDone."))
    assert refusal(tools, f"Note: {start}") and refusal(tools, f"X{start[1:]}")
    assert not refusal(tools, items[3]["body"])
    assert not any(refusal(tools, text) for text in edits(items[3]["body"]))
    assert not refusal(tools, f"As the report says: {start[-20:]}")


def test_the_mark_is_refused_by_a_toolset_that_remembers_nothing(pages):
    shown = fetch(serving(pages, {"value": PROSE}))["body"]["value"]
    assert "only a part" in refusal(imported_anew(pages).toolset(), f"New: {shown} Done.")


def test_data_that_looks_like_the_mark_is_sent(pages):
    tools = serving(pages, {"value": "You wrote: [cut]… and I agree."})
    assert not refusal(tools, fetch(tools)["body"]["value"] + " Thanks.")


@pytest.mark.parametrize(
    "encode", [json.dumps, lambda value: base64.b64encode(json.dumps(value).encode()).decode()]
)
def test_a_cut_value_is_found_inside_json_text_and_base64(pages, encode):
    tools = serving(pages, MEMBERS)
    assert refusal(tools, encode(fetch(tools)["body"]))


@pytest.mark.parametrize(
    ("text", "edited"),
    [
        (KEY, "*** (rotated)"),
        (KEY, "Bearer ***"),
        (f"key {KEY}", "My key ***."),
        (f"https://a.example/?token={KEY}", "https://b.example/hook?x=1&y=/?token=***&z=2"),
        (f"TOKEN={KEY}\nDEBUG=1\n", "API_KEY=***\nDEBUG=1\nPORT=80\n"),
    ],
)
def test_a_mask_is_refused_and_the_models_own_asterisks_are_sent(pages, text, edited):
    tools = serving(pages, {"value": text}, credentials={"Token": KEY})
    assert not refusal(tools, edited)
    shown = fetch(tools)["body"]["value"]
    assert all("secret" in refusal(tools, value) for value in (shown, edited, {"a": [shown]}))
    assert not refusal(tools, "***Urgent***: the PIN is ****, more to follow…\n\n***\n")
    assert not refusal(tools, "The key ***must*** change.")


def test_a_mask_inside_a_file_in_base64_is_refused(pages):
    file = base64.b64encode(f"TOKEN={KEY}\n".encode()).decode()
    tools = serving(pages, {"value": file}, credentials={"Token": KEY})
    assert "secret" in refusal(tools, fetch(tools)["body"]["value"])


def test_a_read_may_hold_a_cut_value(pages):
    tools = serving(pages, {"value": PROSE}, max_output=500)
    assert tools.dispatch("fetch", {"q": fetch(tools)["body"]["value"]}).ok


def test_a_write_through_another_toolset_is_refused_before_approval(pages, generate):
    other = generate(document({"/other": writing("copy")}))
    tools = toolcast.combine(serving(pages, MEMBERS), other.toolset())
    arguments, asked = {"value": fetch(tools)["body"]}, []
    block = {"type": "tool_use", "id": "1", "name": "copy", "input": arguments}
    message = {
        "type": "message",
        "role": "assistant",
        "content": [block],
        "stop_reason": "tool_use",
    }
    [answer] = asyncio.run(tools.aanswer(message, approve=asked.append))
    assert "only a part" in answer["content"]
    assert (asked, other.sent) == ([], [])


def test_one_users_digest_tells_another_nothing(pages):
    tools = serving(pages, MEMBERS, user=lambda context: context["user"])
    shown = fetch(tools, context={"user": "a", "db": object()})["body"]
    assert not refusal(tools, shown, context={"user": "b", "db": object()})
    assert refusal(tools, shown, context={"user": "a", "db": object()})


class Holder:
    def __init__(self, **attributes):
        vars(self).update(attributes)


@pytest.mark.parametrize("whole", [MEMBERS, f"token={KEY}"], ids=["list", "mask"])
@pytest.mark.parametrize(
    "person", [str, lambda who: [who], lambda who: Holder(id=who), lambda who: Holder(api_key=who)]
)
def test_without_user_a_new_session_is_still_guarded_and_tells_nothing(pages, whole, person):
    def request(who):
        return {"who": person(who), "db": Session()}

    tools = serving(pages, {"value": whole}, credentials={"Token": KEY})
    output = fetch(tools, context=request("a"))
    shown = output["body"]["value"]
    error = refusal(tools, shown, context=request("a"))
    assert "Nothing was sent" in error
    assert output.get("result_id", KEY) not in error
    assert not refusal(tools, shown, context=request("b"))
    assert not refusal(tools, whole, context=request("a"))


@pytest.mark.parametrize("whole", [MEMBERS, f"token={KEY}"], ids=["list", "mask"])
def test_a_run_that_is_resumed_in_another_process_still_refuses(pages, whole):
    def run(input, *turns):
        tools = restarted(pages, whole)
        options = {"model": "m", "input": input, "approve": lambda c: c.read_only or toolcast.PAUSE}
        return toolcast.run(ScriptedModel(*turns).client(), tools, **options)

    def saving(value):
        return Turn(calls=[("save", {"value": json.dumps(value)})])

    def resuming(paused):
        return toolcast.Resume(paused.state, {paused.pending[0].id: True})

    first = run("Go.", Turn(calls=[("fetch", {})]), saving(1))
    shown = json.loads(first.results[0].output)["body"]["value"]
    last = run(resuming(run(resuming(first), saving(2))), saving(shown), "Done.")
    assert "Nothing was sent" in last.results[-1].output


def test_a_program_writes_back_a_whole_value_but_no_mask(pages):
    tools = serving(pages, {"members": MEMBERS, "hook": f"key {KEY}"}, credentials={"Token": KEY})

    def error(field):
        code = f"save(value=fetch()[{field!r}])"
        return json.loads(
            toolcast.code_mode(tools).dispatch("run_code", {"code": code}).output
        ).get("error")

    assert error("members") is None
    assert "destroy the secret" in error("hook")


def test_a_program_that_is_resumed_in_another_process_writes_back_no_mask(pages):
    def run(input, turn):
        tools = toolcast.code_mode(restarted(pages, [f"key {KEY}"]))
        options = {"model": "m", "input": input, "approve": lambda c: c.read_only or toolcast.PAUSE}
        return toolcast.run(ScriptedModel(turn).client(), tools, **options)

    code = "found = fetch()\nsave(value=1)\nsave(value=found)"
    paused = run("Go.", Turn(calls=[("run_code", {"code": code})]))
    resumed = run(toolcast.Resume(paused.state, {paused.pending[0].id: True}), "Done.")
    assert "destroy the secret" in resumed.results[-1].output


def test_a_program_cannot_write_what_another_toolset_cut(pages, generate):
    other = toolcast.code_mode(generate(document({"/other": writing("copy")})).toolset())
    tools = toolcast.combine(serving(pages, MEMBERS), other)
    code = f"copy(value={fetch(tools)['body']!r})"
    assert "only a part" in tools.dispatch("run_code", {"code": code}).output


def restarted(pages, whole, **options):
    """Return a toolset that remembers nothing, as in a new process."""
    return serving(imported_anew(pages), {"value": whole}, credentials={"Token": KEY}, **options)


def later_run(tools, history, *values, api="responses"):
    """Write each value in a run that continues a stored history. Say which were sent."""
    turn = Turn(calls=[("save", {"value": json.dumps(value)}) for value in values])
    client, stored = ScriptedModel(turn, "Done.").client(), json.loads(json.dumps(history))
    run = toolcast.run(client, tools, model="m", input=stored, api=api)
    return [result.ok for result in run.results]


def first_run(tools, api="responses"):
    client = ScriptedModel(Turn(calls=[("fetch", {})]), "Done.").client()
    run = toolcast.run(client, tools, model="m", input="Go.", api=api)
    return run.history, json.loads(run.results[0].output)["body"]["value"]


@each_value
@pytest.mark.parametrize("api", ["responses", "chat"])
def test_after_a_restart_the_history_tells_what_was_cut(pages, whole, api):
    history, shown = first_run(restarted(pages, whole), api)
    assert not any(later_run(restarted(pages, whole), history, *edits(shown), api=api))
    assert all(later_run(restarted(pages, whole), history, *edits(whole), api=api))


@pytest.mark.parametrize("text", [KEY, f"https://a.example/?token={KEY}&v=2", f"A=1\nB={KEY}\n"])
def test_after_a_restart_the_history_tells_what_was_masked(pages, text):
    history, shown = first_run(restarted(pages, text))
    values = shown, f"{shown} (checked)", "***Urgent***: see a *** b"
    assert later_run(restarted(pages, text), history, *values) == [False, False, True]


def test_after_a_restart_the_history_tells_the_start_of_an_items_text(pages):
    items = [{"id": n, "body": PROSE[n : n + 900]} for n in range(100)]
    history, shown = first_run(restarted(pages, items))
    values = shown[3]["body"].removesuffix("[cut]…"), items[3]["body"]
    assert later_run(restarted(pages, items), history, *values) == [False, True]


def test_after_a_restart_the_history_tells_a_page(pages):
    tools = restarted(pages, MEMBERS, read_results=True)
    output = read(tools, fetch(tools)["result_id"], "value").output
    history = [
        {"type": "function_call", "call_id": "1", "name": "read_result", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": output},
    ]
    values = [*json.loads(output)["body"], "new"], MEMBERS
    assert later_run(restarted(pages, MEMBERS), history, *values) == [False, True]


@pytest.mark.parametrize("text", ["***", "***A*** or *** by all", "A\n\n***\n\n***B*** ****"])
def test_the_datas_own_asterisks_are_sent_in_a_later_run(pages, text):
    tools = restarted(pages, text)
    assert later_run(tools, *first_run(tools)) == [True]


def test_a_value_that_was_shortened_on_purpose_is_sent_in_a_later_run(pages):
    tools = restarted(pages, MEMBERS)
    history, shown = first_run(tools)
    assert later_run(tools, history, MEMBERS[: len(shown) + 100]) == [True]


@pytest.mark.parametrize(
    "whole", [MEMBERS, f"https://a.example/?token={KEY}"], ids=["list", "mask"]
)
def test_another_toolset_with_the_same_credentials_refuses_too(pages, whole):
    shown = fetch(serving(pages, {"value": whole}, credentials={"Token": KEY}))["body"]["value"]
    assert refusal(pages.toolset(credentials={"Token": KEY}), shown)
    assert not refusal(pages.toolset(credentials={"Token": KEY}), MEMBERS[:500])
    assert not refusal(pages.toolset(credentials={"Token": "another-users"}), shown)


@pytest.mark.parametrize("separator", [",", ", ", "\n", " ", "\n- "])
def test_a_cut_list_is_found_in_a_text_that_joins_it(pages, separator):
    tools = serving(pages, MEMBERS)
    assert refusal(tools, separator.join(fetch(tools)["body"]))
    assert not refusal(tools, separator.join(MEMBERS))


def test_adding_a_few_of_the_missing_items_does_not_make_a_list_whole(pages):
    tools = serving(pages, MEMBERS)
    assert refusal(tools, MEMBERS[: len(fetch(tools)["body"]) + 3])


def test_a_few_entries_of_a_large_map_are_refused(pages):
    tools = serving(pages, WHOLE["map"], max_output=600)
    assert refusal(tools, fetch(tools)["body"])


def test_a_lone_mask_leaves_the_asterisks_of_other_fields_alone(pages):
    tools = serving(pages, {"secret": KEY}, credentials={"Token": KEY})
    fetch(tools)
    assert all(refusal(tools, v) for v in ("***", {"secret": "*** 2"}, {"auth": "Bearer ***"}))
    assert not any(refusal(tools, value) for value in ("*** Read this", "Rating: ***"))


def test_a_cut_list_is_found_as_keys_and_a_cut_map_as_a_list(pages):
    tools = serving(pages, MEMBERS)
    assert refusal(tools, dict.fromkeys(fetch(tools)["body"], "admin"))
    tools = serving(imported_anew(pages), WHOLE["map"])
    assert refusal(tools, list(fetch(tools)["body"]))


@pytest.mark.parametrize("max_output", [600, 16_000])
def test_a_cut_text_is_refused_after_edits_all_through_it(pages, max_output):
    tools = serving(pages, PROSE.replace("e ", "e\n"), max_output=max_output)
    shown = fetch(tools)["body"].removesuffix("[cut]…")
    assert refusal(tools, shown.replace("\n", "\r\n"))
    assert refusal(tools, shown.replace(" ta", " Ta"))
    assert refusal(tools, shown + " Fixed in the latest release." * 10)


def test_a_cut_file_is_refused_after_it_was_decoded_and_edited(pages):
    file = base64.b64encode(PROSE.encode()).decode()
    tools = restarted(pages, file)
    history, shown = first_run(tools)
    edited = b"? " + base64.b64decode(shown[: len(shown) // 4 * 4 - 8])
    in_base64 = base64.urlsafe_b64encode(edited).decode().rstrip("=")
    values = edited.decode(), in_base64, f"data:text/plain;base64,{in_base64}"
    assert all(refusal(tools, value) for value in values)
    assert not refusal(tools, PROSE)
    assert later_run(restarted(pages, file), history, *values, file) == [False] * 3 + [True]


@pytest.mark.parametrize(
    ("whole", "written"),
    [
        (f"/?a={KEY}_x&b=c.{KEY}", "/?a=***_x&b=c.***"),
        (f"/?token={KEY}&v=1", "/?token=%2A%2A%2A&v=1"),
        (f"HOOK={KEY}\nA=1", {"hook": "***"}),
        (json.dumps({"hook": KEY}), {"hook": "***"}),
        ({"hook": KEY}, "a: 2\nhook: '***'\nb: 3\n"),
        ({"hook": KEY}, "https://a.example/in?hook=***&v=1"),
    ],
)
def test_a_mask_is_refused_in_another_format(pages, whole, written):
    tools = restarted(pages, whole)
    history, _ = first_run(tools)
    assert "secret" in refusal(tools, written)
    assert not refusal(tools, "Write hook=*** in the log.\nRating: ***")
    assert later_run(restarted(pages, whole), history, written) == [False]


@pytest.mark.parametrize("whole", [MEMBERS, PROSE], ids=["list", "text"])
def test_a_value_that_was_shown_whole_is_sent_though_it_looks_like_a_cut_one(pages, whole):
    current = [whole]
    tools = pages.toolset(answer=lambda _: httpx2.Response(200, json={"value": current[0]}))
    cut = fetch(tools)["body"]["value"][:-6]
    current[0] = shorter = whole[: len(cut) * 9 // 10]
    assert refusal(tools, shorter)
    fetch(tools)
    assert not any(refusal(tools, value) for value in edits(shorter))
    assert refusal(tools, cut)
