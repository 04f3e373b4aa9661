"""Finds references that leave a document's folder.

Text in the files that they reach goes into tool definitions, and so to a model.
"""

from contextlib import suppress
from pathlib import Path

from toolcast.documents.loading import DocumentError
from toolcast.documents.nodes import Node
from toolcast_gen.model.diagnostics import Diagnostics


def warn_of_outside_references(root: Node, diagnostics: Diagnostics) -> None:
    folder = root.file.parent.resolve()

    def is_outside(file: Path) -> bool:
        return not file.resolve().is_relative_to(folder)  # A symbolic link may lead out too.

    for file in root.files.reachable:
        if file != root.file and is_outside(file):
            continue  # The reference that led there is reported.
        for at, reference in root.files.index(file).references:
            node = root.files.node_at(file, at)
            with suppress(DocumentError):  # The build reports a broken reference.
                if (target := node.target(reference).file) != root.file and is_outside(target):
                    message = f"{reference} is outside the document's folder."
                    diagnostics.warn("outside-reference", node, f"{message} A model may read it.")
