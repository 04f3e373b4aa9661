"""Turns a key of `paths` into the template that is sent."""

import re
from collections.abc import Collection

from toolcast.package.routes import PLACEHOLDER

# A web framework's own syntax, which often reaches the documents that are generated from its
# routes: `{+name}`, `{*name}`, `{name+}`, `{name?}`, `{name:[0-9]{4}}`, `{name=books/*}`.
# `/:name` is not among them, because it is also a legal literal segment.
_PLACEHOLDER = re.compile(
    r"\{(?P<before>[+*]*)(?P<name>[\w.-]+)(?P<after>[+*?]|[:=](?:[^{}]|\{[^{}]*\})*)?\}"
)
_QUERY_EXPANSION = re.compile(r"\{[?&][^{}]*\}")  # RFC 6570's `{?page,size}`.
_TAKES_SLASHES = re.compile(r"[+*]+|:path|:\.[+*]|=.*(/|\*\*).*")


def path_template(key: str, declared: Collection[tuple[str, str]]) -> tuple[str, set[str]]:
    """Return the path with plain `{name}` placeholders, and the names that may hold slashes.

    `declared` has the location and name of each parameter. The fragment is dropped, and so is
    any `?q={q}` that only repeats a query parameter.
    """
    multi_segment = set()

    def plain(found: re.Match[str]) -> str:
        name = found["name"]
        if ("path", found[0][1:-1]) in declared or ("path", name) not in declared:
            return found[0]
        if _TAKES_SLASHES.fullmatch(found["before"] or found["after"] or ""):
            multi_segment.add(name)
        return f"{{{name}}}"

    template = _QUERY_EXPANSION.sub("", _PLACEHOLDER.sub(plain, key))
    path, _, query = template.partition("#")[0].partition("?")
    kept = [
        piece
        for piece in query.split("&")
        if piece and not any(("query", slot) in declared for slot in PLACEHOLDER.findall(piece))
    ]
    return f"{path}?{'&'.join(kept)}" if kept else path, multi_segment
