"""An application or a command imports only the libraries that it uses."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import toolcast
from tests.support import ROOT, posting, write_source

BUILD_ONLY = {"toolcast_gen", "toolcast_templates", "click", "datamodel_code_generator", "griffe"}
BUILD_ONLY |= {"jinja2", "openapi_spec_validator", "rich"}


def loaded_by(program, *arguments):
    """The modules that a new process has imported once it has run this program."""
    program = f"import sys\n{program}\nprint(*sys.modules)"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return set(subprocess.check_output(command, cwd=ROOT, text=True).splitlines()[-1].split())


def loaded_by_command(*arguments):
    return loaded_by("from toolcast_gen.cli import main; main(standalone_mode=False)", *arguments)


def test_dispatching_an_http_tool_loads_no_heavy_library():
    program = """
from generated import helpdesk
client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200)))
assert helpdesk.toolset(http_client=client).dispatch("get_ticket", '{"ticketId": 7}').ok
"""
    loaded = loaded_by(f"import httpx2\n{program}") - loaded_by("import httpx2")
    unused = {"openai", "pydantic", "yaml", "sqlite3", "generated.helpdesk.types", "toolcast.loop"}
    assert "toolcast.http" in loaded and not loaded & (unused | BUILD_ONLY)


def test_marking_a_function_loads_no_library():
    loaded = loaded_by("from toolcast import Injected, ToolError, read_only")
    assert not loaded & {"httpx2", "jsonschema_rs", "pydantic", "toolcast.dispatch"}


def test_generating_from_a_document_loads_nothing_that_runs_tools(tmp_path):
    source = write_source(tmp_path, posting({"type": "string"}))
    loaded = loaded_by_command("generate", source, "-o", tmp_path / "package")
    unused = {"griffe", "httpx2", "openai", "openapi_spec_validator", "rich", "toolcast.dispatch"}
    unused |= {"datamodel_code_generator", "yaml"}
    assert "jinja2" in loaded and not loaded & unused


def test_a_source_cannot_take_the_name_of_a_module_that_only_the_runtime_imports(tmp_path):
    source = write_source(tmp_path, "def f(): ...", "http.py")
    command = [sys.executable, "-m", "toolcast_gen", "list", source]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 2 and "a name that is taken" in done.stderr


def test_a_type_checker_and_a_program_find_the_same_public_names():
    module = ast.parse(Path(toolcast.__file__).read_bytes())
    for_type_checkers = next(node for node in module.body if isinstance(node, ast.If))
    declared = {
        alias.name: getattr(import_module(line.module), alias.name)
        for line in for_type_checkers.body
        for alias in line.names
    }
    assert declared == {name: getattr(toolcast, name) for name in toolcast.__all__}


def test_public_names_are_listed_before_their_first_use():
    assert "toolcast.loop" not in loaded_by("import toolcast; assert 'run' in dir(toolcast)")
