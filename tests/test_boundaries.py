"""An application imports only the libraries that it uses."""

import subprocess
import sys

from tests.support import ROOT

BUILD_ONLY = {"toolcast_gen", "toolcast_templates", "click", "datamodel_code_generator", "griffe"}
BUILD_ONLY |= {"jinja2", "openapi_spec_validator", "rich"}


def test_dispatching_an_http_tool_loads_no_heavy_library():
    program = """
import sys, httpx2
before = set(sys.modules)
from generated import helpdesk
client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200)))
assert helpdesk.toolset(http_client=client).dispatch("get_ticket", '{"ticketId": 7}').ok
print(*set(sys.modules) - before)
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert not {
        "openai",
        "pydantic",
        "yaml",
        "sqlite3",
        "generated.helpdesk.types",
        *BUILD_ONLY,
    } & set(loaded)
