"""The options of a generated package's `toolset()`."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypedDict

import httpx2


class _Secret(Protocol):
    """pydantic's `SecretStr`, which is not imported because that takes time."""

    def get_secret_value(self) -> str: ...


Context = Mapping[str, Any]
_Text = str | _Secret
Credential = _Text | Callable[[Context], Awaitable[_Text | None] | _Text | None]
"""A secret, or a function, sync or async, that takes a call's context and returns one or None."""
Files = Mapping[str, Path | bytes]
Embed = Callable[[list[str]], Iterable[Iterable[float]]]
"""A function that returns a vector for each text, as lists of numbers or as a numpy array."""


class Options(TypedDict, total=False):
    context: Context
    """Values for hidden and injected arguments. Each call can add to them."""
    user: Callable[[Context], object]
    """Says whose call it is: a function of the context that returns, say, the user's id.

    Stored results and downloads belong to that user across requests, and a paused run resumes only
    for the same one. Without it, or if it returns None, equal contexts count as one user.
    """
    resources: Mapping[str, Callable[[Context], Any]]
    """For an injected key, a function of the context that returns a context manager.

    The manager may be sync or async. It is entered once the call is approved, and left once the
    result is written, with the exception if the call failed. If leaving fails, so does the call.
    """

    thread_safe: Collection[str]
    """Keys of the context whose objects several calls may use at once.

    By default, calls that are given the same mutable object run one after another.
    """
    max_output: int
    """The most characters of a result that the model sees. Default 16,000.

    A larger result becomes a digest, which keeps every item of a list with fewer fields.
    """
    read_results: bool | None
    """Whether the model gets `read_result`, to read what a digest left out.

    By default the loop, the MCP server and the frameworks offer it. True also offers it under
    `dispatch` and `answer`, and False never does. Results are kept in memory, up to 64 MiB for
    each toolset, and only their user can read them.
    """
    media: bool
    """Whether the model is shown an image or a PDF in a result, where its host can take one."""
    embed: Embed | None
    """Lets search match meanings as well as words. It must not be async.

    The first search gives it a short text for each tool, and every search gives it the query. If
    it fails, a warning is logged and that search goes by words alone.
    """
    base_url: str
    """Replaces every server of the document, base path included."""
    server_variables: Mapping[str, str]
    """Values for the variables in the document's server URLs."""
    credentials: Mapping[str, Credential]
    """By the name of a security scheme. For basic authentication, "user:password"."""
    headers: Mapping[str, Credential]
    """For authentication that the document does not declare. Credentials in it are masked."""
    on_unauthorized: Callable[[Context], object]
    """Called with the call's context after a 401, to renew a credential. It may be async.

    The credentials are then asked again, and the request is repeated once if they have changed.
    """
    files: Files | Callable[[Context], Files]
    """Files that the model may upload, by handle, or a function that returns one user's."""
    http_client: httpx2.Client
    """Stays open when the toolset closes. Serves async calls too, if there is no async client."""
    async_http_client: httpx2.AsyncClient
    """Stays open too. Serves sync calls, if there is no sync client."""
    timeout: float
    """Seconds to wait for each step of an HTTP request. Default 30, or your client's own."""
    max_retries: int
    """Further attempts after a 429, a 503 if idempotent, or a read's lost reply. Default 2."""
    is_failure: Callable[[Any], object]
    """Given the body of a successful reply, says that it reports a failure all the same."""
