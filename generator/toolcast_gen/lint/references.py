"""Finds references that leave a document's folder.

Text in the files that they reach goes into tool definitions, and so to a model.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from toolcast.documents.loading import DocumentError
from toolcast.documents.nodes import Node
from toolcast_gen.model.diagnostics import Diagnostics


def warn_of_outside_references(root: Node, diagnostics: Diagnostics) -> None:
    folder = root.file.parent.resolve()

    def is_outside(file: Path) -> bool:
        return not file.resolve().is_relative_to(folder)  # A symbolic link may lead out too.

    files = [root.file]
    for file in files:  # The list grows as references reach further files.
        for node, reference in _references(root.files.top(file)):
            with suppress(DocumentError):  # The build reports a broken reference.
                target = node.target(reference).file
                if target not in (file, root.file) and is_outside(target):
                    message = f"{reference} is outside the document's folder."
                    diagnostics.warn("outside-reference", node, f"{message} A model may read it.")
                elif target not in files:
                    files.append(target)


def _references(top: Node) -> Iterator[tuple[Node, str]]:
    for node in top.objects():
        if reference := node.text("$ref"):
            yield node, reference
        if "discriminator" in node:
            for _, target in node["discriminator"]["mapping"].entries():
                yield target, str(target.value)
