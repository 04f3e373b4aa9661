"""The forms of JSON Schema that hosts accept, each with its rules and limits."""
