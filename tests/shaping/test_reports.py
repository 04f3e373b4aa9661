"""Shaping and metadata in `list`, in `diff`, and in an approval hook."""

import copy
import json
from dataclasses import asdict

import pytest

import toolcast as runtime
from tests.pipeline.support import changes_of
from tests.shaping.orders import ORDERS
from tests.support import Configured, toolcast
from toolcast.testing import ScriptedModel, Turn

METADATA = """
[toolsets.metadata]
order = {risk = "money"}
"method:post" = {risk = "write", teams = ["sales"]}
"""


def test_list_shows_what_was_done_to_each_tool(generate, tmp_path, monkeypatch):
    lines = """
        keep = ["order:billing"]
        drop = ["order:billing.street"]
        hide = ["order:note", "order:lines.warehouse"]
        pin = {"order:dry_run" = 1}
        describe = {"order:lines.sku" = "From the list."}
        metadata = {order = {risk = "money"}}
    """
    generate(Configured(ORDERS, lines))
    monkeypatch.chdir(tmp_path)
    assert toolcast("list").stdout.splitlines()[2:8] == [
        "    kept: billing",
        "    dropped: billing.street",
        "    hidden: note, lines.warehouse",
        "    pinned: dry_run=1",
        "    described: lines.sku",
        '    metadata: risk="money"',
    ]


@pytest.mark.parametrize(
    ("flag", "changes"),
    [
        ("--drop=order:billing.street", {"argument-removed billing.street"}),
        ("--pin=order:dry_run=1", {"argument-removed dry_run", "pin-changed dry_run"}),
        ("--describe=order:billing.city=Hi.", {"description-changed billing.city"}),
        (
            "--hide=order:audit.tenant",
            {"argument-removed audit.tenant", "context-changed audit.tenant", "type-changed audit"},
        ),
        (
            '--pin=order:billing.city="a"',
            {"argument-removed billing.city", "pin-changed billing.city"},
        ),
    ],
)
def test_diff_reports_shaping(tmp_path, flag, changes):
    found = changes_of(tmp_path, ORDERS, (ORDERS, flag))
    assert {change["tool"] for change in found} == {"order"}
    assert {f"{change['rule']} {change['path']}" for change in found} == changes


def test_metadata_reaches_the_hook_and_not_the_model(generate):
    tools, calls = generate(Configured(ORDERS, METADATA)).toolset(), []
    turn = Turn(calls=[(name, {"lines": []}) for name in ("order", "quote", "order")])
    model = ScriptedModel(turn, "Done.")

    def approve(call):
        calls.append(copy.deepcopy(call.metadata))
        call.metadata["teams"].append("changed")
        with pytest.raises(TypeError, match="read-only"):
            call.metadata["risk"] = "none"
        return bool(asdict(call)["metadata"])

    runtime.run(model.client(), tools, model="m", input="Go.", approve=approve)
    assert calls == [{"risk": risk, "teams": ["sales"]} for risk in ("money", "write", "money")]
    assert "sales" not in json.dumps(model.requests)


def test_a_metadata_pattern_must_match_a_tool(generate):
    with pytest.raises(AssertionError, match="metadata: 'oder' matches no tool"):
        generate(Configured(ORDERS, "metadata = {oder = {risk = 1}}"))
