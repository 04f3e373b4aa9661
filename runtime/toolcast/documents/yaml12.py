"""Builds values from PyYAML's events, with YAML 1.2's scalars, text keys and limits.

PyYAML's own constructor follows YAML 1.1, where `no` is false and `2020-02-29` a date, and it
has no bound on what aliases expand to.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

MAX_DEPTH = 256
MAX_ALIASED_VALUES = 2_000_000

_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|(?P<special>[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))"
)
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class YamlList(list[Any]):
    """A list that keeps each scalar's text, so `1.10` in a string enum does not become "1.1"."""

    texts: list[str | None]


@dataclass(slots=True)
class _Parsed:
    value: Any
    text: str | None = None  # As written, for a scalar.
    size: int = 1  # How many values it holds, with aliases expanded.
    height: int = 0


@dataclass(slots=True)
class _OpenCollection:
    """A mapping or sequence that is still being parsed."""

    anchor: str | None
    is_mapping: bool
    children: list[_Parsed] = field(default_factory=list)


def load_yaml(data: bytes) -> Any:
    stack = [_OpenCollection(None, is_mapping=False)]
    anchors: dict[str, _Parsed] = {}
    aliased = 0
    event: Any
    for event in yaml.parse(data, _Loader):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            is_text = not event.implicit[0] and (event.tag or "!").endswith(("!", ":str"))
            done = _Parsed(event.value if is_text else _scalar(event.value), event.value)
            anchor = event.anchor
        elif kind in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
            if len(stack) > MAX_DEPTH:
                raise _fault(event, f"it nests more than {MAX_DEPTH} levels deep")
            stack.append(_OpenCollection(event.anchor, kind is yaml.MappingStartEvent))
            continue
        elif kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            closed = stack.pop()
            done, anchor = _finish(closed, event), closed.anchor
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise _fault(event, f"*{event.anchor} is unknown, or inside what it refers to")
            done, anchor = anchors[event.anchor], None
            aliased += done.size
            if aliased > MAX_ALIASED_VALUES:
                raise _fault(event, f"its aliases expand to over {MAX_ALIASED_VALUES:,} values")
            if len(stack) + done.height > MAX_DEPTH:
                raise _fault(event, f"it nests more than {MAX_DEPTH} levels deep")
        else:
            continue
        if anchor:
            anchors[anchor] = done
        stack[-1].children.append(done)
    documents = [document.value for document in stack[0].children if document.value is not None]
    if len(documents) > 1:
        raise ValueError("it holds several YAML documents")
    return documents[0] if documents else None


def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number["decimal"] or number["based"]:
        return int(text, 10 if number["decimal"] else 0)
    return float(text.replace(".", "") if number["special"] else text)


def _finish(closed: _OpenCollection, event: Any) -> _Parsed:
    children = closed.children
    size, height = 1, 0
    for child in children:
        size += child.size
        height = max(height, child.height)
    if not closed.is_mapping:
        items = YamlList(child.value for child in children)
        items.texts = [child.text for child in children]
        return _Parsed(items, None, size, height + 1)
    mapping: dict[str, Any] = {}
    for key, child in zip(children[::2], children[1::2], strict=True):
        if key.text is None:
            raise _fault(event, "a key is not text; put quotes around one that starts with { or [")
        merged = child.value if isinstance(child.value, list) else [child.value]
        if key.text == "<<" and all(isinstance(other, dict) for other in merged):
            for other in merged:
                mapping |= {name: value for name, value in other.items() if name not in mapping}
        else:
            mapping[key.text] = child.value
    return _Parsed(mapping, None, size, height + 1)


def _fault(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
