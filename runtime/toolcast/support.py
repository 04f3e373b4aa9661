"""What generated packages call. Committed code depends on these names, so they only ever grow."""

import difflib
import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from toolcast.dispatch.tool import Package, Tool
from toolcast.dispatch.toolset import Toolset
from toolcast.errors import SetupError
from toolcast.http.request import body_fields
from toolcast.http.sender import Sender
from toolcast.http.wire import SLOT
from toolcast.package.manifest import Manifest, require_format
from toolcast.package.options import Options
from toolcast.package.unset import UNSET, Unset
from toolcast.results.shorten import MIN_LIMIT

__all__ = ["body_fields", "load", "or_default", "require_format"]

T = TypeVar("T")


def load(
    stubs: ModuleType,
    handlers: Mapping[str, Any] | None,
    options: Options,
    instance: object = None,
) -> Toolset:
    """Build the toolset of the package that `stubs` belongs to."""
    folder = Path(stubs.__file__ or "").parent
    manifest: Manifest = _read(folder / "manifest.json")
    require_format(manifest["format"])
    remedy = (
        f"Run `toolcast generate`, or without configuration "
        f"`toolcast generate {manifest['source']} -o {folder}`."
    )
    definitions = {tool["name"]: tool for tool in _read(folder / "responses.json")}
    handlers = handlers or {}
    _known("option", options, Options.__annotations__, TypeError)
    _known("tool", handlers, definitions, ValueError)
    _known("security scheme", options.get("credentials", {}), manifest["schemes"], ValueError)
    servers = " ".join(entry["route"]["server"] for entry in manifest["tools"] if "route" in entry)
    variables = dict.fromkeys(SLOT.findall(servers))
    _known("server variable", options.get("server_variables", {}), variables, ValueError)
    if options.get("max_output", MIN_LIMIT) < MIN_LIMIT:
        raise ValueError(f"max_output must be at least {MIN_LIMIT}.")
    package = Package(manifest, options, Sender(manifest["schemes"], options))
    tools = []
    for entry in manifest["tools"]:
        name, stub = entry["name"], getattr(stubs, entry["stub"], None)
        if name not in definitions or stub is None:
            raise SetupError(f"The files in {folder} disagree about {name}. {remedy}")
        binding = None
        if "function" in entry:
            from toolcast.functions.binding import Binding  # Here, since it imports pydantic.

            binding = Binding(entry, manifest["definitions"], remedy)
            stub = partial(stub, instance) if binding.takes_instance else stub
        blocks = name in handlers or binding is not None
        target = handlers.get(name, stub)
        tools.append(Tool(entry, definitions[name], package, target, blocks, binding))
    return Toolset(tools)


def or_default(value: T | Unset, function: Callable[..., object], parameter: str) -> T:
    """Return `value`, or the function's own default for the parameter if it is unset."""
    if value is not UNSET:
        return value
    from toolcast.functions.signature import parameters_of

    default: T = parameters_of(function)[parameter].default_value()
    return default


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SetupError(
            f"Cannot read {path}: {error}. Run `toolcast generate`, and ship the JSON files with "
            "the package."
        ) from error


def _known(what: str, given: Iterable[str], known: Iterable[str], error: type[Exception]) -> None:
    names = list(known)
    for name in given:
        if name not in names:
            near = difflib.get_close_matches(name, names, cutoff=0.3) or names[:5]
            hint = f"The nearest are: {', '.join(near)}." if near else "There are none."
            raise error(f"There is no {what} named {name!r}. {hint}")
