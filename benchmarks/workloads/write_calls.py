"""Writes a log of calls that goes round every tool of a package that needs only text and numbers.

Usage: write_calls.py PACKAGE COUNT FILE
"""

import json
import sys
from itertools import cycle, islice
from pathlib import Path

package, count, log = Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])


def arguments_for(definition, number):
    """Give each required argument a value, and null to the rest, as a model in strict mode does."""
    arguments = {}
    for name, schema in definition["parameters"]["properties"].items():
        kind = schema.get("type")
        if kind == "string":
            arguments[name] = schema.get("enum", [f"name-{number}"])[0]
        elif kind == "integer":
            arguments[name] = number + 1
        elif isinstance(kind, list) or {"type": "null"} in schema.get("anyOf", ()):
            arguments[name] = None
        else:
            return None
    return arguments


tools = [d for d in json.loads((package / "responses.json").read_bytes()) if arguments_for(d, 0)]
with log.open("w", encoding="utf-8") as file:
    for number, tool in enumerate(islice(cycle(tools), count)):
        arguments = json.dumps(arguments_for(tool, number))
        item = {"type": "function_call", "name": tool["name"], "arguments": arguments}
        print(json.dumps(item), file=file)
