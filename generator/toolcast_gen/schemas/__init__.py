"""Converts a schema in any version of JSON Schema to the flattened form that later stages read.

A flattened schema is JSON Schema 2020-12 in one of four shapes: a `$ref`, an `anyOf`, a schema
with a single `type`, or one with no type. Null is always a separate branch. `allOf` holds only
extra conditions, which never add a property or an item. Wherever flattening would allow more than
the source does, one of those conditions is the source's own schema.

`parts.py` reads the schemas as written, with `keywords.py` and `references.py`. `flatten.py` splits
them on their unions, and has a worked example. `merge.py` combines what is left in each branch, and
`conditions.py` copies what cannot be combined.
"""
