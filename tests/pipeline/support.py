"""Small documents, folders and repositories for these tests."""

import json
import os
import subprocess

from tests.support import document, generate_into, toolcast

STRING, INTEGER, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
CONFIGURATION = '[[toolsets]]\nsource = "api.json"\noutput = "generated/api"\n'


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def query(name, schema=STRING, **rest):
    return {"name": name, "in": "query", "schema": schema, **rest}


def operation(name, *parameters, **rest):
    replies = {"200": {"description": "Done."}}
    return {"operationId": name, "parameters": list(parameters), "responses": replies, **rest}


def getting(*parameters, name="find", path="/things", **rest):
    """A document with one GET operation."""
    return document({path: {"get": operation(name, *parameters, **rest)}})


def reply(schema, **rest):
    return {
        "200": {"description": "Done.", "content": {"application/json": {"schema": schema}}, **rest}
    }


def replying(schema, **schemas):
    """A document with one GET operation, whose reply has this schema."""
    return getting(responses=reply(schema)) | {"components": {"schemas": schemas}}


def diff_of(folder, before, after, *flags, name=None):
    """Generate from two sources and run `diff`. A tuple is a source and its flags."""
    sides = [side if isinstance(side, tuple) else (side,) for side in (before, after)]
    packages = [generate_into(folder / str(n), *side, name=name) for n, side in enumerate(sides)]
    return toolcast("diff", *(package.folder for package in packages), *flags)


def changes_of(folder, before, after, name=None):
    done = diff_of(folder, before, after, "--format", "json", name=name)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)["changes"]


def contents(folder):
    """Every file's bytes, and None for every folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def git(*arguments, cwd=None):
    """Run git without the settings of the user, or of a hook that started the tests."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


def commit(cwd=None):
    git("add", ".", cwd=cwd)
    git("commit", "--quiet", "--message", "Save", cwd=cwd)
