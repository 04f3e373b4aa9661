"""If the same arguments give another request, or the model sees other text, `diff` has a row.

Each operation is made from a choice for every feature in `FEATURES`. The new version differs in up
to two of them. The generated code of both versions is the judge of what has changed.
"""

import json
import random
from collections import defaultdict

import pytest

from tests.pipeline.support import INTEGER, STRING, operation, record
from tests.support import document, toolcast

LIST = {"type": "array", "items": STRING}
FORM = "application/x-www-form-urlencoded"
FEATURES = {
    "method": ["post", "put"],
    "summary": ["Send.", "Send it. Then wait."],
    "location": ["query", "header"],
    "explode": [True, False],
    "supplied": ["", "pin", "other pin", "hide"],
    "text": ["Tags.", "Tags. All of them."],
    "required": [False, True],
    "body": ["fields", "union", "nested union", "none"],
    "body required": [True, False],
    "media type": ["application/json", "application/merge-patch+json", FORM],
    "field explodes": [True, False],
    "tenant in branch": [True, False],
    "tenant": ["", "pin", "hide"],
    "count": [
        INTEGER,
        INTEGER | {"maximum": 5},
        INTEGER | {"default": 1},
        {"type": ["integer", "null"]},
    ],
    "extra field": [False, True],
    "reversed": [False, True],
    "title": ["By name", "By its name"],
}
ARGUMENTS = [
    {},
    {"tags": ["a", "b"]},
    {"names": ["a", "b"], "count": 7},
    {"count": None},
    {"body": {"names": ["a", "b"]}},
    {"body": {"id": "x"}},
    {"to": {"id": "x"}},
    {"to": {"names": ["a"]}, "tags": ["a"]},
]
CONTEXT = {"tags": ["m", "n"], "to.tenant": "ours"}


def operation_and_flags(name, chosen):
    parameter = {
        "name": "tags",
        "in": chosen["location"],
        "schema": LIST,
        "explode": chosen["explode"],
    }
    parameter |= {"description": chosen["text"], "required": chosen["required"]}
    fields = {"names": LIST, "count": chosen["count"]} | (
        {"extra": STRING} if chosen["extra field"] else {}
    )
    fields = dict(reversed(fields.items())) if chosen["reversed"] else fields
    tenant = {"tenant": STRING} if chosen["tenant in branch"] else {}
    by_name = record("names", **fields, tenant=STRING) | {"title": chosen["title"]}
    union = {"oneOf": [by_name, record("id", id=STRING, **tenant)]}
    bodies = {"fields": record(**fields), "union": union, "nested union": record(to=union)}
    result = operation(name, parameter, summary=chosen["summary"])
    if body := bodies.get(chosen["body"]):
        media = {"schema": body, "encoding": {"names": {"explode": chosen["field explodes"]}}}
        content = {chosen["media type"]: media}
        result["requestBody"] = {"required": chosen["body required"], "content": content}
    flags = {
        "pin": [f'--pin={name}:tags=["x","y"]'],
        "other pin": [f'--pin={name}:tags=["z"]'],
        "hide": [f"--hide={name}:tags"],
    }.get(chosen["supplied"], [])
    if chosen["body"] == "nested union":
        tenants = {"pin": [f'--pin={name}:to.tenant="mine"'], "hide": [f"--hide={name}:to.tenant"]}
        flags += tenants.get(chosen["tenant"], [])
    return {chosen["method"]: result}, flags


def package_of(generate, tools, *settings):
    made = {name: operation_and_flags(name, chosen) for name, chosen in tools.items()}
    flags = [flag for _, own in made.values() for flag in own]
    return generate(
        document({f"/{name}": item for name, (item, _) in made.items()}), *flags, *settings
    )


def behaviour(package):
    """Return, by tool, what the model sees, and the request for each of `ARGUMENTS` or None."""
    tools = package.toolset(context=CONTEXT)

    def request(name, arguments):
        package.sent.clear()
        tools.dispatch(name, json.dumps(arguments), plain=True)
        for sent in package.sent:
            is_json = "json" in sent.headers.get("content-type", "")
            content = json.loads(sent.content) if is_json else sorted(sent.content.split(b"&"))
            return sent.method, sent.url, dict(sent.headers), content
        return None

    return {
        name: (
            json.dumps([package.definitions[name], plain]),
            [request(name, a) for a in ARGUMENTS],
        )
        for plain in tools.mcp_tools()
        if (name := plain["name"]) in package.definitions
    }


@pytest.mark.parametrize(("seed", "settings"), [(1, []), (2, ["--compact"])])
def test_every_difference_has_a_row(generate, tmp_path, seed, settings):
    chance = random.Random(seed)
    before = {f"t{n}": {key: chance.choice(of) for key, of in FEATURES.items()} for n in range(100)}
    after = {
        name: chosen
        | {key: chance.choice(FEATURES[key]) for key in chance.sample(list(FEATURES), 2)}
        for name, chosen in before.items()
    }
    old, new = package_of(generate, before), package_of(generate, after, *settings)
    log = [{"type": "tool_use", "name": name, "input": a} for name in before for a in ARGUMENTS]
    (tmp_path / "log.json").write_text(json.dumps(log))
    done = toolcast(
        "diff", old.folder, new.folder, "--format", "json", "--calls", tmp_path / "log.json"
    )
    levels, recorded = defaultdict(set), defaultdict(set)
    for row in json.loads(done.stdout)["changes"]:
        if row["rule"].startswith("recorded-call-"):
            recorded[row["tool"]].add(row["rule"])
        else:
            levels[row["tool"]].add(row["level"])

    was, now = behaviour(old), behaviour(new)
    assert len(was) == len(now) == len(before)
    for name, chosen in before.items():
        edit = (
            name,
            chosen,
            {key: value for key, value in after[name].items() if value != chosen[key]},
        )
        pairs = [(a, b) for a, b in zip(was[name][1], now[name][1], strict=True) if a and a != b]
        if pairs:
            assert levels[name] - {"compatible"}, edit
        if was[name][0] != now[name][0]:
            assert levels[name], edit
        elif not edit[2]:
            assert not levels[name], edit
        expected = {"recorded-call-changed" if b else "recorded-call-fails" for _, b in pairs}
        assert recorded[name] == expected, edit
    assert sum(map(bool, recorded.values())) > 10
