"""Puts the application's values into a call, and checks that the finished call holds to them.

A hidden, pinned or dropped value is a boundary, such as between tenants. `CallCompleter` is the one
place that guards it, for a model's call and for a stub's request alike:

1. It adds each value wherever its path leads: in every item of a list or a map, in the branch of a
   union that was meant, and in an optional object that was left out.
2. It refuses a call that would lose a value, such as by null in place of the object around it.
3. It refuses a call in which a server could read anything else as the value. `aliases.py` finds
   every such key, and each must be one that step 1 wrote.

For example, with `filter.tenant` hidden in a query, `{"filter": {"word": "a"}}` gains a tenant, and
so does `{}`. These are refused: `{"filter": null}`, `{"filter": {"Tenant": "b"}}`, and
`{"rest": {"tenant": "b"}}` if the keys of both objects are sent as parameters.
"""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import filterfalse
from operator import getitem
from typing import Any, NamedTuple

from toolcast import jsontext
from toolcast.caching import cached_property
from toolcast.codec.aliases import AliasFinder, is_sent_as_text
from toolcast.codec.explain import explain
from toolcast.errors import SetupError, mismatch, mismatches, missing_from_context
from toolcast.names import is_credential_name, looks_like_credential
from toolcast.objects import is_secret, secret_texts
from toolcast.package.model import HttpToolSpec, OtherBodyFields, SuppliedValue, ToolSpec
from toolcast.results.masking import SecretText, unmarked
from toolcast.schema.paths import Keys, ValuePath, keys_in_other_values, schemas_at
from toolcast.schema.view import Schema, SchemaView, child_schema, declares, is_forbidden

CONFLICT = "does not fit the values that the application adds to this call."
_ERASES = "cannot be null or empty, since the application adds a value to it. Leave it out."


class _Addition(NamedTuple):
    keys: Keys  # The rest of its path.
    value: Any


@dataclass
class _Changes:
    """What completing a value wrote, and what it would lose. Each branch of a union has its own."""

    overwrites: bool  # Whether an addition replaces a value that is already there.
    written: set[ValuePath] = field(default_factory=set)
    losses: list[tuple[ValuePath, str]] = field(default_factory=list)

    def wrote(self, call: Any, path: ValuePath) -> bool:
        """Say whether a place is a supplied value, is inside one, or holds nothing but those."""
        if any(path[:end] in self.written for end in range(1, len(path) + 1)):
            return True
        value = reduce(getitem, path, call)
        keys = list(value) if isinstance(value, Mapping) else []
        return bool(keys) and all(self.wrote(call, (*path, key)) for key in keys)


class CallCompleter:
    """Completes and checks the calls of one tool. An error's paths start at the top of a call."""

    def __init__(self, spec: ToolSpec, view: SchemaView) -> None:
        self._spec = spec
        self._view = view
        # The values that have a key of their own in a call.
        self._values = [
            value
            for value in spec.supplied
            if value.keys
            and not (value.argument and isinstance(value.argument.place, OtherBodyFields))
        ]

    def complete(
        self, call: dict[str, Any], context: Mapping[str, Any], *, from_model: bool = False
    ) -> dict[str, Any]:
        """Return a copy of a call with every value in it, or raise ArgumentError.

        A model's call is refused if it has a pinned or hidden field already. In the application's
        own, such a field is replaced. A hidden argument is a parameter of the stub, and so is kept.
        """
        if not self._values:
            return call
        done = _Changes(overwrites=not from_model)
        additions = []
        for value in self._values:
            if value.argument and _has(call, value.keys):
                done.written.add(value.keys)
            elif value.pin is not None:
                additions.append(_Addition(value.keys, jsontext.parse(value.pin)))
            elif (hidden := self._hidden(value, context)) is not None:
                additions.append(_Addition(value.keys, hidden))
        finished: dict[str, Any] = self._add(call, self._spec.source_schema, additions, (), done)
        if done.losses:
            raise mismatches(done.losses)
        is_ours = partial(done.wrote, finished)
        for value in self._values:
            for path in filterfalse(is_ours, self._aliases.readable_as(value.keys, finished)):
                raise mismatch(path, "is not allowed. Leave it out.")
            for path in filterfalse(is_ours, self._aliases.commas_beside(value.keys, finished)):
                raise mismatch(path, "cannot hold a comma, which separates the fields.")
        return finished

    def remove_fields(self, call: dict[str, Any]) -> list[tuple[SuppliedValue, Any]]:
        """Remove pins and hidden fields from a call, and return each with the value that it had."""
        fields = [value for value in self._values if value.is_sent and not value.argument]
        removed = [
            (value, holder.pop(value.keys[-1]))
            for value in fields
            for holder in self._aliases.holders_of(value.keys, call)
        ]
        for value in fields:
            # An object that the model cannot see may have been there only to hold such a value.
            for keys in (value.keys[:length] for length in range(len(value.keys) - 1, 0, -1)):
                shown = schemas_at([self._spec.schema], keys, self._spec.named_schemas)
                for holder in self._aliases.holders_of(keys, call):
                    if holder[keys[-1]] == {} and all(map(is_forbidden, shown)):
                        del holder[keys[-1]]
        return removed

    @cached_property
    def _aliases(self) -> AliasFinder:
        return AliasFinder(self._spec)

    def _hidden(self, value: SuppliedValue, context: Mapping[str, Any]) -> Any:
        """Return a value from the context, or None. Raise SetupError if it does not fit."""
        if value.context_key is None:
            return None
        hidden = hidden_value(self._spec, value.context_key, context)
        schemas = schemas_at([self._spec.source_schema], value.keys, self._spec.named_schemas)
        if hidden is not None and not any(self._is_valid(hidden, schema) for schema in schemas):
            _, problem = next(explain(unmarked(hidden), schemas[0], self._spec.named_schemas))
            raise SetupError(f"context[{value.context_key!r}] {problem}")
        return hidden

    def _is_valid(self, value: Any, schema: Schema) -> bool:
        return self._view.is_valid(unmarked(value), schema)

    def _add(
        self,
        value: Any,
        schema: Schema,
        additions: list[_Addition],
        path: ValuePath,
        done: _Changes,
    ) -> Any:
        """Return a copy of a value, with the additions made wherever their paths lead."""
        if not additions:
            return value
        finder = self._view.finder(schema)
        if self._erases(value, path) and any(
            _has_place_for(branch, keys[0]) for branch in finder.branches for keys, _ in additions
        ):
            done.losses.append((path, _ERASES))
        if not isinstance(value, Mapping | list | tuple):
            return value
        value = dict(value) if isinstance(value, Mapping) else list(value)
        candidates = finder.candidates(value)
        if len(candidates) > 1:
            return self._add_in_union(value, schema, additions, path, done)
        branch = finder.branches[candidates[0]] if candidates else {}
        return self._add_in_branch(value, branch, additions, path, done)

    def _add_in_branch(
        self,
        value: Any,
        branch: Schema,
        additions: list[_Addition],
        path: ValuePath,
        done: _Changes,
    ) -> Any:
        def added(key: str | int, item: Any, inside: list[_Addition]) -> Any:
            child = child_schema(branch, key) if inside else None
            return self._add(item, child, inside, (*path, key), done) if child else item

        if isinstance(value, list):
            return [added(index, item, additions) for index, item in enumerate(value)]
        passing = [
            _Addition(rest, given)
            for keys, given in additions
            if (rest := keys_in_other_values(branch, keys))
        ]
        value = {k: v if declares(branch, k) else added(k, v, passing) for k, v in value.items()}
        for key in dict.fromkeys(keys[0] for keys, _ in additions):
            if not _has_place_for(branch, key):
                continue
            here = [_Addition(keys[1:], given) for keys, given in additions if keys[0] == key]
            for keys, given in here:
                if not keys and (done.overwrites or key not in value):
                    value[key] = copy.deepcopy(given)
                    done.written.add((*path, key))
            deeper = [addition for addition in here if addition.keys]
            if key in value:
                value[key] = added(key, value[key], deeper)
            elif (created := added(key, {}, deeper)) and (
                # Leaving an object out must not be a way around a value in it. A body or a
                # parameter is created even if it is then invalid, so that the call is refused.
                self._is_part_of_request((*path, key))
                or self._is_valid(created, branch["properties"][key])
            ):
                value[key] = created
        return value

    def _add_in_union(
        self, value: Any, union: Schema, additions: list[_Addition], path: ValuePath, done: _Changes
    ) -> Any:
        """Make the additions in the branch that was meant, or in one that also fits and takes them.

        A server may read the value as either, so writing it for a map or a free-form object must
        not be a way around them.
        """
        finder = self._view.finder(union)
        by_branch = {index: _Changes(done.overwrites) for index in finder.candidates(value)}
        results = {
            index: self._add_in_branch(value, finder.branches[index], additions, path, attempt)
            for index, attempt in by_branch.items()
        }
        meant = finder.meant(unmarked(value))
        keys = value if isinstance(value, dict) else ()
        known = {i: sum(declares(finder.branches[i], key) for key in keys) for i in by_branch}

        def preference(index: int) -> tuple[int, ...]:
            result, written = results[index], len(by_branch[index].written)
            is_named = index in (finder.named(result) or [index])
            fits = is_named and self._is_valid(result, finder.branches[index])
            return fits, known[index], written, index == meant

        best = max(by_branch, key=preference)
        # A field of the wrong type must not turn an object into a map that has no such value.
        takers = [
            index for index in by_branch if by_branch[index].written and known[index] > known[best]
        ]
        if takers and not by_branch[best].written:
            best = max(takers, key=known.__getitem__)
        done.written |= by_branch[best].written
        done.losses += by_branch[best].losses
        if any(attempt.written - by_branch[best].written for attempt in by_branch.values()):
            # A server may know other names for a branch, so an unknown one could select any.
            for name, tags in finder.unknown_tags(results[best]).items():
                done.losses.append(((*path, name), f"must be one of {jsontext.dump(tags)}."))
        return results[best]

    def _is_part_of_request(self, path: ValuePath) -> bool:
        """Say whether a path is a request's body, one of its parameters, or a group of those."""
        return isinstance(self._spec, HttpToolSpec) and len(path) <= (1 if path[0] == "body" else 2)

    def _erases(self, value: Any, path: ValuePath) -> bool:
        """Say whether a value in place of an object takes away what the object should hold.

        Null in the JSON of a POST does not. It says that there is no such object, as leaving it
        out does.
        """
        if not isinstance(self._spec, HttpToolSpec) or not path:
            return False
        route = self._spec.route
        if is_sent_as_text(route, path):
            return value is None or value in ("", [])
        return value is None and (route.null_erases or self._is_part_of_request(path))


def _has_place_for(branch: Schema, key: str) -> bool:
    """Say whether an object declares a key. It may be read-only in one branch of a union."""
    return declares(branch, key) and not is_forbidden(branch["properties"][key])


def _has(call: Any, keys: Keys) -> bool:
    for key in keys:
        if not isinstance(call, Mapping) or key not in call:
            return False
        call = call[key]
    return True


def refuse_replaced_secrets(own: Mapping[str, Any], shared: Mapping[str, Any], source: str) -> None:
    """Raise SetupError if a context that several toolsets share would replace a secret of one.

    Nothing says which toolset the shared value is for, and either guess could leak a credential.
    """
    for key in own.keys() & shared.keys():
        if _holds_secret(key, own[key]) and shared[key] != own[key]:
            raise SetupError(
                f"The toolset of {source} has a secret in context[{key!r}], and this call's "
                "context, which other tools get too, has another value there. Give the "
                "call's value another key, or take this one out of toolset(context=...)."
            )


def _holds_secret(name: str, value: Any) -> bool:
    if isinstance(value, str):
        return is_credential_name(name, is_header=True) or looks_like_credential(value, name)
    if isinstance(value, dict) and any(_holds_secret(str(key), value[key]) for key in value):
        return True
    return is_credential_name(name) or any(secret_texts(value))


def hidden_value(spec: ToolSpec, key: str, context: Mapping[str, Any]) -> Any:
    """Return a hidden value as JSON, or None if the application leaves it out on purpose.

    A missing key is an error even for an optional value, which may be a tenant filter. A text
    under a credential's name is marked as a secret, as a `SecretStr` is.
    """
    if key not in context:
        raise missing_from_context(spec.name, key)
    value = _context_json(_evaluated(spec, key, context))
    return SecretText(value) if isinstance(value, str) and is_credential_name(key) else value


def with_functions_called(spec: ToolSpec, context: Mapping[str, Any]) -> dict[str, Any]:
    """Return the context with each function for a hidden value replaced by what it returns.

    So each function runs once for a call, however often its value is read.
    """
    keys = {value.context_key for value in spec.supplied}
    return {key: _evaluated(spec, key, context) if key in keys else context[key] for key in context}


def _evaluated(spec: ToolSpec, key: str, context: Mapping[str, Any]) -> Any:
    """Call a function of the context. For a Python tool, a function may be the value itself."""
    value = context[key]
    if not (isinstance(spec, HttpToolSpec) and callable(value)):
        return value
    if inspect.iscoroutinefunction(value):
        raise SetupError(f"context[{key!r}] is async. A hidden value needs an ordinary function.")
    return value(context)


def _context_json(value: Any) -> Any:
    """Return a value, such as a UUID, a date or a model, as JSON.

    pydantic would write a `SecretStr` or `SecretBytes` as asterisks. Here it becomes its value, at
    any depth, marked so that it is masked in what the model sees.
    """
    if value is None or isinstance(value, str | int):
        return value
    from pydantic_core import SchemaSerializer, to_jsonable_python  # Slow to import.

    objects = SchemaSerializer({"type": "any"}).to_python(value, by_alias=True)
    return _with_secrets(to_jsonable_python(value, fallback=_secret_only), objects)


def _secret_only(value: Any) -> None:
    """Stand in for a secret that pydantic cannot write. `_with_secrets` fills it in."""
    if not is_secret(value):
        raise SetupError(
            f"A hidden argument cannot be a {type(value).__name__}, which is not JSON."
        )


def _with_secrets(written: Any, objects: Any) -> Any:
    """Put the secrets of `objects` into `written`, which is the same value as JSON."""
    if is_secret(objects):
        secret = _context_json(objects.get_secret_value())
        return jsontext.map_scalars(secret, lambda v: SecretText(v) if isinstance(v, str) else v)
    if isinstance(objects, set | frozenset):  # Two copies of a set may differ in order.
        return [_context_json(item) for item in objects]
    if isinstance(written, dict) and isinstance(objects, Mapping) and len(written) == len(objects):
        return dict(
            zip(written, map(_with_secrets, written.values(), objects.values()), strict=True)
        )
    is_list = isinstance(written, list) and isinstance(objects, list | tuple)
    if is_list and len(written) == len(objects):
        return list(map(_with_secrets, written, objects))
    return written
