"""Groups tools into namespaces for OpenAI's tool search.

Until a model loads a namespace it sees only its name and description, so those must tell it what
is inside. A deferred tool outside a namespace would show its whole description.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from toolcast import names
from toolcast.package.model import HttpToolSpec, ToolSpec

_MAX_MEMBERS = 9  # OpenAI advises fewer than ten.
_MAX_DESCRIPTION = 260
_MAX_TOPIC = 48  # A name has at most 64 characters.
_NOT_A_TOPIC = re.compile(r"(api|apis|rest|v?\d[\w.]*|.*\{.*)?", re.IGNORECASE)


class Namespace(NamedTuple):
    name: str
    description: str
    members: list[str]  # The names of its tools.


def namespaces_of(specs: Iterable[ToolSpec], taken: Collection[str]) -> list[Namespace]:
    """Group tools by tag, or else by path or module. No namespace gets a name that is `taken`."""
    by_topic: dict[str, list[ToolSpec]] = {}
    for spec in sorted(specs, key=lambda spec: (_location(spec), spec.name)):
        by_topic.setdefault(_topic(spec), []).append(spec)
    namespaces = []
    for topic, group in sorted(by_topic.items()):
        free_names = _names_for(topic, taken)
        for members in _even_parts([spec.name for spec in group]):
            namespaces.append(Namespace(next(free_names), _description(members), members))
    return namespaces


def _location(spec: ToolSpec) -> str:
    """Return an operation's path, or a function's module. Related tools sort next to each other."""
    return spec.route.path if isinstance(spec, HttpToolSpec) else spec.origin.partition(":")[0]


def _topic(spec: ToolSpec) -> str:
    segments = [part for part in _location(spec).split("/") if not _NOT_A_TOPIC.fullmatch(part)]
    topics = (names.snake(text) for text in (*spec.tags, *segments))
    return next((topic for topic in topics if topic and topic.isascii()), "api")[:_MAX_TOPIC]


def _names_for(topic: str, taken: Collection[str]) -> Iterator[str]:
    """The suffix keeps clear of the names that OpenAI reserves, such as `web` and `functions`."""
    number = 1
    while True:
        name = f"{topic}_tools" if number == 1 else f"{topic}_tools_{number}"
        if name not in taken:
            yield name
        number += 1


def _even_parts(members: list[str]) -> Iterator[list[str]]:
    count = -(-len(members) // _MAX_MEMBERS)
    for part in range(count):
        yield members[len(members) * part // count : len(members) * (part + 1) // count]


def _description(members: list[str]) -> str:
    """List the tools' names if they fit, or else the words of those names, the most used first."""
    start = members[0]
    while not all(name.startswith(start) and name != start for name in members):
        start = "".join(start[:-1].rpartition("_")[:2])  # The words that they all begin with.
    rests = ", ".join(name.removeprefix(start) for name in members)
    if len(listed := f"{start}*: {rests}" if start else rests) <= _MAX_DESCRIPTION:
        return listed
    counts = Counter(word.lower() for name in members for word in names.words(name))
    words = [word for word, _ in counts.most_common()]
    while len(" ".join(words)) > _MAX_DESCRIPTION:
        words.pop()
    return f"Tools about: {' '.join(words)}"
