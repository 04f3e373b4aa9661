"""Rearranges a schema object as written, before its keywords are read."""

from toolcast.documents.nodes import Node

_BESIDE_A_LEGACY_REFERENCE = {
    "$ref",
    "description",
    "default",
    "deprecated",
    "readOnly",
    "writeOnly",
    "nullable",
    "x-nullable",
}


def tidied(node: Node, *, legacy: bool) -> Node:
    """Return a schema in the form that `PartReader` expects.

    `legacy` means before OpenAPI 3.1, where constraints beside a `$ref` are ignored.
    """
    if legacy and node.text("$ref"):
        return node.with_value(
            {k: v for k, v in node.value.items() if k in _BESIDE_A_LEGACY_REFERENCE}
        )
    return _with_enum_on_items(_with_one_reference(node))


def _with_one_reference(node: Node) -> Node:
    """A part has one reference, so move a `$dynamicRef` beside a `$ref` into `allOf`."""
    if "$ref" not in node or "$dynamicRef" not in node:
        return node
    members = [
        *(one.value for one in node["allOf"].elements()),
        {"$dynamicRef": node.get("$dynamicRef")},
    ]
    return node.with_value(node.value | {"allOf": members})


def _with_enum_on_items(node: Node) -> Node:
    """Move an array's enum of scalars to its items, which is what the author meant."""
    values, items = node.get("enum"), node.get("items")
    if node.get("type") != "array" or not isinstance(values, list) or not isinstance(items, dict):
        return node
    if any(isinstance(value, list) for value in values):
        return node
    rest = {keyword: value for keyword, value in node.value.items() if keyword != "enum"}
    return node.with_value(rest | {"items": {"enum": values, **items}})
