"""Makes calls as a model in strict mode would write them."""

import json
from dataclasses import dataclass

import jsonschema_rs

from tests.support import Package
from toolcast import Toolset


@dataclass
class Caller:
    package: Package
    tools: Toolset

    def attempt(self, tool, /, **given):
        """Dispatch with null for every argument that is not given, and return the result."""
        schema = self.package.parameters(tool)
        arguments = dict.fromkeys(schema["properties"]) | given
        jsonschema_rs.Draft202012Validator(schema).validate(arguments)
        return self.tools.dispatch(tool, json.dumps(arguments))

    def __call__(self, tool, /, **given):
        """Assert that the call succeeds, and return the reply's body."""
        result = self.attempt(tool, **given)
        assert result.ok, result.output
        return result.value
