"""What a flattened object or tuple takes beyond its declared keys or positions."""

from toolcast.json.schemas import Schema
from toolcast_gen.schemas.flat import NEVER, any_of


def other_values(schema: Schema) -> Schema | None:
    """Return the schema of an object's undeclared values, if it says that it takes any."""
    stated = [
        *schema.get("patternProperties", {}).values(),
        schema.get("additionalProperties", False),
    ]
    allowed = [values for values in stated if values is not False]
    if allowed:
        return any_of(allowed) if len(allowed) > 1 else allowed[0]
    return None if "properties" in schema or "additionalProperties" in schema else {}


def has_further_items(schema: Schema) -> bool:
    count = len(schema["prefixItems"])
    stated = schema.get("items", NEVER) != NEVER or schema.get("minItems", 0) > count
    return bool(stated and schema.get("maxItems", count + 1) > count)


def needs_positions(schema: Schema) -> bool:
    """Say whether it is a tuple whose items differ, so that no strict array can stand for it."""
    if "prefixItems" not in schema:
        return False
    first, *rest = schema["prefixItems"]
    rest += [schema.get("items", {})] if has_further_items(schema) else []
    return any(position != first for position in rest)


def bounded(schema: Schema) -> Schema:
    """A tuple's length is a bound when it becomes an array, and goes without saying otherwise."""
    if "prefixItems" not in schema or has_further_items(schema):
        return schema
    if not needs_positions(schema):
        count = len(schema["prefixItems"])
        return schema | {"maxItems": min(count, schema.get("maxItems", count))}
    return {key: value for key, value in schema.items() if key not in ("minItems", "maxItems")}
