"""One API and one module of functions, which every host is given."""

import os

import httpx2
import pytest

from tests.support import ROOT, Package, generate_into, toolcast

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

TICKETS = """
openapi: 3.1.0
info: {title: Tickets, version: '1'}
servers: [{url: 'http://127.0.0.1/v1'}]
security: [{Token: []}]
components: {securitySchemes: {Token: {type: http, scheme: bearer}}}
paths:
  /tickets:
    get:
      operationId: list_tickets
      description: List the tickets.
      parameters:
        - {name: tenant, in: query, schema: {type: string}}
        - {name: 'page[number]', in: query, schema: {type: integer, minimum: 1}}
    post: {operationId: create_ticket, description: Open a ticket.}
  /tickets/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get: {operationId: get_ticket, description: Read a ticket.}
    put: {operationId: replace_ticket, description: Replace a ticket.}
    delete: {operationId: delete_ticket, description: Delete a ticket.}
    patch:
      operationId: update_ticket
      description: Change a ticket.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                config: {type: string}
                run_manager: {type: string}
                assignee: {type: [string, 'null']}
                labels: {type: object, additionalProperties: {type: string}}
"""
CONFIGURATION = """
[[toolsets]]
source = "tickets.yaml"
output = "hosted_tickets"
hide = ["tenant"]
metadata = {"delete_*" = {risk = "loses-data"}}
"""
BODY = {"config": "c", "run_manager": "r", "assignee": None, "labels": {"area": "billing"}}
PAGE = [
    {"id": number, "title": f"Ticket {number}", "body": "Words. " * 200} for number in range(40)
]


def answer(request):
    if request.url.path.endswith("/404"):
        return httpx2.Response(404, json={"message": "No such ticket."})
    is_list = request.url.path.endswith("/tickets")
    return httpx2.Response(200, json=PAGE if is_list else {"id": 7})


@pytest.fixture(scope="session")
def tickets_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    (folder / "tickets.yaml").write_text(TICKETS)
    (folder / "toolcast.toml").write_text(CONFIGURATION)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert toolcast("generate").exit_code == 0
    return folder / "hosted_tickets"


@pytest.fixture
def tickets(tickets_folder):
    return Package(tickets_folder)


@pytest.fixture
def tools(tickets):
    return tickets.toolset(answer=answer, context={"tenant": "north"})


@pytest.fixture(scope="session")
def desk(tmp_path_factory):
    """The package of `tests/hosts/desk.py`."""
    return generate_into(tmp_path_factory.mktemp("desk"), ROOT / "tests" / "hosts" / "desk.py")
