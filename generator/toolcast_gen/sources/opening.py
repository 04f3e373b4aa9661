"""Decides whether a source is a document or a Python module, and hands it to its reader."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from toolcast.documents.nodes import Node
from toolcast.documents.openapi import open_document
from toolcast_gen.config.settings import Settings
from toolcast_gen.diagnostics import Diagnostics, Fatal
from toolcast_gen.model import Source
from toolcast_gen.sources.openapi.reader import read_openapi

_DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")


class PythonSource(NamedTuple):
    target: str  # A .py file or a module name.
    attribute: str  # The class or the FastAPI application after a colon, if there is one.


def python_source(name: str, folder: Path) -> PythonSource | None:
    """Return what a source's name refers to in Python, or None if it names a document."""
    found = re.fullmatch(r"(?P<target>.+\.py|[^\W\d]\w*(\.\w+)*)(:(?P<attribute>\w+))?", name)
    is_document = name.lower().endswith(_DOCUMENT_SUFFIXES) or (folder / name).is_file()
    if found and (found["target"].endswith(".py") or not is_document):
        return PythonSource(found["target"], found["attribute"] or "")
    return None


@contextmanager
def open_source(
    settings: Settings, folder: Path, diagnostics: Diagnostics, document: Node | None = None
) -> Iterator[Source]:
    """Read the source that the settings name. A Python module stays imported until exit."""
    name = settings.source
    if re.match(r"[A-Za-z][\w+.-]+://", name):
        raise Fatal(
            "A build never uses the network. Save the document as a file, and name that file."
        )
    python = python_source(name, folder)
    if not python:
        root = open_document(folder / name) if document is None else document
        source = _read_document(root, settings, folder, diagnostics)
        yield replace(source, file=folder / name, document=root)
        diagnostics.warn_of_repeated_keys(root.files)  # Now every file in use has been read.
        return
    # Imported here, because loading griffe takes a tenth of a second.
    from toolcast_gen.sources.python.application import Application
    from toolcast_gen.sources.python.modules import imported
    from toolcast_gen.sources.python.reader import read_functions

    with imported(python.target, folder) as module:
        if application := Application.find(module, python.attribute):
            source = application.named(
                _read_document(application.open(), settings, folder, diagnostics)
            )
        elif settings.overlay or settings.names != "id":
            key = "overlay" if settings.overlay else "names"
            raise Fatal(f"{key} is for OpenAPI documents, and {name} is a module of functions.")
        else:
            source = read_functions(module, python.attribute, diagnostics)
        yield _located(source, module)


def _read_document(
    root: Node, settings: Settings, folder: Path, diagnostics: Diagnostics
) -> Source:
    for overlay in settings.overlay:
        from toolcast_gen.sources.openapi.overlay import apply_overlay

        apply_overlay(folder / overlay, root, diagnostics)
    if settings.validate_document:
        from toolcast_gen.sources.openapi.validation import validate

        validate(root, diagnostics)
    return read_openapi(root, diagnostics)


def _located(source: Source, module: ModuleType) -> Source:
    file = getattr(module, "__file__", None)  # A namespace package has none.
    return replace(source, file=Path(file) if file else None, module=module.__name__)
