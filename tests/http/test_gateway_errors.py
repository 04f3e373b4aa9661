"""After a 502 or a 504, the server behind the gateway may have done the work."""

import httpx2
import pytest

from tests.support import document

METHODS = ["get", "put", "delete", "post", "patch"]


@pytest.fixture(scope="module")
def api(generate_once):
    return generate_once(document({"/things": {name: {"operationId": name} for name in METHODS}}))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("status", [502, 504])
def test_a_gateway_error_is_not_retried_and_a_write_is_reported_as_uncertain(
    api, send, waits, method, status
):
    api.sent.clear()
    tools = api.toolset(answer=lambda _: httpx2.Response(status))
    result = send(tools, getattr(api.module.stubs, method)())
    assert (result.error.status, len(api.sent), waits) == (status, 1, [])
    assert ("outcome is unknown" in result.output) == (method != "get")


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_503_that_names_no_time_may_come_after_the_write(api, send, method):
    api.sent.clear()
    tools = api.toolset(answer=lambda _: httpx2.Response(503, text="upstream reset"))
    result = send(tools, getattr(api.module.stubs, method)())
    assert len(api.sent) == 1
    assert "outcome is unknown" in result.output
