"""Finds the page after a reply.

`Pager` turns each reply into a `Page`. The model's `next_page`, `Result.next_page`, `pages` and a
program's `all_items` all come from that one object. The first two show only a next page that the
reply vouches for. The other two also try a likely one: see `dispatch.pages`.
"""

import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self
from urllib.parse import parse_qs, unquote

import httpx2

from toolcast import jsontext
from toolcast.caching import cached_property
from toolcast.codec.aliases import may_mean, segments_of
from toolcast.errors import ArgumentError
from toolcast.http import cursors, styles
from toolcast.http.cursors import Envelope, is_count
from toolcast.http.styles import text_of
from toolcast.names import (
    OFFSETS,
    PAGE_NUMBERS,
    is_credential_name,
    is_page_size,
    is_position,
    snake,
)
from toolcast.package.model import (
    PLACEHOLDER,
    SAFE_METHODS,
    ArgumentSpec,
    BodyField,
    HttpToolSpec,
    RequestParameter,
)
from toolcast.package.requests import Request
from toolcast.results.masking import masked
from toolcast.schema.view import Schema, SchemaChoice, child_schemas, choice_of

_MAX_PATH = 2_000  # Characters. Only the end of a longer one is compared with the route.
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_COUNTERS = (*PAGE_NUMBERS, *OFFSETS)
_AFTER_AN_ID = ("starting_after", "after_id")
# The caller works these out, so a reply that does not mention one may still have a next page.
_CALLERS_POSITIONS = (*PAGE_NUMBERS, "offset", "skip", *_AFTER_AN_ID, "since_id", "max_id")


@dataclass(frozen=True)
class NextPage:
    """How the call for the next page differs from the last call. It is JSON, with no secret."""

    arguments: dict[str, Any]
    """New values, as the model writes them."""
    undeclared: dict[str, list[str]] = field(default_factory=dict)
    """Query parameters of the next link that the document does not declare."""
    needs_undeclared: bool = False
    """Whether the position is among those, so that `arguments` alone lead nowhere."""
    removed: list[str] = field(default_factory=list)
    """The arguments that an undeclared parameter takes the place of."""
    is_certain: bool = True
    """False for a guess, such as the next number after a reply that says nothing of paging."""
    may_be_same: bool = False
    """True for `page=1` where the document does not say whether pages count from 0."""


@dataclass(frozen=True)
class Page:
    """What one reply shows of the list that it belongs to."""

    more: Literal["yes", "no", "maybe", "no sign"]
    """Whether more follows. With "maybe" the reply does not say, but the tool can page."""
    next: NextPage | None = None
    count: int = 0
    total: int | None = None
    is_first: bool = True  # The request gave no position, or the first one.
    looks_cut: bool = False  # It is as long as the limit, or has a `next` that leads nowhere known.
    items: list[Any] = field(default_factory=list, repr=False)
    request: Request | None = field(default=None, repr=False)  # The stub's request for `next`.

    @cached_property
    def item_keys(self) -> list[int]:
        """Checksums by which a walk notices a repeat. Most replies are in none, and need none."""
        return _keys_of(self.items)

    def to_json(self) -> dict[str, Any]:
        """Return what a paused program needs in order to go on. The request may hold secrets."""
        saved = asdict(replace(self, request=None, items=[]))
        del saved["items"]
        return saved | {"item_keys": self.item_keys}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        fields: dict[str, Any] = {**saved, "next": saved["next"] and NextPage(**saved["next"])}
        item_keys = fields.pop("item_keys")
        page = cls(**fields)
        vars(page)["item_keys"] = item_keys
        return page

    @property
    def next_request(self) -> Request | None:
        """The request for a next page that the reply vouches for."""
        return self.request if self.next and self.next.is_certain else None

    def for_model(self) -> dict[str, Any]:
        """Return `next_page` for the output, or `more_pages` if no arguments reach that page."""
        if self.next and self.next.is_certain and not self.next.needs_undeclared:
            return {"next_page": self.next.arguments}
        return {"more_pages": True} if self.more == "yes" else {}


@dataclass
class Pager:
    """Finds the next page in the reply to one request, which has no supplied value yet.

    `encode` takes new values in the source's terms, by argument name. It returns them as the model
    writes them, or raises ArgumentError if the model cannot.
    """

    spec: HttpToolSpec
    request: Request
    encode: Callable[[dict[str, Any]], dict[str, Any]]

    def read(self, body: Any, headers: Mapping[str, str], sent_url: httpx2.URL) -> Page:
        envelope, links = Envelope(body, headers), cursors.links_in(headers.get("link", ""))
        count = len(envelope.items or ())
        page = Page("yes", count=count, total=envelope.total)
        if found := self._from_link_or_cursor(envelope, links.get("next"), sent_url, page):
            page = found
        elif envelope.says_last or (envelope.pages_left is not None and envelope.pages_left <= 0):
            page = replace(page, more="no")
        else:
            has_links = "prev" in links or "link" in self.spec.route.reply_headers
            page = self._guess_next(envelope, page, would_say=has_links or envelope.has_empty_next)
        if page.more == "no sign" and not self._positions and not self._has_undeclared:
            return page  # No other page can come before or after this one.
        return replace(page, is_first=self._is_first, items=envelope.items or [])

    def _from_link_or_cursor(
        self, envelope: Envelope, link: str | None, sent_url: httpx2.URL, page: Page
    ) -> Page | None:
        """Return the page if a link or a cursor names the next one, even one out of reach."""
        urls = [] if link is None else [link]
        values: dict[str, Any] = {}
        if not envelope.says_last:
            # A field named `next` may lead anywhere, so it counts only if it leads to this route.
            urls += [url for url in envelope.next_urls() if self._path_values(url) is not None]
            values = envelope.next_values({name: self._sent(name) for name in self._by_name})
        for url in urls:
            if (found := self._from_url(url, sent_url, page)).next:
                return found
        for name, value in values.items():
            return self._with_next(page, self._usable(self._by_name[name], text_of(value)))
        return page if urls else None

    def _from_url(self, url: str, sent_url: httpx2.URL, page: Page) -> Page:
        """Follow a link by its values. The request keeps the tool's own server and route."""
        query = parse_qs(url.partition("#")[0].partition("?")[2], keep_blank_values=True)
        path = self._path_values(url)
        found: dict[str, Any] = {}
        changed: list[str] = []  # The names of the parameters and fields that get a new value.
        for argument, texts in self._texts_in(query, path or {}):
            name = argument.place.keys[-1]
            is_new = jsontext.map_scalars(self._value_of(argument), text_of) != texts
            usable = self._usable(argument, texts)
            if is_new and not usable and is_position(name):
                return page
            found |= usable
            if is_new and usable and not is_page_size(name):
                changed += [name, *texts] if isinstance(texts, dict) else [name]
        others = {key: texts for key, texts in query.items() if not self._is_argument(key)}
        undeclared = self._undeclared(others, sent_url) if path is not None else {}
        if any(map(is_position, changed)):
            return self._with_next(page, found, undeclared)
        # A server may write out a default, such as the sort order. That alone leads nowhere new if
        # the position is in a parameter that cannot be set.
        positions = {key for key in others if is_position(key.partition("[")[0])}
        if positions - undeclared.keys():
            return page
        new = {key for key in undeclared if self.request.query.get(key) != undeclared[key]}
        if new & positions or (new and not changed):
            return self._with_next(page, found, undeclared, in_place_of=set(query))
        return self._with_next(page, found, undeclared) if changed and not positions else page

    def _undeclared(self, query: dict[str, list[str]], sent: httpx2.URL) -> dict[str, list[str]]:
        """Return those of a link's other parameters that are the server's alone to choose.

        A supplied parameter is not, in any spelling, nor one that a credential or the client adds.
        """
        declared = self.spec.source_schema.get("properties", {}).get("query") or {}
        taken = {*declared.get("properties", {}), *(set(sent.params) - set(self.request.query))}
        taken |= {key for value in self.spec.supplied for key in value.keys[1:]}
        return {
            key: texts
            for key, texts in query.items()
            if not any(may_mean(part, name) for part in (key, *segments_of(key)) for name in taken)
            and masked([key, *texts]) == [key, *texts]
            and (not is_credential_name(key) or key == "token")
        }

    def _guess_next(self, envelope: Envelope, page: Page, *, would_say: bool) -> Page:
        """Work out the next page of a reply that names none, from counts and the tool's arguments.

        `would_say` is true if the reply has a place to name one.
        """
        sizes = (self._number(name) for name in self._by_name if is_page_size(name))
        size = envelope.size or next(filter(None, sizes), None)
        says_more = envelope.says_more or bool(envelope.pages_left)
        has_next = any("?" in url for url in envelope.next_urls()) or any(
            name.startswith("next") for name in envelope.possible_cursors()
        )
        is_full = page.count == size
        page = replace(page, more="yes" if says_more else "maybe", looks_cut=is_full or has_next)
        if not says_more and (would_say or envelope.items == []):
            return replace(page, more="no sign")
        # Asking again is harmless for a read, and a search is often a POST. A guess needs items,
        # or nothing would show where the list ends.
        if self.spec.route.method in (*SAFE_METHODS, "POST") and (says_more or page.count):
            for name in self._positions:
                if (guess := self._advance_counter(name, envelope, page, size)) and guess.next:
                    return guess
            if (guess := self._by_token(envelope, page)).next:
                return guess
        names = [*self._by_name, *(str(value.keys[-1]) for value in self.spec.supplied)]
        callers = {snake(name) for name in names if not self._is_opaque(name)}
        is_short = 0 < page.count < (size or 0)
        could_be_cut = not is_short and not callers.isdisjoint(_CALLERS_POSITIONS)
        has_sign = says_more or has_next or envelope.possible_cursors()
        has_token = any(map(self._is_opaque, self._positions))  # Its absence marks the last page.
        if has_sign or (not has_token and (could_be_cut or is_full)):
            return page
        return replace(page, more="no sign")

    def _advance_counter(
        self, name: str, envelope: Envelope, page: Page, size: int | None
    ) -> Page | None:
        """Advance a page number or an offset, if `name` is one."""
        sent, total, kind = self._number(name), page.total or 0, snake(name)
        if self._is_opaque(name) or (sent is None and self._sent(name) is not None):
            return None
        first = self._first_value(name)
        if kind in PAGE_NUMBERS:
            number = next((n for n in (sent, envelope.number, first) if n is not None), None)
            value, is_exact = 1 if number is None else number + 1, number is not None
            # An item count tells the position only on a page of known length.
            is_placed = number is not None and (page.count == size or number == first)
            has_more = is_placed and (value - (1 if first is None else first)) * page.count < total
        elif kind in OFFSETS and "string" not in self._reader(self._by_name[name]).types:
            first = first or int(kind == "start_index")
            value = (sent or first) + page.count
            # After a short page, some APIs advance by its length and some by the limit.
            is_exact, has_more = page.count == (size or page.count or None), value - first < total
        else:
            return None
        if has_more and is_exact:
            page = replace(page, more="yes")
        page = self._with_next(page, self._usable(self._by_name[name], str(value)))
        may_be_same = kind in PAGE_NUMBERS and not is_exact
        return _guessed(page, is_certain=is_exact and page.more == "yes", may_be_same=may_be_same)

    def _by_token(self, envelope: Envelope, page: Page) -> Page:
        """Try a field that looks like a cursor, or the last item's id, in the likely argument."""
        tokens = {
            key: value
            for key, value in envelope.possible_cursors().items()
            if type(value) is not dict
        }
        for name in self._positions:
            value = tokens.get(snake(name).removeprefix("x_"))
            if value is None and len(tokens) == len(self._positions) == 1:
                [value] = tokens.values()
            if value is None and snake(name) in _AFTER_AN_ID:
                value = envelope.last_id
            if value is not None and text_of(value) != text_of(self._sent(name)):
                values = self._usable(self._by_name[name], text_of(value))
                return _guessed(self._with_next(page, values), is_certain=False)
        return page

    def _with_next(
        self,
        page: Page,
        values: dict[str, Any],
        undeclared: dict[str, list[str]] | None = None,
        in_place_of: set[str] | None = None,
    ) -> Page:
        """Return a page whose next call has these values, by argument name.

        `in_place_of` is given if the position is undeclared, and has the names in the link. A page
        number or an offset that the link does not repeat is then left out.
        """
        if not values and not undeclared:
            return page
        parts: dict[str, Any] = {
            name: dict(getattr(self.request, name)) for name in ("path", "header", "cookie")
        }
        parts["query"] = {k: v for k, v in self.request.query.items() if self._is_argument(k)}
        removed, replaced = [], set() if in_place_of is None else set(parts["query"]) - in_place_of
        for argument in self._arguments:
            location, name = argument.place.keys
            if argument.name in values:
                old = self.request.body if isinstance(self.request.body, dict) else {}
                parts.setdefault(location, dict(old))[name] = values[argument.name]
            elif location == "query" and name in replaced and snake(name) in _COUNTERS:
                del parts["query"][name]
                removed.append(argument.name)
        parts["query"] |= undeclared or {}
        step = NextPage(self._encoded(values), undeclared or {}, in_place_of is not None, removed)
        return replace(page, next=step, request=replace(self.request, **parts))

    @cached_property
    def _arguments(self) -> list[ArgumentSpec]:
        """The parameters and body fields that the model may set."""
        return [
            argument
            for argument in self.spec.arguments
            if isinstance(argument.place, RequestParameter | BodyField)
        ]

    @cached_property
    def _by_name(self) -> dict[str, ArgumentSpec]:
        """The same, by their names in the document."""
        return {argument.place.keys[-1]: argument for argument in self._arguments}

    @cached_property
    def _positions(self) -> list[str]:
        return [name for name in self._by_name if is_position(name)]

    @property
    def _has_undeclared(self) -> bool:
        return not all(map(self._is_argument, self.request.query))

    @property
    def _is_first(self) -> bool:
        """Whether the request asks for the start of the list."""
        return not self._has_undeclared and all(
            self._sent(name) in (None, 0, self._first_value(name))
            or (self._sent(name) == 1 and snake(name) in PAGE_NUMBERS)
            for name in self._positions
        )

    def _is_argument(self, key: str) -> bool:
        """Say whether a name in a query belongs to a parameter that the stub takes."""
        return not self._query_names.isdisjoint([key, key.partition("[")[0]])

    @cached_property
    def _query_names(self) -> set[str]:
        names = set()
        for argument in self.spec.parameters:
            if argument.place.keys[0] == "query":
                name, shape = argument.place.keys[-1], self._reader(argument).shape
                is_spread = self.spec.route.style_of("query", name).sends_keys_as_names
                names |= {name, *(shape if is_spread and isinstance(shape, list) else ())}
        return names

    def _is_opaque(self, name: str) -> bool:
        """Say whether an argument is a position that only the server can make up."""
        kind = snake(name)
        if name not in self._by_name or not is_position(name):
            return False
        if kind in OFFSETS:
            return kind == "offset" and self._reader(self._by_name[name]).types == {"string"}
        return kind not in (*_CALLERS_POSITIONS, "since", "after")

    def _first_value(self, name: str) -> int | None:
        """Return the number that a position starts from, if the document says."""
        reader = self._reader(self._by_name[name])
        default, minimum = reader.keyword("default"), reader.keyword("minimum")
        # A minimum of 0 is often only that of an unsigned type.
        return default if default is not None else minimum or None

    def _number(self, name: str) -> int | None:
        """Return the whole number that an argument had in the request, or by default."""
        sent = self._sent(name)
        if sent is None:
            return self._reader(self._by_name[name]).keyword("default")
        return int(text_of(sent)) if is_count(text_of(sent)) else None

    def _sent(self, name: str) -> Any:
        return self._value_of(self._by_name[name])

    def _value_of(self, argument: ArgumentSpec) -> Any:
        """Return the value that an argument had in the request, or None."""
        location, name = argument.place.keys
        values = getattr(self.request, location)
        return values.get(name) if isinstance(values, dict) else None

    def _texts_in(
        self, query: dict[str, list[str]], path: dict[str, str]
    ) -> Iterator[tuple[ArgumentSpec, Any]]:
        """Yield each argument that a URL gives a value, and that value with text for scalars."""
        for argument in self._arguments:
            location, name = argument.place.keys
            if location == "path" and name in path and is_position(name):
                yield argument, path[name]
            elif location == "query":
                style = self.spec.route.style_of(location, name)
                texts = styles.read_query(name, style, query, self._reader(argument).shape)
                if isinstance(texts, dict):
                    supplied = {value.keys[:3] for value in self.spec.supplied}
                    texts = {k: v for k, v in texts.items() if (location, name, k) not in supplied}
                if texts:
                    yield argument, texts

    def _path_values(self, url: str) -> dict[str, str] | None:
        """Return the path parameters in a URL, or None if it is the URL of another route."""
        path = url.partition("#")[0].partition("?")[0].rstrip("/")
        if not path:
            return {}
        pieces = PLACEHOLDER.split(self.spec.route.path.partition("?")[0].rstrip("/"))
        pattern = "([^/]+)".join(map(re.escape, pieces[::2]))
        match = re.search(f"{pattern}$", f"/{path[-_MAX_PATH:]}", re.IGNORECASE)
        return dict(zip(pieces[1::2], map(unquote, match.groups()), strict=True)) if match else None

    def _usable(self, argument: ArgumentSpec, texts: Any) -> dict[str, Any]:
        """Return an argument's name and value, or nothing if a model cannot or must not send it."""
        values = {argument.name: self._reader(argument).read(texts)}
        return values if masked(texts) == texts and self._encoded(values) else {}

    def _encoded(self, values: dict[str, Any]) -> dict[str, Any]:
        try:
            return self.encode(values)
        except ArgumentError:
            return {}

    def _reader(self, argument: ArgumentSpec) -> "_TextReader":
        location, name = argument.place.keys
        return _TextReader(self.spec.schema, self.spec.named_schemas).field(location).field(name)


@dataclass(frozen=True)
class _TextReader:
    """Gives text from a URL or a reply the JSON type of one schema. It does not validate."""

    schema: Any
    named_schemas: Mapping[str, Schema]

    def field(self, key: str | int) -> Self:
        """Return the reader for a field of this object, or for an item of this list."""
        children = child_schemas(self._choice.schemas, key, self.named_schemas)
        return replace(self, schema=next(filter(None, children), {}))

    @property
    def types(self) -> set[str]:
        return set(self._choice.types)

    @property
    def shape(self) -> Any:
        """`list`, `str`, or the keys of an object, as `styles.read_query` takes them."""
        choice = self._choice
        if "object" in choice.types:
            return [key for branch in choice.schemas for key in branch.get("properties", {})]
        return list if "array" in choice.types else str

    def keyword(self, name: str) -> int | None:
        """Return a keyword's value, such as the default, if it is a whole number."""
        texts = (text_of(schema.get(name)) for schema in (self.schema, *self._choice.schemas))
        return next((int(text) for text in texts if is_count(text)), None)

    def read(self, texts: Any) -> Any:
        """Convert text, or a list or an object of it. Text that is no such value stays text."""
        if isinstance(texts, dict):
            return {key: self.field(key).read(text) for key, text in texts.items()}
        if isinstance(texts, list):
            return [self.field(index).read(text) for index, text in enumerate(texts)]
        types = self.types
        if types == {"boolean"}:
            return _BOOLEANS.get(texts.lower(), texts)
        if types and "string" not in types:
            with suppress(ValueError):
                return jsontext.parse(texts)
        is_number = types & {"integer", "number"} and is_count(texts)
        return int(texts) if is_number else texts

    @property
    def _choice(self) -> SchemaChoice:
        return choice_of(self.schema if isinstance(self.schema, dict) else {}, self.named_schemas)


def _guessed(page: Page, **how: Any) -> Page:
    return replace(page, next=replace(page.next, **how)) if page.next else page


def _keys_of(items: list[Any]) -> list[int]:
    """Return a checksum for each item, or one for all if the items do not tell each other apart."""
    if all(isinstance(item, dict) for item in items):
        for values in ([item.get("id") for item in items], items):
            texts = list(map(jsontext.dump, values))
            if "null" not in texts and len(set(texts)) == len(texts):
                return list(map(_checksum, texts))
    return [_checksum(jsontext.dump(items))]


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
