"""Reads an operation's server URL and chooses its Accept header."""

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
    host = root.text("host").rstrip("/")
    if not host:
        return base_path, {}
    schemes = operation.node["schemes"].texts() or root["schemes"].texts()
    scheme = "http" if "http" in schemes and "https" not in schemes else "https"
    return _absolute(host if "//" in host else f"//{host}", scheme) + base_path, {}


def _absolute(url: str, scheme: str) -> str:
    url = re.sub(r"(?<=//)[^/]*@", "", url.strip())  # Keep passwords out of generated files.
    return f"{scheme}:{url}" if url.startswith("//") else url


def accept(root: Node, operation: Operation, declared: DeclaredParameters) -> str:
    """Return the Accept header: JSON if a success can be JSON, since models read it best."""
    offered = operation.node["produces"].texts() or root["produces"].texts()
    for status, response in operation.node["responses"].entries():
        if status.startswith("2"):
            offered += [name for name, _ in response.followed_or_empty()["content"].entries()]
    for (location, name), node in declared.items():
        if (location, name.lower()) == ("header", "accept"):
            schema = node["schema"].followed_or_empty() if "schema" in node else node
            default = schema.text("default")
            offered = [default] if default else schema["enum"].texts() or offered
    offered = [name.strip() for name in offered if name.isascii() and name.isprintable()]
    if "application/json" in offered:
        return "application/json"
    return next((name for name in offered if "json" in name), ", ".join(dict.fromkeys(offered)))
