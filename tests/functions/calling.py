"""Calls a function's tool as a model would."""

import json


def call(tools, name, /, **arguments):
    """Run a call as a model would make it, and return the function's value."""
    result = tools.dispatch(name, json.dumps(tools.encode(name, arguments)))
    assert result.ok, result.error
    return result.value
