"""A FastAPI application as a source, and its dependencies in plain functions."""

import asyncio
import importlib
from pathlib import Path

import httpx2
import pytest

from tests.functions.calling import call
from tests.support import generate_into, toolcast
from toolcast import SetupError

SERVICE = '''
from typing import Annotated
from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel

class Note(BaseModel):
    text: str

def current_user(login=Depends(HTTPBearer())) -> str:
    return login.credentials

app = FastAPI()
notes = APIRouter(prefix="/notes", tags=["notes"])

@notes.put("/{note_id}")
def saveNote(note_id: int, note: Note, user: Annotated[str, Depends(current_user)]):
    """Save a note."""
    return {"id": note_id, "text": note.text, "user": user}

@notes.get("/files/{name:path}", name="notes:file")
def read_file(name: str): ...

@app.get("/items", operation_id="list_items_get")
def chosen(): ...

@app.get("/custom", generate_unique_id_function=lambda route: "made_up")
def generated(): ...

@app.get("/private", include_in_schema=False)
def private(): ...

@app.websocket("/socket")
async def socket(websocket): ...

version = APIRouter(prefix="/v1")
version.include_router(notes)
app.include_router(version)
app.mount("/other", FastAPI())
'''
SMALL = "from fastapi import APIRouter, FastAPI\napp = FastAPI()\n"


@pytest.fixture
def application(write, importable):
    def generate(code, *flags, source="service.main:app"):
        write("service/__init__.py")
        write("service/main.py", code)
        return generate_into(importable, Path(source), *flags)

    return generate


@pytest.mark.parametrize("source", ["service.main:app", "service/main.py:app"])
def test_tools_are_named_after_functions_unless_a_route_has_an_id(application, source):
    package = application(SERVICE, source=source)
    assert list(package.definitions) == ["list_items_get", "made_up", "read_file", "save_note"]
    assert list(package.parameters("save_note")["properties"]) == ["note_id", "text"]
    assert package.read("manifest.json")["source"] == "service.main:app"
    assert "warning" not in package.printed


def test_a_call_goes_over_http_and_runs_the_dependencies(application):
    package = application(SERVICE, "--include", "tag:notes")
    transport = httpx2.ASGITransport(importlib.import_module("service.main").app)
    tools = package.module.toolset(
        base_url="http://127.0.0.1",
        async_http_client=httpx2.AsyncClient(transport=transport),
        credentials={"HTTPBearer": "reader"},
    )
    result = asyncio.run(tools.adispatch("save_note", '{"note_id": 7, "text": "Hi"}'))
    assert result.value == {"id": 7, "text": "Hi", "user": "reader"}


def test_an_application_with_no_server_asks_for_base_url(application):
    package = application(SERVICE)
    error = package.toolset().dispatch("made_up", "{}").error
    assert isinstance(error, SetupError) and "base_url" in str(error)
    assert package.sent == []


def test_an_applications_own_server_is_used(application):
    code = SERVICE.replace("app = FastAPI()", "app = FastAPI(servers=[{'url': 'http://[::1]/a'}])")
    assert str(application(code).round_trip({}, "made_up").url) == "http://[::1]/a/custom"


def test_functions_that_share_a_name_get_their_routes_as_suffixes(application):
    code = """
router = APIRouter()
@router.get("/")
def index(): ...
app.include_router(router, prefix="/cats")
app.include_router(router, prefix="/dogs")
@app.api_route("/ping", methods=["GET", "POST"])
def ping(): ...
"""
    package = application(SMALL + code)
    names = ["index_get_cats", "index_get_dogs", "ping_get_ping", "ping_post_ping"]
    assert list(package.definitions) == names
    assert "name-clash" in package.printed


def test_an_overlay_applies_to_an_application(application, write):
    overlay = """
        overlay: 1.0.0
        info: {title: Edits, version: "1"}
        actions:
          - target: $.paths['/v1/notes/{note_id}'].put
            update: {description: Keep a note.}
          - target: $.paths['/v1/notes/files/{name}'].get
            update: {operationId: download}
    """
    package = application(SERVICE, "--overlay", write("edits.yaml", overlay))
    assert "Keep a note." in package.definitions["save_note"]["description"]
    assert "download" in package.definitions


def test_lint_reads_an_application(write):
    write("linted.py", f"{SMALL}@app.get('/a')\ndef a(n: int = 'many'): ...")
    done = toolcast("lint", "linted:app")
    assert done.exit_code == 1
    assert "linted.py#/paths/~1a/get/parameters/0/schema/default" in done.output


@pytest.mark.parametrize(
    ("code", "source", "words"),
    [
        ("app.openapi = lambda: 1 / 0", "faulty:app", "openapi() of faulty:app failed with Zero"),
        ("app.openapi = dict", "faulty:app", "is not an OpenAPI document"),
        ("router = APIRouter()", "faulty:router", "FastAPI application named router. That is a"),
        ("", "faulty:app", "gives no tools"),
    ],
)
def test_an_application_that_cannot_be_read(write, code, source, words):
    write("faulty.py", SMALL + code)
    done = toolcast("generate", source, "-o", "out")
    assert done.exit_code == 2
    assert words in done.output


DEPENDENCIES = """
from __future__ import annotations
from typing import Annotated
from fastapi import Depends, Query, Security
from toolcast import Injected
def _login(): raise AssertionError("A dependency must not run.")
CurrentUser = Annotated[str, Depends(_login)]
"""


@pytest.mark.parametrize(
    "parameter",
    [
        "user: str = Depends(_login)",
        "user=Depends(_login)",
        "user: OnlyForCheckers | None = Security(_login, scopes=['a'])",
        "user: Injected[str] = Depends(_login)",
        "user: Annotated[OnlyForCheckers, Security(_login)]",
        "user: Annotated[dict, Depends()]",
        "user: CurrentUser",
    ],
)
def test_a_dependency_comes_from_the_context(functions, parameter):
    package = functions(f"{DEPENDENCIES}def f(*, n: int = Query(2), {parameter}): return [n, user]")
    assert list(package.parameters("f")["properties"]) == ["n"]
    assert call(package.toolset(context={"user": "me"}), "f") == [2, "me"]
    assert not package.toolset(context={"user": "me"}).dispatch("f", '{"user": "you"}').ok
    assert isinstance(package.toolset().dispatch("f", "{}").error, SetupError)


def test_a_dependency_may_have_a_real_default(functions):
    package = functions(f"{DEPENDENCIES}def f(user: CurrentUser = 'nobody'): return user")
    assert call(package.toolset(), "f") == "nobody"


def test_a_setting_may_hide_a_dependency(functions):
    package = functions(f"{DEPENDENCIES}def f(user: CurrentUser): return user", "--hide", "user")
    assert call(package.toolset(context={"user": "me"}), "f") == "me"


def test_a_package_that_took_a_dependency_for_a_default_never_passes_it(write, importable):
    """Release 0.1.0 wrote the same code for `Depends(...)` as for any other default."""
    code = DEPENDENCIES + "def f(user: str = {}): return user"
    package = generate_into(importable, code.format("object()"), name="released.py")
    write("released.py", code.format("Depends(_login)"))
    error = package.toolset().dispatch("f", "{}").error
    assert isinstance(error, SetupError) and "toolcast generate" in str(error)
