"""Presents a reply: whole for the application, and masked and shortened for the model."""

import math
from typing import Any

from toolcast.errors import APIError
from toolcast.http.paging import Pager
from toolcast.http.replies import HttpReply
from toolcast.http.retries import retry_after
from toolcast.results.masking import masked
from toolcast.results.report import Report
from toolcast.results.result import Result
from toolcast.results.writer import ResultWriter

_MAX_ERROR_PAGE = 2_000  # Characters. A proxy's page of HTML has little to tell a model.


def result_of(reply: HttpReply | APIError, pager: Pager, writer: ResultWriter) -> Result:
    """Return the result of a reply, or of a failure to get one."""
    if isinstance(reply, APIError):
        return writer.write_error(reply)
    is_error_page = reply.problem and isinstance(reply.body, str)
    content = _content(reply, pager)
    is_as_sent = content.get("body") is reply.body and isinstance(reply.body, dict | list)
    report = Report(
        content,
        reply.body,
        reply.error,
        reply.status,
        reply.headers,
        max_output=_MAX_ERROR_PAGE if is_error_page else None,
        text=reply.text if is_as_sent else None,
    )
    return writer.write(report)


def _content(reply: HttpReply, pager: Pager) -> dict[str, Any]:
    """Return everything that the model may know of a reply, with secrets masked."""
    content: dict[str, Any] = {"status": reply.status}
    if reply.see_other:
        content["redirected"] = {"status": 303, "location": pager.without_hidden(reply.see_other)}
    if reply.problem:
        content["error"] = reply.problem
        if (seconds := retry_after(reply.headers)) is not None:
            content["retry_after_seconds"] = math.ceil(seconds)
    points_somewhere = reply.status in (201, 202) or 300 <= reply.status < 400
    if points_somewhere and "location" in reply.headers:
        content["location"] = pager.without_hidden(reply.headers["location"])
    content |= pager.report(reply)
    if isinstance(reply.body, bytes):
        content["binary"] = {"media_type": reply.media_type or "unknown", "bytes": len(reply.body)}
    content = dict(masked(content))
    if reply.text is not None:
        content["body"] = masked(reply.body, reply.text)
    return content
