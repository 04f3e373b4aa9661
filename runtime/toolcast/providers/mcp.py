"""The definition of a tool in the Model Context Protocol."""

from toolcast.package.model import HttpToolSpec, ToolSpec
from toolcast.providers.adapter import Item
from toolcast.schema.view import Schema

# A POST or a function may add or destroy. We claim neither, and a client then assumes the worst.
_HINTS_BY_METHOD = {
    "PUT": {"destructiveHint": True, "idempotentHint": True},
    "DELETE": {"destructiveHint": True, "idempotentHint": True},
    "PATCH": {"destructiveHint": True},
}


def mcp_definition(spec: ToolSpec, schema: Schema) -> Item:
    """Return an entry for `tools/list`. `schema` is in the plain dialect."""
    return {
        "name": spec.name,
        "description": spec.description,
        "inputSchema": schema,
        "annotations": _annotations(spec),
    }


def _annotations(spec: ToolSpec) -> dict[str, bool]:
    if spec.read_only:
        return {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True}
    method = spec.route.method if isinstance(spec, HttpToolSpec) else ""
    return {"readOnlyHint": False, "idempotentHint": False} | _HINTS_BY_METHOD.get(method, {})
