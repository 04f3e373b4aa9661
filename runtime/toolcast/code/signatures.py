"""Describes functions, compactly, to a model that has never seen the API.

    update_order(id: integer, state?: 'open'|'paid', refund?: integer) -> {id: integer, notes, +3}
    Change an order.
    refund: The amount to give back. It is in cents.

Every word comes from the committed package. To fit its room, a signature gives up whole notes and
fields, and says so. It never cuts a sentence.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Any, NamedTuple

from toolcast import jsontext, prose
from toolcast.code.functions import Function, Functions
from toolcast.dialects.descriptions import is_uninformative, patch_note, required_in_part_note
from toolcast.dialects.plain import arguments_schema
from toolcast.names import words
from toolcast.package.model import HttpToolSpec, Requirement, ToolSpec
from toolcast.results.columns import Role, role_of_key
from toolcast.schema.paths import (
    fields_in,
    parse_path,
    schemas_at,
    split_path,
    values_in,
)
from toolcast.schema.sketch import Sketcher, enum_literals, field_name, literal
from toolcast.schema.view import NamedSchemas, Schema, SchemaChoice, choice_of
from toolcast.search.words import READING, actions_named

MAX_QUERIES = 20

# Rooms are in characters. One token is about 4.5.
_USUAL_ROOM, _LARGEST_ROOM = 1_050, 3_500
_REPLY_ROOM, _WRITE_REPLY_ROOM = 520, 130
_SUMMARY_ROOM, _INNER_NOTES_ROOM = 700, 240
_COMMON_SHARE, _LEAST_COMMON = 0.15, 20  # Of the functions that take an argument.
_MAX_DEPTH = 4
_MAX_NOTE, _MAX_ESSENTIAL_NOTE = 160, 320  # A longer sentence is left for a query of its own.
_MAX_IDENTIFYING = 3
_OTHER_MATCHES = 4
_MAX_ALTERNATIVES = 2
_LEAST_SHARE = 50
_BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}
_USUAL_BOUNDS = {("minimum", 0), ("minimum", 1)}
# The server's own label decides which of the two it is.
_TEXT_OR_FILE = "string|{handle, media_type, bytes, body?}"
_LISTS_VALUES = re.compile(r"(?i)\b((supported|possible|valid|allowed) values|one of)\b.+,")


def find(functions: Functions, queries: Sequence[str], max_output: int) -> list[str]:
    """Answer each query. A signature or a reply that an earlier answer holds is not repeated."""
    answers: list[str] = []
    shown: list[Function] = []
    for query in queries:
        answer = _answer(functions, query.strip().removesuffix("()"), shown)
        if answers and len(jsontext.dump([*answers, answer])) > max_output:
            return [
                *answers,
                f"No room for {len(queries) - len(answers)} more. Ask for them again.",
            ]
        answers.append(answer)
    return answers


def _answer(functions: Functions, query: str, shown: list[Function]) -> str:
    for name, path in split_path(query[:500]):
        if function := functions.by_name.get(name) or functions.by_tool.get(name):
            if path:
                return _inside(function, path)
            if not query.isalpha():  # One plain word, such as `refund`, is a search too.
                return signature(function, _LARGEST_ROOM // 2)
    found = functions.dispatcher.index.search(query, 1 + _OTHER_MATCHES)
    if not found:
        return "Nothing matches. Try other words."
    best, *others = (functions.by_tool[name] for name in found)
    if any(best is earlier for earlier in shown):
        lines = [f"{best.name}: see above."]
    else:
        lines = [signature(best, shown=shown, common=_common_arguments(functions))]
        shown.append(best)
    if others:
        lines.append(f"Also callable: {', '.join(other.name for other in others)}")
    return "\n".join(lines)


def _common_arguments(functions: Functions) -> set[str]:
    """Return the arguments that much of a large API takes, such as `page` or `pretty`."""
    specs = [function.tool.spec for function in functions.by_name.values()]
    uses = Counter(argument.name for spec in specs for argument in spec.arguments)
    least = max(len(specs) * _COMMON_SHARE, _LEAST_COMMON)
    return {name for name, count in uses.items() if count >= least}


def signature(
    function: Function,
    room: int = _USUAL_ROOM,
    *,
    shown: Sequence[Function] = (),
    common: Collection[str] = (),
) -> str:
    """Describe a function in about `room` characters, or more if its essentials need them.

    It refers to the reply of a function that was `shown` before, if that is the same. A `common`
    argument gets a note only if that is essential.
    """
    spec = function.tool.spec
    schema = arguments_schema(spec)
    fields = [
        _Field(function.parameters[name], inner, name in schema["required"], spec.named_schemas)
        for name, inner in schema["properties"].items()
    ]
    fields.sort(key=lambda field: not field.is_required)
    reply = _reply(function, _reply_room(function))
    about = _summary(spec)
    listed = _listed(fields, max(room - len(reply) - len(about), room // 2))
    reply = min(reply, next(_same_replies(function, shown), reply), key=len)
    head = f"{function.name}({listed}){reply and ' -> '}{reply}"
    lines = [head, about, _required_in_body(function)]
    return _with_notes(lines, fields, room, function.name, common)


def _required_in_body(function: Function) -> str:
    """Name the fields that an optional body requires. Documents often forget to require a body."""
    spec = function.tool.spec
    names = [
        function.parameters[argument.name]
        for argument in spec.arguments
        if spec.requirement(argument) is Requirement.REQUIRED_WITH_A_BODY
    ]
    return f"{', '.join(names)}: {required_in_part_note('body')}" if names else ""


def _inside(function: Function, path: str) -> str:
    """Describe what is at a path in a function's arguments, or in its reply."""
    spec, replies = function.tool.spec, function.tool.package.spec.replies
    properties = arguments_schema(spec)["properties"]
    arguments = {function.parameters[name]: inner for name, inner in properties.items()}
    roots: list[Schema] = [{"type": "object", "properties": arguments}]
    if found := _at(roots, path, spec.named_schemas):
        return _inside_argument(f"{function.name}.{path}", found, spec.named_schemas)
    if all(name != "reply" for name, _ in split_path(path)):
        return _unknown_path(function, path, roots, spec.named_schemas)
    if (shape := function.reply) is None:
        return f"The reply of {function.name} is not described. Call it to see one."
    roots = [{"type": "object", "properties": {"reply": shape}}]
    if not (found := _at(roots, path, replies.named_schemas)):
        return _unknown_path(function, path, roots, replies.named_schemas)
    sketch = _ReplySketcher(replies.named_schemas, _LARGEST_ROOM * 2 // 3).sketch({"anyOf": found})
    return f"{function.name}.{path}: {sketch}"


def _at(roots: list[Schema], path: str, named_schemas: NamedSchemas) -> list[Schema]:
    paths = parse_path(path, roots, named_schemas)
    return [schema for keys in paths for schema in schemas_at(roots, keys, named_schemas)]


def _unknown_path(function: Function, path: str, roots: list[Schema], named: NamedSchemas) -> str:
    """Name the fields at the longest start of a path that exists."""
    known = next((start for start, _ in split_path(path) if _at(roots, start, named)), "")
    names = (
        [*fields_in(_at(roots, known, named), named)]
        if known
        else [*fields_in(roots, named), "reply"]
    )
    where = ".".join(filter(None, [function.name, known]))
    listed = ", ".join(_as_many_as_fit(names, _LARGEST_ROOM // 2)) or "no described fields"
    return f"There is no such field. {where} has: {listed}."


def _inside_argument(path: str, schemas: list[Schema], named_schemas: NamedSchemas) -> str:
    whole = _Field(path, {"anyOf": schemas}, True, named_schemas)
    room = _LARGEST_ROOM // 2
    choice = choice_of(whole.schema, named_schemas)
    values = [
        value for inner in values_in(schemas, named_schemas) for value in inner.get("enum", ())
    ]
    head = f"{path}: {_listed([whole], room).partition(': ')[2] or '{…}'}"
    items = [inner["items"] for inner in choice.schemas if "items" in inner]
    named = choice_of({"anyOf": [*schemas, *items]}, named_schemas)
    listed = "|".join(_as_many_as_fit(enum_literals(values, named), room))
    lines = [head, "" if listed in head else f"Values: {listed}"]
    lines.append(" ".join(_as_many_as_fit(whole.sentences, room // 2, more="")))
    return _with_notes(lines, whole.inner(), room, path)


@dataclass(frozen=True)
class _Field:
    """An argument, or a field inside one."""

    name: str
    schema: Schema
    is_required: bool
    named_schemas: NamedSchemas
    is_inner: bool = False

    def written(self, depth: int, *, with_types: bool) -> str:
        """Return the field as a parameter, with `depth` levels of the objects inside it."""
        choice = choice_of(self.schema, self.named_schemas)
        # Some APIs allow null for every inner field. A query of its path shows it.
        sketcher = Sketcher(self.named_schemas, with_types=with_types, with_null=False)
        text = sketcher.value(self.schema, depth)
        if choice.nullable and choice.alternatives:
            text += "|null"
        only = choice.only or {}
        for keyword, sign in _BOUNDS.items():
            is_told = keyword in only and (keyword, only[keyword]) not in _USUAL_BOUNDS
            if is_told and not is_uninformative(keyword, only[keyword]):
                text += f" {sign}{only[keyword]}"
        default = choice.annotations.get("default")
        if default not in (None, False, "", [], {}) and len(literal(default)) < 30:
            text += f" = {literal(default)}"
        text += " (deprecated)" * bool(choice.annotations.get("deprecated"))
        return f"{self.name}{'' if self.is_required else '?'}: {text}"

    @property
    def sentences(self) -> list[str]:
        """Its description, and that of its items if it is a list."""
        choice = choice_of(self.schema, self.named_schemas)
        items = choice_of((choice.only or {}).get("items", {}), self.named_schemas)
        described = [choice, *[items] * ("object" not in items.types)]
        texts = (inner.annotations.get("description", "") for inner in described)
        return [*dict.fromkeys(sentence for text in texts for sentence in _sentences(text))]

    def note(self, known: str) -> "_Note":
        """Return what the description says beyond the `known` words."""
        choice = choice_of(self.schema, self.named_schemas)
        first, *later = self.sentences or [""]
        if _has_unnamed_numbers(choice):
            return _Note(self.name, " ".join([first, *later]), True)
        essential = [sentence for sentence in (first, *later) if self._is_essential(sentence)]
        says_more = not prose.repeats(first, f"{' '.join(words(self.name))} {known} name id to")
        opening = [first] if says_more and len(first) <= _MAX_NOTE else []
        if "enum" not in (choice.only or {}):
            opening += [s for s in later if len(s) <= _MAX_NOTE and _LISTS_VALUES.search(s)][:1]
        text = " ".join(dict.fromkeys([*opening, *essential[:2]]))
        return _Note(self.name, text, bool(essential))

    def _is_essential(self, sentence: str) -> bool:
        """Say whether a sentence warns, or gives a unit that the field's name and type lack."""
        if prose.is_warning(sentence) or not self.is_inner:
            return prose.is_essential(sentence)
        only = choice_of(self.schema, self.named_schemas).only or {}
        in_name = {word.lower() for word in words(self.name)}
        rest = " ".join(word for word in sentence.split() if word.lower() not in in_name)
        return only.get("format") != "date-time" and prose.is_essential(rest)

    def inner(self) -> list["_Field"]:
        found = fields_in([self.schema], self.named_schemas).items()
        return [
            _Field(name, {"anyOf": schemas}, False, self.named_schemas, is_inner=True)
            for name, schemas in found
        ]


def _has_unnamed_numbers(choice: SchemaChoice) -> bool:
    """Whether only its description says what the numbers of an enum mean."""
    values = [value for schema in choice.schemas for value in schema.get("enum", ())]
    told = set(re.findall(r"-?\d+", choice.annotations.get("description", "")))
    numbers = choice.types == {"integer"} and len(values) > 1
    return numbers and told.issuperset(enum_literals(values, choice))


class _Note(NamedTuple):
    name: str
    text: str
    is_essential: bool  # It gives a unit or a format, or warns of a loss.


def _listed(fields: list[_Field], room: int) -> str:
    """Return the parameters, in the most detail that fits. Objects open one level at a time."""
    written = [field.written(0, with_types=True) for field in fields]
    for depth in range(1, _MAX_DEPTH):
        for index, field in enumerate(fields):
            for with_types in (True, False):
                # An object's fields are worth more than notes, so their names may run over.
                allowed = max(room, _LARGEST_ROOM // 3) if depth == 1 and not with_types else room
                longer = field.written(depth, with_types=with_types)
                others = sum(map(len, written)) - len(written[index])
                if longer != written[index] and others + len(longer) <= allowed:
                    written[index] = longer
                    break
                if depth > 1:
                    break
    if sum(map(len, written)) > _LARGEST_ROOM // 2:
        short = (f"{field.name}?" for field in fields if not field.is_required)
        written = [*written[: sum(field.is_required for field in fields)], *short]
    return ", ".join(_as_many_as_fit(written, _LARGEST_ROOM * 2 // 3))


def _with_notes(
    lines: list[str], fields: list[_Field], room: int, path: str, common: Collection[str] = ()
) -> str:
    """Add the notes on some fields, and the essential ones on the fields inside those.

    Essential notes come first and may run over, and then the shortest of the others fill `room`.
    """
    lines = [line for line in lines if line]
    known = " ".join([*words(path), *(field.name for field in fields)])
    notes = [field.note(known) for field in fields]
    notes = [note for note in notes if note.is_essential or note.name not in common]
    nested = [
        note._replace(name=f"{field.name}.{note.name}")
        for field in fields
        for inner in field.inner()
        if re.search(rf"[{{ ]{re.escape(field_name(inner.name))}[?:,}}]", lines[0])
        and (note := inner.note(known)).is_essential
    ]
    nested.sort(key=lambda note: len(note.text))
    fitting = len(_as_many_as_fit((note.text for note in nested), _INNER_NOTES_ROOM, more=""))
    first = [note for note in notes if note.is_essential] + nested[:fitting]
    size, kept, missing = sum(map(len, lines)), set(), []
    for note in dict.fromkeys([*first, *sorted(notes, key=lambda note: len(note.text))]):
        length = len(note.name) + len(note.text) + 4
        allowed = min(2 * room, _LARGEST_ROOM) if note.is_essential else room
        if note.text and len(note.text) <= _MAX_ESSENTIAL_NOTE and size + length <= allowed:
            size += length
            kept.add(note)
        elif note.is_essential:
            missing.append(note.name)
    by_text: dict[str, list[str]] = {}
    for note in (note for note in (*notes, *nested) if note in kept):
        by_text.setdefault(note.text, []).append(note.name)
    lines += (f"{', '.join(names)}: {text}" for text, names in by_text.items())
    if missing := [*missing, *(note.name for note in nested[fitting:])]:
        names = ", ".join(_as_many_as_fit(missing, 150))
        lines.append(f"If you set one of these, first query its path: {names}")
    return "\n".join(lines)


def _summary(spec: ToolSpec) -> str:
    """Return a tool's first sentence, and those that give a unit or warn of a loss."""
    patch = patch_note(spec.route) if isinstance(spec, HttpToolSpec) else ""
    first, *later = _sentences(spec.description.replace(patch, "")) or [""]
    kept = _as_many_as_fit([first, *filter(prose.is_essential, later)], _SUMMARY_ROOM, more="")
    text = prose.join_sentences(*kept, patch)
    is_unsaid = spec.deprecated and "deprecated" not in text.lower()
    return prose.join_sentences(text, "Deprecated." * is_unsaid)


def _sentences(text: str) -> list[str]:
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [sentence for line in lines if line for sentence in prose.split_sentences(line)]


def _as_many_as_fit(texts: Iterable[str], room: int, more: str = "+{} more") -> list[str]:
    kept = list(texts)
    for index, text in enumerate(kept):
        if (room := room - len(text) - 2) < 0:
            return kept[:index] + [more.format(len(kept) - index)] * bool(more)
    return kept


def _reply_room(function: Function) -> int:
    """Return the characters for a reply's sketch: more for a read or a search than for a write."""
    spec = function.tool.spec
    reads = spec.read_only or not READING.isdisjoint(actions_named(words(spec.name), ()))
    return _REPLY_ROOM if reads else _WRITE_REPLY_ROOM


def _same_replies(function: Function, shown: Iterable[Function]) -> Iterator[str]:
    """Yield ways to write a reply by pointing to one that was shown in at least as much detail."""
    package = function.tool.package
    if (shape := function.reply) is None:
        return
    for other in shown:
        if other.tool.package is package and _reply_room(other) >= _reply_room(function):
            known = other.reply or {}
            if shape == known:
                yield f"as for {other.name}"
            elif shape == known.get("items"):
                yield f"one item of {other.name}"


def _reply(function: Function, room: int) -> str:
    spec, replies = function.tool.spec, function.tool.package.spec.replies
    if function.reply is not None:
        return _ReplySketcher(replies.named_schemas, room).sketch(function.reply)
    accepted = (isinstance(spec, HttpToolSpec) and spec.route.accept) or "*/*"
    if re.search(r"\*/\*|[/+]json\b(?!-)", accepted):
        return ""
    is_text = re.fullmatch(r"text/[^,]*|[^,]*json[^,]*", accepted)
    return "string" if is_text else _TEXT_OR_FILE


class _ReplySketcher(Sketcher):
    """Sketches a reply in about `room` characters, with its identifying fields first.

    Names matter more than types, so a record that does not fit loses its types before any field.
    With no room, as inside another record, only the fields that identify a record are shown.
    """

    def __init__(self, named_schemas: NamedSchemas, room: int) -> None:
        super().__init__(named_schemas, with_types=True)
        self._room = room

    def sketch(self, schema: Schema, depth: int = _MAX_DEPTH) -> str:
        records = sum("properties" in inner for inner in values_in([schema], self.named_schemas))
        if records > _MAX_ALTERNATIVES:  # Their fields are shown as those of one record.
            inside = fields_in([schema], self.named_schemas)
            merged = {name: {"anyOf": schemas} for name, schemas in inside.items()}
            record = {"type": "object", "properties": merged}
            is_list = "array" in choice_of(schema, self.named_schemas).types
            schema, records = {"type": "array", "items": record} if is_list else record, 1
        self._room //= max(records, 1)
        return self.value(schema, depth)

    def object(self, schema: Schema, tag: Sequence[Any], depth: int) -> str:
        properties: Mapping[str, Schema] = schema.get("properties", {})
        ranks = _ranks(properties)
        names = sorted(properties, key=ranks.__getitem__)
        if not names:
            return super().object(schema, tag, depth)
        if not self._room:
            identifying = [name for name in names if ranks[name] < _Rank.STATE] or names
            shown = list(map(field_name, identifying[:_MAX_IDENTIFYING]))
            return f"{{{', '.join(shown + ['…'] * (len(names) > len(shown)))}}}"
        for with_types in (True, False):
            fields = {name: self._field(name, properties[name], 0, 1, with_types) for name in names}
            if (spare := self._room - sum(len(text) + 2 for text in fields.values())) >= 0:
                break
        for name, share in self._shares(properties, spare) if depth > 1 else ():
            room = len(fields[name]) + share
            fields[name] = self._field(name, properties[name], room, depth - 1, True)
        shown = _as_many_as_fit(fields.values(), self._room + max(spare, 0))
        return f"{{{', '.join(shown)}}}"

    def _field(self, name: str, schema: Schema, room: int, depth: int, with_type: bool) -> str:
        text = _ReplySketcher(self.named_schemas, room).sketch(schema, depth)
        # An encoding or a structure cannot be guessed from a name, nor can the values of a state.
        is_telling = (
            re.search(r"[{\[]|base64|(integer|number)\(", text) or _rank_of(name) == _Rank.STATE
        )
        is_shown = text != "string" and (with_type or is_telling)
        return f"{field_name(name)}: {text}" if is_shown else field_name(name)

    def _shares(self, properties: Mapping[str, Schema], spare: int) -> Iterator[tuple[str, int]]:
        """Divide spare room among the nested records. An envelope's list gets nearly all of it."""
        weights = {
            name: 8 if "array" in choice_of(inner, self.named_schemas).types else 1
            for name, inner in properties.items()
            if fields_in([inner], self.named_schemas)
        }
        for name, weight in weights.items():
            if (share := spare * weight // sum(weights.values())) > _LEAST_SHARE:
                yield name, share


class _Rank(IntEnum):
    """The order of a reply's fields. Those before `STATE` identify a record."""

    IDENTIFIER = auto()
    NAME = auto()
    STATE = auto()
    AMOUNT_OR_KIND = auto()
    SIMPLE = auto()  # Its name is one word, or its role is known.
    OTHER = auto()
    LINK = auto()


_LEADING = {
    Role.IDENTIFIER: _Rank.IDENTIFIER,
    Role.NAME: _Rank.NAME,
    Role.TITLE: _Rank.NAME,
    Role.STATE: _Rank.STATE,
}


def _ranks(names: Collection[str]) -> dict[str, _Rank]:
    """Rank a record's fields. Without an `id` or a `name`, those such as `run_id` identify it."""
    ranks = {name: _rank_of(name) for name in names}
    if all(rank >= _Rank.STATE for rank in ranks.values()):
        ids = [name for name in names if role_of_key(name) is Role.REFERENCE]
        ranks |= dict.fromkeys(ids[:_MAX_IDENTIFYING], _Rank.IDENTIFIER)
    return ranks


def _rank_of(name: str) -> _Rank:
    """Rank a reply's field by its name. `name` comes before `customer_name`, and links last."""
    role, parts = role_of_key(name), words(name.lower())
    if not parts or parts[-1] in ("url", "urls", "uri", "href", "link", "links"):
        return _Rank.LINK
    if role in _LEADING and len(words(name)) == 1:
        return _LEADING[role]
    if role in (Role.AMOUNT, Role.KIND):
        return _Rank.AMOUNT_OR_KIND
    is_known = role in (Role.NAME, Role.TITLE, Role.STATE, Role.DATE)
    return _Rank.SIMPLE if is_known or len(words(name)) == 1 else _Rank.OTHER
