"""Refuses a write that holds a value which was cut or masked on its way to the model.

Say that a digest shows 655 of a list's 2,000 members. The model adds one and sends the list back,
and the server deletes the other 1,345. Three things prevent that:

- A text that a digest cut ends with `CUT_MARK`. Finding it needs no memory, so it also works
  after a restart.
- A list, a page of `read_result` and a mask carry no mark of their own, and a model may drop one.
  So each output's `Omissions` are remembered. For the list above, they hold samples of the 655
  members and of the rest. A write is refused if it has most of the first and lacks the second.
- After a restart nothing is remembered, so the outputs in the conversation's history are read
  again. They still tell the 655 members and the length of the whole, though not the rest.
"""

import base64
import re
import zlib
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from typing import Any, Self

from toolcast import jsontext
from toolcast.caching import cached_property
from toolcast.errors import ArgumentError
from toolcast.names import is_credential_name, snake
from toolcast.prose import excerpt
from toolcast.results.masking import MASK
from toolcast.results.result import CUT_MARK

_SAMPLES = 12
_SAMPLE_LENGTH = 32  # Characters.
_MIN_PREVIEW, _MAX_PREVIEW = 16, 200  # A shorter start of a text may well be the model's own words.
_FEW_ITEMS = 10
_ADDED_TEXT, _ADDED_ITEMS = 500, 3  # What a small edit may add to even a short value.
# A smaller object may be a record, and a write may well set only some of its fields.
_MIN_SHOWN_KEYS, _MIN_WHOLE_KEYS = 30, 200
_MAX_VALUES_PER_ITEM, _MAX_VALUES_PER_SAMPLE = 50, 8
_SURROUNDING = 8  # How many characters beside a mask are remembered with it.
_MAX_MASKS = 1_000
_MAX_COMPARED_PARTS = 50  # With a whole result. Every such call pays for them.
_EMPHASIS = re.compile(r"(?<![\w=])\*\*\*(\w[^*\n]*(?<=[\w.!?]))\*\*\*")  # In Markdown.
_OTHER_ASTERISKS = re.compile(r"\*{4,}|\n\*\*\*(?=\r?\n)")  # A longer run, or a rule in Markdown.
_ESCAPED_MASK = re.compile("(?:%2[Aa]){3}")  # In a URL.
_WORD_END = re.compile(r"(?![^\W_])")
_SEPARATOR = re.compile(r"[,;|\n](?: *- )?")  # Of a list that is written as one text.
_BASE64 = re.compile(r"(?:data:[^,]*,)?([\w+/\r\n-]++)=*\s*", re.ASCII)
# A setting whose value is a mask, in a query, YAML, JSON or a file of variables.
_MASKED_SETTING = re.compile(
    r"""(?:^|[?&{,;\n]) *+["']?([\w.-]++)["']? ?[:=] ?["']?(?:\w+ )?\*\*\*(?![*\w])"""
)
_LONE_MASK = re.compile(r"\s*(\*\*\*[^*]*|\S{1,20} ?\*\*\*\W*)")  # First, or after one word.
_SIGNS_OF_OMISSION = (CUT_MARK, MASK, '"cut":', '"next_offset":')

Sample = Sequence[Any]
"""A few characters of a text, or the hashes of an item's values. Finding any one is a match."""


@dataclass(frozen=True)
class _ShownRange:
    """A part of a text or a list that was shown, without what follows it or comes before it."""

    kind: str
    """The JSON type of the value. Of an object, only the keys count."""
    inside: Sequence[Sample]
    beyond: Sequence[Sample]
    """From the side that is missing. Empty if the value only repeats itself there."""
    length: int
    length_to_cut: int
    """The value's length without the missing side, when the pages up to this one are joined."""
    whole_length: int
    needs_records: bool = False
    """A few records are not matched by a list of their ids, which has many other uses."""
    is_doubtful: bool = False
    """Too little is known of its value, so only a write of nearly its own length matches."""
    lookalikes: list[int] = field(default_factory=list)
    """The lengths of other values that are much like this part, but were shown whole."""

    def covers(self, other: Self) -> bool:
        """Say whether `other` describes the same range, and adds no certainty."""
        is_same = self.length == other.length and [*self.inside[-1]] == [*other.inside[-1]]
        return is_same and self.is_doubtful <= other.is_doubtful

    def is_in(self, length: int, content: Container[Any]) -> bool:
        """Say whether a value of this length and content is the part, perhaps with small edits."""
        added = max(self.length / 2, _ADDED_TEXT if self.kind == "string" else _ADDED_ITEMS)
        if not self.length * 2 / 3 <= length <= self.length_to_cut + added:
            return False
        change = min(abs(length - self.length), abs(length - self.length_to_cut))
        if any(abs(length - other) <= change for other in self.lookalikes):
            return False
        if self.is_doubtful and change > max(self.length / 20, 40 if self.kind == "string" else 3):
            return False
        # Replacing one word everywhere breaks many samples of a text.
        share = 1 / 2 if self.kind == "string" else 2 / 3
        if _count_found(self.inside, content) < len(self.inside) * share:
            return False
        if not self.beyond:
            return length < (self.length_to_cut + self.whole_length) / 2
        # An edit can add a few items that the list had, or break many samples of a text.
        enough = len(self.beyond) / 2
        return _count_found(self.beyond, content) < min(enough, 2 if self.kind == "string" else 5)


@dataclass
class Omissions:
    """What one output cut or masked, as far as is needed to recognise it in a write."""

    result_id: str | None = None
    """Where `read_result` finds the whole, if it can."""
    parts: list[_ShownRange] = field(default_factory=list)
    previews: dict[str, str] = field(default_factory=dict)
    """The short starts of texts that were shown, each with the next character if it is known."""
    masks: set[str] = field(default_factory=set)
    """Each mask, with the characters on one side of it."""
    own_marks: set[str] = field(default_factory=set)
    """The same for text of the data's own that looks like a mask or like `CUT_MARK`."""
    lone_masks: set[tuple[str, str]] = field(default_factory=set)
    """The key and the text of each value or setting that is a mask and hardly anything else."""

    @property
    def size(self) -> int:
        """An estimate of the bytes that this takes in memory. It is 0 if nothing was omitted."""
        small = len(self.masks) + len(self.own_marks) + len(self.lone_masks)
        return 150 * small + 450 * len(self.previews) + 5_000 * len(self.parts)

    def to_json(self) -> dict[str, Any]:
        """Return the form that a paused run stores, for the process that resumes it."""
        return {key: sorted(v) if isinstance(v, set) else v for key, v in asdict(self).items()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        parts = [_ShownRange(**part) for part in saved["parts"]]
        marks = set(saved["masks"]), set(saved["own_marks"])
        lone_masks = {(name, text) for name, text in saved["lone_masks"]}
        return cls(saved["result_id"], parts, saved["previews"], *marks, lone_masks)

    def for_another_toolset(self) -> Self:
        """Return what still counts for a toolset that may well serve another conversation."""
        return replace(
            self,
            result_id=None,
            parts=[replace(part, is_doubtful=True) for part in self.parts],
            lone_masks={(name, "") for name, _ in self.lone_masks if is_credential_name(name)},
        )

    def add_masks(self, masked_texts: Sequence[str], content: Any) -> None:
        """Note the texts that were masked. `content` tells under which keys they stand."""
        self.masks.update(islice(_surroundings(masked_texts, MASK), _MAX_MASKS))
        settings = (key for text in masked_texts for key in _MASKED_SETTING.findall(text))
        self.lone_masks.update((key, "") for key in islice(settings, _MAX_MASKS))
        if lone := {text for text in masked_texts if MASK in _surroundings([text], MASK)}:
            found = (named for named in _texts_in(content) if named[1] in lone)
            self.lone_masks.update(islice(found, _MAX_MASKS), (("", text) for text in lone))

    def add_own_marks(self, body: Any, masked_texts: Container[str]) -> None:
        texts = [text for _, text in _texts_in(body)]
        unmasked = _possible_masks(text for text in texts if text not in masked_texts)
        self.own_marks.update(islice(_surroundings(texts, CUT_MARK), _MAX_MASKS))
        self.own_marks.update(islice(_surroundings(unmasked, MASK), _MAX_MASKS))

    def add_output(self, output: Any) -> None:
        """Note what an output shows to be cut or masked, when its whole value is not at hand."""
        head = output if isinstance(output, dict) else {}
        if "error" in head:  # It may be a refusal, which quotes the marks.
            return
        self.add_masks(_possible_masks(text for _, text in _texts_in(output)), output)
        wholes = {}
        match head:
            case {"body": str() | list() | dict() as page, "next_offset": int(end)}:
                self._add_start(page, end)
            case {"cut": list(counts), "note": str()}:
                wholes = {count["shown"]: int(count["of"]) for count in counts}
        for _, value in _values_in(output):
            if isinstance(value, str):
                if value.endswith(CUT_MARK):
                    self._add_start(start := value.removesuffix(CUT_MARK), len(start))
                    if len(start) >= _MAX_PREVIEW and (file := _file_in(start)):
                        self._add_start(file, len(file))
            elif len(value) in wholes:
                self._add_start(value, len(value), wholes[len(value)])

    def without(self, known: Sequence["Omissions"]) -> Self:
        """Drop the entries that `known` covers. Those come from whole values, so they are exact."""
        own_marks = set().union(*(other.own_marks for other in known))
        parts = [part for other in known for part in other.parts]
        return replace(
            self,
            parts=[mine for mine in self.parts if not any(part.covers(mine) for part in parts)],
            masks=self.masks - own_marks,
            lone_masks=set() if MASK in own_marks else self.lone_masks,
        )

    def add_cuts(self, shown: Any, whole: Any, offset: int = 0) -> None:
        """Compare what was shown of a value, from `offset` on, with the whole value."""
        if isinstance(shown, str) and isinstance(whole, str):
            if shown != whole:
                self._add_text(shown.removesuffix(CUT_MARK), whole, offset)
                # A model may decode the part of a file that it saw, in order to edit it.
                if len(shown) >= _MAX_PREVIEW and not offset and (file := _file_in(whole)):
                    self._add_text(file[: len(file) * len(shown) // len(whole)], file, 0)
        elif isinstance(shown, list) and isinstance(whole, list):
            items = shown[:-1] if shown[-1:] == [CUT_MARK] else shown
            self._add_items("array", items, whole, offset)
            for item, original in zip(items, whole[offset : offset + len(items)], strict=False):
                self.add_cuts(item, original)
        elif isinstance(shown, dict) and isinstance(whole, dict):
            self.add_keys(list(shown), list(whole))
            for key, item in shown.items():
                self.add_cuts(item, whole.get(key))

    def add_keys(self, shown: list[str], whole: list[str], offset: int = 0) -> None:
        """Compare the keys that were shown of an object with all its keys."""
        if len(shown) < len(whole) and _is_map(len(shown), len(whole)):
            if shown != whole[offset : offset + len(shown)]:  # A digest leaves out keys anywhere.
                whole = list(dict.fromkeys([*shown, *whole]))
            self._add_items("object", shown, whole, offset)

    def _add_text(self, shown: str, whole: str, start: int) -> None:
        end = start + len(shown)
        if len(shown) < _MAX_PREVIEW:
            if len(shown) >= _MIN_PREVIEW and end < len(whole):
                self.previews[shown] = whole[end]
            return
        inside = _text_samples(shown)
        for positions, length_to_cut in _missing_sides(start, end, len(whole), _SAMPLE_LENGTH):
            half = _SAMPLE_LENGTH // 2
            texts = dict.fromkeys(whole[max(at - half, 0) : at + half] for at in positions)
            beyond = [_text_sample(text) for text in texts if text not in shown]
            lengths = len(shown), length_to_cut, len(whole)
            self.parts.append(_ShownRange("string", inside, beyond, *lengths))

    def _add_items(self, kind: str, shown: list[Any], whole: list[Any], start: int) -> None:
        end, is_few = start + len(shown), len(shown) < _FEW_ITEMS
        if not 1 < len(shown) < len(whole) or (is_few and end == len(whole)):
            return
        inside, counts = _item_samples(shown), _counts(whole[start:end])
        needs_records = is_few and isinstance(shown[0], dict)
        for positions, length_to_cut in _missing_sides(start, end, len(whole), 1):
            beyond = [found for at in positions if (found := _sample(whole[at], counts, 0))]
            lengths = len(shown), length_to_cut, len(whole)
            self.parts.append(_ShownRange(kind, inside, beyond, *lengths, needs_records))

    def _add_start(self, shown: Any, end: int, whole_length: int | None = None) -> None:
        """Note a part that ends at `end`, of a value of which nothing more is at hand."""
        kind, lengths = jsontext.kind_of(shown), (len(shown), end, whole_length or 3 * end)
        if kind == "string" and len(shown) >= _MAX_PREVIEW:
            inside = _text_samples(shown)
        elif kind != "string" and len(shown) > 1:
            inside = _item_samples(list(shown))
        else:
            if kind == "string" and len(shown) >= _MIN_PREVIEW:
                self.previews[shown] = ""
            return
        needs_records = kind == "array" and len(shown) < _FEW_ITEMS and isinstance(shown[0], dict)
        if kind != "object" or _is_map(len(shown), lengths[-1]):
            self.parts.append(
                _ShownRange(kind, inside, [], *lengths, needs_records, not whole_length)
            )


class EarlierOutputs:
    """The outputs in a conversation's history. `read` is called once, when a write needs them."""

    def __init__(self, read: Callable[[], Iterable[object]]) -> None:
        self._read = read

    @cached_property
    def omissions(self) -> Omissions:
        found = Omissions()
        for output in self._read():
            # An output with media is a list of parts, and the first has the text.
            first = output[0] if isinstance(output, list) and output else output
            text = first.get("text") if isinstance(first, dict) else first
            if isinstance(text, str) and any(sign in text for sign in _SIGNS_OF_OMISSION):
                with suppress(ValueError, TypeError, KeyError):  # Another tool wrote it.
                    found.add_output(jsontext.parse(text))
        return found


def refuse_write_back(
    call: Any, remembered: Sequence[Omissions], earlier: EarlierOutputs | None
) -> None:
    """Raise ArgumentError if a write's decoded call holds a value that was cut or masked."""
    if earlier and earlier.omissions.size:
        remembered = [*remembered, earlier.omissions.without(remembered)]
    masks = set().union(*(omissions.masks for omissions in remembered))
    lone_masks = set().union(*(omissions.lone_masks for omissions in remembered))
    own_marks = set().union(*(omissions.own_marks for omissions in remembered))
    values = list(_values_in(call, decode=True))
    texts = [(name, value) for name, value in values if isinstance(value, str)]
    for name, text in texts:
        if _has_mask(name, text, masks, lone_masks):
            raise ArgumentError(
                f"Nothing was sent: `{name}` has {MASK} where an earlier result had a secret, so "
                "this write would destroy the secret. You cannot read it. Leave the value out, "
                "use a tool that changes only the other fields, or ask the user to make the change."
            )
    if found := _find_preview(texts, remembered):
        raise _was_cut(*found)
    for name, _, _, result_id in _find_parts(values, remembered):
        raise _was_cut(name, result_id)
    for name, text in texts:
        if CUT_MARK in text and not all(_matches(text, CUT_MARK, own_marks)):
            raise _was_cut(name, None)


def note_whole_values(body: Any, remembered: Sequence[Omissions]) -> None:
    """Let the values of a body that was shown whole be written, even if they look like a part."""
    if parts := [part for omissions in remembered for part in omissions.parts]:
        latest = Omissions(parts=parts[:_MAX_COMPARED_PARTS])
        for _, length, part, _ in _find_parts(_values_in(body, decode=True), [latest]):
            part.lookalikes.append(length)


def _was_cut(name: str, result_id: str | None) -> ArgumentError:
    remedy = "Fetch the whole value again, with read_result if the result has a result_id"
    if result_id:
        remedy = f"Read all of it with read_result (result_id {result_id}), to its last page"
    return ArgumentError(
        f"Nothing was sent: `{name}` holds only a part of a value, which an earlier result cut "
        f"short, so this write would lose the rest. {remedy}. Or leave the value out, or use a "
        "tool that adds or removes only what changes."
    )


def _find_preview(
    texts: list[tuple[str, str]], remembered: Sequence[Omissions]
) -> tuple[str, str | None] | None:
    """Find a text that has a preview's end at about the same place, and then goes its own way."""
    if not any(omissions.previews for omissions in remembered):
        return None
    by_ending: dict[str, list[tuple[str, str, int]]] = {}
    for name, text in texts:
        for word_end in _WORD_END.finditer(text, _MIN_PREVIEW):
            if (end := word_end.start()) > 2 * _MAX_PREVIEW:
                break
            by_ending.setdefault(text[end - _MIN_PREVIEW : end], []).append((name, text, end))
    for omissions in remembered:
        for preview, following in omissions.previews.items():
            for name, text, end in by_ending.get(preview[-_MIN_PREVIEW:], ()):
                if following:
                    goes_on = text[end : end + 1] == following or preview + following in text
                else:
                    goes_on = len(text) > end + len("...")
                if not goes_on and _is_small_edit(preview, text[:end]):
                    return name, omissions.result_id
    return None


def _is_small_edit(before: str, after: str) -> bool:
    """Say whether nearly all the words are the same. A text of a few words allows no change."""
    old, new = Counter(before.split()), Counter(after.split())
    return max((old - new).total(), (new - old).total()) <= old.total() // 6


def _find_parts(
    values: Iterable[tuple[str, Any]], remembered: Sequence[Omissions]
) -> Iterator[tuple[str, int, _ShownRange, str | None]]:
    """Yield the name and length of each value that is a part, with that part and its result."""
    parts = [(part, omissions.result_id) for omissions in remembered for part in omissions.parts]
    of_texts = [found for found in parts if found[0].kind == "string"]
    of_items = [found for found in parts if found[0].kind != "string"]
    shortest_text, fewest_items = (
        min((part.length * 2 / 3 for part, _ in found), default=float("inf"))
        for found in (of_texts, of_items)
    )
    for name, value in values:
        if isinstance(value, str) and len(value) >= shortest_text:
            text = value.replace("\r", "")
            yield from ((name, len(value), *f) for f in of_texts if f[0].is_in(len(value), text))
        if of_items and len(items := _items_of(value)) >= fewest_items:
            hashes = {found for item in items for found in _hashes(item)}
            for part, result_id in of_items:
                fits = isinstance(items[0], dict) or not part.needs_records
                if fits and part.is_in(len(items), hashes):
                    yield name, len(items), part, result_id


def _items_of(value: Any) -> list[Any]:
    """Return a list's items, an object's keys, or the items that a text would join."""
    if not isinstance(value, str):
        return list(value)
    items, words = [item.strip() for item in _SEPARATOR.split(value)], value.split()
    return words if len(items) == 1 and len(words) >= _FEW_ITEMS else items


def _file_in(text: str) -> str:
    """Return the text that a string holds in base64 of any kind, even if that breaks off."""
    found = _BASE64.fullmatch(text)
    letters = "".join(found[1].split()) if found else ""
    letters = letters[:-1] if len(letters) % 4 == 1 else letters
    return base64.urlsafe_b64decode(letters + "==").decode(errors="ignore")


def _values_in(value: Any, *, decode: bool = False) -> Iterator[tuple[str, Any]]:
    """Yield each text, key, list and object in a JSON value, with the nearest key.

    With `decode`, also yield what a text holds as JSON or in base64, as a file's content does.
    """
    waiting = [("the value", value)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += ((name, key) for key in value)
            waiting += ((excerpt(str(key), 60), item) for key, item in value.items())
        elif isinstance(value, list | tuple):
            waiting += ((name, item) for item in value)
        elif not isinstance(value, str):
            continue
        elif decode and value.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                waiting.append((name, jsontext.parse(value)))
        elif decode and (file := _file_in(value)):
            waiting.append((name, file))
        elif decode and _ESCAPED_MASK.search(value):
            waiting.append((name, _ESCAPED_MASK.sub(MASK, value)))
        yield name, value


def _texts_in(value: Any) -> Iterator[tuple[str, str]]:
    return ((name, found) for name, found in _values_in(value) if isinstance(found, str))


def _surroundings(texts: Iterable[str], mark: str) -> Iterator[str]:
    """Yield each mark in some texts with the characters before it, and again with those after it.

    An edit seldom changes both sides. A side with hardly any characters is left out, since other
    text would have them too. If both are, the mark is yielded alone.
    """
    for text in texts:
        for before, after in _sides(text, mark):
            sides = {before + mark: before, mark + after: after}
            yield from [near for near, side in sides.items() if len(side.strip()) > 1] or [mark]


def _matches(text: str, mark: str, surroundings: set[str]) -> Iterator[bool]:
    """For each mark in a text, say whether it stands in one of the surroundings."""
    for before, after in _sides(text, mark):
        near = [before[start:] + mark for start in range(len(before))]
        near += (mark + after[: end + 1] for end in range(len(after)))
        yield not surroundings.isdisjoint(near)


def _sides(text: str, mark: str) -> Iterator[tuple[str, str]]:
    for found in re.finditer(re.escape(mark), text):
        start, end = found.span()
        yield text[max(start - _SURROUNDING, 0) : start], text[end : end + _SURROUNDING]


def _possible_masks(texts: Iterable[str]) -> list[str]:
    """Return the texts that have asterisks, less those asterisks that are plainly no mask."""
    return [_OTHER_ASTERISKS.sub("", _EMPHASIS.sub(r"\1", text)) for text in texts if MASK in text]


def _has_mask(name: str, text: str, masks: set[str], lone_masks: set[tuple[str, str]]) -> bool:
    """A lone mask is known by its text, or after an edit by its key or by a credential's name."""
    if not masks or MASK not in text:
        return False
    # Two masks can look like emphasis, but then the text between them is remembered.
    text = _EMPHASIS.sub(lambda m: m[0] if any(_matches(m[0], MASK, masks)) else m[1], text)
    names = set(_MASKED_SETTING.findall(text))
    if _LONE_MASK.fullmatch(text):
        is_credential = is_credential_name(name, is_header=True)
        if any(is_credential or text == masked for _, masked in lone_masks):
            return True
        names.add(name)
    has_its_key = not {snake(key) for key, _ in lone_masks if key}.isdisjoint(map(snake, names))
    return has_its_key or any(_matches(text, MASK, masks))


def _is_map(shown_keys: int, whole_keys: int) -> bool:
    return shown_keys >= _MIN_SHOWN_KEYS or whole_keys >= _MIN_WHOLE_KEYS


def _text_samples(text: str) -> list[Sample]:
    starts = _spread(len(text) - _SAMPLE_LENGTH)
    return [_text_sample(text[at : at + _SAMPLE_LENGTH]) for at in starts]


def _item_samples(items: list[Any]) -> list[Sample]:
    counts, chosen = _counts(items), (items[at] for at in _spread(len(items)))
    return [_sample(item, counts, 1) or tuple(_hashes(item)) for item in chosen]


def _counts(items: list[Any]) -> Counter[int]:
    """Count, for each value's hash, the items that have it."""
    return Counter(value for item in items for value in set(_hashes(item)))


def _sample(item: Any, counts: Counter[int], count: int) -> Sample:
    """Return those of an item's values that `count` of the counted items have."""
    values = (value for value in _hashes(item) if counts[value] == count)
    return tuple(islice(values, _MAX_VALUES_PER_SAMPLE))


def _text_sample(text: str) -> Sample:
    return [text.replace("\r", "")]  # A model often drops or adds these.


def _hashes(item: Any) -> Iterator[int]:
    """Yield a hash of each of the first texts and numbers in an item, the outermost first."""
    waiting = [item]
    for value in waiting:  # The list grows as the walk goes deeper.
        if isinstance(value, dict | list):
            inner = value.values() if isinstance(value, dict) else value
            waiting += islice(inner, max(_MAX_VALUES_PER_ITEM - len(waiting), 0))
        else:
            yield zlib.crc32(str(value).encode(errors="replace"))  # The same in every process.


def _spread(count: int) -> list[int]:
    """Return a few positions below `count`, evenly spaced."""
    return sorted({count * index // _SAMPLES for index in range(_SAMPLES)})


def _missing_sides(start: int, end: int, total: int, step: int) -> Iterator[tuple[list[int], int]]:
    """For each side of a part that is missing, yield positions in it, and the length without it.

    The positions are dense near the cut and sparse further off. So a value that was read whole
    has several of them, even if the model then shortened it on purpose.
    """
    distances = [0, *(step * 2**power for power in range(total.bit_length()))]
    if end < total:
        yield [end + distance for distance in distances if end + distance < total], end
    if start:
        yield [start - 1 - distance for distance in distances if distance < start], total - start


def _count_found(samples: Sequence[Sample], content: Container[Any]) -> int:
    return sum(any(value in content for value in sample) for sample in samples)
