"""Hidden and pinned values inside lists, unions and models."""

import json

import pytest
from pydantic import BaseModel, Field

from tests.lowering.schemas import TEXT, obj, ref
from tests.support import posting

LINES = obj(lines={"type": "array", "items": ref("Line")}, payment=ref("Payment"))
NAMED = {
    "Line": obj(sku=TEXT, store=TEXT, parts={"type": "array", "items": ref("Line")}),
    "Payment": {"anyOf": [obj(["code"], code=TEXT, issuer=TEXT), obj(["iban"], iban=TEXT)]},
}


@pytest.mark.parametrize(
    ("pin", "body"),
    [
        ('lines.store="north"', {"lines": [{"sku": "a", "store": "north"}]}),
        ('payment.issuer="us"', {"payment": {"code": "c", "issuer": "us"}}),
    ],
)
def test_a_call_that_includes_its_pinned_value_round_trips(generate, pin, body):
    package = generate(posting(LINES, schemas=NAMED), "--pin", pin)
    assert json.loads(package.round_trip({"body": body}).content) == body


def test_a_hidden_model_is_sent_with_its_aliases(generate):
    class Owner(BaseModel):
        user_id: str = Field(alias="userId")

    package = generate(posting(obj(owner=obj(userId=TEXT))), "--hide", "owner")
    tools = package.toolset(context={"owner": Owner(userId="u1")})
    assert tools.dispatch("send", "{}").ok
    assert json.loads(package.sent[-1].content) == {"owner": {"userId": "u1"}}


def test_a_hidden_value_may_be_a_function_of_the_context(generate):
    package = generate(posting(obj(tenant=TEXT)), "--hide", "tenant")
    tools = package.toolset(context={"tenant": lambda context: context["user"].upper()})
    assert tools.dispatch("send", "{}", context={"user": "u1"}).ok
    assert json.loads(package.sent[-1].content) == {"tenant": "U1"}
