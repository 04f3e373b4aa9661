"""Answers `read_result`: runs a JMESPath query, and returns one page of what it selects.

JMESPath has no loops, but `[@, @]` doubles a value without copying it, so a short query can
describe one that is too large to write or compare. The interpreter here counts its steps, and
measures each value before anything walks through it. The library computes with floats, so the
interpreter also does the arithmetic, in decimals.
"""

import json
import math
import operator
import re
from decimal import Context, Decimal, Inexact, localcontext
from typing import Any, TypeAlias

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from toolcast.errors import ArgumentError
from toolcast.jsontext import dump, kind_of, parse
from toolcast.prose import excerpt
from toolcast.results.digest import Selection, step
from toolcast.results.result import CUT_MARK, start_of
from toolcast.results.store import ParsedBody, UserStore
from toolcast.results.write_back import Omissions
from toolcast.results.writer import Report

_KEYS_IN_HINT = 15
_KEPT_SELECTIONS = 4


def read(store: UserStore, result_id: str, query: str, offset: int, limit: int) -> Report | None:
    """Return one page of what a query selects from a stored body, in `limit` characters of JSON.

    Returns None if the user has no such result. Raises ArgumentError for a wrong query or offset.
    """
    if (body := store.body(result_id)) is None:
        return None
    value, keys = _select(body, query)
    # A copy, since the application gets it too, and the parsed body serves the next page.
    page: dict[str, Any] = parse(dump(_page(value, keys, offset, limit, query)))
    omissions, shown = Omissions(result_id), page["body"]
    if isinstance(shown, dict):
        omissions.add_keys(list(shown), keys, offset)
        omissions.add_cuts(shown, {key: value[key] for key in shown if key in value})
    else:
        omissions.add_cuts(shown, value, offset)
    if query and value in (None, []):  # JMESPath gives no error for a path that does not exist.
        hinted = {**page, "note": f"If you expected a match: the body is {_described(body.value)}."}
        page = hinted if len(dump(hinted)) <= limit else page
    return Report(page, shown, is_fitted=True, omissions=omissions)


def _select(body: ParsedBody, query: str) -> tuple[Any, list[str]]:
    """Return what a query selects, and its keys if it is an object. Later pages reuse both."""
    selected: tuple[Any, list[str]] | None = body.selections.get(query)
    if selected is None:
        value = _evaluate(query, body.value, body.size) if query else body.value
        selected = value, list(value) if isinstance(value, dict) else []
    others = [entry for entry in body.selections.items() if entry[0] != query]
    body.selections = dict([*others, (query, selected)][-_KEPT_SELECTIONS:])
    return selected


def _described(body: Any) -> str:
    if isinstance(body, dict):
        return f"an object with the keys {', '.join(list(body)[:_KEYS_IN_HINT])}"
    if isinstance(body, list):
        return f"a list of {len(body)} items. Write text as 'text' and a number as `7`"
    return "a text, so give no query"


def _page(value: Any, keys: list[str], offset: int, limit: int, query: str) -> dict[str, Any]:
    """Return as much of `value` from `offset` as fits in `limit` characters of JSON.

    `offset` counts the characters of a text, the items of a list or the entries of an object. An
    item that is too large for a page comes alone, shortened, with the `rest_query` that reads it.
    `query` is the one that selected `value`.
    """
    if not isinstance(value, str | list | dict):
        if len(dump({"body": value})) <= limit:
            return {"body": value}
        return {"body": None, "rest_query": _then(query, "to_string(@)", limit)}  # A huge number.
    if not 0 <= offset <= len(value):
        raise ArgumentError(f"The offset must be from 0 to {len(value)}.")
    room = limit - len(dump({"body": 0, "next_offset": len(value)}))
    if isinstance(value, str):
        part: Any = start_of(value[offset : offset + room], room)
    else:
        part = _whole_items(value, keys, offset, room)
    if not part and offset < len(value):
        return _large_item(value, keys, offset, limit, query)
    return {"body": part, **_next_offset(value, offset + len(part))}


def _whole_items(value: list[Any] | dict[str, Any], keys: list[str], offset: int, room: int) -> Any:
    kept = []
    for index in range(offset, len(value)):
        item = (keys[index], value[keys[index]]) if isinstance(value, dict) else value[index]
        room -= len(dump(item)) + 1
        if room < 1:
            break
        kept.append(item)
    return dict(kept) if isinstance(value, dict) else kept


def _large_item(value: Any, keys: list[str], index: int, limit: int, query: str) -> dict[str, Any]:
    """Return a page with one item that is too large: its digest, and the query that reads it."""
    head = _next_offset(value, index + 1)
    if isinstance(value, list):
        part: Any = [value[index]]
        placeholder: Any = [CUT_MARK]
        head["rest_query"] = _then(query, f"[{index}]", limit)
    else:
        key = keys[index]
        part, placeholder = {key: value[key]}, {key: CUT_MARK}
        if len(dump(step(key))) > _query_room(limit) // 2:
            head["key_query"] = _then(query, f"keys(@)[{index}]", limit // 2)
            head["rest_query"] = _then(query, f"values(@)[{index}]", limit // 2)
            return {"body": {}, **head}
        head["rest_query"] = _then(query, step(key), limit)
    shown = Selection(part, limit - len(dump({"body": 0, **head})), spare=0).value()
    return {"body": placeholder if shown in (None, {}, CUT_MARK) else shown, **head}


def _next_offset(value: Any, end: int) -> dict[str, Any]:
    return {"next_offset": end} if end < len(value) else {}


def _then(query: str, following: str, limit: int) -> str:
    """Return `query` extended by one step. A query too long to repeat is named instead."""
    if not query:
        return following
    whole = f"{query} | {following}"
    return whole if len(dump(whole)) <= _query_room(limit) else f"<your query> | {following}"


def _query_room(limit: int) -> int:
    return min(limit // 3, 1_000)


_MAX_QUERY_LENGTH = 2_000
_EXAMPLE = "[?state=='open' && id>`7`].{id: id, by: user.login}"

_MIN_STEPS, _MAX_STEPS = 100_000, 5_000_000
_MIN_CHARACTERS = 2_000_000
_PASSES = 6  # How many times over a query may read or copy the body.
_CONSTANT_TIME = {"length", "not_null", "to_array", "type", "map"}
_SUM_DIGITS = 10_000
_COMPARISONS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
_COMPARISONS |= {"eq": operator.eq, "ne": operator.ne}
_QUOTED = re.compile(r"""(['"`])((?:\\.|(?!\1)[^\\])*)\1""", re.DOTALL)
_DECIMAL = re.compile(r"\s*[-+]?\d*\.\d+([eE][-+]?\d+)?\s*", re.ASCII)
_FUNCTIONS = Functions()
_CURRENT: Any = {"type": "current", "children": []}

AstNode: TypeAlias = Any  # A dict. The library's own type for it is private.


def _evaluate(query: str, body: Any, size: int) -> Any:
    """Return what a query selects from `body`, whose JSON text has `size` characters.

    Raises ArgumentError, with advice for the model, if the query is wrong or costs too much.
    """
    if len(query) > _MAX_QUERY_LENGTH:
        raise ArgumentError(
            f"A query may have {_MAX_QUERY_LENGTH} characters. Write a shorter one."
        )
    try:
        interpreter = _BoundedInterpreter(size)
        value = interpreter.visit(interpreter.compile(query), body)
        interpreter.check_result(value)
    except JMESPathTypeError as error:
        expected = " or ".join(error.expected_types)
        found = kind_of(error.current_value)
        raise ArgumentError(
            f"{error.function_name}() needs {expected}, but got {found}. "
            "Check the path, or filter such values out first, as in [?name]."
        ) from None
    except ArgumentError:
        raise
    except JMESPathError as error:
        problem = excerpt(str(error).partition("\n")[0].removesuffix(", for expression:"), 150)
        raise ArgumentError(f"The query must be JMESPath, such as {_EXAMPLE}. {problem}") from None
    except RecursionError:
        raise ArgumentError("The query nests too deeply. Write a simpler one.") from None
    except (TypeError, ValueError, ArithmeticError) as error:
        raise ArgumentError(
            f"The query does not fit the data: {excerpt(str(error), 100)}. "
            "Write text as 'text' and a number as `7`."
        ) from None
    return value


class _BoundedInterpreter(TreeInterpreter):
    def __init__(self, size: int) -> None:
        super().__init__()
        self._steps = min(_MIN_STEPS + size, _MAX_STEPS)
        self._characters = _MIN_CHARACTERS + _PASSES * size
        # By id. Each value is kept too, so that its id is not reused.
        self._sizes: dict[int, tuple[Any, int]] = {}
        self._literals: dict[str, Any] = {}

    def compile(self, query: str) -> AstNode:
        """Parse a query. The parser would round a long decimal, so it gets a stand-in for one."""

        def stand_in(quoted: re.Match[str]) -> str:
            try:
                exact = parse(quoted[2])
            except ValueError:
                return quoted[0]
            if quoted[1] != "`" or exact == json.loads(quoted[2]):
                return quoted[0]
            name = f"\0{len(self._literals)}"
            self._literals[name] = exact
            return f"`{json.dumps(name)}`"

        return jmespath.compile(_QUOTED.sub(stand_in, query)).parsed

    def visit_literal(self, node: AstNode, value: Any) -> Any:
        literal = node["value"]
        return self._literals.get(literal, literal) if isinstance(literal, str) else literal

    def visit(self, node: AstNode, *arguments: Any, **_: Any) -> Any:
        self._charge(steps=1)
        return super().visit(node, *arguments)

    def visit_flatten(self, node: AstNode, value: Any) -> Any:
        base = self.visit(node["children"][0], value)
        if isinstance(base, list):
            inner = sum(len(item) for item in base if isinstance(item, list))
            self._charge(steps=(len(base) + inner) // 2)
        return super().visit_flatten(_with_children(node, [_CURRENT]), base)

    def visit_slice(self, node: AstNode, value: Any) -> Any:
        selected = super().visit_slice(node, value)
        self._charge(steps=len(selected or ()) // 2)
        return selected

    def visit_comparator(self, node: AstNode, value: Any) -> Any:
        left, right = (self.visit(child, value) for child in node["children"])
        if _is_number(left) and _is_number(right):
            return _COMPARISONS[node["value"]](_exact(left), _exact(right))
        if type(left) is type(right):
            self._charge(characters=min(self._size(left), self._size(right)) // 8)
        operands = [{"type": "literal", "value": left}, {"type": "literal", "value": right}]
        return super().visit_comparator(_with_children(node, operands), value)

    def visit_function_expression(self, node: AstNode, value: Any) -> Any:
        name = node["value"]
        arguments = [self.visit(child, value) for child in node["children"]]
        if name not in _CONSTANT_TIME:
            size = sum(map(self._size, arguments))
            self._charge(characters=size // 8 if name == "contains" else size)
        match name, arguments:
            case "join", [str(separator), list(parts)]:
                self._charge(characters=len(separator) * len(parts))
            case "to_string", [argument] if not isinstance(argument, str):
                return dump(argument)  # The library's would round decimals.
            case "type", [Decimal()]:
                return "number"
            case "to_number", [Decimal() as number]:
                return number
            case "to_number", [str(text)] if _DECIMAL.fullmatch(text):
                return parse(str(Decimal(text)))
            case "abs", [Decimal() as number]:
                return number.copy_abs()
            case "ceil" | "floor", [Decimal() as number]:
                return math.ceil(number) if name == "ceil" else math.floor(number)
            case "sum" | "avg", [[_, *_] as items] if all(map(_is_number, items)):
                return _total(items, is_mean=name == "avg")
            case "min" | "max" | "sort", [[_, *_] as items] if all(map(_is_number, items)):
                return _by_number(name, items, items)
            case "min_by" | "max_by" | "sort_by", [[_, *_] as items, key] if hasattr(key, "visit"):
                keys = [key.visit(key.expression, item) for item in items]
                if all(map(_is_number, keys)):
                    return _by_number(name.removesuffix("_by"), items, keys)
        return _FUNCTIONS.call_function(name, arguments)

    def check_result(self, value: Any) -> None:
        """Raise unless the value can be written: `&name` and infinity are not JSON."""
        self._charge(characters=self._size(value))
        dump(value)

    def _size(self, value: Any) -> int:
        """Estimate the length of a value's JSON text, visiting a shared part only once."""
        if isinstance(value, str):
            return len(value) + 2
        if not isinstance(value, dict | list):
            return value.bit_length() // 4 + 2 if isinstance(value, int) else 4
        if id(value) not in self._sizes:
            parts = [*value, *value.values()] if isinstance(value, dict) else value
            self._sizes[id(value)] = (value, sum(map(self._size, parts)) + 2)
        return self._sizes[id(value)][1]

    def _charge(self, *, steps: int = 0, characters: int = 0) -> None:
        self._steps -= steps
        self._characters -= characters
        if self._steps < 0 or self._characters < 0:
            raise ArgumentError("The query takes too much time or memory. Write a simpler one.")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal)


def _exact(number: float | Decimal) -> Decimal:
    """Return the number that the JSON text held. A float's binary value is only close to it."""
    return Decimal(repr(number) if isinstance(number, float) else number)


def _total(numbers: list[Any], *, is_mean: bool) -> Any:
    with localcontext(Context(_SUM_DIGITS, traps=[Inexact])):
        total = sum(map(_exact, numbers), Decimal())
    if is_mean:
        total = Context(len(total.as_tuple().digits) + 15).divide(total, len(numbers))
    return parse(f"{total:f}")


def _by_number(function: str, items: list[Any], keys: list[Any]) -> Any:
    """Return the `min`, `max` or `sort` of items by their numeric keys."""
    indexes, key = range(len(items)), list(map(_exact, keys)).__getitem__
    if function == "sort":
        return [items[index] for index in sorted(indexes, key=key)]
    return items[max(indexes, key=key) if function == "max" else min(indexes, key=key)]


def _with_children(node: AstNode, children: list[AstNode]) -> AstNode:
    return {**node, "children": children}
