"""Answers `read_result`: runs the query, and returns one page of what it selects."""

from typing import Any

from toolcast.errors import ArgumentError
from toolcast.jsontext import dump, parse
from toolcast.results.digest.output import step
from toolcast.results.digest.selection import Selection
from toolcast.results.query import evaluate
from toolcast.results.report import Report
from toolcast.results.shorten import CUT, start_of
from toolcast.results.store import ParsedBody, UserStore
from toolcast.results.write_back import Omissions

_KEYS_IN_HINT = 15
_KEPT_SELECTIONS = 4


def read(store: UserStore, result_id: str, query: str, offset: int, limit: int) -> Report | None:
    """Return one page of what a query selects from a stored body, in `limit` characters of JSON.

    Returns None if the user has no such result. Raises ArgumentError for a wrong query or offset.
    """
    if (body := store.body(result_id)) is None:
        return None
    value, keys = _select(body, query)
    # A copy, since the application gets it too, and the parsed body serves the next page.
    page: dict[str, Any] = parse(dump(_page(value, keys, offset, limit, query)))
    omissions, shown = Omissions(result_id), page["body"]
    if isinstance(shown, dict):
        omissions.add_keys(list(shown), keys, offset)
        omissions.add_cuts(shown, {key: value[key] for key in shown if key in value})
    else:
        omissions.add_cuts(shown, value, offset)
    if query and value in (None, []):  # JMESPath gives no error for a path that does not exist.
        hinted = {**page, "note": f"If you expected a match: the body is {_described(body.value)}."}
        page = hinted if len(dump(hinted)) <= limit else page
    return Report(page, shown, is_fitted=True, omissions=omissions)


def _select(body: ParsedBody, query: str) -> tuple[Any, list[str]]:
    """Return what a query selects, and its keys if it is an object. Later pages reuse both."""
    selected: tuple[Any, list[str]] | None = body.selections.get(query)
    if selected is None:
        value = evaluate(query, body.value, body.size) if query else body.value
        selected = value, list(value) if isinstance(value, dict) else []
    others = [entry for entry in body.selections.items() if entry[0] != query]
    body.selections = dict([*others, (query, selected)][-_KEPT_SELECTIONS:])
    return selected


def _described(body: Any) -> str:
    if isinstance(body, dict):
        return f"an object with the keys {', '.join(list(body)[:_KEYS_IN_HINT])}"
    if isinstance(body, list):
        return f"a list of {len(body)} items. Write text as 'text' and a number as `7`"
    return "a text, so give no query"


def _page(value: Any, keys: list[str], offset: int, limit: int, query: str) -> dict[str, Any]:
    """Return as much of `value` from `offset` as fits in `limit` characters of JSON.

    `offset` counts the characters of a text, the items of a list or the entries of an object. An
    item that is too large for a page comes alone, shortened, with the `rest_query` that reads it.
    `query` is the one that selected `value`.
    """
    if not isinstance(value, str | list | dict):
        if len(dump({"body": value})) <= limit:
            return {"body": value}
        return {"body": None, "rest_query": _then(query, "to_string(@)", limit)}  # A huge number.
    if not 0 <= offset <= len(value):
        raise ArgumentError(f"The offset must be from 0 to {len(value)}.")
    room = limit - len(dump({"body": 0, "next_offset": len(value)}))
    if isinstance(value, str):
        part: Any = start_of(value[offset : offset + room], room)
    else:
        part = _whole_items(value, keys, offset, room)
    if not part and offset < len(value):
        return _large_item(value, keys, offset, limit, query)
    return {"body": part, **_next_offset(value, offset + len(part))}


def _whole_items(value: list[Any] | dict[str, Any], keys: list[str], offset: int, room: int) -> Any:
    kept = []
    for index in range(offset, len(value)):
        item = (keys[index], value[keys[index]]) if isinstance(value, dict) else value[index]
        room -= len(dump(item)) + 1
        if room < 1:
            break
        kept.append(item)
    return dict(kept) if isinstance(value, dict) else kept


def _large_item(value: Any, keys: list[str], index: int, limit: int, query: str) -> dict[str, Any]:
    """Return a page with one item that is too large: its digest, and the query that reads it."""
    head = _next_offset(value, index + 1)
    if isinstance(value, list):
        part: Any = [value[index]]
        placeholder: Any = [CUT]
        head["rest_query"] = _then(query, f"[{index}]", limit)
    else:
        key = keys[index]
        part, placeholder = {key: value[key]}, {key: CUT}
        if len(dump(step(key))) > _query_room(limit) // 2:
            head["key_query"] = _then(query, f"keys(@)[{index}]", limit // 2)
            head["rest_query"] = _then(query, f"values(@)[{index}]", limit // 2)
            return {"body": {}, **head}
        head["rest_query"] = _then(query, step(key), limit)
    shown = Selection(part, limit - len(dump({"body": 0, **head})), spare=0).value()
    return {"body": placeholder if shown in (None, {}, CUT) else shown, **head}


def _next_offset(value: Any, end: int) -> dict[str, Any]:
    return {"next_offset": end} if end < len(value) else {}


def _then(query: str, following: str, limit: int) -> str:
    """Return `query` extended by one step. A query too long to repeat is named instead."""
    if not query:
        return following
    whole = f"{query} | {following}"
    return whole if len(dump(whole)) <= _query_room(limit) else f"<your query> | {following}"


def _query_room(limit: int) -> int:
    return min(limit // 3, 1_000)
