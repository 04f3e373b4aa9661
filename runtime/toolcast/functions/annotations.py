"""Evaluates annotations, walks the types inside them, and writes types as source code."""

import ast
import dataclasses
import enum
import inspect
import sys
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from toolcast.objects import pydantic_fields

_CONSTRAINTS = (
    *("gt", "ge", "lt", "le", "multiple_of", "max_digits", "decimal_places"),
    *("min_length", "max_length", "pattern"),
)
# These would be wrong in a stub, which is a module-level function that forwards a call.
_NOT_FOR_STUBS = (typing.Self, typing.NoReturn, typing.Never)
# How many type arguments each standard generic takes. They do not expose this at run time.
_ARITY = {
    **dict.fromkeys("list set frozenset deque Counter Sequence MutableSequence".split(), 1),
    **dict.fromkeys("Set MutableSet Collection Iterable Iterator Awaitable Pattern".split(), 1),
    **dict.fromkeys("dict defaultdict OrderedDict Mapping MutableMapping".split(), 2),
}


class _AbsorbsAnything(type):
    """Makes `Unresolved[int]` and `Unresolved.Session` evaluate to `Unresolved`."""

    def __getitem__(cls, _: object) -> type:
        return cls

    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls


class Unresolved(metaclass=_AbsorbsAnything):
    """Stands in for a name, such as `db.Session[int]`, that exists only for type checkers."""


def evaluate(annotation: Any, scope: Mapping[str, Any]) -> tuple[Any, tuple[str, ...]]:
    """Return an annotation's value, and its undefined names, which become `Unresolved`."""
    return _evaluate_in(types.SimpleNamespace(__annotations__={"value": annotation}), scope)


def _evaluate_in(holder: object, scope: Mapping[str, Any]) -> tuple[Any, tuple[str, ...]]:
    missing: dict[str, Any] = {}
    while True:
        try:
            hints = typing.get_type_hints(holder, {}, {**scope, **missing}, include_extras=True)
            return hints["value"], tuple(missing)
        except NameError as error:
            if error.name is None or error.name in missing:
                raise
            missing[error.name] = Unresolved


def metadata_of(annotation: Any) -> tuple[Any, ...]:
    """Return a type's `Annotated` metadata, looking through `| None` and type aliases."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return (*metadata_of(annotation.__origin__), *annotation.__metadata__)
    if _is_union(annotation):
        members = [member for member in get_args(annotation) if member is not types.NoneType]
        return metadata_of(members[0]) if len(members) == 1 else ()
    if _is_alias(origin or annotation):
        return metadata_of(_value_of(origin or annotation))
    return ()


@dataclass(frozen=True)
class ClassField:
    """A field of a pydantic model, a dataclass, a TypedDict or a named tuple."""

    owner: type
    name: str
    annotation: Any
    default: Any  # None if it has none.


def nested_types(
    annotation: Any, enters: Callable[[Any], bool] = lambda _: True
) -> Iterator[tuple[Any, ClassField | None]]:
    """Yield a type and every type inside it, each with the nearest field that holds it.

    `list[Order]` gives itself, `Order`, the type of each of `Order`'s fields, and so on. The walk
    does not look inside a type for which `enters` is false.
    """
    found: list[tuple[Any, ClassField | None]] = [(annotation, None)]
    entered = set()
    for node, holder in found:  # The list grows during the loop, and keeps each id in use.
        yield node, holder
        if id(node) not in entered and enters(node):
            entered.add(id(node))
            found += [(inner, holder) for inner in _inner_types(node)]
            found += [(member.annotation, member) for member in _fields_of(node)]


def _inner_types(node: Any) -> list[Any]:
    """Return the types that an annotation is made of, other than those of a class's fields."""
    origin = get_origin(node)
    if origin is Annotated:
        return [node.__origin__]
    if origin is not None:
        return [] if origin is Literal else [origin, *get_args(node)]
    if _is_alias(node):
        module = sys.modules.get(node.__module__)
        return [_evaluated_or_unresolved(_value_of(node), vars(module) if module else {})]
    if isinstance(node, typing.NewType):
        return [node.__supertype__]
    if isinstance(node, typing.TypeVar):
        return [node.__bound__, *node.__constraints__, getattr(node, "__default__", None)]
    if isinstance(node, dataclasses.InitVar):
        return [node.type]
    # `class Page(Box[Item])` holds an `Item`, though no field of either class says so.
    bases = getattr(node, "__orig_bases__", ()) if isinstance(node, type) else ()
    return [base for base in bases if _is_record(get_origin(base))]


def _is_record(cls: Any) -> bool:
    if not isinstance(cls, type):
        return False
    is_model = pydantic_fields(cls) is not None
    return is_model or dataclasses.is_dataclass(cls) or issubclass(cls, dict | tuple)


def _fields_of(cls: Any) -> Iterator[ClassField]:
    if not _is_record(cls):
        return
    described = pydantic_fields(cls)
    names = described or getattr(cls, "__dataclass_fields__", None)
    hints: dict[str, Any] = dict.fromkeys(getattr(cls, "_field_defaults", ()), Any)
    for base in reversed(cls.__mro__):
        module = sys.modules.get(base.__module__)
        scope = {**vars(base), **(vars(module) if module else {})}
        for name, written in own_annotations(base).items():
            if names is None or name in names or name == "__pydantic_extra__":
                hints[name] = _evaluated_or_unresolved(written, scope)
    for name, hint in hints.items():
        if described and (info := described.get(name)):
            # The module's scope may lack a local name that pydantic knows, and the reverse.
            for known in (info.annotation, hint):
                yield ClassField(cls, name, Annotated[known, info, *info.metadata], info.default)
        elif get_origin(hint) is not typing.ClassVar:
            default = getattr(getattr(cls, "__dataclass_fields__", {}).get(name), "default", None)
            default = getattr(cls, "_field_defaults", {}).get(name, default)
            yield ClassField(cls, name, hint, default)


def _evaluated_or_unresolved(annotation: Any, scope: Mapping[str, Any]) -> Any:
    # Only a class's annotations may hold `ClassVar` or `InitVar`.
    holder = type("Holder", (), {"__annotations__": {"value": annotation}})
    try:
        return _evaluate_in(holder, scope)[0]
    except Exception:  # Evaluating runs the user's code.
        return Unresolved


@dataclass
class TypeFormatter:
    """Writes types as source code for a stub. A type that cannot be imported becomes `Any`."""

    quote: Callable[[str], str] = repr
    imported_as: Mapping[str, str] = field(default_factory=dict)  # The stub's name for a module.
    modules: set[str] = field(default_factory=set)  # The imports that the written types need.

    def format(self, node: Any) -> str:
        generic = getattr(node, "__pydantic_generic_metadata__", {})
        origin = get_origin(node) or generic.get("origin") or node
        members = get_args(node) or generic.get("args", ())
        if node is None or node is types.NoneType:
            return "None"
        if node is ...:
            return "..."
        if isinstance(node, list):
            return f"[{self._listed(node)}]"
        if origin is Annotated:
            return self._annotated(members[0], members[1:])
        if _is_union(node) or origin is Literal:
            return self._union(node)
        if (name := self._name(origin)) == "Any":
            return name
        if origin is tuple and node == tuple[()]:
            return "tuple[()]"
        if name.endswith("ContextManager") and name.startswith("contextlib."):
            members = members[:1]  # From Python 3.13, `typing` adds a second type argument.
        members = members or _implied_members(origin, name)
        return f"{name}[{self._listed(members)}]" if members else name

    def _listed(self, nodes: Iterable[Any]) -> str:
        return ", ".join(map(self.format, nodes))

    def _union(self, node: Any) -> str:
        """Write a union as linters want it: with one Literal, and None last."""
        members = get_args(node) if _is_union(node) else (node,)
        literals = [member for member in members if get_origin(member) is Literal]
        values = [value for literal in literals for value in get_args(literal)]
        texts = self._choices(self._literal(value) for value in values if value is not None)
        choices = [self.format(member) for member in members if member not in literals]
        if "Any" in texts or "Any" in choices:
            return "Any"
        if texts:
            choices.insert(0, f"Literal[{', '.join(texts)}]")
        if None in values:
            choices.append("None")
        return " | ".join(sorted(self._choices(choices), key=lambda choice: choice == "None"))

    def _choices(self, texts: Iterable[str]) -> list[str]:
        """Return a union's members without repeats, and without `int` beside `float`."""
        unique = dict.fromkeys(texts)
        return [text for text in unique if text != "int" or "float" not in unique]

    def _annotated(self, node: Any, metadata: Iterable[Any]) -> str:
        return self.format(node)

    def _literal(self, value: Any) -> str:
        if isinstance(value, enum.Enum):
            name = self._name(type(value))
            return f"{name}.{value.name}" if name != "Any" and value.name.isidentifier() else "Any"
        return self.quote(value) if isinstance(value, str) else repr(value)

    def _name(self, thing: Any) -> str:
        """Return the name by which a stub can refer to a class, and record the import for it."""
        is_variable = isinstance(thing, typing.TypeVar | typing.ParamSpec)
        is_unknown = thing is Any or thing is Unresolved or thing is inspect.Parameter.empty
        if is_variable or is_unknown or thing in _NOT_FOR_STUBS or inspect.isroutine(thing):
            return "Any"
        name: str = getattr(thing, "__qualname__", None) or getattr(thing, "__name__", "")
        for module in _import_candidates(getattr(thing, "__module__", None) or "", name):
            if module in self.imported_as and _look_up(module, name) is thing:
                return f"{self.imported_as[module]}.{name}"
            # Resolve the name as the stub will, since a package may rebind a submodule's name.
            top, _, rest = f"{module}.{name}".partition(".")
            if _look_up(top, rest) is thing:
                if module == "builtins":
                    return name
                self.modules.add(module)
                return f"{module}.{name}"
        return "Any"


@dataclass
class FingerprintFormatter(TypeFormatter):
    """Writes types for comparison: with their constraints, and identically in every process."""

    _open_aliases: list[Any] = field(default_factory=list)

    def _choices(self, texts: Iterable[str]) -> list[str]:
        # `typing` caches by equality, so the order depends on what was imported before.
        return sorted(set(texts))

    def _annotated(self, node: Any, metadata: Iterable[Any]) -> str:
        items = [i for m in metadata for i in (m.metadata if isinstance(m, FieldInfo) else [m])]
        bounds = [
            f"{name}={getattr(item, name)}"
            for item in items
            for name in _CONSTRAINTS
            if item is not Unresolved and getattr(item, name, None) is not None
        ]
        return f"{self.format(node)}({', '.join(bounds)})" if bounds else self.format(node)

    def _name(self, thing: Any) -> str:
        if _is_alias(thing) and thing not in self._open_aliases:
            self._open_aliases.append(thing)
            value = self.format(_value_of(thing))
            self._open_aliases.pop()
            return f"({value})"
        if isinstance(thing, type | typing.NewType) and not _is_standard(thing.__module__):
            # The name is not checked, because its package may still be in the middle of importing.
            module, name = thing.__module__.partition("._")[0], getattr(thing, "__qualname__", "")
            return "Any" if thing is Unresolved else f"{module}.{name}"
        return super()._name(thing)


def _is_union(annotation: Any) -> bool:
    return get_origin(annotation) in (typing.Union, types.UnionType)


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def _is_alias(annotation: Any) -> bool:
    return type(annotation).__name__ == "TypeAliasType"


def _value_of(alias: Any) -> Any:
    try:
        return alias.__value__
    except NameError:  # A `type` statement is evaluated on first use.
        return Unresolved


def _import_candidates(module: str, name: str) -> list[str]:
    """Return the modules that a class might be imported from, the most public first."""
    public = module.partition("._")[0]
    if _is_standard(module):
        return [public.lstrip("_")]  # Its private modules differ between versions of Python.
    exported = getattr(sys.modules.get(public), "__all__", ())
    return [public, module] if name in exported else [module]


def _look_up(module: str, dotted: str) -> Any:
    found: Any = sys.modules.get(module)
    for part in dotted.split("."):
        found = getattr(found, part, None)
    return found


def _implied_members(bare: Any, name: str) -> tuple[Any, ...]:
    """Return the type arguments of a bare generic, since `mypy --strict` refuses a bare `dict`."""
    if name == "tuple":
        return (Any, ...)
    if name == "collections.abc.Callable":
        return (..., Any)
    if _is_standard(bare.__module__):
        return (Any,) * _ARITY.get(name.rpartition(".")[2], 0)
    return (Any,) * len(getattr(bare, "__parameters__", ()))


# Python 3.14 evaluates an annotation only when it is asked for, which raises if it uses a name that
# exists only under `TYPE_CHECKING`. It is then read as text, as postponed annotations are.
if sys.version_info >= (3, 14):
    from annotationlib import Format

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        with suppress(Exception):  # Evaluating runs the user's code.
            return inspect.signature(function)
        texts = inspect.signature(function, annotation_format=Format.STRING)
        values = inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
        # Python cannot give the text of a lambda, so an annotation that has one stays a value.
        parameters = [
            p if _is_code(p.annotation) else values[p.name] for p in texts.parameters.values()
        ]
        return texts.replace(parameters=parameters)

    def own_annotations(cls: type) -> dict[str, Any]:
        return inspect.get_annotations(cls, format=Format.FORWARDREF)

else:
    signature_of = inspect.signature
    own_annotations = inspect.get_annotations


def enclosing_names(function: Any) -> dict[str, Any]:
    """Return the variables of enclosing functions that deferred annotations use."""
    annotate = getattr(function, "__annotate__", None)
    found = {}
    if inspect.isfunction(annotate):
        for name, cell in zip(
            annotate.__code__.co_freevars, annotate.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # The variable was never assigned.
                found[name] = cell.cell_contents
    return found


def _is_code(annotation: Any) -> bool:
    try:
        ast.parse(annotation, mode="eval")
    except (SyntaxError, TypeError):
        return False
    return "__annotationlib_name_" not in annotation
