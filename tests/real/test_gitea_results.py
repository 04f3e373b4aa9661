"""Gitea: a scripted model finishes a task whose replies are larger than it may read."""

import base64
from uuid import uuid4

import pytest

import toolcast
from tests.real.calling import Caller
from tests.real.servers import GITEA_USER
from tests.results.support import Reactive, reading
from toolcast.testing import Turn

TITLES = [f"Crash number {number}" for number in range(60)]
FILE = "".join(f'Line {number:04}: a "quoted" größe\tand 一\n' for number in range(2700))


@pytest.fixture
def tools(gitea, gitea_package):
    credentials = {"AuthorizationHeaderToken": gitea.authorization}
    base_url = f"{gitea.url}/api/v1"
    with gitea_package.module.toolset(base_url=base_url, credentials=credentials) as toolset:
        yield toolset


@pytest.fixture
def repo(gitea_package, tools):
    """A repository with 60 issues and a file of 100 KB."""
    call = Caller(gitea_package, tools)
    created = call("create_current_user_repo", name=uuid4().hex, private=True, auto_init=True)
    repo = {"owner": GITEA_USER, "repo": created["name"]}
    for title in TITLES:
        ending = "See big.log." if title == TITLES[41] else "No log."
        call("issue_create_issue", **repo, title=title, body="It stops. " * 80 + ending)
    content = base64.b64encode(FILE.encode()).decode()
    call("repo_create_file", **repo, filepath="big.log", content=content)
    return repo


def test_a_model_lists_every_issue_picks_one_and_reads_a_file_to_its_end(
    gitea_package, tools, repo
):
    titles, picked, parts = [], [], []

    def calling(tool, **given):
        nulls = dict.fromkeys(gitea_package.parameters(tool)["properties"])
        return Turn(calls=[(tool, nulls | repo | given)])

    def script(outputs):
        following = {}
        while following is not None:
            yield calling("issue_list_issues", **following)
            page = outputs[-1]
            titles.extend(issue["title"] for issue in page["body"])
            yield reading(page["result_id"], "[?contains(body, 'big.log')].title")
            picked.extend(outputs[-1]["body"])
            following = page.get("next_page")

        yield calling("repo_get_raw_file", filepath="big.log")
        parts.append(outputs[-1]["body"].removesuffix("[cut]…"))
        result_id, offset = outputs[-1]["result_id"], len(parts[0])
        assert f"offset {offset}" in outputs[-1]["note"]
        while offset is not None:
            yield reading(result_id, offset=offset)
            parts.append(outputs[-1]["body"])
            offset = outputs[-1].get("next_offset")

    client = Reactive(script).client()
    run = toolcast.run(client, tools, model="m", input="Go.", search="local", max_turns=20)

    assert run.outcome == "completed"
    assert sorted(titles) == sorted(TITLES)
    assert picked == [TITLES[41]]
    assert len(FILE.encode()) > 100_000
    assert "".join(parts) == FILE
    assert all(len(result.output) <= 16_000 for result in run.results)
