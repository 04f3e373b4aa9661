"""Frozen packages do what they did when they were recorded, and they cover the whole format."""

import json
from functools import cache

import pytest

from tests.formats.freeze import freeze
from tests.formats.observing import HERE, RECORDINGS, FrozenPackage
from tests.support import as_json, toolcast

RECORDED = {file.stem: json.loads(file.read_bytes()) for file in sorted(RECORDINGS.glob("*.json"))}
CALLS = [
    pytest.param(name, case, id=f"{name}-{number}-{case['tool']}")
    for name, recording in RECORDED.items()
    for number, case in enumerate(recording["calls"])
]
SUCCESSES = [call for call in CALLS if "call" in call.values[1]["effect"]]

DROPPED = {"not": {}}  # The schema that a dropped argument keeps: no value fits it.

# Everything that the release of format 1 could write in a manifest.
FORMAT_1 = {
    "step": "optional null_is_absent set_null nullable others renamed tuple map json aliases tag "
    "described",
    "style": "label matrix form spaceDelimited pipeDelimited tabDelimited deepObject cookie "
    "querystring",
    "style key": "style explode media_type allow_reserved multi_segment",
    "styled location": "path query header cookie",
    "route key": "method path server variables accept styles body security",
    "body key": "media_type encoding required fields files",
    "encoding": "json lines form multipart text file",
    "scheme": "header query cookie Basic Bearer",
    "argument key": "name parameter at spread context",
    "hidden": "path query header body keyword injected",
    "dropped": "query body keyword",
    "signature": "async self injected optional position",
}
FORMAT_2 = FORMAT_1 | {
    "step": f"{FORMAT_1['step']} selected_by folded group grouped",
    "style key": f"{FORMAT_1['style key']} nested fields",
    "encoding": f"{FORMAT_1['encoding']} json_or_text",
    "tool key": "withheld source_schema fields result_type tags",
    "withheld key": "path at pin context",
}
# One list of supplied values takes the place of `withheld` and of an argument's `context`.
FORMAT_3 = {kind: FORMAT_2[kind] for kind in FORMAT_2.keys() - {"hidden", "withheld key"}} | {
    "route key": f"{FORMAT_2['route key']} reply_headers",
    "argument key": "name parameter at spread description",
    "tool key": "supplied source_schema fields result_type tags abridged deprecated",
    "supplied": "hidden pinned dropped injected",
    "supplied key": "path at pin context argument",
}


@cache
def frozen(name):
    return FrozenPackage(name, RECORDED[name])


def manifest_of(name):
    return json.loads((HERE / name / "manifest.json").read_bytes())


@pytest.mark.parametrize("use_asyncio", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize(("name", "case"), CALLS)
def test_a_recorded_call_has_the_same_effect(name, case, use_asyncio):
    given = case["tool"], case["arguments"], case["context"]
    effect = frozen(name).observe(*given, use_asyncio=use_asyncio)
    assert as_json(effect) == as_json(case["effect"])


@pytest.mark.parametrize(("name", "case"), SUCCESSES)
def test_a_recorded_call_encodes_to_the_same_arguments(name, case):
    tools = frozen(name).tools
    arguments = tools.encode(case["tool"], case["effect"]["call"], context=case["context"])
    assert as_json(arguments) == as_json(case["arguments"])


@pytest.mark.parametrize("name", RECORDED)
def test_a_frozen_package_offers_its_definitions_and_can_be_compared(name):
    folder, tools = HERE / name, frozen(name).tools
    assert tools.responses_tools() == json.loads((folder / "responses.json").read_bytes())
    assert tools.chat_tools() == json.loads((folder / "chat.json").read_bytes())
    assert "No change" in toolcast("diff", folder, folder).output


@pytest.mark.parametrize("name", RECORDED)
def test_every_frozen_tool_has_a_recorded_call(name):
    assert {case["tool"] for case in RECORDED[name]["calls"]} == set(frozen(name).tools.names)


@pytest.mark.parametrize(("number", "wanted"), [(1, FORMAT_1), (2, FORMAT_2), (3, FORMAT_3)])
def test_the_recordings_cover_each_format(number, wanted):
    found = {
        feature
        for manifest in map(manifest_of, RECORDED)
        if manifest["format"] == number
        for tool in manifest["tools"]
        for feature in features_of(tool, manifest["schemes"])
    }
    assert found >= {(kind, word) for kind, words in wanted.items() for word in words.split()}


def test_freezing_never_overwrites(capsys):
    manifest = HERE / "format_1_codec" / "manifest.json"
    before = manifest.read_bytes()
    freeze("format_1_codec", {"generate": ["specs/helpdesk.yaml"], "calls": []})
    assert "already frozen" in capsys.readouterr().out
    assert manifest.read_bytes() == before


def features_of(tool, schemes):
    yield from (("tool key", key) for key in tool)
    yield from (("withheld key", key) for value in tool.get("withheld", []) for key in value)
    for value in tool.get("supplied", []):
        yield "supplied", value["kind"]
        yield from (("supplied key", key) for key in value)
    yield from (("step", kind) for step in tool["plan"].values() for kind in step)
    for argument in tool["arguments"]:
        yield from (("argument key", key) for key in argument)
        if "context" in argument:
            place = argument["at"]
            yield "hidden", place[0] if place[1:] else "keyword" if place else "injected"
    for name, part in tool["schema"].get("properties", {}).items():
        if part == DROPPED:
            yield "dropped", "keyword"
        elif DROPPED in part.get("properties", {}).values():
            yield "dropped", name
    if "route" in tool:
        yield from route_features(tool["route"], schemes)
    else:
        words = " ".join(tool["function"]["signature"].values()).replace(",", " ").split()
        yield from (("signature", word) for word in words)


def route_features(route, schemes):
    body, styles = route.get("body", {}), route.get("styles", {})
    yield from (("route key", key) for key in route)
    yield from (("body key", key) for key in body)
    yield "encoding", body.get("encoding")
    yield from (("styled location", location) for location in styles)
    for by_name in [*styles.values(), body.get("fields", {})]:
        for style in by_name.values():
            yield "style", style.get("style")
            yield from (("style key", key) for key in style)
    for alternative in route.get("security", []):
        for scheme in map(schemes.get, alternative):
            yield "scheme", scheme.get("prefix", scheme["location"]).strip()
