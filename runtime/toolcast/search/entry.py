"""What search knows about one tool."""

import re
from collections.abc import Iterator, Sequence

from toolcast.caching import cached_property
from toolcast.package.model import HttpToolSpec, ToolSpec
from toolcast.schema.view import Schema
from toolcast.search import actions
from toolcast.search.words import sentences_of, words_of

_MAX_SUMMARY = 200
_FILTER_SEGMENTS = ("/filter", "/query", "/list")
_NOT_A_RESOURCE = re.compile(r"\{[^}]*\}|\.json\b|\?.*")


class SearchEntry:
    """A tool's searchable parts. A Python function has no method, path or tags."""

    def __init__(self, spec: ToolSpec, definition: Schema) -> None:
        self.name = spec.name
        self.deprecated = spec.deprecated
        self.description: str = definition.get("description", "")
        self.parameters: Schema = definition["parameters"]
        self._spec = spec

    @property
    def writes_by_its_method(self) -> bool:
        spec = self._spec
        return isinstance(spec, HttpToolSpec) and not (spec.read_only or self._is_filter)

    @cached_property
    def _is_filter(self) -> bool:
        """Whether it lists by a query in its body, as `read_runs` does at `POST /runs/filter`."""
        if not isinstance(self._spec, HttpToolSpec) or self._spec.route.method != "POST":
            return False
        named = actions.actions_named(self.name_words, self.summary_words)
        is_read = not actions.READING.isdisjoint(named)
        return is_read and self._spec.route.path.rstrip("/").endswith(_FILTER_SEGMENTS)

    @property
    def sentences(self) -> list[str]:
        return list(sentences_of(self.description))

    @cached_property
    def summary(self) -> str:
        """The first sentence of the description, on one line."""
        return next(sentences_of(self.description), "")[:_MAX_SUMMARY]

    @cached_property
    def name_words(self) -> list[str]:
        return words_of(self.name)

    @cached_property
    def summary_words(self) -> list[str]:
        return words_of(self.summary)

    @cached_property
    def segment_words(self) -> list[Sequence[str]]:
        """The words of each segment of the path. A parameter has none."""
        if not isinstance(self._spec, HttpToolSpec):
            return []
        path = _NOT_A_RESOURCE.sub("", self._spec.route.path.rstrip("/"))
        segments = path.split("/")[: -1 if self._is_filter else None]
        return [words_of(segment) for segment in segments]

    @property
    def path_words(self) -> list[str]:
        return [word for words in self.segment_words for word in words]

    @property
    def tag_words(self) -> list[str]:
        return words_of(" ".join(self._spec.tags))

    @property
    def argument_text(self) -> str:
        """The names, descriptions and enum values of the arguments."""
        return " ".join(_texts(self.parameters))

    @cached_property
    def actions(self) -> set[str]:
        """What the tool does, such as `list` or `update`."""
        method = self._spec.route.method if isinstance(self._spec, HttpToolSpec) else ""
        # A generated name starts with the method, and `post` need not mean that it creates.
        name = [word for word in self.name_words if word != method.lower()]
        found = actions.actions_named(name, self.summary_words)
        if self._is_filter:
            found = {"list", "search"}
        elif method:
            found |= actions.actions_of_route(method, self.segment_words[-1], found)
        return found | {"read"} if self._spec.read_only else found


def _texts(schema: Schema) -> Iterator[str]:
    """Yield the names, descriptions and enum values in a schema.

    Named schemas are left out: they are large, and shared by tools that do different things.
    """
    properties = schema.get("properties", {})
    yield from (schema.get("description", ""), *properties)
    yield from (value for value in schema.get("enum", ()) if isinstance(value, str))
    for child in (*properties.values(), *schema.get("anyOf", ()), schema.get("items")):
        yield from _texts(child) if child else ()
