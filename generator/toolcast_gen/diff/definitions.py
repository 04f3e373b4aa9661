"""Compares what the model reads, where `schemas.py` compares what the source says.

Settings and dialects lie between the two. This module gives the text of whatever is new, and
reports a difference in a definition that no change of the source explains.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from toolcast.dialects.descriptions import Describer
from toolcast.dialects.plain import plain_names, plain_schema
from toolcast.dialects.plan import Position
from toolcast.jsontext import dump
from toolcast.package.model import ToolSpec
from toolcast.prose import join_sentences, split_sentences
from toolcast.schema.paths import EACH_ITEM, ValuePath
from toolcast.schema.view import TITLE, Schema, SchemaView, item_schemas, reachable
from toolcast_gen.diff.changes import Change, listed
from toolcast_gen.diff.packages import ToolVersion
from toolcast_gen.diff.schemas import fields_of
from toolcast_gen.lowering.folding import folded_paths, real_paths

_RULE = "definition-changed"
_DIFFERENT = "The model sees a different definition of the same calls"
_NEW_TEXT = "The model now also reads {}."
_MAX_FOLDED_NAMED = 8
_PLAIN_NAME = re.compile(r"\S{1,64}")  # Any other name of a field could be a sentence.
# Other keywords of a definition say the same in several ways, or hold further schemas.
_STATED = ("enum", "format", "pattern", "minimum", "maximum", "minItems", "maxItems", "multipleOf")


class NewText:
    """Collects the text of new tools, arguments and branches, for one package.

    The text inside an object is given once, however many new things share the object.
    """

    def __init__(self) -> None:
        self._entered: dict[int, Schema] = {}

    def add_to(self, spec: ToolSpec, change: Change, schema: Schema) -> Change:
        """Return the change with what the model reads of `schema`, which is at its path."""
        texts = [(path, text) for path, text in self._texts(spec, schema) if text is not None]
        own = join_sentences(*(text for path, text in texts if not path))
        return replace(change, text=own, inner_texts=tuple(pair for pair in texts if pair[0]))

    def _texts(self, spec: ToolSpec, top: Schema) -> Iterator[tuple[ValuePath, str | None]]:
        view, describer = SchemaView(spec.named_schemas), _describer(spec)
        pending: deque[tuple[Schema, ValuePath]] = deque([(top, ())])
        while pending:
            schema, path = pending.popleft()
            choice = view.choice(schema)
            said = [choice.annotations, *(branch.annotations for branch in choice.alternatives)]
            parts = [
                join_sentences(
                    about.get(TITLE, ""), describer.description(about, "", required=False)
                )
                for about in said
            ]
            for branch in choice.schemas:
                parts += [f"One of {listed(branch['enum'])}."] if "enum" in branch else []
                parts += [f"Must match {branch['pattern']}"] if "pattern" in branch else []
                if (kind := branch.get("type")) not in ("array", "object"):
                    continue
                if id(branch) not in self._entered:
                    self._entered[id(branch)] = branch
                    fields = fields_of(branch) if kind == "object" else {}
                    pending += ((inner, (*path, name)) for name, inner in fields.items())
                    pending += ((inner, (*path, EACH_ITEM)) for inner in item_schemas(branch))
            has_odd_name = path and not _PLAIN_NAME.fullmatch(str(path[-1]))
            yield path, join_sentences(*parts) or ("" if has_odd_name else None)


def _describer(spec: ToolSpec) -> Describer:
    return Describer(spec.abridged.compact, spec.abridged.length) if spec.abridged else Describer()


def compare_folding(old: ToolVersion, new: ToolVersion) -> Iterator[Change]:
    """Report the fields that `--budget` moved into JSON strings, or out of them.

    The same calls stay valid, but a model must write them differently.
    """
    if old.definition == new.definition:
        return
    was, now = (Position(tool.definition["parameters"], tool.spec.plan) for tool in (old, new))
    for folded, real, verb in ((now, was, "Folded into"), (was, now, "Unfolded from")):
        paths = folded_paths(folded)
        if moved := paths and list(filter(real_paths(real).__contains__, paths)):
            named, rest = tuple(moved[:_MAX_FOLDED_NAMED]), moved[_MAX_FOLDED_NAMED:]
            more = f" and {len(rest):,} more" if rest else ""
            yield Change("folding-changed", (), f"{verb} JSON strings: {{}}{more}.", (named,))


def other_definition_changes(
    old: ToolVersion, new: ToolVersion, found: Sequence[Change]
) -> Iterator[Change]:
    """Report what the model reads differently, in either dialect, beyond the changes `found`.

    `found` are the changes to the tool's description, arguments and folding.
    """
    is_same = old.has_same_calls(new) and old.spec.abridged == new.spec.abridged
    if is_same and (found or _without_name(old) == _without_name(new)):
        return
    was, now = _Definitions(old), _Definitions(new)
    pairs = list(zip(was.dialects, now.dialects, strict=True))
    if (old.spec.abridged is None) != (new.spec.abridged is None):
        del pairs[1:]  # Before format 3, a package does not record all of its plain text.
    if not found:
        # As text, because a model writes the properties in the order that it reads them.
        differing = next((pair for pair in pairs if dump(pair[0]) != dump(pair[1])), None)
        if differing:
            yield _difference(*differing)
        return
    sentences = _sentences_in_both(old.spec, new.spec)
    reported = "\n".join(
        text for change in found for _, text in (((), change.text), *change.inner_texts)
    )
    shown = [s for s in sentences if now.shows(s) and not was.shows(s) and s not in reported]
    if shown:
        yield Change(_RULE, (), _NEW_TEXT, (" ".join(shown),))
    elif all(change.level == "compatible" for change in found):  # A worse one draws a look anyway.
        touched = {step for change in found for step in change.path if isinstance(step, str)}
        touched |= was.spellings_of(touched) | now.spellings_of(touched)
        if any(was.shows(text) and not now.shows(text) for text in sentences) or any(
            _differ(before["parameters"], after["parameters"], touched) for before, after in pairs
        ):
            yield Change(_RULE, (), f"{_DIFFERENT}.")


def _difference(old: Schema, new: Schema) -> Change:
    """Describe two definitions of the same calls, in words that many tools can share."""
    was, now = (
        dict.fromkeys(
            sentence for text in _descriptions(side) for sentence in split_sentences(text)
        )
        for side in (old, new)
    )
    added = " ".join(sentence for sentence in now if sentence not in was)
    # One setting can shorten every tool, so a text is shown only if it has new words.
    if not set(added.split()) <= set(" ".join(was).split()):
        return Change(_RULE, (), _NEW_TEXT, (added,))
    names = [list(side["parameters"].get("$defs", ())) for side in (old, new)]
    if was == now and names[0] != names[1] and len(names[0]) == len(names[1]):
        return Change(_RULE, (), f"{_DIFFERENT}, with other names for its shared shapes.")
    return Change(_RULE, (), f"{_DIFFERENT}.")


class _Definitions:
    """One version of a tool's definition, in the strict and in the plain dialect."""

    def __init__(self, tool: ToolVersion) -> None:
        self._spec = tool.spec
        plain = {"parameters": plain_schema(tool.spec, tool.definition["parameters"])}
        self.dialects = [_without_name(tool), plain]
        self._text = "\n".join(_descriptions([d["parameters"] for d in self.dialects]))

    def shows(self, sentence: str) -> bool:
        return sentence in self._text

    def spellings_of(self, names: set[str]) -> set[str]:
        """Return the dialects' keys for some names, and the keys that the strict dialect adds."""
        keys = {plain for name, plain in plain_names(self._spec).items() if name in names}
        for step in self._spec.plan.values():
            keys |= {key for key, name in step.renamed.items() if name in names}
            keys |= set(filter(None, (step.set_null, step.others, step.group, step.tag)))
            keys |= {"key", "value"} if step.map else set()
        return keys


def _without_name(tool: ToolVersion) -> Schema:
    return tool.definition | {"name": ""}


def _sentences_in_both(old: ToolSpec, new: ToolSpec) -> list[str]:
    """Return the sentences that the source has in both versions, also as they may be shortened."""
    was, now = (
        dict.fromkeys(_descriptions([spec.schema, reachable(spec.schema, spec.named_schemas)]))
        for spec in (old, new)
    )
    describers = dict.fromkeys([Describer(), _describer(old), _describer(new)])
    texts = (describer.shortened(text) for text in now if text in was for describer in describers)
    return list(dict.fromkeys(sentence for text in texts for sentence in split_sentences(text)))


def _differ(old: Schema, new: Schema, touched: set[str]) -> bool:
    """Say whether two definitions differ in their order of fields, or in a field not `touched`."""
    views = SchemaView(old.get("$defs", {})), SchemaView(new.get("$defs", {}))
    pending, seen = [(old, new, True)], set()
    for old_schema, new_schema, is_touched in pending:  # The list grows during the loop.
        was, now = views[0].choice(old_schema), views[1].choice(new_schema)
        if not is_touched and was.annotations != now.annotations:
            return True
        if len(was.schemas) != len(now.schemas):
            continue
        for before, after in zip(was.schemas, now.schemas, strict=True):
            if not is_touched and _stated(before) != _stated(after):
                return True
            if (key := (id(before), id(after), is_touched)) in seen:
                continue
            seen.add(key)
            fields = before.get("properties", {}), after.get("properties", {})
            shared = [name for name in fields[0] if name in fields[1]]
            if shared != [name for name in fields[1] if name in fields[0]]:
                return True
            pending += ((fields[0][name], fields[1][name], name in touched) for name in shared)
            if "items" in before and "items" in after:
                pending.append((before["items"], after["items"], is_touched))
    return False


def _stated(schema: Schema) -> dict[str, Any]:
    stated = {keyword: schema[keyword] for keyword in _STATED if keyword in schema}
    return stated | {"enum": [value for value in schema.get("enum", ()) if value is not None]}


def _descriptions(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(text := value.get("description"), str):
            yield text
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _descriptions(item)
