"""Reads a list to its end, for `Toolset.pages` and for a program's `all_items`.

Part of a list must never pass for the whole. So where a reply does not say whether more follows,
the likely next page is tried, and where there is none to try, the walk raises:

    GET /items            30 items, and no link, cursor or total. The tool has a `page`.
    GET /items?page=1     The same 30, so pages count from 1. They are not yielded again.
    GET /items?page=2     12 items
    GET /items?page=3     None, so the list is whole
"""

from dataclasses import replace

from toolcast import jsontext
from toolcast.dispatch.dispatcher import Dispatcher
from toolcast.dispatch.job import Job
from toolcast.dispatch.tool import HttpTool
from toolcast.errors import APIError
from toolcast.http.cursors import Envelope
from toolcast.http.paging import NextPage, Page
from toolcast.names import is_position
from toolcast.package.requests import Request
from toolcast.results.result import body_of

_PAST_THE_END = (404, 416)  # How some APIs answer for a page after the last.
_OUT_OF_REACH = "and this tool cannot reach the next page"


class PageWalk:
    """Follows one list from page to page. It runs nothing itself, so every caller can share it.

    Give `add` each job once it has run, and then ask for `next_request` or `next_job`.
    All three raise if the whole list cannot be had.
    """

    def __init__(self, first: Request | None = None) -> None:
        self._first = first
        self._leading: Page | None = None  # The page whose `next` is to be fetched.
        self._pages: list[Page] = []  # Those that brought items.
        self._count = 0
        self._item_keys: set[int] = set()
        self._asked: set[str] = set()
        self._shortfall: int | None = None  # The API's total, if the list ended before it.

    @property
    def next_request(self) -> Request | None:
        """The stub's request for the next page, or None if the list is whole."""
        if not self._pages:
            return self._first
        return self._leading.request if self._follow() and self._leading else None

    def next_job(self, dispatcher: Dispatcher, last: Job, call_id: str) -> Job | None:
        """Return the call of the next page, or None if the list is whole.

        It is the last call with other arguments, so it is validated, gets every supplied value and
        needs approval as that one did.
        """
        if not (step := self._follow()):
            return None
        request = self._leading and self._leading.request
        if request and request.tool != last.call.name:  # A handler passed on another tool's reply.
            raise self._error(f"the API may have more, {_OUT_OF_REACH}")
        arguments = jsontext.parse(last.call.arguments) | step.arguments
        kept = {name: value for name, value in arguments.items() if name not in step.removed}
        job = dispatcher.prepare_arguments(last.call.name, kept, last.caller, call_id=call_id)
        if step.undeclared and isinstance(job.tool, HttpTool) and not job.tool.has_handler:
            request = job.tool.target(**job.keywords)
            job.request = replace(request, query=request.query | step.undeclared)
            query = job.call.decoded.get("query", {}) | step.undeclared
            job.call = replace(job.call, decoded=job.call.decoded | {"query": query})
        elif step.needs_undeclared and job.tool:  # A handler has no parameter for it.
            raise self._error(f"the API has more, {_OUT_OF_REACH}")
        return job

    def add(self, job: Job) -> bool:
        """Say whether a job's result is a new page. Raise if it failed or is an old one."""
        result, page = job.result, job.result._page
        step, self._leading = (self._leading.next if self._leading else None), None
        if step:
            self._asked.add(_key_of(step))
        was_guess = step is not None and not step.is_certain
        if was_guess and result.status in _PAST_THE_END:
            self._end(self._pages[-1], is_sure=False)
            return False
        result.raise_for_error()
        if result.incomplete:
            raise self._error("the reply was still arriving when time ran out")
        if page is None:
            self._require_whole(job)
            return True
        if page.item_keys and self._item_keys.issuperset(page.item_keys):
            self._after_repeat(page, step if was_guess else None)
            return False
        if was_guess and not page.count and page.more != "yes":
            self._end(self._pages[-1], is_sure=False)
            return False
        self._pages.append(page)
        self._count += page.count
        self._item_keys.update(page.item_keys)
        # If an API has named a next page before, its silence now means that there is none.
        was_named = step is not None and step.is_certain
        is_all = page.total is not None and self._count >= page.total
        lacks_some = page.total is not None and not is_all
        if page.more == "yes" or (
            page.more == "maybe" and not is_all and (lacks_some or not was_named)
        ):
            self._leading = page
        else:
            self._end(page, is_sure=page.more == "no")
        return True

    def _require_whole(self, job: Job) -> None:
        """Raise unless a function's or a handler's own value shows no sign of being one page."""
        envelope = Envelope(body_of(job.result), {})
        arguments = job.tool.spec.parameters if job.tool else ()
        can_page = any(is_position(argument.name) for argument in arguments)
        has_next = envelope.says_more or envelope.possible_cursors() or any(envelope.next_urls())
        is_all = envelope.says_last or envelope.has_empty_next or not envelope.items
        if has_next or (can_page and not is_all):
            raise self._error(f"{job.call.name} may have more, so call it for each page yourself")

    def _follow(self) -> NextPage | None:
        """Return the way to the next page, or None if the list is whole."""
        if self._shortfall:
            raise self._error(f"the API counts {self._shortfall}, and gives no more")
        if (page := self._leading) is None:
            return None
        if page.next is None:
            how_sure = "has" if page.more == "yes" else "may have"
            raise self._error(f"the API {how_sure} more, {_OUT_OF_REACH}")
        if _key_of(page.next) in self._asked:
            raise self._error("the API leads back to a page that was already read")
        return page.next

    def _after_repeat(self, page: Page, guess: NextPage | None) -> None:
        """A guess may bring old items because it was past the end. Any other repeat is a fault."""
        last, is_second = self._pages[-1], len(self._pages) == 1
        if guess and guess.may_be_same and page.count == last.count and page.next:
            self._leading = page
            return
        is_ignored = is_second and page.looks_cut and page.count == last.count
        is_last_again = is_second or page.item_keys == last.item_keys
        if not guess or last.more == "yes" or is_ignored or not is_last_again:
            raise self._error("the API sent a page that was already read")
        self._end(last, is_sure=False)

    def _end(self, last: Page, *, is_sure: bool) -> None:
        if not is_sure and self._pages[0].is_first and self._count < (last.total or 0):
            self._shortfall = last.total

    def _error(self, reason: str) -> APIError:
        return APIError(f"The list is not whole after {self._count} items: {reason}.")


def _key_of(step: NextPage) -> str:
    return jsontext.dump([step.arguments, step.undeclared])
