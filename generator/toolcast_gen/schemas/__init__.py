"""From any dialect of JSON Schema to the flattened form of the neutral model.

A flattened schema is JSON Schema 2020-12 in one of four shapes: a `$ref`, an `anyOf`, a schema
with a single `type`, or an untyped one. Null is always a branch of its own. `allOf` holds only
extra conditions that add no structure.
"""
