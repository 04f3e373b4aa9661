"""Says what a model may know of a reply, beside the body that the application gets."""

import math
from dataclasses import dataclass
from typing import Any

from toolcast.http.paging import Pager
from toolcast.http.replies import HttpReply
from toolcast.http.retries import retry_after
from toolcast.results.files import file_of
from toolcast.results.report import LARGE_TEXT, Report

_MAX_ERROR_PAGE = 2_000  # Characters. A proxy's page of HTML has little to tell a model.


@dataclass(frozen=True, repr=False)
class Received:
    """The reply to a call. The slow part of presenting it is in `report`, for any thread."""

    reply: HttpReply
    pager: Pager

    @property
    def is_small(self) -> bool:
        """Whether `report` is so quick that it is not worth a thread."""
        return len(self.reply.text or "") < LARGE_TEXT

    def report(self) -> Report:
        reply = self.reply
        is_error_page = reply.problem and isinstance(reply.body, str)
        content = _content(reply, self.pager)
        return Report(
            content,
            reply.body,
            reply.error,
            reply.status,
            reply.headers,
            max_output=_MAX_ERROR_PAGE if is_error_page else None,
            text=reply.text if isinstance(reply.body, dict | list) else None,
            has_files="binary" in content,
        )


def _content(reply: HttpReply, pager: Pager) -> dict[str, Any]:
    """Return everything that the model may know of a reply."""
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
        content["binary"] = file_of(reply.body, reply.media_type)
    if reply.text is not None:
        content["body"] = reply.body
    return content
