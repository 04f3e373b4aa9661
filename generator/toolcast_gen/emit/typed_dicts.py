"""Has datamodel-code-generator write the classes and aliases of `types.py`.

The library takes about 3 ms for a type, and the types of a large API repeat: most differ only in
the names they refer to. So it is given each distinct shape once, with placeholders for names. Its
statements are then filled in for each type, and broken into lines by `lines.py`.
"""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from toolcast.schema.view import DEFS_PREFIX, Schema
from toolcast_gen.emit import type_library
from toolcast_gen.emit.lines import Annotation, Brackets, Code, format_code
from toolcast_gen.text import literals

TYPING_NAMES = ("Any", "Literal", "NotRequired", "TypeAlias", "TypedDict")

# The library renames a key such as `_id` in a class statement, but not in `TypedDict("X", {...})`.
# Adding this prefix to the key forces the second form. It is removed from the output.
_KEEP = "<keep>"


@dataclass(frozen=True)
class _Statement:
    """What the library wrote for a shape. Annotations have `{0}`, `{1}`… in place of names."""

    form: Literal["class", "call", "alias"]
    annotations: dict[str, str]  # By key. An alias has one, under "".


def types_module(schemas: Mapping[str, Schema]) -> str:
    """Return the code that defines a type for each schema. A `$ref` is another type's name."""
    shapes: dict[str, int] = {}
    numbers, references = {}, {}
    for name, schema in schemas.items():
        references[name] = referred = list[str]()
        numbers[name] = shapes.setdefault(json.dumps(_shape(schema, referred)), len(shapes))
    written, used = _generated(list(map(json.loads, shapes)), max(map(len, references.values())))
    statements = {name: written[number] for name, number in numbers.items()}

    code = f"from __future__ import annotations\n\nfrom typing import {', '.join(used)}\n"
    defined: set[str] = set()
    follows_class = False
    for name in _in_order(statements, references):
        statement = statements[name]
        is_class = statement.form == "class"
        is_early = not is_class and not defined.issuperset(references[name])
        code += "\n\n" if is_class or follows_class else "\n"
        code += _code(name, statement, references[name], quoted=is_early) + "\n"
        defined.add(name)
        follows_class = is_class
    return code


def _shape(schema: Schema, referred: list[str]) -> Schema:
    """Replace each name with a numbered placeholder, and add the name to `referred`."""
    shape = dict(schema)
    if "$ref" in schema:
        if schema["$ref"] not in referred:
            referred.append(schema["$ref"])
        shape["$ref"] = f"{DEFS_PREFIX}Name{referred.index(schema['$ref'])}"
    if "anyOf" in schema:
        shape["anyOf"] = [_shape(branch, referred) for branch in schema["anyOf"]]
    if "properties" in schema:
        inner = schema["properties"].items()
        shape["properties"] = {_protected(key): _shape(one, referred) for key, one in inner}
        shape["required"] = list(map(_protected, schema["required"]))
    for keyword in ("items", "additionalProperties"):
        if keyword in schema:
            shape[keyword] = _shape(schema[keyword], referred)
    return shape


def _protected(key: str) -> str:
    """Mark a key that the library would rename, so that it keeps its spelling."""
    return key if re.match(r"[A-Za-z]", key) and key.isascii() else _KEEP + key


def _generated(shapes: list[Schema], placeholders: int) -> tuple[list[_Statement], list[str]]:
    """Return the library's statement for each shape, and the names they need from `typing`."""
    named = {f"Name{number}": {"type": "string"} for number in range(placeholders)}
    named |= {f"Shape{number}": shape for number, shape in enumerate(shapes)}
    code = type_library.generate({"$defs": named})
    used: set[str] = set()
    nodes = dict(_statements_by_name(ast.parse(code)))
    statements = [_statement(nodes[f"Shape{number}"], used) for number in range(len(shapes))]
    return statements, [name for name in TYPING_NAMES if name in used]


def _statements_by_name(module: ast.Module) -> Iterator[tuple[str, ast.stmt]]:
    for node in module.body:
        match node:
            case ast.ClassDef(name) | ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]):
                yield name, node


def _statement(node: ast.stmt, used: set[str]) -> _Statement:
    if isinstance(node, ast.AnnAssign) and node.value:
        used.add("TypeAlias")
        return _Statement("alias", {"": _template(node.value, used)})
    used.add("TypedDict")
    annotations = {}
    match node:
        case ast.ClassDef(body=lines):
            for line in lines:
                assert isinstance(line, ast.AnnAssign) and isinstance(line.target, ast.Name)
                annotations[line.target.id] = _template(line.annotation, used)
            return _Statement("class", annotations)
        case ast.Assign(value=ast.Call(args=[_, ast.Dict(keys, values)])):
            for key, value in zip(keys, values, strict=True):
                assert isinstance(key, ast.Constant)
                annotations[str(key.value).removeprefix(_KEEP)] = _template(value, used)
            return _Statement("call", annotations)
    raise AssertionError(f"Unexpected code from datamodel-code-generator: {ast.unparse(node)}")


def _template(node: ast.expr, used: set[str]) -> str:
    """Write an annotation for `str.format`, and add the names in it to `used`."""
    match node:
        case ast.Name(name) if name.startswith("Name"):
            return f"{{{name.removeprefix('Name')}}}"
        case ast.Name(name):
            used.add(name)
            return name
        case ast.Subscript(outer, inner):
            return f"{_template(outer, used)}[{_template(inner, used)}]"
        case ast.Tuple(items):
            return ", ".join(_template(item, used) for item in items)
        case ast.BinOp(left, _, right):
            return f"{_template(left, used)} | {_template(right, used)}"
    return literals.literal(ast.literal_eval(node)).replace("{", "{{").replace("}", "}}")


def _in_order(
    statements: Mapping[str, _Statement], references: Mapping[str, list[str]]
) -> Iterator[str]:
    """Yield the names in sorted order, except that a statement follows the ones it evaluates."""
    seen: set[str] = set()

    def visit(name: str) -> Iterator[str]:
        if name not in seen:
            seen.add(name)
            if statements[name].form != "class":  # A class's annotations are not evaluated.
                for other in references[name]:
                    yield from visit(other)
            yield name

    for name in sorted(statements):
        yield from visit(name)


def _code(name: str, statement: _Statement, referred: list[str], *, quoted: bool) -> str:
    """Write one type. `quoted` is for a recursive one, which uses a name before it is defined."""
    annotations = {}
    for key, template in statement.annotations.items():
        annotation = template.format(*referred)
        annotations[key] = _quoted(annotation) if quoted else annotation
    if statement.form == "alias":
        return format_code(Annotation(f"{name}: TypeAlias = ", annotations[""]), depth=0)
    if statement.form == "class":
        lines = [Annotation(f"{key}: ", annotation) for key, annotation in annotations.items()]
        heading = format_code(Brackets(f"class {name}(", ["TypedDict"], "):"), depth=0)
        return "\n".join([heading, *(format_code(line, depth=1) for line in lines)])
    entries = [Annotation(f"{literals.string(key)}: ", text) for key, text in annotations.items()]
    arguments: list[Code] = [literals.string(name), Brackets("{", entries, "}")]
    return format_code(Brackets(f"{name} = TypedDict(", arguments, ")"), depth=0)


def _quoted(annotation: str) -> str:
    """Put an annotation in quotes. `NotRequired` stays outside, where TypedDict can see it."""
    if annotation.startswith("NotRequired["):
        return f"NotRequired[{_quoted(annotation.removeprefix('NotRequired[')[:-1])}]"
    return literals.string(annotation)
