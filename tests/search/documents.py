"""A short way to write a document for search tests."""

from tests.support import document


def api(*operations):
    """Each operation is "METHOD /path name", then optionally a summary and a dict of other keys."""
    paths = {}
    for operation in operations:
        text, rest = (operation, {}) if isinstance(operation, str) else operation
        method, path, name, *summary = text.split(maxsplit=3)
        written = {"operationId": name, "summary": "".join(summary), **rest}
        paths.setdefault(path, {})[method.lower()] = written
    return document(paths)
