"""Cuts a text or a JSON value to a size, and shows where something was left out."""

from typing import Any

from toolcast.json.jsontext import dump

MIN_LIMIT = 200
_NOTE_ROOM = 48  # The longest note, with its punctuation.
_USEFUL_ROOM = 2 * _NOTE_ROOM


def excerpt(text: str, length: int) -> str:
    """Return the start of a text, with an ellipsis if there is more."""
    return text if len(text) <= length else f"{text[:length]}…"


def shorten(value: Any, limit: int) -> Any:
    """Return a value whose compact JSON has at most `limit` characters."""
    text = dump(value)
    if len(text) <= limit:
        return value
    if isinstance(value, list):
        return _list(value, limit - _NOTE_ROOM)
    if isinstance(value, dict):
        return _object(value, limit - _NOTE_ROOM)
    return _text(value if isinstance(value, str) else text, limit - _NOTE_ROOM)


def _text(text: str, room: int) -> str:
    kept = text[:room]
    while (size := len(dump(kept))) > room:  # Escapes take more room than their characters.
        kept = kept[: len(kept) * room // size]
    return f"{kept}… ({len(text) - len(kept)} more characters left out)"


def _list(items: list[Any], room: int) -> list[Any]:
    """Keep whole items, since a few complete records serve a model better than many stumps."""
    kept: list[Any] = []
    too_much_to_waste = max(room // 2, _USEFUL_ROOM)
    for item in items:
        size = len(dump(item)) + 1
        if size > room:
            if room > too_much_to_waste:
                kept.append(shorten(item, room - 1))
            break
        kept.append(item)
        room -= size
    left_out = len(items) - len(kept)
    return [*kept, f"… ({left_out} more items left out)"] if left_out else kept


def _object(fields: dict[str, Any], room: int) -> dict[str, Any]:
    """Keep small fields whole, such as a cursor after a long list. Large ones share the rest."""
    sizes: dict[str, int] = {}
    spare = room
    for key, value in fields.items():
        size = len(dump(value))
        label = len(dump(key)) + 2
        if label + min(size, _USEFUL_ROOM) <= spare:
            sizes[key] = size
            spare -= label + min(size, _USEFUL_ROOM)
    large = sorted((key for key in sizes if sizes[key] > _USEFUL_ROOM), key=sizes.__getitem__)
    for index, key in enumerate(large):
        extra = min(sizes[key] - _USEFUL_ROOM, spare // (len(large) - index))
        sizes[key] = _USEFUL_ROOM + extra
        spare -= extra
    kept = {key: shorten(fields[key], size) for key, size in sizes.items()}
    left_out = len(fields) - len(kept)
    return {**kept, "…": f"({left_out} more fields left out)"} if left_out else kept
