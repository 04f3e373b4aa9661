"""Calls datamodel-code-generator, in a helper process if one was started.

Importing the library takes as long as all the rest of a small build. A helper does that on a
second core while the document is read. It runs this file as a script, and answers each line of
JSON, a schema, with another, the code. Without a working helper the call is made in this process.
"""

import atexit
import gc
import json
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

_helpers: list[subprocess.Popen[str]] = []  # At most one.


def generate(schema: dict[str, Any]) -> str:
    """Return a module of TypedDicts and aliases for the `$defs` of a JSON Schema."""
    for helper in _helpers:
        assert helper.stdin and helper.stdout
        with suppress(OSError, ValueError):  # A fault of the library's shows again below.
            print(json.dumps(schema), file=helper.stdin, flush=True)
            return str(json.loads(helper.stdout.readline()))
    stop_helper()
    return _generate_here(schema)


def start_helper() -> None:
    """Start the helper, unless it could save no time."""
    if _helpers or "datamodel_code_generator" in sys.modules or os.cpu_count() == 1:
        return
    with suppress(OSError):
        helper = subprocess.Popen(
            [sys.executable, "-P", __file__],  # -P, or types.py here would shadow Python's own.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        _helpers.append(helper)


@atexit.register
def stop_helper() -> None:
    """End the helper, even if it is still importing."""
    while _helpers:
        with suppress(OSError), _helpers.pop() as helper:  # Closes the pipes, and waits.
            helper.kill()


def _generate_here(schema: dict[str, Any]) -> str:
    import datamodel_code_generator as library

    code = library.generate(
        schema,
        input_file_type=library.InputFileType.JsonSchema,
        output_model_type=library.DataModelType.TypingTypedDict,
        target_python_version=library.PythonVersion.PY_311,
        formatters=[],
        allow_remote_refs=False,
        custom_class_name_generator=str,
        enum_field_as_literal=library.LiteralType.All,
        skip_root_model=True,
        strict_nullable=True,
        use_closed_typed_dict=False,
    )
    return str(code)


if __name__ == "__main__":
    gc.disable()
    _generate_here({"$defs": {"A": {"type": "object"}}})  # Most of the library loads on first use.
    for line in sys.stdin:
        print(json.dumps(_generate_here(json.loads(line))), flush=True)
        gc.collect()
