"""Static types for the arguments of OpenAPI stubs.

datamodel-code-generator writes `types.py`. It is slow for a large API, so it gets only the schemas
that need a class or an alias, stripped of all that a static type cannot say. Names are given here,
from a type's own place alone, so that one operation's types never rename another's.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from toolcast.json.schemas import DEFINITION_PREFIX, Schema, referred_name
from toolcast_gen.build import Build
from toolcast_gen.emit import literals
from toolcast_gen.emit.lines import WIDTH
from toolcast_gen.model.diagnostics import Place
from toolcast_gen.model.tools import Argument, OperationTool, Tool
from toolcast_gen.schemas.flat import NEVER, NULL
from toolcast_gen.schemas.names import SchemaName
from toolcast_gen.text import naming

_BUILT_IN = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "null": "None",
}
_IMPORTED = {
    "Any",
    "Literal",
    "NotRequired",
    "Optional",
    "TypeAlias",
    "TypedDict",
    "Union",
    "None",
    "True",
    "False",
}
_MAX_INLINE = 56  # Characters. A longer annotation gets an alias.
# The library renames a key such as `_id` in a class, and keeps all keys of a TypedDict in call
# form. This mark on such a key forces that form, and is taken out again afterwards.
_KEEP = "<keep>"

Origin = tuple[str, ...]
"""A tool or a definition, then the way down to a schema in it."""


@dataclass
class Types:
    build: Build
    _schemas: dict[Origin, Schema] = field(default_factory=dict)  # Each refers to others by origin.
    _arguments: dict[tuple[str, str], Schema] = field(default_factory=dict)
    _names: dict[Origin, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for built in self.build.tools:
            for argument in built.tool.arguments if isinstance(built.tool, OperationTool) else ():
                origin = (f"tool {built.tool.name}", *argument.at, *["others"] * argument.spread)
                bare = self._bare(argument.schema, origin)
                if "$ref" not in bare and len(_spell(bare, _wanted_name)) > _MAX_INLINE:
                    bare = self._declare((*origin, "argument"), bare)
                self._arguments[built.tool.name, argument.name] = bare
        self._name_all()

    def annotation(self, tool: Tool, argument: Argument) -> str:
        return _spell(self._arguments[tool.name, argument.name], self._names.__getitem__)

    def source(self) -> str:
        """Return the body of `types.py`, which is empty if no argument needs a type of its own."""
        if not self._schemas:
            return ""
        ordered = sorted(self._schemas, key=self._names.__getitem__)
        definitions = {
            self._names[origin]: self._linked(self._schemas[origin]) for origin in ordered
        }
        return _typed_dicts(definitions).replace(_KEEP, "")

    def _declare(self, origin: Origin, bare: Schema) -> Schema:
        self._schemas[origin] = bare
        return {"$ref": origin}

    def _bare(self, schema: Schema, origin: Origin) -> Schema:
        if name := referred_name(schema):
            target = (f"definition {name}",)
            if target not in self._schemas:
                self._schemas[target] = {}  # It may refer to itself.
                bare = self._bare(self.build.named_schemas[name], target)
                if bare != {"$ref": target}:
                    self._schemas[target] = bare
            return {"$ref": target}
        if "anyOf" in schema:
            return self._union(_opened(schema), origin)
        kind = schema.get("type")
        if kind == "array":
            items = {} if "prefixItems" in schema else schema.get("items", {})
            return {"type": kind, "items": self._bare(items, (*origin, "item"))}
        if kind == "object":
            return self._object(schema, origin)
        if kind in ("string", "integer", "boolean") and "enum" in schema:
            return {"type": kind, "enum": schema["enum"]}
        return {"type": kind} if kind in _BUILT_IN else {}

    def _union(self, branches: list[Schema], origin: Origin) -> Schema:
        containers = sum(branch.get("type") in ("object", "array") for branch in branches)
        numbered = containers > 1 or len(origin) == 1  # A definition's own name is its alias's.
        members = [
            self._bare(branch, (*origin, f"option {index}") if numbered else origin)
            for index, branch in enumerate(branches, start=1)
        ]
        values = [value for member in members for value in member.get("enum", ())]
        distinct = list({repr(value): value for value in values}.values())  # As True == 1.
        literal = [{"enum": distinct}] if distinct else []
        others = {repr(member): member for member in members if "enum" not in member}
        members = sorted([*literal, *others.values()], key=lambda member: member == NULL)
        return {"anyOf": members} if members[1:] else members[0]

    def _object(self, schema: Schema, origin: Origin) -> Schema:
        declared = {k: v for k, v in schema.get("properties", {}).items() if v != NEVER}
        if not declared:
            values = self._bare(schema.get("additionalProperties") or {}, (*origin, "value"))
            return {"type": "object", "additionalProperties": values}
        keys = {key: key if _is_safe_key(key) else _KEEP + key for key in declared}
        properties = {
            keys[key]: self._bare(child, (*origin, key)) for key, child in declared.items()
        }
        required = [keys[key] for key in schema.get("required", ())]
        return self._declare(
            origin, {"type": "object", "properties": properties, "required": required}
        )

    def _linked(self, bare: Schema) -> Schema:
        linked = dict(bare)
        if "$ref" in bare:
            linked["$ref"] = DEFINITION_PREFIX + self._names[bare["$ref"]]
        if "anyOf" in bare:
            linked["anyOf"] = [self._linked(branch) for branch in bare["anyOf"]]
        if "properties" in bare:
            linked["properties"] = {k: self._linked(v) for k, v in bare["properties"].items()}
        for keyword in ("items", "additionalProperties"):
            if keyword in bare:
                linked[keyword] = self._linked(bare[keyword])
        return linked

    def _name_all(self) -> None:
        wanted = {origin: _wanted_name(origin) for origin in self._schemas}
        counts = Counter(wanted.values())
        owners = Counter(name for name, _ in {(name, origin[0]) for origin, name in wanted.items()})
        for origin, name in wanted.items():
            suffix = naming.digest(repr(origin), 6).upper() if counts[name] > 1 else ""
            self._names[origin] = name + suffix
            if owners[name] > 1:
                message = f"Several types want the name {name}, so each has a suffix."
                self.build.diagnostics.warn(
                    "type-name-clash", Place(self.build.source.name), message
                )


def _wanted_name(origin: Origin) -> str:
    owner = SchemaName.parse(origin[0].partition(" ")[2])
    name = naming.pascal(owner.title) + owner.hash.upper() + "".join(map(naming.pascal, origin[1:]))
    return name if name[:1].isalpha() and name not in _IMPORTED else f"Type{name}"


def _opened(schema: Schema) -> list[Schema]:
    if "anyOf" not in schema:
        return [schema]
    return [leaf for branch in schema["anyOf"] for leaf in _opened(branch)]


def _is_safe_key(key: str) -> bool:
    return bool(re.match(r"[A-Za-z]", key)) and key.isascii()


def _spell(bare: Schema, names: Callable[[Origin], str]) -> str:
    """Spell a stub's annotation."""
    if "$ref" in bare:
        return f"types.{names(bare['$ref'])}"
    if "enum" in bare:
        return f"Literal[{', '.join(map(literals.literal, bare['enum']))}]"
    if "anyOf" in bare:
        return " | ".join(dict.fromkeys(_spell(branch, names) for branch in bare["anyOf"]))
    if "items" in bare:
        return f"list[{_spell(bare['items'], names)}]"
    if "additionalProperties" in bare:
        return f"dict[str, {_spell(bare['additionalProperties'], names)}]"
    return _BUILT_IN.get(bare.get("type", ""), "Any")


def _alias_safe(schema: Schema) -> Schema:
    """The library writes a bare `list` for one that holds itself, unless it is in a union."""
    return {"anyOf": [schema]} if "items" in schema else schema


def _typed_dicts(definitions: dict[str, Schema]) -> str:
    import datamodel_code_generator as library  # Here, since it takes half a second.
    from datamodel_code_generator.format import Formatter

    code = library.generate(
        {"$defs": {name: _alias_safe(schema) for name, schema in definitions.items()}},
        input_file_type=library.InputFileType.JsonSchema,
        output_model_type=library.DataModelType.TypingTypedDict,
        target_python_version=library.PythonVersion.PY_311,
        formatters=[Formatter.BUILTIN],
        builtin_format_line_length=WIDTH,
        allow_remote_refs=False,
        custom_class_name_generator=str,
        disable_timestamp=True,
        enum_field_as_literal=library.LiteralType.All,
        skip_root_model=True,
        strict_nullable=True,
        use_closed_typed_dict=False,
        use_double_quotes=True,
    )
    return re.sub(r"\A(#.*\n|\n)*", "", str(code)).rstrip() + "\n"
