"""What a newcomer does after `pip install`."""

import json
import shutil
import tomllib
from pathlib import Path
from textwrap import dedent

import pytest

from tests.support import HELPDESK, ROOT

PACKAGES = ["toolcast", "toolcast_gen", "toolcast_templates"]
COMMANDS = ["generate", "check", "diff", "update", "lint", "list", "call", "run", "serve"]


def test_tools_from_a_document_dispatch(project):
    shutil.copy(HELPDESK, project.folder)
    application = """
        import json
        import httpx2
        from generated import helpdesk

        def echo(request):
            seen = [request.method, str(request.url), json.loads(request.content)]
            return httpx2.Response(200, json=seen)

        client = httpx2.Client(transport=httpx2.MockTransport(echo))
        arguments = dict(ticketId=7, status=None, assignee=None, labels=None, set_null=["assignee"])
        with helpdesk.toolset(base_url="http://127.0.0.1/v1", http_client=client) as tools:
            print(tools.dispatch("update_ticket", json.dumps(arguments)).output)
    """

    project.toolcast("generate", "helpdesk.yaml", "-o", "generated/helpdesk", "--validate")
    output = json.loads(project.python("-c", dedent(application)))

    request = ["PATCH", "http://127.0.0.1/v1/tickets/7", {"assignee": None}]
    assert output == {"status": 200, "body": request}
    project.toolcast("check", "helpdesk.yaml", "-o", "generated/helpdesk")


def test_tools_from_functions_run_in_the_loop(project):
    functions = '''
        def greet(name: str, greeting: str = "Hello") -> str:
            """Greet someone.

            Args:
                name: Whom to greet.
            """
            return f"{greeting}, {name}."
    '''
    application = """
        import json
        import toolcast
        from generated import greeter
        from toolcast.testing import ScriptedModel, Turn

        tools = greeter.toolset()
        direct = tools.dispatch("greet", '{"name": "Ada", "greeting": null}')
        model = ScriptedModel(Turn(calls=[("greet", {"name": "Bo", "greeting": "Hi"})]), "Done.")
        run = toolcast.run(model.client(), tools, model="scripted", input="Greet Bo.")
        print(json.dumps([direct.value, run.results[0].value, run.text]))
    """
    (project.folder / "greetings.py").write_text(dedent(functions))

    project.toolcast("generate", "greetings.py", "-o", "generated/greeter")
    output = json.loads(project.python("-c", dedent(application)))

    assert output == ["Hello, Ada.", "Hi, Bo.", "Done."]
    [tool] = json.loads((project.folder / "generated/greeter/responses.json").read_bytes())
    assert tool["parameters"]["properties"]["name"]["description"] == "Whom to greet."


@pytest.mark.parametrize("package", PACKAGES)
def test_each_package_is_installed_with_py_typed(project, package):
    module = Path(project.python("-c", f"import {package}; print({package}.__file__)").strip())

    assert module.is_relative_to(project.venv)
    assert module.with_name("py.typed").is_file()


def test_the_licence_is_shipped(project):
    [metadata] = project.venv.glob("lib/*/site-packages/toolcast-*.dist-info")

    assert (metadata / "licenses" / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()
    assert b"\nLicense-Expression: MIT\n" in (metadata / "METADATA").read_bytes()


def test_version(project):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]

    assert project.toolcast("--version") == f"toolcast, version {version}\n"


def test_help_lists_the_commands_and_gives_examples(project):
    introduction, commands = project.toolcast("--help").split("Commands:\n")

    assert "toolcast generate " in introduction.split("Examples:")[1]
    assert [line.split()[0] for line in commands.splitlines()] == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_gives_examples_of_each_command(project, command):
    _, examples = project.toolcast(command, "--help").split("Examples:")

    assert f"toolcast {command}" in examples
