"""Imports run one way, and an application pays only for what it uses."""

import ast
import subprocess
import sys

from tests.support import ROOT

BUILD_ONLY = {"toolcast_gen", "toolcast_templates", "click", "datamodel_code_generator", "griffe"}
BUILD_ONLY |= {"jinja2", "openapi_spec_validator", "rich"}


def test_the_runtime_imports_nothing_of_the_build():
    imported = set()
    for file in (ROOT / "runtime").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert "httpx2" in imported
    assert not {name.partition(".")[0] for name in imported} & BUILD_ONLY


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
