"""Binary results: their handles, uploads of them, and what each host shows a model."""

import asyncio
import base64
import json
from dataclasses import dataclass

import httpx2
import pytest
from pydantic import BaseModel

import toolcast
from tests.hosts.test_mcp import connected
from tests.results.support import fetch
from tests.support import generate_into, posting
from toolcast import File
from toolcast.testing import ScriptedModel, Turn

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 100
PDF = b"%PDF-1.7\n" + bytes(range(256))
FETCH = Turn(calls=[("fetch", {})])


@pytest.fixture(scope="module")
def uploads(tmp_path_factory):
    schema = {"properties": {"file": {"type": "string", "format": "binary"}}, "required": ["file"]}
    source = posting(schema, media_type="multipart/form-data")
    return generate_into(tmp_path_factory.mktemp("uploads"), source)


def downloading(api, data=PNG, media_type="image/png", status=200, **options):
    headers = {"Content-Type": media_type}
    return api.toolset(
        answer=lambda _: httpx2.Response(status, content=data, headers=headers), **options
    )


def upload(tools, handle, **options):
    return tools.dispatch("send", {"file": {"handle": handle}}, plain=True, **options)


def by_name(context):
    return context["user"]


def test_a_download_is_uploaded_through_another_toolset_by_its_user_alone(api, uploads):
    tools = toolcast.combine(downloading(api, user=by_name), uploads.toolset())
    binary = fetch(tools, context={"user": "a", "db": object()})["binary"]
    assert (binary["media_type"], binary["bytes"]) == ("image/png", len(PNG))
    assert "not the handle" in upload(tools, binary["handle"], context={"user": "b"}).output
    arguments = {"file": {"handle": binary["handle"]}}
    assert asyncio.run(tools.adispatch("send", arguments, plain=True, context={"user": "a"})).ok
    assert (
        b'filename="file.png"\r\nContent-Type: image/png\r\n\r\n' + PNG in uploads.sent[-1].content
    )


def test_a_download_keeps_its_media_type_under_a_name_that_tells_none(api, uploads):
    tools = toolcast.combine(downloading(api), uploads.toolset())
    file = {"handle": fetch(tools)["binary"]["handle"], "filename": "logo"}
    assert tools.dispatch("send", {"file": file}, plain=True).ok
    assert b'filename="logo"\r\nContent-Type: image/png' in uploads.sent[-1].content


def test_each_user_has_their_own_files(uploads):
    held = {"a": {"report": b"of a"}, "b": {}}
    tools = uploads.toolset(files=lambda context: held[context["user"]])
    assert not upload(tools, "report", context={"user": "b"}).ok
    assert upload(tools, "report", context={"user": "a"}).ok
    assert b"of a" in uploads.sent[-1].content


def test_downloads_share_the_bound_of_the_store(api, uploads):
    tools = toolcast.combine(downloading(api, bytes(25 * 2**20)), uploads.toolset())
    first, *_ = (fetch(tools)["binary"]["handle"] for _ in range(3))
    assert not upload(tools, first).ok


@pytest.mark.parametrize("value", [PNG, bytearray(PNG), File(PNG, "image/png")], ids=type)
def test_a_function_that_returns_a_file_spends_no_output_on_it(api, uploads, value):
    tools = toolcast.combine(api.toolset(handlers={"fetch": lambda: value}), uploads.toolset())
    result = tools.dispatch("fetch", "{}")
    binary = json.loads(result.output)["binary"]
    assert (result.value, binary["media_type"], len(result.output) < 100) == (
        value,
        "image/png",
        True,
    )
    assert upload(tools, binary["handle"]).ok


def test_a_few_bytes_stay_base64(api):
    assert fetch(api.toolset(handlers={"fetch": lambda: b"abc"})) == "YWJj"


def test_files_inside_a_value_are_described_where_they_are(api, uploads):
    @dataclass
    class Scan:
        page: bytes
        checksum: bytes

    class Letter(BaseModel):
        attachment: File

    value = [Scan(PNG, b"abc"), Letter(attachment=File(PDF, "application/pdf", "a.pdf"))]
    tools = toolcast.combine(api.toolset(handlers={"fetch": lambda: value}), uploads.toolset())
    scan, letter = fetch(tools)
    assert (scan["page"]["bytes"], scan["checksum"]) == (len(PNG), "YWJj")
    assert upload(tools, letter["attachment"]["handle"]).ok
    assert b'filename="a.pdf"' in uploads.sent[-1].content


def last_output(tools, api="responses"):
    model = ScriptedModel(FETCH, "Done.")
    toolcast.run(model.client(), tools, model="m", input="Go.", api=api)
    request = model.requests[1]
    return (
        request["input"][-1]["output"] if "input" in request else request["messages"][-1]["content"]
    )


def test_responses_shows_an_image_under_its_true_type_and_a_pdf(api):
    text, image = last_output(downloading(api, PNG, "application/octet-stream", media=True))
    assert "handle" in json.loads(text["text"])["binary"]
    url = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
    assert image == {"type": "input_image", "image_url": url}
    _, file = last_output(downloading(api, PDF, "application/pdf", media=True))
    assert (file["type"], file["filename"]) == ("input_file", "file.pdf")


@pytest.mark.parametrize(
    ("options", "api_name"),
    [
        ({}, "responses"),
        ({"media": True}, "chat"),
        ({"media": True, "data": b"\0<html>"}, "responses"),
        ({"media": True, "data": PNG + bytes(15_000_000)}, "responses"),
        ({"media": True, "status": 404}, "responses"),
    ],
    ids=["by default", "chat", "no image", "too large", "failed"],
)
def test_otherwise_the_model_gets_the_description(api, options, api_name):
    assert "binary" in json.loads(last_output(downloading(api, **options), api_name))


@pytest.mark.parametrize(
    ("data", "kinds"),
    [(PNG, ["text", "image"]), (PDF, ["text", "document"]), (PNG + bytes(4_000_000), None)],
    ids=["image", "pdf", "too large"],
)
def test_anthropic_shows_what_is_within_its_limits(api, data, kinds):
    block = {"type": "tool_use", "id": "1", "name": "fetch", "input": {}}
    message = {
        "type": "message",
        "role": "assistant",
        "content": [block],
        "stop_reason": "tool_use",
    }
    content = downloading(api, data, media=True).answer(message)[0]["content"]
    if kinds:
        assert [part["type"] for part in content] == kinds
        assert base64.b64decode(content[1]["source"]["data"]) == data
    else:
        assert "binary" in json.loads(content)


def test_mcp_shows_what_fits_in_a_message(api):
    def content(data):
        server = toolcast.mcp.server(downloading(api, data, media=True))
        return connected(server, lambda client: client.call_tool("fetch", {})).content

    assert base64.b64decode(content(PNG)[1].data) == PNG
    assert base64.b64decode(content(PDF)[1].resource.blob) == PDF
    assert [block.type for block in content(PNG + bytes(700_000))] == ["text"]
