"""JSON text, pointers and schemas. Nothing here knows about tools."""
