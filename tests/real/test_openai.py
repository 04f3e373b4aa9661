"""The live OpenAI service. These few requests are billed; OPENAI_MODEL chooses the model."""

import os

import pytest
from openai import OpenAI

import toolcast
from examples.helpdesk_server import API_KEY, serving
from tests.support import HELPDESK, ROOT, posting

pytestmark = [
    pytest.mark.skipif(not os.environ.get("OPENAI_API_KEY"), reason="OPENAI_API_KEY is not set."),
    pytest.mark.parametrize("api", ["responses", "chat"]),
]

MODEL = os.environ.get("OPENAI_MODEL", "gpt-5.5")

TREE = {"$ref": "#/components/schemas/Tree"}
TEXT = {"type": "string"}
# One of each kind that strict mode cannot take as the source writes it.
AWKWARD = {
    "nullable": {"type": ["string", "null"]},
    "map": {"type": "object", "additionalProperties": {"type": "integer"}},
    "open": {"type": "object", "properties": {"id": TEXT}, "additionalProperties": TEXT},
    "free": {},
    "union": {"oneOf": [TEXT, {"type": "object"}, {"type": "array", "items": TEXT}]},
    "merged": {"allOf": [{"properties": {"a": TEXT}}, {"properties": {"b": TEXT}}]},
    "tuple": {"type": "array", "prefixItems": [TEXT, {"type": "number"}], "items": False},
    "quoted": {"type": "string", "enum": ['5"', "two\nlines"]},
    "bounded": {"type": "string", "format": "uri", "maxLength": 80, "pattern": "^(?!ftp)"},
    "unique": {"type": "array", "items": TEXT, "uniqueItems": True, "default": []},
    "recursive": TREE,
}


def test_the_service_accepts_each_kind_of_lowering(generate, api):
    tree = {"type": "object", "properties": {"children": {"type": "array", "items": TREE}}}
    awkward = posting({"type": "object", "properties": AWKWARD}, schemas={"Tree": tree})
    sources = [awkward, HELPDESK, ROOT / "specs" / "billing.py"]
    tools = [generate(source).toolset() for source in sources]

    with OpenAI() as client:
        run = toolcast.run(
            client, tools, model=MODEL, input="Say hello.", api=api, tool_choice="none"
        )

    assert run.outcome == "completed"


def test_the_model_clears_one_field_and_keeps_the_others(generate, api):
    ticket = {"id": 7, "status": "waiting", "assignee": "desk", "labels": {"order": "A-1042"}}
    expected = ticket | {"assignee": None}
    helpdesk = generate(HELPDESK).module
    task = "Unassign ticket 7, so that it has no assignee. Change nothing else."

    with (
        OpenAI() as client,
        serving({"7": ticket}) as url,
        helpdesk.toolset(base_url=url, credentials={"ApiKey": API_KEY}) as tools,
    ):
        run = toolcast.run(client, tools, model=MODEL, input=task, api=api, max_turns=5)

    assert run.outcome == "completed"
    assert ticket == expected, run.history
