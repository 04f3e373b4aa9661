"""Renders the files of a generated package, for `generate`, `check` and the golden test."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import jinja2

from toolcast.dialects.strict import OPENAI
from toolcast.package.manifest import FORMAT, write_manifest
from toolcast.package.model import (
    REPLIES_FILE,
    ArgumentSpec,
    FunctionToolSpec,
    HttpToolSpec,
    OtherBodyFields,
    PackageSpec,
    ToolSpec,
)
from toolcast.schema.view import NamedSchemas
from toolcast_gen.build import Build, Built
from toolcast_gen.emit.output import GENERATOR, HEADER
from toolcast_gen.emit.replies import reply_shapes
from toolcast_gen.emit.stubs import PackageStubs, Stub
from toolcast_gen.model import OperationTool, PythonTool
from toolcast_gen.text import code


def package_files(build: Build) -> dict[str, str]:
    """Return the text of each file of the package, by file name."""
    stubs = PackageStubs(build)
    header = f"{HEADER} from {code.comment(build.source.name)}. Do not edit."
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
    typed = (
        "arguments and results" if any(stub.result_type for stub in stubs.stubs) else "arguments"
    )
    if types := stubs.types.module(f'{header}\n"""The types of the stubs\' {typed}."""'):
        files["types.py"] = types
    files["responses.json"] = _json(definitions)
    files["chat.json"] = _json(list(map(OPENAI.chat_definition, definitions)))
    files["manifest.json"] = _json(write_manifest(_package_spec(build, stubs.stubs)))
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
    environment.filters |= {"literal": code.string, "docstring": code.docstring}
    return environment


def _json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _package_spec(build: Build, stubs: list[Stub]) -> PackageSpec:
    pairs = zip(build.tools, stubs, strict=True)
    return PackageSpec(
        generator=GENERATOR,
        source=build.source.name,
        tools=[_tool_spec(built, stub, build.named_schemas) for built, stub in pairs],
        skipped=build.skipped,
        schemes=build.source.schemes,
        named_schemas=build.named_schemas,
    )


def _tool_spec(built: Built, stub: Stub, named_schemas: NamedSchemas) -> ToolSpec:
    tool, lowered = built.tool, built.lowered
    in_stub = {}
    for argument, parameter in zip(tool.arguments, stub.parameters, strict=True):
        is_others = isinstance(argument.place, OtherBodyFields)
        text = argument.schema.get("description", "") if is_others else ""
        in_stub[argument.name] = ArgumentSpec(argument.name, parameter.name, argument.place, text)
    kind: Callable[..., ToolSpec]
    if isinstance(tool, OperationTool):
        kind = partial(HttpToolSpec, route=tool.route, tags=tool.tags)
    else:
        assert isinstance(tool, PythonTool)
        kind = partial(FunctionToolSpec, function=tool.function)
    return kind(
        name=tool.name,
        origin=tool.origin,
        description=lowered.description,
        read_only=tool.read_only,
        stub=stub.name,
        arguments=[in_stub[argument.name] for argument in tool.model_arguments],
        schema=tool.schema,
        plan=lowered.plan,
        source_schema=tool.source_schema or tool.schema,
        named_schemas=named_schemas,
        supplied=[
            replace(v, argument=v.argument and in_stub[v.argument.name]) for v in tool.supplied
        ],
        abridged=lowered.abridged,
        fields=tool.fields,
        result_type=stub.result_type,
        deprecated=tool.deprecated,
        metadata=tool.metadata,
    )
