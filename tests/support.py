"""Drives the product as a user does: through its command and a generated package."""

import importlib.util
import json
import sys
import textwrap
from contextlib import chdir
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path

import httpx2
import jsonschema_rs
from click.testing import CliRunner

from toolcast_gen.cli import main

ROOT = Path(__file__).parent.parent
HELPDESK = ROOT / "specs" / "helpdesk.yaml"

_numbers = count()


def toolcast(*arguments, input=None):
    """Run the command in this process. A traceback fails the test."""
    words = [str(argument) for argument in arguments]
    return CliRunner().invoke(
        main, words, input=input, catch_exceptions=False, prog_name="toolcast"
    )


def document(paths, *, version="3.1.0", **rest):
    """An OpenAPI document whose server is on loopback."""
    head = {"openapi": version, "info": {"title": "Test", "version": "1"}}
    return {**head, "servers": [{"url": "http://127.0.0.1/v1"}], "paths": paths, **rest}


def posting(schema, *, media_type="application/json", required=True, schemas=None, **rest):
    """A document with one operation, `send`, whose body has this schema."""
    body = {"required": required, "content": {media_type: {"schema": schema}}}
    operation = {"operationId": "send", "requestBody": body, "responses": {}}
    return document({"/things": {"post": operation}}, components={"schemas": schemas or {}}, **rest)


def write_source(folder, source, name=None):
    """Save a dict as JSON and text as YAML, unless `name` says otherwise."""
    if isinstance(source, Path):
        return source
    is_text = isinstance(source, str)
    path = folder / (name or ("api.yaml" if is_text else "api.json"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source) if is_text else json.dumps(source), encoding="utf-8")
    return path


@dataclass
class Configured:
    """A source with some lines of toolcast.toml, for a key that has no flag."""

    source: object
    lines: str


def generate_into(folder, source, *flags, name=None):
    output = folder / f"package_{next(_numbers)}"
    if isinstance(source, Configured):
        file = write_source(folder, source.source, name)
        head = f"[[toolsets]]\nsource = '{file}'\noutput = '{output}'\n"
        write_source(folder, head + source.lines, "toolcast.toml")
        with chdir(folder):
            done = toolcast("generate", *flags)
    else:
        done = toolcast("generate", write_source(folder, source, name), "-o", output, *flags)
    assert done.exit_code == 0, done.output
    return Package(output, done.output)


@dataclass
class Package:
    folder: Path
    printed: str = ""
    sent: list[httpx2.Request] = field(default_factory=list)

    def read(self, name):
        return json.loads((self.folder / name).read_bytes())

    @cached_property
    def definitions(self):
        return {tool["name"]: tool for tool in self.read("responses.json")}

    def parameters(self, name="send"):
        return self.definitions[name]["parameters"]

    @cached_property
    def module(self):
        spec = importlib.util.spec_from_file_location(self.folder.name, self.folder / "__init__.py")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def toolset(self, *instance, answer=None, **options):
        """A toolset that opens no socket. Its requests go to `sent`, and `answer` replies."""

        def record(request):
            self.sent.append(request)
            return answer(request) if answer else httpx2.Response(200, json={})

        client = httpx2.Client(transport=httpx2.MockTransport(record))
        return self.module.toolset(*instance, **{"http_client": client, **options})

    def round_trip(self, call, name="send", **options):
        """Assert that a call is lossless, and return the request that it makes."""
        tools = self.toolset(**options)
        plain = next(tool for tool in tools.mcp_tools() if tool["name"] == name)["inputSchema"]
        for is_plain, schema in [(True, plain), (False, self.parameters(name))]:
            arguments = tools.encode(name, call, plain=is_plain)
            jsonschema_rs.Draft202012Validator(schema).validate(arguments)
            decoded = tools.decode(name, json.dumps(arguments), plain=is_plain)
            assert as_json(decoded) == as_json(call)
        result = tools.dispatch(name, json.dumps(arguments))
        assert result.ok, result.output
        return self.sent[-1]

    def refusal(self, arguments, name="send", **options):
        """Assert that these arguments send nothing, and return the error that the model reads."""
        before = len(self.sent)
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        result = self.toolset(**options).dispatch(name, text)
        assert not result.ok
        assert len(self.sent) == before
        return json.loads(result.output)["error"]


def as_json(value):
    """For comparing, since Python holds that True equals 1."""
    return json.dumps(value, sort_keys=True)
