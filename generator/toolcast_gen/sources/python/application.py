"""Reads a FastAPI application through the OpenAPI document that it gives of itself."""

import json
import sys
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from toolcast.documents.nodes import Node
from toolcast.documents.openapi import document_of
from toolcast_gen.model.diagnostics import Fatal
from toolcast_gen.model.tools import Candidate, Source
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
        """Return the application's document. No server is started."""
        try:
            # FastAPI warns of repeated operation ids, which the build reports as name clashes.
            with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
                content = json.loads(json.dumps(self.app.openapi()))
        except Exception as error:  # An application may replace `openapi` with its own code.
            cause = f"{type(error).__name__}: {error}"
            raise Fatal(f"The openapi() of {self.name} failed with {cause}") from None
        return document_of(content, self.file)

    def named(self, source: Source) -> Source:
        """Name each tool after its route function, if its operation id is FastAPI's default."""
        from fastapi import routing, utils

        # Recent versions keep the routes of an included router inside it.
        routes = getattr(routing, "iter_route_contexts", iter)(self.app.routes)
        names = {
            (f"{method} {route.path_format}", naming.snake(route.unique_id)): _name_of(route)
            for route in routes
            if getattr(route, "unique_id", None)
            and not route.operation_id
            and route.unique_id == utils.generate_unique_id(route)
            for method in route.methods
        }

        def renamed(one: Candidate) -> Candidate:
            return replace(one, name=names.get((one.origin, one.name)) or one.name)

        return replace(source, name=self.name, candidates=list(map(renamed, source.candidates)))


def _name_of(route: Any) -> str:
    """Return the name of a route's function, or of the route for a lambda or an object."""
    name = getattr(route.endpoint, "__name__", "")
    return naming.snake(name if name.isidentifier() else route.name)
