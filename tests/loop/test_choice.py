"""`tool_choice` is the same for both APIs, and forces a call on the first turn only."""

import pytest

from tests.loop.support import Loop, calling, outputs
from toolcast.testing import ScriptedModel


def named(api, name):
    return {"type": "function"} | (
        {"function": {"name": name}} if api == "chat" else {"name": name}
    )


def subset(api, mode, *names):
    allowed = {"mode": mode, "tools": [named(api, name) for name in names]}
    return {"type": "allowed_tools"} | ({"allowed_tools": allowed} if api == "chat" else allowed)


def choices(loop, tools, choice):
    model = ScriptedModel(calling("look a"), "Done.")
    loop(model, tools, tool_choice=choice)
    assert model.requests[0]["tools"] == model.requests[1]["tools"]
    return [request.get("tool_choice") for request in model.requests]


def test_auto_none_and_required(loop, tools):
    assert choices(loop, tools, "auto") == [None, None]
    assert choices(loop, tools, "none") == ["none", "none"]
    assert choices(loop, tools, "required") == ["required", None]


def test_a_named_tool_is_forced_on_the_first_turn_only(loop, tools):
    assert choices(loop, tools, "look") == [named(loop.api, "look"), None]


def test_a_subset_applies_to_the_whole_run(loop, tools):
    assert choices(loop, tools, ("look", "ping")) == [subset(loop.api, "auto", "look", "ping")] * 2


def test_a_subset_can_force_a_call(loop, tools):
    assert choices(loop, tools, {"required": ["look", "ping"]}) == [
        subset(loop.api, "required", "look", "ping"),
        subset(loop.api, "auto", "look", "ping"),
    ]


def test_a_built_in_tool_is_named_by_its_type(tools):
    loop, web = Loop("responses", "run"), {"type": "web_search"}
    both = [tools, web | {"search_context_size": "low"}]
    assert choices(loop, both, "web_search")[0] == web
    assert choices(loop, both, ["web_search"])[0]["tools"] == [web]


@pytest.mark.parametrize("choice", ["mcp", {"required": ["mcp"]}])
def test_a_type_names_every_built_in_tool_that_has_it(tools, choice):
    servers = [{"type": "mcp", "server_label": label} for label in ("wiki", "mail")]
    sent = choices(Loop("responses", "run"), [tools, *servers], choice)[0]
    assert sent == {"type": "allowed_tools", "mode": "required", "tools": servers}


@pytest.mark.parametrize("choice", ["none", "look", ["look"], {"required": ["look"]}])
def test_the_choice_is_enforced_when_a_server_ignores_it(each_api, tools, written, choice):
    run = each_api(ScriptedModel(calling("write a"), "Done."), tools, tool_choice=choice)
    assert "cannot be called now" in outputs(run)[0]["error"]
    assert written == []


def test_any_tool_can_follow_a_named_one(each_api, tools, written):
    model = ScriptedModel(calling("look a"), calling("write b"), "Done.")
    each_api(model, tools, tool_choice="look")
    assert written == ["b"]


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ("lok", "'lok', which is not one of the tools"),
        (["look", "auto"], "'auto', which is not"),
        ([], "empty"),
        ({"required": []}, "empty"),
        ({"required": "look"}, "must be"),
        ({"type": "function", "name": "look"}, "must be"),
    ],
)
def test_a_bad_choice_raises(each_api, tools, choice, words):
    with pytest.raises(ValueError, match=words):
        each_api(ScriptedModel(), tools, tool_choice=choice)
