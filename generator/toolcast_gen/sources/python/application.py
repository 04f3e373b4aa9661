"""Reads a FastAPI application through its own OpenAPI document, and finds guarded routes."""

import gc
import inspect
import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from toolcast.documents.nodes import DocumentFiles, Node
from toolcast.documents.openapi import document_of
from toolcast.functions.marks import is_dependency
from toolcast.functions.signature import EMPTY, innermost
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.model import Candidate, Source
from toolcast_gen.sources.python.secrets import secret_defaults
from toolcast_gen.text import naming


@dataclass(frozen=True)
class Application:
    """A FastAPI application in an imported module."""

    name: str  # Such as `app.main:app`.
    file: Path
    app: Any

    @classmethod
    def find(cls, module: ModuleType, attribute: str) -> Self | None:
        """Return the module's attribute if it is a FastAPI application."""
        fastapi = sys.modules.get("fastapi")  # If it is not loaded, the module has none.
        app = getattr(module, attribute, None)
        if fastapi is None or not isinstance(app, fastapi.FastAPI):
            return None
        return cls(f"{module.__name__}:{attribute}", Path(module.__file__ or attribute), app)

    def open(self) -> Node:
        """Return the application's document, less secret defaults. No server is started."""
        calls = (call for route in _routes(self.app) for call in _calls(route.dependant))
        functions = {id(call): call for call in calls}.values()
        secrets = [secret for function in functions for secret in secret_defaults(function)]

        def without_secret(schema: dict[str, Any]) -> dict[str, Any]:
            if "default" in schema and schema["default"] in secrets:
                del schema["default"]
            return schema

        try:
            # FastAPI warns of repeated operation ids, which the build reports as name clashes.
            with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
                content = json.loads(json.dumps(self.app.openapi()), object_hook=without_secret)
        except Exception as error:  # An application may replace `openapi` with its own code.
            cause = f"{type(error).__name__}: {error}"
            raise Fatal(f"The openapi() of {self.name} failed with {cause}") from None
        return document_of(DocumentFiles(self.file, content))

    def named(self, source: Source) -> Source:
        """Name each tool after its route function, if its operation id is FastAPI's default."""
        from fastapi import utils

        names = {
            (f"{method} {route.path_format}", naming.ascii_snake(route.unique_id)): _name_of(route)
            for route in _routes(self.app)
            if not route.operation_id and route.unique_id == utils.generate_unique_id(route)
            for method in route.methods
        }

        def renamed(candidate: Candidate) -> Candidate:
            name = names.get((candidate.origin, candidate.name))
            return replace(candidate, name=name or candidate.name)

        return replace(source, name=self.name, candidates=list(map(renamed, source.candidates)))


def guarded_routes() -> dict[object, str]:
    """Return the route functions that a direct call would run without their checks, and why."""
    fastapi = sys.modules.get("fastapi")
    if fastapi is None:
        return {}
    # A function does not know its routers, and a router need not be a module's variable.
    gc.collect()
    kinds = (fastapi.FastAPI, fastapi.APIRouter)
    holders = [thing for thing in gc.get_objects() if issubclass(type(thing), kinds)]
    routes = [(holder, route) for holder in holders for route in _routes(holder)]
    unseen = (
        "It is a route, and the application that includes its router is not loaded. That may add "
        "dependencies, which a direct call would not run."
    )
    reasons: dict[object, str] = {_function_of(route): unseen for _, route in routes}
    for holder, route in routes:
        if isinstance(holder, fastapi.FastAPI):
            reasons.pop(_function_of(route), None)
    guarded = "It is a route with dependencies, which a direct call would not run."
    return reasons | {_function_of(route): guarded for _, route in routes if _is_guarded(route)}


def _is_guarded(route: Any) -> bool:
    """Say whether a route has a dependency outside its signature, or one with a default."""
    names = {dependency.name for dependency in route.dependant.dependencies}
    return bool(route.dependencies) or any(
        name in names and parameter.default is not EMPTY and not is_dependency(parameter.default)
        for name, parameter in inspect.signature(route.endpoint).parameters.items()
    )


def _routes(holder: Any) -> Iterable[Any]:
    """Return the API routes of an application or a router, with those that it includes."""
    from fastapi import routing

    # Recent versions keep the routes of an included router inside it.
    routes = getattr(routing, "iter_route_contexts", iter)(getattr(holder, "routes", ()))
    return [route for route in routes if getattr(route, "unique_id", None)]


def _function_of(route: Any) -> object:
    function = innermost(route.endpoint)
    return function if inspect.isfunction(function) else None


def _calls(dependant: Any) -> Iterator[Any]:
    """Yield a route's function, and each dependency that FastAPI calls for it."""
    yield dependant.call
    for dependency in dependant.dependencies:
        yield from _calls(dependency)


def _name_of(route: Any) -> str:
    """Return the name of a route's function, or of the route for a lambda or an object."""
    name = getattr(route.endpoint, "__name__", "")
    return naming.ascii_snake(name if name.isidentifier() else route.name)
