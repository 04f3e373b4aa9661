"""Resolves `$dynamicRef` at build time.

Its target is the outermost `$dynamicAnchor` of that name on the way to it. So a schema that
reaches one is read once for each *scope*: the dynamic anchors that have been passed so far.
"""

from collections.abc import Mapping
from contextlib import suppress

from toolcast.documents.identifiers import index_file
from toolcast.documents.loading import DocumentError
from toolcast.documents.nodes import Node

Scope = Mapping[str, Node]


def anchors_passed(node: Node) -> Scope:
    """Return the dynamic anchors that come into scope when a schema is entered."""
    at = node.resource().at
    is_document = (node.file, at) == (node.files.root, "#")  # It is in scope from the start.
    # OpenAPI documents often leave `$id` out, and let the anchors in a schema's `$defs` count.
    nearby = [node, *(child for _, child in node["$defs"].entries() if "$id" not in child)]
    own = {name: one for one in nearby if (name := one.text("$dynamicAnchor"))}
    return own if is_document else _unique_anchors(node, at) | own


def dynamic_target(static: Node, reference: str, scope: Scope) -> Node:
    """Return the target of a dynamic reference, given what it would point at as a `$ref`."""
    name = reference.partition("#")[2]
    is_dynamic = static.text("$dynamicAnchor") == name if name else static.flag("$recursiveAnchor")
    if not is_dynamic:
        return static
    outermost = _unique_anchors(static.files.top(static.files.root), "#")
    return outermost.get(name) or scope.get(name) or static


def reaches_dynamic_reference(start: Node) -> bool:
    """Say whether a schema, or any that it refers to, has a dynamic reference."""
    nodes, seen = [start], {start.location}
    for node in nodes:  # The list grows during the loop.
        index = index_file(node.value, "")
        if index.has_dynamic_reference:
            return True
        for at, reference in index.references:
            with suppress(DocumentError):
                target = node.files.node_at(node.file, node.at + at[1:]).target(reference)
                nodes += [] if target.location in seen else [target]
                seen.add(target.location)
    return False


def _unique_anchors(node: Node, resource_at: str) -> dict[str, Node]:
    found = node.files.index(node.file).dynamic_anchors.get(resource_at, {})
    return {
        name: node.files.node_at(node.file, places[0])
        for name, places in found.items()
        if len(places) == 1
    }
