"""Finds where the next page starts, in the body of a reply.

Names are compared in snake case, so `nextPageToken` is `next_page_token`. Each rule needs both a
field of the reply and an argument of the tool, and gives nothing if more than one could be meant.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from toolcast.names import snake

_MAX_FIELDS = 200  # An object with more is a map of records, and holds no cursor.
_CONTAINERS = re.compile(
    r"(.*_)?(meta|metadata|pagination|paging|pages|page|page_info|links|cursors|cursor|result_info)"
)
_NEXT_URL = re.compile(r"(odata_)?next(_page)?(_url|_uri|_link|_href)?")
_POSITION = re.compile(
    r"(.*_)?(cursor|marker|offset|position)|page|skip|skiptoken|start|continue|continuation"
    r"|(.*_)?(page|paging|pagination|continuation|next|skip|start|starting)_(token|key)"
    r"|page_(number|num|index|info)|start_(at|index)|(after|since|max)_id|since"
    r"|((page|search|start|starting)_)?after|next_page"
)
_BACKWARD = re.compile(r"(ending_)?before(_id|_cursor|_token)?|prev(ious)?_.*")
_MORE = {"has_more", "more", "has_next", "has_next_page", "has_more_pages", "is_truncated"}
_LAST = {"is_last", "is_last_page", "last_page"}
_OFFSETS = ("offset", "skip", "start", "start_at")
_PAGE_SIZES = ("limit", "max_results", "per_page", "page_size")
_TOTALS = ("total", "total_count", "total_results", "total_entries", "total_items")
_PAGE_COUNTS = ("pages", "total_pages", "page_count", "last_page")


@lru_cache(maxsize=1024)
def is_position(name: str) -> bool:
    """Return whether a parameter's name says that it tells where a page starts."""
    return bool(_POSITION.fullmatch(snake(name)))


def is_page_size(name: str) -> bool:
    """Return whether a parameter's name says that it limits the length of a page."""
    return snake(name) in _PAGE_SIZES


@dataclass(frozen=True)
class Page:
    """The body of a reply, as far as paging goes."""

    lists: list[list[Any]]
    fields: dict[str, Any]  # The fields beside the lists, and inside `meta` and its like.

    @classmethod
    def find(cls, body: Any) -> Self | None:
        """Read a body. Return None if it is not an object, or says that it is the last page."""
        if not isinstance(body, dict) or len(body) > _MAX_FIELDS:
            return None
        lists = _lists_in(body) or [
            inner
            for value in body.values()
            if isinstance(value, dict)
            for inner in _lists_in(value)
        ]
        fields: dict[str, Any] = {}
        for name, value in _fields_in(body):
            # A name with two values could mean either, so it means nothing.
            fields[name] = value if fields.get(name, value) == value else None
        is_last = any(fields.get(name) is False for name in _MORE) or any(
            fields.get(name) is True for name in _LAST
        )
        return None if is_last else cls(lists, fields)

    def next_urls(self) -> Iterator[str]:
        """Yield each URL that the body calls the next one."""
        for name, value in self.fields.items():
            if _NEXT_URL.fullmatch(name):
                if isinstance(value, dict):
                    value = value.get("href") or value.get("uri") or value.get("url")
                if _is_url(value):
                    yield value

    def next_values(self, sent: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values that start the next page, by argument name.

        `sent` has every argument of the tool, with its value in the last call or None.
        """
        if not any(map(is_position, sent)):
            return {}
        names = {snake(name): name for name in sent}
        last = {key: sent[name] for key, name in names.items()}
        backwards = any(_BACKWARD.fullmatch(name) and last[name] is not None for name in last)
        if backwards and self._says_more:  # In such a call, "more" means earlier items.
            return {}
        for rule in (self._named_next, self._continuation, self._last_item, self._counted):
            if found := set(rule(last)):
                name, value = found.pop()
                return {names[name]: value} if not found and str(value) != str(last[name]) else {}
        return {}

    @property
    def _says_more(self) -> bool:
        flags = [self.fields.get(name) is True for name in _MORE]
        return any(flags) or any(self.fields.get(name) is False for name in _LAST)

    def _named_next(self, last: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """Match `next_cursor`, or `next: {cursor}`, to the argument `cursor` or `next_cursor`."""
        for field, value in self.fields.items():
            if field in ("next", "next_page") and isinstance(value, dict):
                inner = ((snake(name), item) for name, item in value.items() if _is_cursor(item))
                yield from (
                    (name, item) for name, item in inner if name in last and is_position(name)
                )
            elif field.startswith("next_") and _is_cursor(value):
                stem = field.removeprefix("next_")
                exact = [name for name in (field, stem) if name in last]
                similar = [name for name in last if name.endswith(f"_{stem}")]
                for name in exact[:1] or (similar if stem in ("cursor", "token") else []):
                    if is_position(name) and not _BACKWARD.fullmatch(name):
                        yield name, value

    def _continuation(self, last: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """Match a field to the argument of the same name."""
        for name in ("continue", "continuation", "continuation_token", "cursor"):
            # A `cursor` may be this page's own, unless the reply also says that more follows.
            is_next = name != "cursor" or self._says_more
            if is_next and name in last and _is_cursor(self.fields.get(name)):
                yield name, self.fields[name]

    def _last_item(self, last: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """If more follows, give the end of this page to the argument that means "after"."""
        if not self._says_more:
            return
        ends = {
            "after": self.fields.get("end_cursor") or self.fields.get("last_id"),
            "after_id": self.fields.get("last_id"),
            "cursor": self.fields.get("end_cursor"),
        }
        match self.lists:
            case [[*_, {"id": last_id}]]:
                ends["starting_after"] = last_id
        yield from ((name, end) for name, end in ends.items() if name in last and _is_cursor(end))

    def _counted(self, last: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
        """Advance an offset or a page number that the reply repeats, if more items follow."""
        page, pages = self._number("page", "current_page"), self._number(*_PAGE_COUNTS)
        if self.lists and "page" in last and page and str(last["page"]) in ("None", str(page)):
            if self._says_more if pages is None else page < pages:
                yield "page", page + 1
            return
        # Only a full page counts. After a short one, some APIs advance by its length and some by
        # the limit. The limit also tells the items from other lists, such as the sort order.
        size, total = self._number(*_PAGE_SIZES), self._number(*_TOTALS)
        counts = {len(items) for items in self.lists if size in (None, len(items))}
        if len(counts) != 1 or not (count := counts.pop()):
            return
        for name in _OFFSETS:
            offset = self._number(name)
            if name not in last or offset is None or str(offset) != str(last[name] or 0):
                continue
            if self._says_more if total is None else offset + count < total:
                yield name, offset + count

    def _number(self, *names: str) -> int | None:
        values = (self.fields.get(name) for name in names)
        return next((value for value in values if type(value) is int), None)


def _fields_in(holder: dict[str, Any], depth: int = 2) -> Iterator[tuple[str, Any]]:
    """Yield the fields other than lists, also from inside objects such as `meta`."""
    for key, value in holder.items():
        name = snake(key)
        if isinstance(value, dict) and _CONTAINERS.fullmatch(name) and name != "next_page":
            if depth and len(value) <= _MAX_FIELDS:
                yield from _fields_in(value, depth - 1)
        elif not isinstance(value, list):
            yield name, value


def _lists_in(holder: dict[str, Any]) -> list[list[Any]]:
    return [value for value in holder.values() if isinstance(value, list)]


def _is_url(value: Any) -> bool:
    return isinstance(value, str) and bool(re.match(r"https?://|[\w/.~%-]*\?\S+=|/\w+/", value))


def _is_cursor(value: Any) -> bool:
    """Return whether a value can be a position. An empty one, 0 and -1 all mean "no more"."""
    if isinstance(value, str):
        return value not in ("", "0", "-1") and not re.match(r"https?://|\S*\?\S+=", value)
    return type(value) is int and value > 0
