"""Tool search, for toolsets that are too large for one request."""

import pytest

from tests.loop.support import Loop, at_openai, outputs, own_tools, user
from tests.support import document, generate_into
from toolcast import PAUSE, Resume
from toolcast.testing import ScriptedModel, Turn

STRING = {"type": "string"}
PAINT = Turn(calls=[("paint_fence", {})])


def operation(name, summary):
    return {"get": {"operationId": name, "summary": summary, "responses": {}}}


def searching(*queries):
    return Turn(calls=[("search_tools", {"query": query}) for query in queries])


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    paths = {f"/{n}": operation(f"thing_{n}", f"Reads group{n // 5}x.") for n in range(130)}
    paths["/fence"] = operation("paint_fence", "Paint a fence.")
    return generate_into(tmp_path_factory.mktemp("many"), document(paths)).toolset()


@pytest.mark.parametrize("driver", ["run", "stream", "astream"])
def test_too_many_tools_raise_before_any_request(many, driver):
    model = ScriptedModel("Done.")
    with pytest.raises(ValueError, match=r'at most 128 tools, and 131 .* search="local"'):
        Loop("chat", driver).start(model, many)
    assert model.requests == []


def test_local_search_loads_its_matches_for_the_next_turn(loop, many):
    model = ScriptedModel(searching("paint"), PAINT, "Done.")
    run = loop(model, many, search="local", approve=lambda call: call.name == "paint_fence")
    loaded = ["search_tools", "paint_fence"]
    assert [own_tools(request) for request in model.requests] == [["search_tools"], loaded, loaded]
    assert outputs(run) == [{"loaded": ["paint_fence"]}, {"status": 200, "body": {}}]


def test_found_tools_stay_loaded_when_a_run_is_continued(each_api, many):
    model = ScriptedModel(searching("paint"), "Done.")
    first = each_api(model, many, search="local", max_turns=1)
    each_api(model, many, first.history, search="local")
    assert own_tools(model.requests[1]) == ["search_tools", "paint_fence"]


def test_the_oldest_matches_are_unloaded_at_the_limit(each_api, many):
    model = ScriptedModel(searching("paint", *(f"group{n}x" for n in range(9))), "Done.")
    each_api(model, many, search="local")
    names = own_tools(model.requests[1])
    assert len(names) == 41
    assert "thing_44" in names
    assert "paint_fence" not in names


@pytest.mark.parametrize("arguments", ["", "[]", "{", '{"query": 3}', '{"query": null}'])
def test_a_bad_search_goes_back_to_the_model(each_api, many, arguments):
    model = ScriptedModel(Turn(calls=[("search_tools", arguments)]), "Done.")
    error = outputs(each_api(model, many, search="local"))[0]["error"]
    assert error.startswith(("`query`", "`arguments`"))


def test_a_search_that_finds_nothing_says_so(each_api, many):
    run = each_api(ScriptedModel(searching("zzzz", ""), "Done."), many, search="local")
    assert outputs(run) == [{"loaded": [], "hint": "Try other words."}] * 2


def test_a_chosen_tool_needs_no_search(each_api, many):
    model = ScriptedModel(PAINT, "Done.")
    each_api(model, many, search="local", tool_choice="paint_fence")
    assert [own_tools(r) for r in model.requests] == [["search_tools", "paint_fence"]] * 2


def test_a_tool_of_the_same_name_is_refused(generate):
    tools = generate(document({"/": operation("search_tools", "Mine.")})).toolset()
    with pytest.raises(ValueError, match="Rename"):
        Loop("chat", "run")(ScriptedModel(), tools, search="local")


def members(request):
    groups = [tool for tool in request["tools"] if tool["type"] == "namespace"]
    return {group["name"]: [tool["name"] for tool in group["tools"]] for group in groups}


def test_server_search_defers_tools_and_replays_what_it_found(responses, many):
    found = [
        {"type": "tool_search_call", "id": "ts_1", "execution": "server", "arguments": {"q": "p"}},
        {"type": "tool_search_output", "id": "ts_2", "execution": "server", "tools": []},
    ]
    model = ScriptedModel(Turn(items=found, calls=PAINT.calls), "Done.")
    run = responses(model, many, search="server")
    reader, *groups, search = model.requests[0]["tools"]
    assert (reader["name"], search) == ("read_result", {"type": "tool_search"})
    assert [tool["defer_loading"] for group in groups for tool in group["tools"]] == [True] * 131
    assert max(len(group["tools"]) for group in groups) == 9
    assert model.requests[1]["input"][2:4] == found
    assert (run.history[4]["namespace"], run.results[0].ok) == ("fence_tools", True)
    assert model.cache_misses == []
    assert "defer_loading" not in many.responses_tools()[0]


def test_namespaces_follow_tags_or_paths_and_name_their_tools(generate):
    paths = {
        "/api/v2/{tenant}/orders": operation("order_list", "List."),
        "/api/v2/{tenant}/orders/{id}": operation("order_get", "Get."),
        "/x": {"get": {"operationId": "pay", "tags": ["Web Payments"]}},
        "/y": {"get": {"operationId": "orders_tools", "tags": ["订单"]}},
    }
    model = ScriptedModel("Done.")
    Loop("responses", "run")(model, generate(document(paths)).toolset(), search="server")
    assert members(model.requests[0]) == {
        "orders_tools_2": ["order_list", "order_get"],
        "web_payments_tools": ["pay"],
        "y_tools": ["orders_tools"],
    }
    assert model.requests[0]["tools"][1]["description"] == "order_*: list, get"


def test_server_search_keeps_a_chosen_tool_and_a_given_search_tool(many):
    model, mine = ScriptedModel("Done."), {"type": "tool_search", "execution": "server"}
    Loop("responses", "run")(model, [many, mine], search="server", tool_choice="paint_fence")
    loaded = [tool for tool in model.requests[0]["tools"] if tool["type"] != "namespace"]
    assert [loaded[0]["name"], *loaded[2:]] == ["paint_fence", mine]
    assert "fence_tools" not in members(model.requests[0])


@pytest.mark.parametrize("given", [[], [{"type": "tool_search"}]])
def test_no_search_is_sent_when_nothing_is_deferred(tools, given):
    model = ScriptedModel("Done.")
    Loop("responses", "run")(model, [tools, *given], search="server", tool_choice=tools.names)
    assert own_tools(model.requests[0]) == tools.names


def test_a_call_in_one_of_our_namespaces_can_be_paused(responses, many):
    model = ScriptedModel(PAINT, "Done.")
    paused = responses(model, many, search="server", approve=lambda call: PAUSE)
    run = responses(model, many, Resume(paused.state, {paused.pending[0].id: True}))
    assert (run.text, run.failures, model.cache_misses) == ("Done.", [], [])


def added(items):
    additions = [item for item in items if item.get("type") == "additional_tools"]
    return [[tool["name"] for tool in item["tools"]] for item in additions]


def test_at_openai_found_tools_join_the_history_once(responses, many):
    turns = searching("paint"), searching("paint_fence, thing_7"), PAINT, "Done.", "Again."
    model = at_openai(ScriptedModel(*turns))
    paused = responses(model, many, search="local", approve=lambda call: PAUSE)
    run = responses(model, many, Resume(paused.state, {paused.pending[0].id: True}))
    responses(model, many, [*run.history, user("And?")], search="local")
    assert added(model.requests[-1]["input"]) == [["paint_fence"], ["thing_7"]]
    assert (own_tools(model.requests[-1]), model.cache_misses) == (["search_tools"], [])


@pytest.mark.parametrize("state", [{"previous_response_id": None}, {"conversation": "conv_1"}])
def test_at_openai_the_server_keeps_found_tools_with_its_history(many, state):
    model = at_openai(ScriptedModel(searching("paint"), PAINT, "Done."))
    Loop("responses", "run")(model, many, search="local", request=state)
    assert [added(request["input"]) for request in model.requests] == [[], [["paint_fence"]], []]


def test_found_tools_go_with_a_chain_to_any_server(many):
    model = ScriptedModel(searching("paint"), "Ready.", "Still.", PAINT, "Done.")
    loop, last = Loop("responses", "run"), None
    for _ in range(3):
        request = {"previous_response_id": last and last.response_id}
        last = loop(model, many, search="local", request=request, approve=lambda call: PAUSE)
    loop(model, many, Resume(last.state, {last.pending[0].id: True}))
    assert {tuple(own_tools(r)) for r in model.requests[1:]} == {("search_tools", "paint_fence")}


def test_at_openai_a_chain_gets_the_tools_that_its_last_turn_found(many):
    model = at_openai(ScriptedModel(searching("paint"), "Done."))
    loop = Loop("responses", "run")
    first = loop(model, many, search="local", request={"previous_response_id": None}, max_turns=1)
    loop(model, many, search="local", request={"previous_response_id": first.response_id})
    assert added(model.requests[1]["input"]) == [["paint_fence"]]


def test_at_openai_chat_still_gets_found_tools_in_its_tools(many):
    model = at_openai(ScriptedModel(searching("paint"), "Done."))
    Loop("chat", "run")(model, many, search="local")
    assert own_tools(model.requests[1]) == ["search_tools", "paint_fence"]


def test_a_search_loads_the_best_match_and_what_fits_beside_it(generate):
    def taking(name, summary, count):
        fields = [
            {"name": f"f{n}", "in": "query", "description": f"Text {n} " * 16, "schema": STRING}
            for n in range(count)
        ]
        return {"get": operation(name, summary)["get"] | {"parameters": fields}}

    sizes = {"paint": 120, "paint_wall": 60, "paint_door": 60, "paint_gate": 1}
    paths = {f"/{name}": taking(name, "Do it.", count) for name, count in sizes.items()}
    tools = generate(document(paths)).toolset()
    model = ScriptedModel(searching("paint", "paint wall", "paint, paint_wall"), "Done.")
    huge, large, named = outputs(Loop("chat", "run")(model, tools, search="local"))
    assert (huge["loaded"], len(huge["more"])) == (["paint"], 3)
    assert large["loaded"] == ["paint_wall", "paint_gate"]
    assert named == {"loaded": ["paint"], "more": {"paint_wall": "Do it."}}


def test_server_search_needs_responses(many):
    with pytest.raises(ValueError, match='api="responses"'):
        Loop("chat", "run")(ScriptedModel(), many, search="server")


def test_further_candidates_are_named_and_can_be_loaded(loop, many):
    model = ScriptedModel(searching("reads"), searching("thing_99, paint_fence"), "Done.")
    first, second = outputs(loop(model, many, search="local"))
    assert (len(first["loaded"]), len(first["more"])) == (5, 15)
    assert first["more"]["thing_11"] == "Reads group2x."
    assert second == {"loaded": ["thing_99", "paint_fence"]}
    assert own_tools(model.requests[2]) == ["search_tools", *first["loaded"], *second["loaded"]]


def test_candidates_give_way_to_a_small_output_limit(generate):
    paths = {f"/{n}": operation(f"thing_{n}", "A long line " * 30) for n in range(20)}
    tools = generate(document(paths)).toolset(max_output=400)
    run = Loop("chat", "run")(ScriptedModel(searching("line"), "Done."), tools, search="local")
    (report,) = outputs(run)
    assert len(run.results[0].output) <= 400
    assert (report["loaded"], len(report["more"])) == (run.results[0].value, 2)


@pytest.mark.parametrize(
    ("output", "loaded"),
    [
        ('{"loaded":["thing_7","removed_since"]}', ["thing_7"]),
        ('{"error":"The call did not run."}', []),
        ('{"loaded":[["thing_7"]]}', []),
        ("Shortened by the application.", []),
    ],
)
def test_a_stored_history_keeps_what_its_searches_loaded(many, output, loaded):
    call = {"call_id": "c1", "name": "search_tools", "arguments": '{"query": "paint"}'}
    history = [
        {"type": "function_call", **call},
        {"type": "function_call_output", "call_id": "c1", "output": output},
    ]
    model = ScriptedModel("Done.")
    Loop("responses", "run")(model, many, history, search="local")
    assert own_tools(model.requests[0]) == ["search_tools", *loaded]


@pytest.mark.parametrize("query", ["refund", "refund, list_refundz"])
def test_a_name_that_may_be_a_search_loads_other_matches_too(generate, query):
    paths = {"/a": operation("refund", "Pay back."), "/b": operation("list_refunds", "List them.")}
    model = ScriptedModel(searching(query), "Done.")
    run = Loop("chat", "run")(model, generate(document(paths)).toolset(), search="local")
    assert outputs(run) == [{"loaded": ["refund", "list_refunds"]}]
