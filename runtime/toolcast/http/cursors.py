"""Reads what a reply says about paging: its links, its items, and the fields beside them.

Names are compared in snake case, so `nextPageToken` is `next_page_token`. A header counts as a
field, so `X-Total-Count` is `total_count`. `paging` makes the next request of what is found here.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from toolcast.names import OFFSETS, PAGE_NUMBERS, PAGE_SIZES, is_position, snake

_TOTALS = (
    *("total", "total_count", "total_results", "total_entries", "total_items", "total_records"),
    *("total_elements", "total_size", "odata_count"),
)
_PAGE_COUNTS = ("pages", "total_pages", "totalpages", "page_count", "last_page")
_MORE = ("has_more", "more", "has_next", "has_next_page", "has_more_pages", "is_truncated")
_LAST = ("is_last", "is_last_page", "last_page")
_CUT_SHORT = ("truncated", "incomplete_results", "incomplete_search")

_MAX_FIELDS = 200  # An object with more is a map of records, and holds no cursor.
_CONTAINERS = re.compile(
    r"(.*_)?(meta|metadata|pagination|paging|pages|page|page_info|links|cursors|cursor|result_info)"
)
_NEXT_URL = re.compile(r"(odata_)?next(_page|_records)?(_url|_uri|_link|_href)?")
_BACKWARD = re.compile(r"(ending_)?before(_id|_cursor|_token)?|prev(ious)?_.*")
_HEADER_PREFIX = re.compile(r"^(x_)?(wp_|pagination_)?")
_RANGE_TOTAL = re.compile(r"(?!bytes)(\w+ )?(\d+-\d+|\*)/(\d{1,15})")

_ITEMS = ("data", "items", "results", "result", "value", "values", "records", "entries", "hits")
_NOT_ITEMS = ("errors", "warnings", "included", "includes", "links", "order", "sort", "facets")
_ABOUT_A_LIST = ("ok", "success", "kind", "object", "etag", "count", "result_size_estimate")

# RFC 8288. httpx2's parser stops at a semicolon in a URL, and at an equals sign in a title.
_LINK_PARAMETER = re.compile(r';\s*([^\s=;,]+)(?:\s*=\s*("(?:[^"\\]|\\.)*"|[^;,"]*))?\s*')
_LINK = re.compile(rf"<([^<>]*)>\s*((?:{_LINK_PARAMETER.pattern})*)")


def links_in(header: str) -> dict[str, str]:
    """Return the URLs of a `Link` header by relation, without those of another resource."""
    links: dict[str, str] = {}
    for link in _LINK.finditer(header):
        # Of a parameter that is given twice, the first counts.
        found = reversed(_LINK_PARAMETER.findall(link[2]))
        parameters = {name.lower(): value.strip("\"' \t") for name, value in found}
        if not parameters.get("anchor"):
            for relation in parameters.get("rel", "").lower().split():
                links.setdefault(relation, link[1].strip())
    return links


def page_items(body: Any) -> list[Any] | None:
    """Return the items of a page: the body if it is a list, or else the one list in its envelope.

    Returns None if the body is a record, or if it has several lists that could be meant.
    """
    if not isinstance(body, dict):
        return [] if body is None else body if isinstance(body, list) else None
    if len(body) > _MAX_FIELDS:
        return None
    fields = {_snake(key): value for key, value in body.items() if _snake(key) not in _NOT_ITEMS}
    lists = _lists_in(fields)
    if not lists.keys() & _ITEMS:
        # The list may lie one level down, as in `{"data": {"orders": [...]}}`.
        holders = [name for name, value in fields.items() if isinstance(value, dict)]
        inner = [name for name in holders if name in (*_ITEMS, "embedded", "d")]
        if len(inner) == 1 and not any(lists.values()):
            return page_items(fields[inner[0]])
        if not lists:
            lists = {
                f"{name}.{key}": items
                for name in holders
                for key, items in _lists_in(fields[name]).items()
                if not _CONTAINERS.fullmatch(name)
            }
    if not lists:  # Some APIs leave an empty list out.
        is_empty = all(value is None or _is_about_a_list(name) for name, value in fields.items())
        return [] if is_empty else None
    named = [items for name, items in lists.items() if name in _ITEMS]
    filled = [items for items in named or lists.values() if items]
    return None if len(filled) > 1 else filled[0] if filled else []


def total_in(headers: Mapping[str, str]) -> tuple[str, int] | None:
    """Return the name and the value of a header that counts the items of all pages."""
    for name, value in headers.items():
        if "total" in name and _field_name(name) in _TOTALS and is_count(value):
            return name, int(value)
    match = _RANGE_TOTAL.fullmatch(headers.get("content-range", ""))
    return ("content-range", int(match[3])) if match else None


class Envelope:
    """A reply's items, and the fields beside them, inside objects such as `meta`, or in headers.

    Each rule of `next_values` needs both a field and an argument of the tool, and gives nothing if
    more than one could be meant.
    """

    def __init__(self, body: Any, headers: Mapping[str, str]) -> None:
        self.items = page_items(body)
        self.fields: dict[str, Any] = {}
        for name, value in _fields_in(body):
            # A name with two values could mean either, so it means nothing.
            self.fields[name] = value if self.fields.get(name, value) == value else ...
        for header, text in headers.items():
            name = _field_name(header)
            if name in (*_PAGE_COUNTS, *PAGE_SIZES) or _is_token_field(name):
                self.fields.setdefault(name, int(text) if is_count(text) else text)
        in_header = total_in(headers)
        self.total = in_header[1] if in_header else self._number(*_TOTALS)
        self.size = self._number(*PAGE_SIZES)
        self.number = self._number(*PAGE_NUMBERS)

    @property
    def says_more(self) -> bool:
        """Whether a flag says that more items follow."""
        return self._has_flag(True, *_MORE, *_CUT_SHORT) or self._has_flag(False, *_LAST)

    @property
    def says_last(self) -> bool:
        """Whether a flag says that this is the last page."""
        return self._has_flag(False, *_MORE) or self._has_flag(True, *_LAST)

    @property
    def has_empty_next(self) -> bool:
        """Whether the reply has a place for the next page's link or cursor, with nothing in it."""
        return any(
            value in (None, "")
            for name, value in self.fields.items()
            if _NEXT_URL.fullmatch(name) or (name.startswith("next_") and _is_token_field(name))
        )

    @property
    def pages_left(self) -> int | None:
        """The pages after this one, if the reply counts them from 1."""
        pages = self._number(*_PAGE_COUNTS)
        return pages - self.number if pages is not None and self.number else None

    def next_urls(self) -> Iterator[str]:
        """Yield each URL that the body calls the next one."""
        for name, value in self.fields.items():
            if _NEXT_URL.fullmatch(name):
                if isinstance(value, dict):
                    value = value.get("href") or value.get("uri") or value.get("url")
                if _is_url(value):
                    yield value

    def possible_cursors(self) -> dict[str, Any]:
        """Return the fields that may hold the next page's cursor, though no rule is sure of it."""
        return {
            name: value
            for name, value in self.fields.items()
            if _is_token_field(name)
            and (_is_cursor(value) or (isinstance(value, dict) and value))
            and (isinstance(value, str) or name not in (*PAGE_NUMBERS, *OFFSETS))
        }

    def next_values(self, sent: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values that the reply gives for the next page, by parameter name.

        `sent` has every parameter of the tool, with its value in the last call or None.
        """
        if not any(map(is_position, sent)):
            return {}
        names = {_snake(name): name for name in sent}
        last = {key: sent[name] for key, name in names.items()}
        backwards = any(_BACKWARD.fullmatch(name) and last[name] is not None for name in last)
        if backwards and self.says_more:  # In such a call, "more" means earlier items.
            return {}
        for rule in (self._named_next, self._continuation, self._last_item):
            if found := set(rule(last)):
                name, value = found.pop()
                return {names[name]: value} if not found and str(value) != str(last[name]) else {}
        return {}

    def _named_next(self, last: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """Match `next_cursor`, or `next: {cursor}`, to the argument `cursor` or `next_cursor`."""
        for field, value in self.fields.items():
            if field in ("next", "next_page") and isinstance(value, dict):
                inner = ((_snake(name), item) for name, item in value.items() if _is_cursor(item))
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
            is_next = name != "cursor" or self.says_more
            if is_next and name in last and _is_cursor(self.fields.get(name)):
                yield name, self.fields[name]

    def _last_item(self, last: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """If more follows, give the end of this page to the argument that means "after"."""
        if not self.says_more:
            return
        ends = {
            "after": self.fields.get("end_cursor") or self.fields.get("last_id"),
            "after_id": self.fields.get("last_id"),
            "cursor": self.fields.get("end_cursor"),
            "starting_after": self.last_id,
        }
        yield from ((name, end) for name, end in ends.items() if name in last and _is_cursor(end))

    @property
    def last_id(self) -> Any:
        """The id of the last item, or None."""
        last = self.items[-1] if self.items else None
        return last.get("id") if isinstance(last, dict) and _is_cursor(last.get("id")) else None

    def _has_flag(self, flag: bool, *names: str) -> bool:
        return any(self.fields.get(name) is flag for name in names)

    def _number(self, *names: str) -> int | None:
        values = (self.fields.get(name) for name in names)
        return next((value for value in values if type(value) is int), None)


def _fields_in(holder: Any, depth: int = 2) -> Iterator[tuple[str, Any]]:
    """Yield the fields other than lists, also from inside objects such as `meta` and `data`."""
    if not isinstance(holder, dict) or len(holder) > _MAX_FIELDS:
        return
    for key, value in holder.items():
        name = _snake(key)
        is_container = name != "next_page" and isinstance(value, dict)
        if is_container and (_CONTAINERS.fullmatch(name) or _holds_items(name, value)):
            yield from _fields_in(value, depth - 1) if depth else ()
        elif not isinstance(value, list):
            yield name, value


def _holds_items(name: str, value: dict[str, Any]) -> bool:
    return name in (*_ITEMS, "d") and bool(_lists_in(value))


def _lists_in(holder: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: value for name, value in holder.items() if isinstance(value, list)}


def _is_about_a_list(name: str) -> bool:
    known = (*_ABOUT_A_LIST, *_TOTALS, *PAGE_SIZES, *_PAGE_COUNTS, *_MORE, *_LAST)
    return name in known or _is_token_field(name) or bool(_CONTAINERS.fullmatch(name))


def _is_token_field(name: str) -> bool:
    """Return whether a field is named like the position of a page that is not an earlier one."""
    if _BACKWARD.fullmatch(name) or name in ("since", "start", "start_at", "start_cursor"):
        return False
    is_next = name.startswith("next_") and is_position(name.removeprefix("next_"))
    return is_next or name == "next" or (is_position(name) and not name.endswith("position"))


def _is_url(value: Any) -> bool:
    return isinstance(value, str) and bool(re.match(r"https?://|[\w/.~%-]*\?\S+=|/\w+/", value))


def _is_cursor(value: Any) -> bool:
    """Return whether a value can be a position. An empty one, 0 and -1 all mean "no more"."""
    if isinstance(value, str):
        return value not in ("", "0", "-1") and not re.match(r"https?://|\S*\?\S+=", value)
    return type(value) is int and value > 0


def is_count(text: str) -> bool:
    return bool(re.fullmatch(r"0|[1-9][0-9]{0,14}", text))


def _field_name(header: str) -> str:
    return _HEADER_PREFIX.sub("", _snake(header))


def _snake(name: str) -> str:
    return snake(name[:100])  # A reply's keys can be of any length, and words are cached.
