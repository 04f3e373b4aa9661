"""Records what a call would do, so that a resumed run can tell whether that has changed.

A saved state holds these hashes. A fact that it lacks is not compared, so a release may add
facts. The name and the value of an existing fact must never change.
"""

import hashlib
import hmac
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from toolcast.dispatch.job import Job, injected_values
from toolcast.dispatch.sharing import is_scalar, parts_of
from toolcast.package.model import HttpToolSpec
from toolcast.package.options import Options
from toolcast.package.routes import PLACEHOLDER, HttpRoute
from toolcast.schema.view import Schema, resolve


def hash_facts(job: Job, salt: str) -> dict[str, str]:
    """Return a hash of each fact about a call, by the fact's name.

    The salt is random for each state, so that equal context values do not give equal hashes.
    """
    hashes = {}
    for name, value in _facts(job):
        text = json.dumps([job.call.id, name, value], sort_keys=True, default=str)
        hashes[name] = hmac.digest(salt.encode(), text.encode(), "sha256").hex()
    return hashes


def changed_facts(job: Job, salt: str, saved: Mapping[str, str]) -> list[str]:
    """Return the names of the saved facts that are no longer true of a call."""
    current = hash_facts(job, salt)
    return [name for name, value in saved.items() if current.get(name) != value]


def _facts(job: Job) -> Iterator[tuple[str, Any]]:
    spec, options, call = job.tool.spec, job.tool.package.options, job.call.decoded
    yield "origin", spec.origin
    yield "read_only", spec.read_only
    yield "arguments", call  # With the hidden and the pinned ones.
    if isinstance(spec, HttpToolSpec):
        yield "server", _server(spec.route, options)
        if spec.route.body and spec.route.body.files:
            yield "files", list(_file_hashes(call.get("body"), options))
        call = {"query": {}, "header": {}, "cookie": {}, "body": {}, **call}
    yield from _defaults(call, spec.schema, spec.named_schemas, "default ")
    for key, value in injected_values(job).items():
        # A mutable object, such as a session, is another one in each process. A secret may be
        # renewed: its text is always asterisks.
        yield f"context {key}", [part if is_scalar(part) else "object" for part in parts_of(value)]


def _server(route: HttpRoute, options: Options) -> list[str]:
    """Return where a request goes, without the URL's user and query, which may be credentials."""
    values = {**route.server_variables, **options.get("server_variables", {})}
    server = options.get(
        "base_url", PLACEHOLDER.sub(lambda found: values.get(found[1], ""), route.server)
    )
    client = options.get("http_client") or options.get("async_http_client")
    if client and "://" not in server:
        server = f"{str(client.base_url).partition('?')[0].rstrip('/')}/{server.lstrip('/')}"
    url = urlsplit(server)
    return [url.scheme, url.netloc.rpartition("@")[2].lower(), url.path.rstrip("/")]


def _file_hashes(value: Any, options: Options) -> Iterator[str]:
    """Yield a hash of the content of each file that a body names by its handle."""
    if isinstance(value, list):
        for item in value:
            yield from _file_hashes(item, options)
    elif isinstance(value, dict):
        file = options.get("files", {}).get(str(value.get("handle")))
        if file is not None:
            yield _content_hash(file)
        yield from _file_hashes([value[key] for key in sorted(value)], options)


def _content_hash(file: Path | bytes) -> str:
    try:
        content = file if isinstance(file, bytes) else Path(file).read_bytes()
    except OSError:
        return "unreadable"
    return hashlib.sha256(content).hexdigest()


def _defaults(
    value: Any, schema: Any, named_schemas: Mapping[str, Schema], path: str
) -> Iterator[tuple[str, Any]]:
    """Yield the declared default of each property that a value leaves out."""
    if not isinstance(schema, dict) or not isinstance(value, dict | list):
        return
    schema = resolve(schema, named_schemas)
    branches = [branch for branch in schema.get("anyOf", ()) if branch != {"type": "null"}]
    if len(branches) == 1:
        yield from _defaults(value, branches[0], named_schemas, path)
    if isinstance(value, list):
        for item in value:
            yield from _defaults(item, schema.get("items"), named_schemas, path)
        return
    for name, child in schema.get("properties", {}).items():
        if name in value:
            yield from _defaults(value[name], child, named_schemas, f"{path}{name}.")
        elif isinstance(child, dict) and "default" in child:
            yield path + name, child["default"]
