"""Renders the files of a generated package, for `generate`, `check` and the golden test."""

import json
import re
from contextlib import suppress
from functools import cache
from typing import Any

import jinja2
from pydantic_core import to_json

from toolcast.dialects.strict import OPENAI
from toolcast.package.manifest import FORMAT, Manifest, StoredArgument, StoredTool, StoredWithheld
from toolcast.package.model import OtherBodyFields, WithheldValue
from toolcast_gen.build import Build, Built
from toolcast_gen.emit import type_library
from toolcast_gen.emit.output import GENERATOR, HEADER
from toolcast_gen.emit.package_stubs import PackageStubs
from toolcast_gen.emit.stubs import Stub
from toolcast_gen.model.tools import OperationTool, PythonTool
from toolcast_gen.text import literals

# The two encoders write very large and very small floats differently: 1e-7 against 1e-07.
_FLOATS_THAT_DIFFER = (re.compile(r"e[+-]?\d+,?\n"), re.compile(r"0\.0000\d+,?\n"))


def package_files(build: Build, *, is_last: bool = False) -> dict[str, str]:
    """Return the text of each file of the package, by file name.

    `is_last` says that this process will render no other package.
    """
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
    if types := stubs.types.source():
        of = "arguments and results" if any(one.result_type for one in stubs.stubs) else "arguments"
        files["types.py"] = f'{header}\n"""The types of the stubs\' {of}."""\n\n{types}'
    if is_last:  # This frees the helper's memory before the JSON files need the most.
        type_library.stop_helper()
    files["responses.json"] = _json(definitions)
    files["chat.json"] = _json([OPENAI.chat_definition(one) for one in definitions])
    files["manifest.json"] = _json(_manifest(build, stubs.stubs))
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
    """Write what `json.dumps(indent=2)` writes. pydantic's encoder is ten times as fast."""
    with suppress(ValueError):  # It refuses a lone surrogate, and very deep nesting.
        text = to_json(value, indent=2).decode()
        if not any(pattern.search(text) for pattern in _FLOATS_THAT_DIFFER):
            return text + "\n"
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
        if argument.context_key is not None:
            written["context"] = argument.context_key
        arguments.append(written)
    entry: StoredTool = {
        "name": tool.name,
        "source": tool.origin,
        "description": built.lowered.definition["description"],
        "read_only": tool.read_only,
        "stub": stub.name,
        "arguments": arguments,
        "schema": tool.schema,
        "plan": built.lowered.plan,
    }
    if tool.withheld:
        entry["withheld"] = [_withheld(value) for value in tool.withheld]
    if tool.source_schema:
        entry["source_schema"] = tool.source_schema
    if tool.fields:
        entry["fields"] = tool.fields
    if stub.result_type:
        entry["result_type"] = stub.result_type
    if tool.metadata:
        entry["metadata"] = tool.metadata
    if isinstance(tool, OperationTool):
        if tool.tags:
            entry["tags"] = tool.tags
        entry["route"] = tool.route
    if isinstance(tool, PythonTool):
        entry["function"] = tool.function
    return entry


def _withheld(value: WithheldValue) -> StoredWithheld:
    stored: StoredWithheld = {"path": value.path, "at": [*value.keys]}
    if value.pin is not None:
        stored["pin"] = value.pin
    if value.context_key is not None:
        stored["context"] = value.context_key
    return stored
