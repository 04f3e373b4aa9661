"""Reads an operation's server URL and reply headers, and chooses its Accept header."""

import re

from toolcast.documents.nodes import Node
from toolcast.documents.openapi import Operation
from toolcast_gen.sources.openapi.parameters import DeclaredParameters


def server(root: Node, operation: Operation) -> tuple[str, dict[str, str]]:
    """Return the URL of the first server that applies, and the defaults of its variables."""
    for holder in (operation.node, *operation.items, root):
        for listed in holder["servers"].elements():
            variables = listed["variables"].entries()
            defaults = {name: node.text("default") for name, node in variables if "default" in node}
            return _absolute(listed.text("url"), "https"), defaults
    base_path = root.text("basePath").strip("/")
    base_path = f"/{base_path}" if base_path else ""
    host, defaults = _host(root, operation)
    if not host:
        return base_path, {}
    schemes = operation.node["schemes"].texts() or root["schemes"].texts()
    scheme = "http" if "http" in schemes and "https" not in schemes else "https"
    return _absolute(host, scheme) + base_path, defaults


def _host(root: Node, operation: Operation) -> tuple[str, dict[str, str]]:
    """Return Swagger's host, after `//` if it needs a scheme, and the defaults of its variables."""
    for holder in (operation.node, *operation.items, root):
        azure = holder["x-ms-parameterized-host"]
        if template := azure.text("hostTemplate").rstrip("/"):
            defaults = {}
            for written in azure["parameters"].elements():
                variable = written.followed_or_empty()
                given = variable.text("default") or variable["schema"].text("default")
                if default := given or variable.text("x-ms-client-default"):
                    defaults[variable.text("name")] = _absolute(default, "https")
            has_scheme = "//" in template or azure.get("useSchemePrefix") in (False, "false")
            return template if has_scheme else f"//{template}", defaults
    host = root.text("host").rstrip("/")
    return f"//{host}" if host and "//" not in host else host, {}


def _absolute(url: str, scheme: str) -> str:
    url = re.sub(r"(?<=//)[^/]*@", "", url.strip())  # Keep passwords out of generated files.
    return f"{scheme}:{url}" if url.startswith("//") else url


def accept(root: Node, operation: Operation, declared: DeclaredParameters) -> str:
    """Return the Accept header: JSON if a success can be JSON, since models read it best."""
    offered = media_types(root, operation, "produces")
    for status, response in operation.node["responses"].entries():
        if status.startswith("2"):
            offered += [name for name, _ in response.followed_or_empty()["content"].entries()]
    offered = header_values(declared, "accept") or offered
    offered = [name.strip() for name in offered if name.isascii() and name.isprintable()]
    if "application/json" in offered:
        return "application/json"
    return next((name for name in offered if "json" in name), ", ".join(dict.fromkeys(offered)))


def reply_headers(operation: Operation) -> list[str]:
    """Return the names of the headers that any of an operation's replies declares."""
    replies = (reply.followed_or_empty() for _, reply in operation.node["responses"].entries())
    return sorted({name.lower() for reply in replies for name, _ in reply["headers"].entries()})


def media_types(root: Node, operation: Operation, key: str) -> list[str]:
    """Return Swagger's `consumes` or `produces`. An operation's empty list clears the root's."""
    holder = operation.node if isinstance(operation.node.get(key), list) else root
    return holder[key].texts()


def header_values(declared: DeclaredParameters, header: str) -> list[str]:
    """Return the default of a header parameter, or else its enum. `header` is in lower case."""
    for (location, name), node in declared.items():
        if (location, name.lower()) == ("header", header):
            schema = node["schema"].followed_or_empty() if "schema" in node else node
            return [default] if (default := schema.text("default")) else schema["enum"].texts()
    return []
