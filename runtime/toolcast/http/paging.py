"""Works out `next_page`: the arguments that make the same tool fetch the page after a reply."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, unquote

from toolcast.caching import cached_property
from toolcast.codec.withheld import hidden_texts
from toolcast.errors import ArgumentError
from toolcast.http import cursors, styles
from toolcast.http.escaping import text_of
from toolcast.http.replies import HttpReply
from toolcast.http.request import Request
from toolcast.http.typed_text import TextReader
from toolcast.package.model import ArgumentSpec, BodyField, HttpToolSpec, RequestParameter
from toolcast.package.routes import PLACEHOLDER
from toolcast.results.masking import MASK, Secrets, masked

# httpx2's own parser stops at a semicolon in a URL, and at an equals sign in a title.
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_REL_NEXT = re.compile(r""";\s*rel\s*=\s*["']?(?:[^"',;\s]+\s+)*next(?![^"',;\s])""", re.IGNORECASE)
_MAX_PATH = 2_000  # Characters. Only the end of a longer one is compared with the route.


@dataclass
class Pager:
    """Finds the next page in the reply to one request.

    `encode` takes new values in the source's terms, by argument name. It returns them as the model
    writes them, or raises ArgumentError if the model cannot.
    """

    spec: HttpToolSpec
    request: Request
    encode: Callable[[dict[str, Any]], dict[str, Any]]

    def report(self, reply: HttpReply) -> dict[str, Any]:
        """Return `next_page` for the output, or `more_pages` if no arguments reach that page."""
        pages = list(self._next_pages(reply))
        if arguments := next(filter(None, map(self._encoded, pages)), None):
            return {"next_page": arguments}
        return {"more_pages": True} if pages else {}

    def without_hidden(self, url: str) -> str:
        """Return a URL from a reply's headers, with hidden and pinned parameters masked."""
        hidden, shown = Secrets(), {argument.place for argument in self._arguments}
        for location in ("path", "query", "header", "cookie"):
            for name, value in getattr(self.request, location).items():
                if RequestParameter(location, name) not in shown:
                    hidden.add(*map(text_of, value if isinstance(value, list) else [value]))
                    url = re.sub(rf"(?<=[?&]{re.escape(name)}=)[^&#]*", MASK, url)
        for field in [one.keys[-1] for one in self.spec.withheld if one.context_key]:
            name = rf"([^=&#]*(\[|%5B))?{re.escape(field)}(\]|%5D)?"  # Alone or in brackets.
            url = re.sub(rf"([?&]{name}=)[^&#]*", rf"\g<1>{MASK}", url)
        hidden.add(*hidden_texts({"query": self.request.query}, self.spec))
        return hidden.mask(url)

    @cached_property
    def _arguments(self) -> list[ArgumentSpec]:
        """The parameters and body fields that the model may set."""
        return [
            argument
            for argument in self.spec.arguments
            if argument.context_key is None
            and isinstance(argument.place, RequestParameter | BodyField)
        ]

    def _next_pages(self, reply: HttpReply) -> Iterator[dict[str, Any]]:
        """Yield the values for each next page that a reply names, or {} if none reach it."""
        for url, attributes in _LINK.findall(reply.headers.get("link", "")):
            if _REL_NEXT.search(attributes):
                yield self._from_url(url)
        if reply.problem or not (page := cursors.Page.find(reply.body)):
            return
        for url in page.next_urls():
            # A field named `next` may lead anywhere, so it counts only if it leads to this route.
            if self._path_values(url) is not None:
                yield self._from_url(url)
        by_source_name = {argument.place.keys[-1]: argument for argument in self._arguments}
        sent = {name: self._sent(argument) for name, argument in by_source_name.items()}
        for name, value in page.next_values(sent).items():
            yield self._usable(by_source_name[name], text_of(value))

    def _from_url(self, url: str) -> dict[str, Any]:
        """Return the values that a URL holds, or none if they would not reach a new page."""
        query = parse_qs(url.partition("#")[0].partition("?")[2])
        found: dict[str, Any] = {}
        changed: list[str] = []  # The names of the parameters and fields that get a new value.
        for argument, texts in self._texts_in(query, self._path_values(url) or {}):
            name = argument.place.keys[-1]
            is_new = _as_texts(self._sent(argument)) != texts
            usable = self._usable(argument, texts)
            if is_new and not usable and cursors.is_position(name):
                return {}
            found |= usable
            if is_new and usable and not cursors.is_page_size(name):
                changed += [name, *texts] if isinstance(texts, dict) else [name]
        if any(map(cursors.is_position, changed)):
            return found
        # A server may write out a default, such as the sort order. That alone leads nowhere new if
        # the position is in a parameter that the model cannot set.
        known = {argument.place.keys[-1] for argument in self._arguments}
        unknown = {key.partition("[")[0] for key in query} - known
        return found if changed and not any(map(cursors.is_position, unknown)) else {}

    def _texts_in(
        self, query: dict[str, list[str]], path: dict[str, str]
    ) -> Iterator[tuple[ArgumentSpec, Any]]:
        """Yield each argument that a URL gives a value, and that value with text for scalars."""
        for argument in self._arguments:
            location, name = argument.place.keys
            if location == "path" and name in path and cursors.is_position(name):
                yield argument, path[name]
            elif location == "query":
                style = self.spec.route.style_of(location, name)
                texts = styles.read_query(name, style, query, self._reader(argument).shape)
                if isinstance(texts, dict):
                    withheld = {value.keys[:3] for value in self.spec.withheld}
                    texts = {k: v for k, v in texts.items() if (location, name, k) not in withheld}
                if texts:
                    yield argument, texts

    def _path_values(self, url: str) -> dict[str, str] | None:
        """Return the path parameters in a URL, or None if it is the URL of another route."""
        path = url.partition("#")[0].partition("?")[0].rstrip("/")
        if not path:
            return {}
        pieces = PLACEHOLDER.split(self.spec.route.path.partition("?")[0].rstrip("/"))
        pattern = "([^/]+)".join(map(re.escape, pieces[::2]))
        match = re.search(f"{pattern}$", f"/{path[-_MAX_PATH:]}")
        return dict(zip(pieces[1::2], map(unquote, match.groups()), strict=True)) if match else None

    def _sent(self, argument: ArgumentSpec) -> Any:
        """Return the value that an argument had in the request, or None."""
        location, name = argument.place.keys
        values = getattr(self.request, location)
        return values.get(name) if isinstance(values, dict) else None

    def _usable(self, argument: ArgumentSpec, texts: Any) -> dict[str, Any]:
        """Return an argument's name and value, or nothing if a model cannot or must not send it."""
        values = {argument.name: self._reader(argument).read(texts)}
        return values if masked(texts) == texts and self._encoded(values) else {}

    def _encoded(self, values: dict[str, Any]) -> dict[str, Any]:
        try:
            return self.encode(values)
        except ArgumentError:
            return {}

    def _reader(self, argument: ArgumentSpec) -> TextReader:
        location, name = argument.place.keys
        return TextReader(self.spec.schema, self.spec.named_schemas).field(location).field(name)


def _as_texts(value: Any) -> Any:
    """Return a value with text for its scalars, so that it compares with one from a URL."""
    if isinstance(value, dict):
        return {key: _as_texts(item) for key, item in value.items()}
    return list(map(_as_texts, value)) if isinstance(value, list) else text_of(value)
