"""Reused threads and other optimizations do not change behaviour."""

import contextvars
import os
import warnings

import pytest

import toolcast
from generated import helpdesk
from toolcast.testing import ScriptedModel, Turn

USER = contextvars.ContextVar("user", default="nobody")


def run_one_call(handler, **options):
    model = ScriptedModel(Turn(calls=[("list_tickets", {})]), "Done.")
    tools = helpdesk.toolset(handlers={"list_tickets": handler})
    return toolcast.run(model.client(), tools, model="m", input="Go.", **options), model


def test_a_reused_thread_keeps_no_context_variable():
    run_one_call(lambda: USER.set("someone").var.name)
    run, _ = run_one_call(USER.get)
    assert run.results[0].value == "nobody"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_calls_run_in_a_forked_child():
    run_one_call(list)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            os._exit(0 if run_one_call(list, call_timeout=10)[0].results[0].ok else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_the_callers_extra_body_is_sent_with_the_tools():
    _, model = run_one_call(list, request={"extra_body": {"top_k": 1}})
    assert (model.requests[0]["top_k"], len(model.requests[0]["tools"])) == (1, 6)
