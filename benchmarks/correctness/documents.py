"""Reads the operations of an OpenAPI document, and what a valid call to each may hold."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import yaml
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

METHODS = "get put post delete options head patch trace query".split()
# OpenAPI says to ignore parameters with these names.
RESERVED_HEADERS = {("header", name) for name in ("accept", "content-type", "authorization")}
# In the order of preference that docs/http.md gives.
MEDIA_TYPES = {
    "json": r"application/(.*\+)?json",
    "form": "application/x-www-form-urlencoded",
    "any": r"\*/\*",
    "multipart": "multipart/form-data",
    "text": "text/.*",
}


class Yaml12(yaml.CSafeLoader):
    """In YAML 1.2, which OpenAPI uses, `no`, `=` and a date are text."""


def _boolean(_: Any, node: yaml.ScalarNode) -> bool | str:
    return {"true": True, "false": False}.get(node.value.lower(), node.value)


Yaml12.add_constructor("tag:yaml.org,2002:bool", _boolean)
Yaml12.add_constructor("tag:yaml.org,2002:timestamp", Yaml12.construct_yaml_str)
Yaml12.add_constructor("tag:yaml.org,2002:value", Yaml12.construct_yaml_str)


@dataclass(frozen=True)
class Input:
    """A parameter, or the body."""

    location: str
    name: str
    required: bool
    schema: Any
    encoding: str = "text"  # A key of MEDIA_TYPES, or "other".
    style: str | None = None


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    inputs: list[Input]

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


def find_documents(folder: Path) -> Iterator[Path]:
    """Yield each file that states an OpenAPI version, and so not the parts that they refer to."""
    version = re.compile(rb"""^(openapi|swagger): *["']?\d|"(openapi|swagger)"\s*:\s*"\d""", re.M)
    for file in sorted(folder.rglob("*")):
        if file.suffix in (".json", ".yaml", ".yml") and version.search(file.read_bytes()):
            yield file


def _read(uri: str) -> Resource[Any]:
    if urlsplit(uri).scheme != "file":
        raise LookupError(f"{uri} is not a local file")
    file = Path(url2pathname(urlsplit(uri).path))
    data = file.read_bytes()
    contents = json.loads(data) if file.suffix == ".json" else yaml.load(data, Yaml12)
    return Resource.opaque(_with_absolute_references(contents, uri))


def _with_absolute_references(node: Any, uri: str) -> Any:
    if isinstance(node, list):
        return [_with_absolute_references(item, uri) for item in node]
    if not isinstance(node, dict):
        return node
    copy = {str(key): _with_absolute_references(value, uri) for key, value in node.items()}
    if isinstance(copy.get("$ref"), str):
        copy["$ref"] = urljoin(uri, copy["$ref"])
    if isinstance(copy.get("propertyName"), str) and "mapping" in copy:  # A discriminator.
        copy["mapping"] = {
            tag: urljoin(uri, name if re.search("[/#]", name) else f"#/components/schemas/{name}")
            for tag, name in copy["mapping"].items()
        }
    return copy


class Document:
    def __init__(self, file: Path) -> None:
        resolver = Registry(retrieve=cache(_read)).resolver()
        self.lookup = cache(lambda reference: resolver.lookup(reference).contents)
        self.root = self.lookup(file.resolve().as_uri())

    def follow(self, node: Any) -> Any:
        while isinstance(node, dict) and "$ref" in node:
            siblings = {key: value for key, value in node.items() if key != "$ref"}
            node = self.lookup(node["$ref"]) | siblings
        return node

    def operations(self) -> Iterator[Operation]:
        for path, item in self.root.get("paths", {}).items():
            if not path.startswith("/"):
                continue
            item = self.follow(item)
            methods = {method.upper(): item[method] for method in METHODS if method in item}
            for method, operation in (methods | item.get("additionalOperations", {})).items():
                inputs = self._inputs(path, self.follow(operation), item.get("parameters", []))
                yield Operation(method, path, list(inputs))

    def _inputs(self, path: str, operation: Any, shared: list[Any]) -> Iterator[Input]:
        declared = []
        for parameter in [*shared, *operation.get("parameters", [])]:
            with suppress(Unresolvable):  # No call can hold a parameter that is not there.
                declared.append(self.follow(parameter))
        parameters = {(parameter["in"], parameter["name"]): parameter for parameter in declared}
        # Where the path's placeholders and its declared parameters disagree, the path is right.
        placeholders = [("path", name) for name in re.findall(r"\{(.*?)\}", path)]
        parameters = {key: {"type": "string"} for key in placeholders} | {
            key: parameter
            for key, parameter in parameters.items()
            if key[0] != "path" or key in placeholders
        }
        not_arguments = RESERVED_HEADERS | self._api_keys(operation)
        body = self.follow(operation.get("requestBody"))
        consumes = operation.get("consumes") or self.root.get("consumes") or ["application/json"]
        form: dict[str, Any] = {"type": "object", "properties": {}, "required": []}
        for (location, name), parameter in parameters.items():
            required = location == "path" or parameter.get("required") is True
            media = next(iter(parameter.get("content", {}).values()), parameter)
            # Swagger 2.0 has a parameter's keywords on the parameter itself.
            schema = media.get("schema") or {k: v for k, v in media.items() if k != "required"}
            if location == "body":
                body = {"required": required, "content": dict.fromkeys(consumes, media)}
            elif location == "formData":
                form["properties"][name] = schema
                form["required"] += [name] * required
                content = {MEDIA_TYPES["form"]: {"schema": form}}
                body = {"required": bool(form["required"]), "content": content}
            elif (location, name.lower()) not in not_arguments:
                yield Input(location, name, required, schema, style=parameter.get("style"))
        if body and body.get("content"):
            encoding, media = _preferred(body["content"])
            schema = self.follow(media or {}).get("schema", {})
            yield Input("body", "", body.get("required") is True, schema, encoding)

    def _api_keys(self, operation: Any) -> set[tuple[str, str]]:
        """The places that the application's credentials fill."""
        schemes = self.root.get("components", {}).get("securitySchemes", {})
        schemes = schemes or self.root.get("securityDefinitions", {})
        choices = operation.get("security", self.root.get("security")) or []
        used = [self.follow(schemes.get(name, {})) for choice in choices for name in choice]
        return {(key["in"], key["name"].lower()) for key in used if key.get("type") == "apiKey"}

    def json_schema(self, schema: Any) -> dict[str, Any]:
        """Translate an OpenAPI schema, and all that it refers to, to JSON Schema 2020-12."""
        names: dict[str, str] = {}
        definitions: dict[str, Any] = {}

        def define(reference: str) -> str:
            if reference not in names:
                name = names[reference] = str(len(names))
                definitions[name] = translate(self.lookup(reference))
            return f"#/$defs/{names[reference]}"

        def translate(node: Any) -> Any:
            if isinstance(node, list):
                return [translate(item) for item in node]
            if not isinstance(node, dict):
                return node
            result = {key: node[key] for key in _PLAIN_KEYWORDS if key in node}
            result |= {key: translate(node[key]) for key in _SCHEMA_KEYWORDS if key in node}
            for key in ("properties", "patternProperties", "dependentSchemas"):
                if key in node:
                    result[key] = {name: translate(value) for name, value in node[key].items()}
            if "$ref" in node:
                result["$ref"] = define(node["$ref"])
            if "discriminator" in node and "oneOf" in node:  # The tag decides, and not the count.
                result["anyOf"] = result.pop("oneOf")
            for bound, exclusive in [
                ("minimum", "exclusiveMinimum"),
                ("maximum", "exclusiveMaximum"),
            ]:
                if (
                    isinstance(node.get(exclusive), bool)
                    and result.pop(exclusive)
                    and bound in node
                ):
                    result[exclusive] = result.pop(bound)
            if isinstance(node.get("required"), list):
                fields = node.get("properties", {})
                result["required"] = [
                    name for name in node["required"] if not self._read_only(fields.get(name))
                ]
            return {"anyOf": [result, {"type": "null"}]} if node.get("nullable") else result

        return {"allOf": [translate(schema)], "$defs": definitions}

    def _read_only(self, schema: Any) -> bool:
        return isinstance(schema, dict) and self.follow(schema).get("readOnly") is True


_PLAIN_KEYWORDS = """
    type enum const multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
    pattern minItems maxItems uniqueItems minContains maxContains minProperties maxProperties
    dependentRequired
""".split()
_SCHEMA_KEYWORDS = """
    allOf anyOf oneOf not if then else items prefixItems contains additionalProperties propertyNames
    unevaluatedProperties unevaluatedItems
""".split()


def _preferred(content: dict[str, Any]) -> tuple[str, Any]:
    for encoding, pattern in MEDIA_TYPES.items():
        for media_type, media in content.items():
            if re.fullmatch(pattern, media_type.partition(";")[0].strip()):
                return encoding, media
    return "other", {}
