"""A small run of the benchmark of many users on one MCP server."""

import asyncio

import pytest

from benchmarks.workloads.many_users import FUNCTIONS, measure


@pytest.mark.parametrize("is_async", [False, True])
def test_many_users_share_a_small_pool_and_nothing_else(tmp_path, monkeypatch, is_async):
    monkeypatch.syspath_prepend(FUNCTIONS.parent)
    counts = asyncio.run(measure(tmp_path, is_async=is_async, users=12, calls=20))
    assert counts.pop("tries for another's") > 20
    assert counts == {
        "calls": 240,
        "failed writes": 24,
        "wrong outcomes": 0,
        "connections out": 0,
        "rows of failed calls": 0,
        "rows lost": 0,
        "reads of another's": 0,
    }
