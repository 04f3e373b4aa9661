"""A toolset as Python functions: their names, and a check of the names that a program uses."""

import ast
import builtins
import difflib
import keyword
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from toolcast.caching import cached_property
from toolcast.dialects.plain import plain_names
from toolcast.dispatch.dispatcher import Dispatcher
from toolcast.dispatch.tool import LoadedTool
from toolcast.errors import ToolError
from toolcast.prose import excerpt

ALL_ITEMS, EACH = "all_items", "each"
MAX_PROGRAM_CHARACTERS = 1_000_000

_BUILTINS = frozenset(dir(builtins))
_MAX_QUOTED = 80
_MAX_PROBLEMS = 8
# Python 3.11 cannot parse f"{order["id"]}", which the sandbox runs.
_F_STRING = re.compile(r"""\b[rR]?[fF][rR]?(["'])(?!\1)(?:\\.|\{\{|\{[^{}\n]*+\}|(?!\1).)*+\1""")


@dataclass(frozen=True)
class Function:
    """A tool in the plain dialect, under a name that Python can spell."""

    name: str
    tool: LoadedTool

    @cached_property
    def parameters(self) -> dict[str, str]:
        """The keyword for each argument, by the argument's own name."""
        written = plain_names(self.tool.spec)
        arguments = [argument for argument in self.tool.spec.arguments if argument.name in written]
        keywords = _spellable({written[each.name]: each.parameter for each in arguments})
        return {name: keywords[plain] for name, plain in written.items()}

    @cached_property
    def _plain_names(self) -> dict[str, str]:
        """The plain name for each key that a program may write. A dict's key may be any text."""
        written = plain_names(self.tool.spec)
        by_keyword = {self.parameters[name]: plain for name, plain in written.items()}
        return {plain: plain for plain in written.values()} | by_keyword

    def takes(self, key: str) -> bool:
        return key in self._plain_names

    def plain_arguments(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Return a program's keywords as plain arguments. Validation refuses an unknown one."""
        arguments = {self._plain_names.get(key, key): value for key, value in keywords.items()}
        if len(arguments) < len(keywords):
            raise TypeError(f"{self.name} got one argument under two spellings.")
        return arguments


class Functions:
    """The functions that a program may call, and the dispatcher that validates their calls."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher.plain
        tools = {name: tool for name, tool in self.dispatcher.tools.items() if not tool.is_built_in}
        stubs = {name: tool.spec.stub for name, tool in tools.items()}
        names = _spellable(stubs, reserved={*_BUILTINS, ALL_ITEMS, EACH})
        self.by_tool = {name: Function(names[name], tool) for name, tool in tools.items()}
        self.by_name = {function.name: function for function in self.by_tool.values()}

    def check(self, code: str) -> list[str]:
        """Raise ToolError if a program cannot be parsed, or names an unknown function or argument.

        Return the built-in names that it uses, since the sandbox lacks a few of Python's.
        """
        nodes = list(ast.walk(_parsed(code)))
        own = set(_bound_names(nodes))
        used = [node for node in nodes if isinstance(node, ast.Name) and node.id not in own]
        known = {*self.by_name, ALL_ITEMS, EACH}
        problems = [
            f"Line {name.lineno}: there is no `{excerpt(name.id, _MAX_QUOTED)}`. "
            f"{_nearest(name.id, known) or 'Look for it with find_functions.'}"
            for name in islice(_unknown(used, known), _MAX_PROBLEMS)
        ]
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            problems += self._problems_of(call, own)
        if problems:
            shown = " ".join(list(dict.fromkeys(problems))[:_MAX_PROBLEMS])
            raise ToolError(f"The program did not run. {shown}")
        return sorted({name.id for name in used} & _BUILTINS)

    def _problems_of(self, call: ast.Call, own: set[str]) -> Iterator[str]:
        """Yield what is wrong with the arguments of a call, as far as the code spells them out."""
        called, positional = _name_of(call.func, own), call.args
        keys = [word.arg for word in call.keywords if word.arg]
        keys += [key for word in call.keywords if not word.arg for key in _keys_in(word.value)]
        if called in (ALL_ITEMS, EACH) and positional:
            if called == EACH:
                keys, positional = [*_keys_in_list(call.args[-1])], positional[:1]
            called, positional = _name_of(positional[0], own), positional[1:]
        if (function := self.by_name.get(called)) is None:
            return
        keywords = list(function.parameters.values())
        if positional:
            yield f"Line {call.lineno}: {called} takes only keyword arguments."
        for key in keys:
            if not function.takes(key):
                listed = f"Its arguments are: {', '.join(keywords) or 'none'}."
                yield f"Line {call.lineno}: {called} has no `{excerpt(key, _MAX_QUOTED)}`. {listed}"


def _spellable(stubs: Mapping[str, str], reserved: Collection[str] = ()) -> dict[str, str]:
    """Return each name itself if Python can spell it, or else its stub's spelling, made unique."""
    names = {
        name: name
        for name in stubs
        if name.isidentifier() and not keyword.iskeyword(name) and name not in reserved
    }
    taken = {*names, *reserved}
    for name in (name for name in stubs if name not in names):
        spelled = stubs[name]
        while spelled in taken:
            spelled += "_"
        taken.add(spelled)
        names[name] = spelled
    return names


def _parsed(code: str) -> ast.Module:
    if len(code) > MAX_PROGRAM_CHARACTERS:
        raise ToolError(f"The program is over {MAX_PROGRAM_CHARACTERS:,} characters long.")
    try:
        try:
            return ast.parse(code)
        except SyntaxError:
            if sys.version_info >= (3, 12):
                raise
            return ast.parse(_F_STRING.sub('""', code))
    except SyntaxError as error:
        raise ToolError(f"The program did not run. Line {error.lineno}: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise ToolError("The program did not run, because it cannot be parsed.") from None


def _bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yield every name that a program defines, in any scope."""
    for node in nodes:
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                yield name
            case ast.alias():
                yield node.asname or node.name.partition(".")[0]
            case _:  # A function, a class, an exception handler or a pattern.
                yield from filter(None, (getattr(node, key, None) for key in ("name", "rest")))


def _unknown(used: Iterable[ast.Name], known: Collection[str]) -> Iterable[ast.Name]:
    return {
        name.id: name for name in used if name.id not in known and name.id not in _BUILTINS
    }.values()


def _name_of(node: ast.expr, own: Collection[str]) -> str:
    return node.id if isinstance(node, ast.Name) and node.id not in own else ""


def _keys_in(node: ast.expr) -> list[str]:
    """Return the keys that an expression such as `{"id": 7}` or `dict(id=7)` spells out."""
    match node:
        case ast.Dict(keys=keys):
            return [str(key.value) for key in keys if isinstance(key, ast.Constant)]
        case ast.Call(func=ast.Name(id="dict"), keywords=keywords):
            return [word.arg for word in keywords if word.arg]
    return []


def _keys_in_list(node: ast.expr) -> Iterator[str]:
    items = [node.elt] if isinstance(node, ast.ListComp | ast.GeneratorExp) else []
    for item in node.elts if isinstance(node, ast.List | ast.Tuple) else items:
        yield from _keys_in(item)


def _nearest(name: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(name[:_MAX_QUOTED], known)
    return f"Did you mean {' or '.join(near)}?" if near else ""
