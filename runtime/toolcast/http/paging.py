"""Works out `next_page`: the arguments that make the same tool fetch the page after a reply."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qs, unquote

from toolcast.errors import ArgumentError
from toolcast.http import cursors, styles
from toolcast.http.replies import HttpReply
from toolcast.http.request import Request
from toolcast.http.wire import SLOT
from toolcast.json import jsontext
from toolcast.json.schemas import Schema, resolve, types_of
from toolcast.package.model import ArgumentSpec, HttpToolSpec
from toolcast.package.places import BodyField, RequestParameter
from toolcast.results.masking import Secrets, masked

# httpx2's own parser stops at a semicolon in a URL, and at an equals sign in a title.
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_REL_NEXT = re.compile(r""";\s*rel\s*=\s*["']?(?:[^"',;\s]+\s+)*next(?![^"',;\s])""", re.IGNORECASE)


@dataclass
class Pager:
    """Reads the replies to one request.

    `encode` takes an argument's name and its value in the source's terms. It returns the two as
    the model writes them, or raises ArgumentError if the model cannot.
    """

    spec: HttpToolSpec
    request: Request
    encode: Callable[[str, Any], dict[str, Any]]

    def report(self, reply: HttpReply) -> dict[str, Any]:
        """Return `next_page` for the output, or `more_pages` if no arguments reach that page."""
        if link := _next_link(reply):
            found = self._from_url(link)
            if not found and not reply.problem:
                found = self._from_body(reply.body)
            return {"next_page": found} if found else {"more_pages": True}
        found = {} if reply.problem else self._from_body(reply.body)
        return {"next_page": found} if found else {}

    def without_hidden(self, url: str) -> str:
        """Return a URL from a reply's headers, with the values of hidden arguments masked."""
        hidden = Secrets()
        for location in ("path", "query", "header", "cookie"):
            for name, value in getattr(self.request, location).items():
                if RequestParameter(location, name) not in self._shown_places:
                    hidden.add(*map(styles.text_of, value if isinstance(value, list) else [value]))
                    url = re.sub(rf"(?<=[?&]{re.escape(name)}=)[^&#]*", "***", url)
        return hidden.mask(url)

    @cached_property
    def _arguments(self) -> dict[str, ArgumentSpec]:
        """The arguments that the model may set, by its name for them."""
        return {
            argument.name: argument
            for argument in self.spec.arguments
            if argument.context_key is None
            and isinstance(argument.place, RequestParameter | BodyField)
        }

    @cached_property
    def _shown_places(self) -> set[object]:
        return {argument.place for argument in self._arguments.values()}

    def _from_body(self, body: Any) -> dict[str, Any]:
        page = cursors.Page.find(body)
        if page is None:
            return {}
        for url in page.next_urls():
            # A field named `next` may lead anywhere, so it counts only if it leads to this route.
            if self._path_values(url) is not None and (found := self._from_url(url)):
                return found
        by_source_name = {a.place.keys[-1]: a for a in self._arguments.values()}
        sent = {name: self._sent(argument) for name, argument in by_source_name.items()}
        found = {}
        for name, value in page.next_values(sent).items():
            argument = by_source_name[name]
            written = self._written(argument, styles.text_of(value))
            if not written:
                return {}
            found |= written
        return found

    def _from_url(self, url: str) -> dict[str, Any]:
        """Return the arguments that a URL holds, or none if they would not reach a new page."""
        query = parse_qs(url.partition("#")[0].partition("?")[2])
        in_path = self._path_values(url) or {}
        found: dict[str, Any] = {}
        advances = False
        for argument in self._arguments.values():
            location, name = argument.place.keys
            texts: Any = in_path.get(name) if location == "path" else None
            if location == "query":
                style = self.spec.route.style_of(location, name)
                texts = styles.read_query(name, style, query, self._shape(self._schema(argument)))
            if texts is None:
                continue
            changed = _as_texts(self._sent(argument)) != _as_texts(texts)
            # The last call has the rest already, and an object may hold fields that are hidden.
            if changed or (location == "query" and not isinstance(texts, dict)):
                written = self._written(argument, texts)
                if changed and not written and cursors.is_position(name):
                    return {}
                found |= written
                advances |= bool(changed and written and not self._is_only_echoed(argument, query))
        return found if advances else {}

    def _is_only_echoed(self, argument: ArgumentSpec, query: Mapping[str, list[str]]) -> bool:
        """Return whether a value may be a default that the server wrote out, and not a position."""
        name = argument.place.keys[-1]
        if cursors.is_position(name):
            return False
        settable = {other.place.keys[-1] for other in self._arguments.values()}
        unreachable = {key.partition("[")[0] for key in query} - settable - set(self.request.query)
        is_object = not isinstance(self._shape(self._schema(argument)), type)
        return not is_object and any(map(cursors.is_position, unreachable))

    def _path_values(self, url: str) -> dict[str, str] | None:
        """Return the path parameters in a URL, or None if it is the URL of another route."""
        path = url.partition("#")[0].partition("?")[0].rstrip("/")
        if not path:
            return {}
        pieces = SLOT.split(self.spec.route.path.partition("?")[0].rstrip("/"))
        pattern = "([^/]+)".join(map(re.escape, pieces[::2]))
        match = re.search(f"{pattern}$", f"/{path[-2000:]}")
        return match and dict(zip(pieces[1::2], map(unquote, match.groups()), strict=True))

    def _sent(self, argument: ArgumentSpec) -> Any:
        location, name = argument.place.keys
        values = getattr(self.request, location)
        return values.get(name) if isinstance(values, dict) else None

    def _written(self, argument: ArgumentSpec, texts: Any) -> dict[str, Any]:
        """Return one argument as the model writes it, or nothing if it cannot or must not."""
        if masked(texts) == texts:
            with suppress(ArgumentError):
                return self.encode(argument.name, self._typed(texts, self._schema(argument)))
        return {}

    def _schema(self, argument: ArgumentSpec) -> Schema:
        schema = self.spec.schema
        for key in argument.place.keys:
            schema = self._field(schema, key)
        return schema

    def _branches(self, schema: Any) -> Iterator[Schema]:
        if isinstance(schema, dict):
            schema = resolve(schema, self.spec.named_schemas)
            yield schema
            for branch in schema.get("anyOf", ()):
                yield from self._branches(branch)

    def _field(self, schema: Schema, key: str) -> Schema:
        fields = (branch.get("properties", {}) for branch in self._branches(schema))
        return next((declared[key] for declared in fields if key in declared), {})

    def _types(self, schema: Schema) -> set[str]:
        return {kind for branch in self._branches(schema) for kind in types_of(branch)}

    def _shape(self, schema: Schema) -> Any:
        """Return the shape of a value, as `styles.read_query` takes it."""
        types = self._types(schema)
        if "object" in types:
            return [key for one in self._branches(schema) for key in one.get("properties", {})]
        return list if "array" in types else str

    def _typed(self, texts: Any, schema: Schema) -> Any:
        """Convert text from a URL to the types that a schema asks for."""
        if isinstance(texts, dict):
            return {key: self._typed(text, self._field(schema, key)) for key, text in texts.items()}
        if isinstance(texts, list):
            items: Schema = next(
                (one["items"] for one in self._branches(schema) if "items" in one), {}
            )
            return [self._typed(text, items) for text in texts]
        types = self._types(schema)
        if types and "string" not in types:
            if types <= {"boolean", "null"}:
                return {"true": True, "1": True, "false": False, "0": False}.get(
                    texts.lower(), texts
                )
            with suppress(ValueError):
                return jsontext.parse(texts)
        elif types & {"integer", "number"} and re.fullmatch(r"0|[1-9][0-9]{0,14}", texts):
            return int(texts)
        return texts


def _next_link(reply: HttpReply) -> str | None:
    links = _LINK.findall(reply.headers.get("link", ""))
    return next((url for url, attributes in links if _REL_NEXT.search(attributes)), None)


def _as_texts(value: Any) -> Any:
    """Return a value with text for its scalars, so that it compares with one from a URL."""
    if isinstance(value, dict):
        return {key: _as_texts(item) for key, item in value.items()}
    return list(map(_as_texts, value)) if isinstance(value, list) else styles.text_of(value)
