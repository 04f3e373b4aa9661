"""`toolcast serve` against real Gitea, and against the official MCP conformance suite."""

import asyncio
from pathlib import Path
from uuid import uuid4

import pytest
from mcp import Client

from tests.hosts.serving import call, served
from tests.real import installing
from tests.real.servers import GITEA_USER
from tests.support import generate_into

# The others need prompts, resources, logging, sampling, elicitation, progress or binary content,
# or a tool whose schema is given to the letter.
SCENARIOS = [
    "dns-rebinding-protection",
    "ping",
    "server-initialize",
    "server-sse-multiple-streams",
    "tools-call-error",
    "tools-call-simple-text",
    "tools-list",
]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_official_client_works_on_gitea(transport, gitea, gitea_package):
    repo = {"owner": GITEA_USER, "repo": uuid4().hex}

    async def scenario(server):
        async with Client(server) as client:
            assert len((await client.list_tools()).tools) == 467 + 1
            assert (await call(client, "create_current_user_repo", name=repo["repo"]))[0]
            for number in range(20):
                await call(client, "issue_create_issue", **repo, title=f"Bug {number}", body="Text")
            _, digest = await call(client, "issue_list_issues", **repo)
            assert len(digest["body"]) == 20
            query = "[?title=='Bug 3'].user.login"
            _, page = await call(client, "read_result", result_id=digest["result_id"], query=query)
            assert page["body"] == [GITEA_USER]
            ok, missing = await call(client, "issue_get_issue", **repo, index=999)
            assert (ok, missing["status"]) == (False, 404)

    flags = ["--base-url", f"{gitea.url}/api/v1", "--credential", "AuthorizationHeaderToken=KEY"]
    with served(transport, gitea_package.folder, *flags, KEY=gitea.authorization) as server:
        asyncio.run(scenario(server))


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    source = Path(__file__).with_name("conformance_tools.py")
    with served("http", generate_into(tmp_path_factory.mktemp("mcp"), source).folder) as url:
        yield url


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(url, scenario, tmp_path):
    command = [*installing.mcp_conformance(), "server", "--url", url, "--scenario", scenario]
    assert " 0 failed" in installing.execute(*command, cwd=tmp_path)
