"""Gitea: Swagger 2.0, a token, paging and multipart."""

import base64
import json
from uuid import uuid4

import pytest

from tests.real.calling import Caller
from tests.real.servers import GITEA_USER

EVERY_BYTE = bytes(range(256))
NO_FILE = {"filename": None, "text": None, "base64": None, "handle": None}


@pytest.fixture
def call(gitea, gitea_package):
    with gitea_package.module.toolset(
        base_url=f"{gitea.url}/api/v1",
        credentials={"AuthorizationHeaderToken": gitea.authorization},
        files={"dump": EVERY_BYTE},
    ) as tools:
        yield Caller(gitea_package, tools)


@pytest.fixture
def repo(call):
    """The arguments that name a new private repository, which only the token can see."""
    created = call("create_current_user_repo", name=uuid4().hex, private=True, auto_init=True)
    return {"owner": GITEA_USER, "repo": created["name"]}


def stored(gitea, repo, path=""):
    return gitea.get(f"/api/v1/repos/{repo['owner']}/{repo['repo']}{path}")


def test_every_operation_becomes_a_tool(gitea_package):
    assert len(gitea_package.definitions) == 467


def test_a_repository_is_created(gitea, repo):
    found = stored(gitea, repo)

    assert (found["private"], found["empty"]) == (True, False)


def test_an_issue_is_opened_labeled_edited_and_listed(gitea, call, repo):
    call("issue_create_issue", **repo, title="Unrelated")
    index = call("issue_create_issue", **repo, title="Crash", body="On “save”.")["number"]
    bug = call("issue_create_label", **repo, name="bug", color="#ee0701")
    call("issue_create_label", **repo, name="UI & UX", color="#0052cc")

    # The document leaves the items untyped, so each is JSON text: here an id, then a name.
    call("issue_add_label", **repo, index=index, labels=[json.dumps(bug["id"])])
    call("issue_add_label", **repo, index=index, labels=[json.dumps("UI & UX")])
    call("issue_edit_issue", **repo, index=index, title="Crash on save", state="closed")

    issue = stored(gitea, repo, f"/issues/{index}")
    assert (issue["title"], issue["state"]) == ("Crash on save", "closed")
    assert issue["body"] == "On “save”."
    assert {label["name"] for label in issue["labels"]} == {"bug", "UI & UX"}

    def titles(**filters):
        return [issue["title"] for issue in call("issue_list_issues", **repo, **filters)]

    assert titles() == ["Unrelated"]
    assert sorted(titles(state="all")) == ["Crash on save", "Unrelated"]
    assert titles(state="all", labels="UI & UX") == ["Crash on save"]


def test_a_list_tells_the_model_of_its_next_page(call, repo):
    for title in ("One", "Two"):
        call("issue_create_issue", **repo, title=title)

    first = json.loads(call.attempt("issue_list_issues", **repo, limit=1).output)
    page = int(first["next_page"]["page"])
    last = json.loads(call.attempt("issue_list_issues", **repo, limit=1, page=page).output)

    assert sorted(issue["title"] for issue in first["body"] + last["body"]) == ["One", "Two"]
    assert "next_page" not in last


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ({"filename": "crash é.log", "text": "naïve\r\n--\n"}, "naïve\r\n--\n".encode()),
        ({"filename": "core.zip", "base64": base64.b64encode(EVERY_BYTE).decode()}, EVERY_BYTE),
        ({"filename": "dump.zip", "handle": "dump"}, EVERY_BYTE),
    ],
    ids=["text", "base64", "handle"],
)
def test_an_attachment_is_uploaded_by_multipart(gitea, call, repo, file, content):
    index = call("issue_create_issue", **repo, title="Crash")["number"]

    call("issue_create_issue_attachment", **repo, index=index, attachment=NO_FILE | file)

    [attachment] = stored(gitea, repo, f"/issues/{index}/assets")
    assert attachment["name"] == file["filename"]
    assert gitea.request("GET", f"/attachments/{attachment['uuid']}").content == content


def test_the_model_reads_a_404(call, repo):
    result = call.attempt("issue_get_issue", **repo, index=99)

    assert not result.ok
    assert result.error.status == 404
    report = json.loads(result.output)
    assert (report["status"], report["body"]["message"]) == (404, "not found")
