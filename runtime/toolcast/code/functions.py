"""A toolset as Python functions: their names, and a check of the names that a program uses."""

import ast
import builtins
import keyword
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from toolcast.caching import cached_property
from toolcast.code.sandbox import MODULES, Misuse
from toolcast.dialects.plain import plain_names
from toolcast.dispatch.dispatcher import Dispatcher
from toolcast.dispatch.tool import LoadedTool
from toolcast.errors import ToolError
from toolcast.names import nearest
from toolcast.prose import excerpt
from toolcast.schema.view import Schema

ALL_ITEMS, EACH = "all_items", "each"
MAX_PROGRAM_CHARACTERS = 1_000_000

_BUILTINS = frozenset(dir(builtins))
_MAX_PROBLEMS = 8
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_ANNOTATIONS = ("annotation", "returns")  # The sandbox never evaluates them.
# Finds whole f-strings, whose fields may hold any quotes. Other text is matched to skip it.
_FIELD = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_COMMENT_OR_STRING = re.compile(
    rf"""\#[^\n]*
    | (?P<f>\b(?:rf|fr?))? (?P<quote>"{{3}}|'{{3}}|"|')
      (?: \\. | (?(f)(?:\{{\{{|{_FIELD})|(?!)) | (?!(?P=quote)). )*+ (?P=quote)?""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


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
        keywords = _spellable(
            {written[argument.name]: argument.parameter for argument in arguments}
        )
        return {name: keywords[plain] for name, plain in written.items()}

    @cached_property
    def _plain_names(self) -> dict[str, str]:
        """The plain name for each key that a program may write. A dict's key may be any text."""
        written = plain_names(self.tool.spec)
        by_keyword = {self.parameters[name]: plain for name, plain in written.items()}
        return {plain: plain for plain in written.values()} | by_keyword

    @property
    def reply(self) -> Schema | None:
        """The shape of its reply, if the package has one."""
        return self.tool.package.spec.replies.of(self.tool.spec.name)

    def takes(self, key: str) -> bool:
        return key in self._plain_names

    def plain_arguments(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Return a program's keywords as plain arguments. Validation refuses an unknown one."""
        arguments = {self._plain_names.get(key, key): value for key, value in keywords.items()}
        if len(arguments) < len(keywords):
            raise Misuse(f"{self.name} got one argument under two spellings.")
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
        self.names = {*self.by_name, ALL_ITEMS, EACH}

    def check(self, code: str) -> list[str]:
        """Raise ToolError if a program names an unknown function or argument.

        Return statements that fail if the sandbox lacks a part of Python that the program needs.
        """
        nodes = _walk(_parsed(code))
        own = set(_bound_names(nodes))
        used = {
            node.id: node for node in nodes if isinstance(node, ast.Name) and node.id not in own
        }
        # After `import *`, and for `__file__` and the like, only the sandbox knows what exists.
        builtin_names = [
            name for name in used if name in _BUILTINS or "*" in own or name[:2] == "__"
        ]
        known = {*self.names, *builtin_names}
        unknown = (node for name, node in used.items() if name not in known)
        problems = [_no_such(node, {*self.names, *own}) for node in islice(unknown, _MAX_PROBLEMS)]
        for node in nodes:
            match node:
                case ast.Call():
                    problems += self._problems_of(node, own)
                case ast.Await(value=ast.Call(func=func)) if _name_of(func, own) in self.names:
                    problems.append(f"Line {node.lineno}: functions are sync, so leave out await.")
        if problems:
            shown = " ".join(list(dict.fromkeys(problems))[:_MAX_PROBLEMS])
            raise ToolError(f"The program did not run. {shown}")
        return [
            *_sandbox_probes(nodes),
            *(name for name in builtin_names if name not in self.names),
        ]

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
        if any(not isinstance(argument, ast.Starred) for argument in positional):
            yield f"Line {call.lineno}: {called} takes only keyword arguments."
        for key in keys:
            if not function.takes(key):
                listed = f"Its arguments are: {', '.join(keywords) or 'none'}."
                yield f"Line {call.lineno}: {called} has no `{excerpt(key)}`. {listed}"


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
    """Return a program's tree. It is empty if only the sandbox's own parser can judge the code."""
    if len(code) > MAX_PROGRAM_CHARACTERS:
        raise ToolError(f"The program is over {MAX_PROGRAM_CHARACTERS:,} characters long.")
    with suppress(*_UNPARSABLE):
        return ast.parse(code)
    with suppress(*_UNPARSABLE):  # Python 3.11 cannot parse f"{order["id"]}", as the sandbox can.
        return ast.parse(_COMMENT_OR_STRING.sub(_without_f_string, code))
    return ast.Module([], [])


def _without_f_string(found: re.Match[str]) -> str:
    return '"""' + "\n" * found[0].count("\n") + '""" ' if found["f"] else found[0]


def _walk(tree: ast.AST) -> list[ast.AST]:
    """Like `ast.walk`, but without annotations."""
    nodes = [tree]
    for node in nodes:
        skipped = [getattr(node, field, None) for field in _ANNOTATIONS]
        nodes += (child for child in ast.iter_child_nodes(node) if child not in skipped)
    return nodes


def _sandbox_probes(nodes: Sequence[ast.AST]) -> Iterator[str]:
    """Yield each import that no `try` guards, and each subclass of a built-in, as a statement."""
    guarded = {line for node in nodes if isinstance(node, ast.Try) for line in node.body}
    for node in nodes:
        match node:
            case ast.Import(names=aliases) if node not in guarded:
                yield from (f"import {alias.name} as _" for alias in aliases)
            case ast.ImportFrom(module=module, names=aliases, level=0) if node not in guarded:
                for alias in aliases if module != "__future__" else ():
                    yield f"from {module} import {alias.name}" + " as _" * (alias.name != "*")
            case ast.ClassDef(bases=[ast.Name(id=base)]) if base in _BUILTINS:
                yield f"class _({base}): pass"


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


def _no_such(node: ast.Name, known: Iterable[str]) -> str:
    name = excerpt(node.id)
    if name in MODULES:
        advice = f"Add `import {name}`."
    elif near := nearest(name, known):
        advice = near.lstrip()
    else:
        advice = "Define or import it in this program, or look for it with the find_functions tool."
    return f"Line {node.lineno}: there is no `{name}`. {advice}"
