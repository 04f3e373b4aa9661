"""Questions about what a flattened object or tuple allows beyond what it declares."""

from toolcast.schema.view import NEVER, Schema, undeclared_values
from toolcast_gen.schemas.flat import any_of


def other_values(schema: Schema) -> Schema | None:
    """Return the schema of an object's undeclared values, or None if it offers none."""
    if allowed := undeclared_values(schema):
        return any_of(allowed) if len(allowed) > 1 else allowed[0]
    return None if "properties" in schema or "additionalProperties" in schema else {}


def has_further_items(schema: Schema) -> bool:
    """Say whether a tuple allows items after its declared positions."""
    count = len(schema["prefixItems"])
    stated = schema.get("items", NEVER) != NEVER or schema.get("minItems", 0) > count
    return bool(stated and schema.get("maxItems", count + 1) > count)


def needs_positions(schema: Schema) -> bool:
    """Say whether a schema is a tuple of different types, which a strict array cannot express."""
    if "prefixItems" not in schema:
        return False
    first, *rest = schema["prefixItems"]
    rest += [schema.get("items", {})] if has_further_items(schema) else []
    return any(position != first for position in rest)


def bounded(schema: Schema) -> Schema:
    """Adjust a fixed tuple's length bounds: an array needs `maxItems`, and an object needs none."""
    if "prefixItems" not in schema or has_further_items(schema):
        return schema
    if not needs_positions(schema):
        count = len(schema["prefixItems"])
        return schema | {"maxItems": min(count, schema.get("maxItems", count))}
    return {key: value for key, value in schema.items() if key not in ("minItems", "maxItems")}


def members_of(schema: Schema) -> list[Schema]:
    """Return the schemas of an array's items, or of an object's undeclared values."""
    if schema.get("type") == "array":
        return [*schema.get("prefixItems", ()), schema.get("items", {})]
    others = other_values(schema) if schema.get("type") == "object" else None
    return [] if others is None else [others]
