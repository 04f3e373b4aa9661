"""From a tool's flattened schemas to its strict schema and its codec plan, in one pass."""
