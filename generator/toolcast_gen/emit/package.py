"""Renders the files of a generated package, for `generate`, `check` and the golden test."""

import json
from functools import cache
from typing import Any

import jinja2

from toolcast.dialects.strict import OPENAI
from toolcast.package.manifest import FORMAT, Manifest, StoredArgument, StoredTool, StoredWithheld
from toolcast.package.model import OtherBodyFields, SuppliedValue
from toolcast.package.replies import REPLIES_FILE
from toolcast_gen.build import Build, Built
from toolcast_gen.emit.output import GENERATOR, HEADER
from toolcast_gen.emit.replies import reply_shapes
from toolcast_gen.emit.stubs import PackageStubs, Stub
from toolcast_gen.model.tools import OperationTool, PythonTool
from toolcast_gen.text import literals


def package_files(build: Build) -> dict[str, str]:
    """Return the text of each file of the package, by file name."""
    stubs = PackageStubs(build)
    header = f"{HEADER} from {literals.comment(build.source.name)}. Do not edit."
    values = {"header": header, "title": build.source.title, "format": FORMAT, "package": stubs}
    definitions = [built.lowered.definition for built in build.tools]
    files = {
        name: _templates().get_template(f"{template}.jinja").render(values)
        for name, template in {
            ".gitattributes": "gitattributes",
            "__init__.py": "init.py",
            "handlers.py": "handlers.py",
            "stubs.py": "stubs.py",
        }.items()
    }
    of = "arguments and results" if any(stub.result_type for stub in stubs.stubs) else "arguments"
    if types := stubs.types.module(f'{header}\n"""The types of the stubs\' {of}."""'):
        files["types.py"] = types
    files["responses.json"] = _json(definitions)
    files["chat.json"] = _json([OPENAI.chat_definition(one) for one in definitions])
    files["manifest.json"] = _json(_manifest(build, stubs.stubs))
    if shapes := reply_shapes(built.tool for built in build.tools):
        files[REPLIES_FILE] = _json(shapes)
    return files


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("toolcast_templates", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"literal": literals.string, "docstring": literals.docstring}
    return environment


def _json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _manifest(build: Build, stubs: list[Stub]) -> Manifest:
    return {
        "format": FORMAT,
        "generator": GENERATOR,
        "source": build.source.name,
        "tools": [_entry(built, stub) for built, stub in zip(build.tools, stubs, strict=True)],
        "skipped": build.skipped,
        "schemes": build.source.schemes,
        "definitions": build.named_schemas,
    }


def _entry(built: Built, stub: Stub) -> StoredTool:
    tool = built.tool
    arguments = []
    for argument, parameter in zip(tool.arguments, stub.parameters, strict=True):
        written: StoredArgument = {
            "name": argument.name,
            "parameter": parameter.name,
            "at": [*argument.place.keys],
        }
        if isinstance(argument.place, OtherBodyFields):
            written["spread"] = True
            written["description"] = argument.schema.get("description", "")
        for value in tool.supplied:
            if value.argument and value.context_key and value.argument.name == argument.name:
                written["context"] = value.context_key
        arguments.append(written)
    entry: StoredTool = {
        "name": tool.name,
        "source": tool.origin,
        "description": built.lowered.description,
        "read_only": tool.read_only,
        "stub": stub.name,
        "arguments": arguments,
        "schema": tool.schema,
        "plan": built.lowered.plan,
    }
    if built.lowered.abridged:
        entry["abridged"] = built.lowered.abridged
    if withheld := [_withheld(value) for value in tool.supplied if not value.argument]:
        entry["withheld"] = withheld
    if tool.source_schema:
        entry["source_schema"] = tool.source_schema
    if tool.fields:
        entry["fields"] = tool.fields
    if stub.result_type:
        entry["result_type"] = stub.result_type
    if tool.deprecated:
        entry["deprecated"] = True
    if tool.metadata:
        entry["metadata"] = tool.metadata
    if isinstance(tool, OperationTool):
        if tool.tags:
            entry["tags"] = tool.tags
        entry["route"] = tool.route
    if isinstance(tool, PythonTool):
        entry["function"] = tool.function
    return entry


def _withheld(value: SuppliedValue) -> StoredWithheld:
    stored: StoredWithheld = {"path": value.path, "at": [*value.keys]}
    if value.pin is not None:
        stored["pin"] = value.pin
    if value.context_key is not None:
        stored["context"] = value.context_key
    return stored
