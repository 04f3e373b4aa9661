"""Static types for the arguments and the results of OpenAPI stubs.

Schemas are reduced to what a static type can express. Those that need a class or an alias go to
datamodel-code-generator, which writes `types.py`. Each type is named here after its own path, so
that adding an operation never renames the types of another.
"""

import json
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from toolcast.package.model import OtherBodyFields
from toolcast.schema.view import (
    DEFS_PREFIX,
    NEVER,
    NULL,
    Schema,
    inline_branches,
    referred_name,
    subschemas,
)
from toolcast_gen.build import Build
from toolcast_gen.diagnostics import Place
from toolcast_gen.model import Argument, OperationTool, Tool
from toolcast_gen.schemas.flat import SchemaName, other_values
from toolcast_gen.sources.openapi.bodies import FILE
from toolcast_gen.text import code, naming
from toolcast_gen.text.code import WIDTH

_BUILT_IN = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "null": "None",
}
_RESERVED = "Any Literal NotRequired TypeAlias TypedDict Optional Union None True False".split()
_MAX_INLINE = 56  # Characters. A longer annotation gets an alias.


class TypePath(NamedTuple):
    """Where a type is: in a tool or a named schema, and at which steps inside it."""

    # A named schema differs in a request and in a reply, so each side has two kinds.
    kind: Literal["tool", "definition", "result", "reply"]
    name: str
    steps: tuple[str, ...] = ()

    @property
    def is_in_reply(self) -> bool:
        return self.kind in ("result", "reply")

    def then(self, *steps: str) -> "TypePath":
        return self._replace(steps=(*self.steps, *steps))

    def hash(self) -> str:
        """Return the suffix for a name that clashes. Users import such names, so it is fixed."""
        return naming.short_hash(repr((f"{self.kind} {self.name}", *self.steps)), 6).upper()


class Types:
    """The annotations of the stubs' parameters and results, and the `types.py` that they use.

    It works on simplified schemas, which have only what a type can express. Their `$ref` holds a
    `TypePath`, since names are chosen last, when every clash is known.
    """

    def __init__(self, build: Build) -> None:
        self._build = build
        self._schemas: dict[TypePath, Schema] = {}  # Each needs a class or an alias.
        self._names: dict[TypePath, str] = {}
        self._waiting: list[TypePath] = []  # Named schemas yet to be simplified.
        self._files: set[TypePath] = set()  # The classes that describe an uploaded file.
        self._arguments: dict[tuple[str, str], Schema] = {}  # By tool and argument.
        self._uploads: dict[tuple[str, str], Schema] = {}  # Those with files, without an alias.
        self._results: dict[str, Schema] = {}  # By tool.
        tools = [built.tool for built in build.tools if isinstance(built.tool, OperationTool)]
        for tool in tools:
            for argument in tool.arguments:
                others = ["others"] if isinstance(argument.place, OtherBodyFields) else []
                path = TypePath("tool", tool.name, (*argument.place.keys, *others))
                simple = self._simplify(argument.schema, path)
                key = (tool.name, argument.name)
                self._arguments[key] = self._aliased_if_long(simple, path.then("argument"))
                if self._holds_files(simple):
                    self._uploads[key] = simple
        self._simplify_named(build.named_schemas)
        self._name_new(warn=True)
        # Results are named afterwards, so that asking for them renames no argument's type.
        for tool in tools if build.result_types else ():
            if tool.reply:
                path = TypePath("result", tool.name)
                simple = self._simplify(tool.reply.schema, path)
                self._results[tool.name] = self._aliased_if_long(simple, path.then("value"))
                self._simplify_named(tool.reply.named_schemas)
        self._name_new(warn=False)

    def for_handler(self, tool: Tool, argument: Argument) -> str:
        """Return the annotation of an argument as a model gives it."""
        return self._annotation(self._arguments[tool.name, argument.name])

    def for_stub(self, tool: Tool, argument: Argument) -> str:
        """Return the annotation of a stub's parameter, which also takes local files."""
        if upload := self._uploads.get((tool.name, argument.name)):
            return self._annotation(upload, local_files=True)
        return self.for_handler(tool, argument)

    def for_result(self, tool: Tool) -> str | None:
        """Return the annotation of a successful reply's body, or None if it could be anything."""
        if not tool.reply or tool.name not in self._results:
            return None
        simple = self._results[tool.name]
        members = [self._annotation(member) for member in simple.get("anyOf", [simple])]
        if members == ["Any"]:
            return None
        members += ["str", "bytes"] if tool.reply.may_be_other else []
        members += ["None"] if tool.reply.may_be_empty else []
        return " | ".join(sorted(dict.fromkeys(members), key=lambda member: member == "None"))

    def module(self, header: str) -> str | None:
        """Return the text of `types.py`, or None if nothing needs a type of its own."""
        schemas = {
            self._names[path]: self._linked(simple) for path, simple in self._schemas.items()
        }
        return _types_module(dict(sorted(schemas.items())), header) if schemas else None

    def _holds_files(self, simple: Schema) -> bool:
        """Say whether a value is a file, or a union, a list or a map that has one."""
        return simple.get("$ref") in self._files or any(map(self._holds_files, subschemas(simple)))

    def _annotation(self, simple: Schema, *, local_files: bool = False) -> str:
        """Write a simplified schema as an annotation. An unnamed type has a draft name."""
        local_files = local_files and self._holds_files(simple)
        if path := simple.get("$ref"):
            name = f"types.{self._names.get(path) or _preferred_name(path)}"
            return f"Path | bytes | {name}" if local_files else name
        if "enum" in simple:
            return f"Literal[{', '.join(map(code.literal, simple['enum']))}]"
        inside = [self._annotation(child, local_files=local_files) for child in subschemas(simple)]
        if "items" in simple:  # Unlike `list`, `Sequence` lets a caller pass a `list[Path]`.
            return f"{'Sequence' if local_files else 'list'}[{inside[0]}]"
        if "additionalProperties" in simple:
            return f"{'Mapping' if local_files else 'dict'}[str, {inside[0]}]"
        return " | ".join(dict.fromkeys(inside)) or _BUILT_IN.get(simple.get("type", ""), "Any")

    def _aliased_if_long(self, simple: Schema, alias: TypePath) -> Schema:
        """Declare an alias for a schema if its annotation is too long for a signature."""
        is_long = "$ref" not in simple and len(self._annotation(simple)) > _MAX_INLINE
        return self._declare(alias, simple) if is_long else simple

    def _simplify_named(self, named_schemas: Mapping[str, Schema]) -> None:
        """Simplify the named schemas met so far. Their chains are too long for recursion."""
        while self._waiting:
            path = self._waiting.pop()
            simple = self._simplify(named_schemas[path.name], path)
            if simple != {"$ref": path}:
                self._schemas[path] = simple

    def _declare(self, path: TypePath, simple: Schema) -> Schema:
        self._schemas[path] = simple
        return {"$ref": path}

    def _simplify(self, schema: Schema, path: TypePath) -> Schema:
        """Reduce a schema to what a type can express. Each object in it becomes a class."""
        if name := referred_name(schema):
            target = TypePath("reply" if path.is_in_reply else "definition", name)
            if target not in self._schemas:
                self._schemas[target] = {}
                self._waiting.append(target)
            return {"$ref": target}
        if "anyOf" in schema:
            return self._union(inline_branches(schema), path)
        kind = schema.get("type")
        if kind == "array":
            items = {} if "prefixItems" in schema else schema.get("items", {})
            return {"type": kind, "items": self._simplify(items, path.then("item"))}
        if kind == "object":
            return self._object(schema, path)
        if kind in ("string", "integer", "boolean") and "enum" in schema:
            return {"type": kind, "enum": schema["enum"]}
        return {"type": kind} if kind in _BUILT_IN else {}

    def _union(self, branches: list[Schema], path: TypePath) -> Schema:
        containers = sum(branch.get("type") in ("object", "array") for branch in branches)
        numbered = containers > 1 or not path.steps  # The alias takes the schema's name.
        members = [
            self._simplify(branch, path.then(f"option {index}") if numbered else path)
            for index, branch in enumerate(branches, start=1)
        ]
        values = [value for member in members for value in member.get("enum", ())]
        distinct = list({repr(value): value for value in values}.values())  # In Python, True == 1.
        literal = [{"enum": distinct}] if distinct else []
        others = {repr(member): member for member in members if "enum" not in member}
        members = sorted([*literal, *others.values()], key=lambda member: member == NULL)
        return {"anyOf": members} if members[1:] else members[0]

    def _object(self, schema: Schema, path: TypePath) -> Schema:
        declared = {k: v for k, v in schema.get("properties", {}).items() if v != NEVER}
        if not declared:
            values = self._simplify(other_values(schema) or {}, path.then("value"))
            return {"type": "object", "additionalProperties": values}
        if declared == FILE["properties"]:
            self._files.add(path)
        properties = {key: self._simplify(child, path.then(key)) for key, child in declared.items()}
        required = [key for key in schema.get("required", ()) if key in declared]
        simple = {"type": "object", "properties": properties, "required": required}
        return self._declare(path, simple)

    def _linked(self, simple: Schema) -> Schema:
        """Replace the path in each reference with the final name of its type."""
        linked = dict(simple)
        if "$ref" in simple:
            linked["$ref"] = DEFS_PREFIX + self._names[simple["$ref"]]
        if "anyOf" in simple:
            linked["anyOf"] = [self._linked(member) for member in self._members(simple)]
        if "properties" in simple:
            linked["properties"] = {k: self._linked(v) for k, v in simple["properties"].items()}
        for keyword in ("items", "additionalProperties"):
            if keyword in simple:
                linked[keyword] = self._linked(simple[keyword])
        return linked

    def _members(self, union: Schema) -> list[Schema]:
        """List a union's members, opening each alias that itself has aliases of unions as members.

        The library follows every route through such aliases, which would take exponential time.
        """
        found: dict[str, Schema] = {}
        opened = set()
        pending = union["anyOf"][::-1]
        while pending:
            member = pending.pop()
            if not any(map(self._union_behind, inner := self._union_behind(member))):
                found[repr(member)] = member
            elif member["$ref"] not in opened:
                opened.add(member["$ref"])
                pending += reversed(inner)
        return sorted(found.values(), key=lambda member: member == NULL)

    def _union_behind(self, simple: Schema) -> list[Schema]:
        """Return the members of the union that a reference stands for, or else nothing."""
        target = self._schemas[simple["$ref"]] if "$ref" in simple else {}
        return [target] if "$ref" in target else target.get("anyOf", [])

    def _name_new(self, *, warn: bool) -> None:
        """Name the unnamed types. Those that would share a name each get a hash of their path."""
        preferred = {p: _preferred_name(p) for p in self._schemas if p not in self._names}
        counts = Counter([*preferred.values(), *self._names.values()])
        owners = Counter(name for name, *_ in {(n, p.kind, p.name) for p, n in preferred.items()})
        for path, name in preferred.items():
            self._names[path] = name + path.hash() if counts[name] > 1 else name
            if warn and owners[name] > 1:
                message = f"Several types want the name {name}, so each has a suffix."
                self._build.diagnostics.warn(
                    "type-name-clash", Place(self._build.source.name), message
                )


def _types_module(schemas: dict[str, Schema], header: str) -> str:
    """Have datamodel-code-generator write a TypedDict or an alias for each named schema."""
    import datamodel_code_generator as library  # Imported on use: it takes half a second.

    # In a class statement, Python would respell the keys `__typename` and `ﬁle`. The library writes
    # `TypedDict("X", {...})` only for a key that is no identifier, so these get a prefix for now.
    prefix, text = "?", json.dumps(schemas)
    while prefix in text or prefix in header:
        prefix += "?"

    def spelled(key: str) -> str:
        is_respelled = key.isidentifier() and (key.startswith("__") or not key.isascii())
        return prefix + key if is_respelled else key

    for schema in schemas.values():
        if "properties" in schema:
            schema["properties"] = {spelled(k): v for k, v in schema["properties"].items()}
            schema["required"] = list(map(spelled, schema["required"]))
    source = library.generate(
        {"$defs": schemas},
        input_file_type=library.InputFileType.JsonSchema,
        output_model_type=library.DataModelType.TypingTypedDict,
        target_python_version=library.PythonVersion.PY_311,
        custom_file_header=header,
        formatters=[library.Formatter.BUILTIN],
        builtin_format_line_length=WIDTH,
        use_double_quotes=True,
        settings_path=Path(Path.cwd().anchor),  # Or it would follow the project's pyproject.toml.
        allow_remote_refs=False,
        custom_class_name_generator=str,  # The names are final.
        special_field_name_prefix="",  # Or `_id` would become `field_id`.
        enum_field_as_literal=library.LiteralType.All,
        keep_model_order=True,
        keep_self_referencing_array_items=True,
        skip_root_model=True,
        strict_nullable=True,
        use_closed_typed_dict=False,
    )
    source = str(source).replace(prefix, "") + "\n"
    # The library leaves invisible characters in a key, where they could mislead a reviewer.
    source = re.sub(r"[^\n -~]", lambda found: code.string(found[0])[1:-1], source)
    if re.search(r"(?m)^from typing import .*Union", source):  # `int | "Node"` would fail.
        return source.replace(header, f"{header}\n# ruff: noqa: UP007", 1)
    return source


def _preferred_name(path: TypePath) -> str:
    owner = SchemaName.parse(path.name)
    steps = ("result", *path.steps) if path.is_in_reply else path.steps
    name = naming.pascal(owner.title) + owner.hash.upper() + "".join(map(naming.pascal, steps))
    return name if name[:1].isalpha() and name not in _RESERVED else f"Type{name}"
