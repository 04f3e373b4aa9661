"""A lending library with state, as a mock API, and code mode over it."""

import json

import httpx2
import pytest

import toolcast
from tests.support import generate_into
from toolcast.testing import ScriptedModel, Turn

TOKEN = "tok-Zq81mXv0Lp52"
BOOKS, PAGE = 25, 10
DOCUMENT = """
openapi: 3.1.0
info: {title: Library, version: "1"}
servers: [{url: "http://127.0.0.1/v1"}]
security: [{Token: []}]
components:
  securitySchemes: {Token: {type: http, scheme: bearer}}
  schemas:
    Book:
      type: object
      properties:
        blurb: {type: string}
        cover_url: {type: string}
        pages: {type: integer}
        shelf: {enum: [lent, stacks]}
        author:
          properties: {bio: {type: string}, born: {type: integer}, name: {type: string}}
        title: {type: string}
        id: {type: integer}
paths:
  /books:
    get:
      operationId: list_books
      summary: List books.
      parameters: [{name: page, in: query, schema: {type: integer}}]
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Book"}}
  /books/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get:
      operationId: get_book
      summary: Get a book.
      responses:
        "200":
          description: The book.
          content: {application/json: {schema: {$ref: "#/components/schemas/Book"}}}
    patch:
      operationId: edit_book
      summary: Edit a book.
      requestBody:
        content:
          application/json:
            schema:
              properties:
                shelf: {enum: [lent, stacks]}
                blurb: {type: [string, "null"]}
                from: {type: string}
                fine: {type: integer, maximum: 900, description: What is owed. It is in cents.}
                loan:
                  properties:
                    days: {type: integer, description: Counted from the next opening day.}
"""


class Library:
    """Book 9 cannot be edited, and an edit of book 10 gets no reply."""

    def __init__(self, package):
        self.package, self.sent = package, []
        self.books = {
            number: {"id": number, "title": f"Book {number}", "pages": 10 * number, "blurb": "A."}
            for number in range(1, BOOKS + 1)
        }

    def code(self, limits=None, **options):
        client = httpx2.Client(transport=httpx2.MockTransport(self.answer))
        options = {"http_client": client, "credentials": {"Token": TOKEN}, **options}
        return toolcast.code_mode(self.package.module.toolset(**options), **limits or {})

    @property
    def edits(self):
        patches = (request for request in self.sent if request.method == "PATCH")
        return [(int(r.url.path.rpartition("/")[2]), json.loads(r.content)) for r in patches]

    def answer(self, request):
        self.sent.append(request)
        last = request.url.path.rpartition("/")[2]
        if last == "books":
            page = int(request.url.params.get("page", 1))
            link = {"Link": f'</v1/books?page={page + 1}>; rel="next"'}
            books = list(self.books.values())[(page - 1) * PAGE : page * PAGE]
            return httpx2.Response(200, json=books, headers=link if page * PAGE < BOOKS else {})
        if (number := int(last)) not in self.books:
            return httpx2.Response(404, json={"message": "No such book."})
        if request.method == "PATCH":
            if number == 9:
                return httpx2.Response(409, json={"message": "It is being rebound."})
            self.books[number] |= json.loads(request.content)
            if number == 10:
                raise httpx2.ReadTimeout("No reply.")
        return httpx2.Response(200, json=self.books[number])


@pytest.fixture(scope="package")
def package(tmp_path_factory):
    return generate_into(tmp_path_factory.mktemp("library"), DOCUMENT)


@pytest.fixture
def library(package):
    return Library(package)


def functions_package(tmp_path_factory, source, name):
    """Yield the package of some Python functions, for a fixture."""
    folder = tmp_path_factory.mktemp("functions")
    package = generate_into(folder, source, name=name)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield package.module


def execute(code, program, **options):
    return json.loads(code.dispatch("run_code", {"code": program}, **options).output)


def running(*programs):
    """A model that runs these programs in one turn, and then answers."""
    return ScriptedModel(Turn(calls=[("run_code", {"code": code}) for code in programs]), "Done.")


def pause_writes(call):
    return True if call.read_only else toolcast.PAUSE
