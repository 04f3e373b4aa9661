"""Code mode finishes ten whole tasks, and pages as each real server does."""

import json
from contextlib import contextmanager
from functools import cache

import pytest

import toolcast
from tests.real.playing import PeerPlay, Play, documents_for_peer
from tests.real.tasks import TASKS, Space, create_namespace, packages_of
from toolcast.testing import ScriptedModel, Turn


@pytest.fixture(scope="module")
def packages(request, tmp_path_factory):
    return cache(
        lambda api: packages_of(api, request.getfixturevalue(api), tmp_path_factory.mktemp(api))
    )


@pytest.fixture
def prepared(request, packages):
    @contextmanager
    def prepare(api, set_up):
        space = Space(api, request.getfixturevalue(api))
        set_up(space)
        with space.tools(packages(api)) as tools:
            yield space, toolcast.code_mode(tools)

    return prepare


def solution(task, space):
    return ScriptedModel(
        Turn(calls=[("find_functions", {"queries": task.queries})]),
        Turn(calls=[("run_code", {"code": space.fill(task.program)})]),
        "Done.",
    )


@pytest.mark.parametrize("name", TASKS)
def test_a_task_is_finished(prepared, name):
    task = TASKS[name]
    with prepared(task.api, task.set_up) as (space, code):
        with pytest.raises(AssertionError):
            task.check(space, "")
        client = solution(task, space).client()

        run = toolcast.run(client, code, model="m", input=space.fill(task.request))

    assert [result.output for result in run.failures] == []
    task.check(space, json.dumps(run.results[-1].value))


def test_a_bulk_write_pauses_once_and_resumes(prepared):
    task = TASKS["stale"]
    with prepared(task.api, task.set_up) as (space, code):
        client = solution(task, space).client()
        options = {"model": "m", "approve": lambda call: call.read_only or toolcast.PAUSE}

        paused = toolcast.run(client, code, input=space.fill(task.request), **options)
        assert [call.name for call in paused.pending] == ["issue_edit_issue"] * 12
        assert space.get("/repos/SPACE/shop/issues?state=closed") == []

        approved = toolcast.Resume(paused.state, {call.id: True for call in paused.pending})
        run = toolcast.run(client, code, input=approved, **options)

    assert run.outcome == "completed"
    assert len(json.loads(run.results[-1].output)["writes"]["made"]["issue_edit_issue"]) == 12
    task.check(space, run.text)


def test_all_items_follows_the_continue_token_of_kubernetes(prepared):
    with prepared("kubernetes", create_namespace) as (space, code):
        for name in "abcde":
            space.post("/api/v1/namespaces/SPACE/configmaps", metadata={"name": name})
        program = """
maps = all_items(list_core_v1_namespaced_config_map, namespace="SPACE", limit=2)
"".join(found["metadata"]["name"] for found in maps)
"""

        result = code.dispatch("run_code", json.dumps({"code": space.fill(program)}))

    assert (result.value, len(result.calls)) == ("abcde", 3), result.output


def test_a_play_counts_every_request_and_checks_the_server(kubernetes, packages):
    task, space = TASKS["sidecar"], Space("kubernetes", kubernetes)
    play = Play(task, "code", space, packages("kubernetes"), count=len)

    opening = play.start()
    shown = play.turn([{"name": "run_code", "arguments": {"code": space.fill(task.program)}}])
    score = play.answer("Done.")

    assert space.name in opening
    assert '"name":"find_functions"' in opening
    assert '"result":2' in shown
    assert (score["finished"], score["turns"]) == (True, 2)
    # Both requests hold the definitions, and the second also holds the call and its output.
    assert 2 * len(opening) < score["input_tokens"] < 2 * len(opening) + 2 * len(task.program)
    assert len(task.program) < score["output_tokens"] < 2 * len(task.program)


def test_the_peer_can_be_played_on_a_converted_document(gitea, tmp_path):
    documents = list(documents_for_peer("gitea", gitea, tmp_path))
    play = PeerPlay(TASKS["triage"], "fastmcp", space := Space("gitea", gitea), documents, len)
    program = 'return await call_tool("issueListIssues", {"owner": "SPACE", "repo": "shop"})'

    assert '"name":"execute"' in play.start()
    shown = play.turn([{"name": "execute", "arguments": {"code": space.fill(program)}}])
    score = play.answer("Not done.")

    assert "Card is charged twice" in shown
    assert (score["finished"], score["turns"]) == (False, 2)
