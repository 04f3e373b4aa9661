"""Presents a reply: whole for the application, and masked and shortened for the model."""

import math
from typing import Any

from toolcast.errors import APIError
from toolcast.http.paging import Pager
from toolcast.http.replies import HttpReply
from toolcast.http.retries import retry_after
from toolcast.results.masking import masked
from toolcast.results.result import Result, failed, output_of

_MAX_ERROR_PAGE = 2_000  # Characters. A proxy's page of HTML has little to tell a model.


def result_of(reply: HttpReply | APIError, pager: Pager, limit: int) -> Result:
    """Return the result of a call. `limit` is the most characters that its output may have."""
    if isinstance(reply, APIError):
        return failed(reply, limit)
    if reply.problem and isinstance(reply.body, str):
        limit = min(limit, _MAX_ERROR_PAGE)
    output = output_of(report_of(reply, pager), limit)
    return Result(output=output, value=reply.body, error=reply.error)


def report_of(reply: HttpReply, pager: Pager) -> dict[str, Any]:
    """Return everything that the model may know of a reply, with secrets masked."""
    report: dict[str, Any] = {"status": reply.status}
    if reply.see_other:
        report["redirected"] = {"status": 303, "location": pager.without_hidden(reply.see_other)}
    if reply.problem:
        report["error"] = reply.problem
        if (seconds := retry_after(reply.headers)) is not None:
            report["retry_after_seconds"] = math.ceil(seconds)
    points_somewhere = reply.status in (201, 202) or 300 <= reply.status < 400
    if points_somewhere and "location" in reply.headers:
        report["location"] = pager.without_hidden(reply.headers["location"])
    report |= pager.report(reply)
    if isinstance(reply.body, bytes):
        report["binary"] = {"media_type": reply.media_type or "unknown", "bytes": len(reply.body)}
    report = dict(masked(report))
    if reply.text is not None:
        report["body"] = masked(reply.body, reply.text)
    return report
