"""`toolcast update`: downloads each toolset's document, generates, and reports the change.

This is the only build command that uses the network. Everything is built and compared in memory,
and the documents and packages are then written together, so a failure changes no file.
"""

import re
import time
from collections.abc import Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
import httpx2

from toolcast.documents.nodes import MAX_FILE_BYTES, DocumentError, DocumentFiles, Node, load
from toolcast.documents.openapi import document_of
from toolcast.errors import APIError
from toolcast.http.sender import DEFAULT_MAX_RETRIES, Exchange
from toolcast.http.transfer import MAX_REPLY_SECONDS, Download, RequestAttempt
from toolcast.results.masking import Secrets
from toolcast_gen.cli.console import progress_spinner
from toolcast_gen.cli.diff import Review, review_options
from toolcast_gen.cli.generate import build_packages, package_summary
from toolcast_gen.cli.options import named_secret
from toolcast_gen.config.settings import Settings, configured_toolsets, output_folder
from toolcast_gen.diagnostics import Fatal
from toolcast_gen.diff.packages import Commit, PackageVersion, from_commit, from_files, from_folder
from toolcast_gen.diff.rendering import PackageReport
from toolcast_gen.emit import output
from toolcast_gen.sources.opening import python_source

_TIMEOUT_SECONDS = 60  # For connecting, and for each read.


def _headers(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    headers = {}
    for text in given:  # No error repeats the text or the value, since either may be a secret.
        name, value = map(str.strip, named_secret(text, "--header"))
        if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch("[ -~]+", value)):
            raise click.BadParameter("a header needs a plain name, and one line of ASCII text")
        headers[name] = value
    return headers


@click.command("update")
@click.argument("folders", nargs=-1, type=Path, metavar="[DIR...]")
@click.option(
    "--header",
    "headers",
    multiple=True,
    metavar="NAME=VARIABLE",
    callback=_headers,
    help="Send a header, with the value of an environment variable.",
)
@review_options
def update_command(folders: tuple[Path, ...], headers: dict[str, str], **flags: Any) -> None:
    """Download the documents, generate, and say what changed.

    Each configured toolset's url is saved as its source. With DIR, only the toolset with that
    output is updated. If any step fails, no file changes. A change that fails a --fail-on flag is
    still written, so that you can review it.

    \b
    Examples:
      toolcast update
      toolcast update generated/shop --header Authorization=SHOP_TOKEN
      toolcast update --format markdown --fail-on breaking
    """
    review = Review(**flags)
    base = None if review.base is None else Commit(review.base)
    root, toolsets = configured_toolsets()
    urls = _urls_by_source(root, toolsets, folders)
    if headers and len({url.origin for url in urls.values()}) > 1:
        raise Fatal(
            "The documents come from several servers, and --header would go to all of them. "
            "Name the output folder of the toolset that needs it: toolcast update DIR --header ..."
        )
    downloads = {file: _download(url, headers) for file, url in urls.items()}
    # A toolset without a url may share its source with one that has it.
    toolsets = [settings for settings in toolsets if _source(root, settings) in urls]
    documents = {}
    for settings in toolsets:  # Each gets its own copy, because an overlay edits it.
        file = _source(root, settings)
        files = _Downloaded(root / settings.source, downloads[file], urls[file])
        documents[settings.output] = files.open()
    packages = build_packages(root, toolsets, verbose=False, documents=documents)
    reports = []
    for settings, package in zip(toolsets, packages, strict=True):
        old = from_commit(base, package.folder) if base else _on_disk(package.folder)
        new = from_files(package.folder, package.files)
        reports.append(PackageReport(package.folder, old, new, review.logs(root, settings)))
    sources = [change for pair in downloads.items() for change in output.source_changes(*pair)]
    output.apply([*sources, *(change for package in packages for change in package.changes)])
    for package in packages:  # Standard output has only the report.
        click.echo(package_summary(package), err=True)
    review.finish(reports)


def _source(root: Path, settings: Settings) -> Path:
    return (root / settings.source).resolve()


def _on_disk(folder: Path) -> PackageVersion:
    return from_folder(folder) if (folder / "manifest.json").exists() else PackageVersion()


def _urls_by_source(
    root: Path, toolsets: list[Settings], folders: Sequence[Path]
) -> dict[Path, httpx2.URL]:
    """Return what to download for the toolsets in `folders`, or for all that have a url."""
    with_url = {output_folder(root, t).resolve(): t for t in toolsets if t.url}
    for folder in folders:
        if folder.resolve() not in with_url:
            raise Fatal(f"No toolset with a url has the output {folder}.")
    if not with_url:
        raise Fatal('No toolset has a url. Add url = "https://..." beside its source.')
    urls: dict[Path, httpx2.URL] = {}
    for settings in [with_url[folder.resolve()] for folder in folders] or with_url.values():
        if python_source(settings.source, root) or "://" in settings.source:
            raise Fatal(
                f"A url is downloaded to its toolset's source, so {settings.source} must be the "
                "path of a .json or .yaml file."
            )
        try:
            url = httpx2.URL(settings.url)
        except httpx2.InvalidURL:
            url = httpx2.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise Fatal(f"The url for {settings.source} is not a whole http or https address.")
        if urls.setdefault(_source(root, settings), url) != url:
            raise Fatal(f"Two toolsets have the source {settings.source} and different urls.")
    return urls


def _shown(url: httpx2.URL) -> str:
    """Return a URL without the parts that may hold a credential."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path}"


def _download(url: httpx2.URL, headers: dict[str, str]) -> bytes:
    """Return the body at a URL, with the retries and the redirect rules of a tool's call."""
    secrets = Secrets()
    secrets.add(*headers.values())
    agent = {"User-Agent": f"toolcast/{version('toolcast')}"}
    with (
        httpx2.Client(headers=agent, timeout=_TIMEOUT_SECONDS) as client,
        progress_spinner(f"Downloading {_shown(url)}"),
    ):
        first = client.build_request("GET", url, headers=headers)
        attempts = Exchange(secrets, DEFAULT_MAX_RETRIES).attempts(first, client)
        try:
            attempt = next(attempts)
            while True:
                _check_redirect(url, attempt, has_headers=bool(headers))
                attempt = attempts.send(_fetch(client, attempt))
        except StopIteration as finished:
            outcome: Download | APIError = finished.value
    if isinstance(outcome, APIError):
        raise Fatal(f"Cannot download {_shown(url)}. {outcome}")
    if (status := outcome.response.status_code) != httpx2.codes.OK:
        hint = " For a private document, use --header." * (
            status in (401, 403, 404) and not headers
        )
        raise Fatal(f"Cannot download {_shown(url)}: the server answered with {status}.{hint}")
    return bytes(outcome.content)


def _check_redirect(url: httpx2.URL, attempt: RequestAttempt, *, has_headers: bool) -> None:
    target = attempt.request.url
    if has_headers and attempt.left_origin:
        raise Fatal(
            f"{_shown(url)} redirects to another origin, {target.scheme}://"
            f"{target.netloc.decode()}, which must not get your --header. If you trust it, make it "
            "the toolset's url."
        )
    if (url.scheme, target.scheme) == ("https", "http"):
        raise Fatal(
            f"{_shown(url)} redirects to plain http, where anyone could change the document."
        )


def _fetch(client: httpx2.Client, attempt: RequestAttempt) -> Download | Exception:
    """Make one attempt. A document may be larger than a tool's reply, so it has its own limit."""
    time.sleep(attempt.wait)
    place, deadline = _shown(attempt.request.url), time.monotonic() + MAX_REPLY_SECONDS
    too_large = Fatal(f"{place} is over the limit of {MAX_FILE_BYTES // 2**20} MiB.")
    try:
        with closing(client.send(attempt.request, **attempt.options)) as response:
            download, length = Download(response), response.headers.get("content-length", "")
            if not response.is_success:
                return download
            if length.isdecimal() and int(length) > MAX_FILE_BYTES:
                raise too_large
            for chunk in response.iter_bytes():
                download.content += chunk
                if len(download.content) > MAX_FILE_BYTES:
                    raise too_large
                if time.monotonic() > deadline:
                    raise Fatal(f"{place} took over {MAX_REPLY_SECONDS} seconds to download.")
            return download
    except (httpx2.HTTPError, ValueError) as error:  # ValueError is for a malformed Location.
        return error


class _Downloaded(DocumentFiles):
    """A downloaded document, read as if it were already saved at `root`.

    It may not refer to other files. Those on disk would be from an older version, or not its own.
    """

    def __init__(self, root: Path, data: bytes, url: httpx2.URL) -> None:
        self._place = _shown(url)
        try:
            content, repeated = load(root, data)
        except DocumentError as error:
            raise self._refusal(error) from None
        super().__init__(root, content)
        self.repeated_keys += [self.node_at(self.root, at) for at in repeated]

    def open(self) -> Node:
        try:
            return document_of(self)
        except DocumentError as error:
            raise self._refusal(error) from None

    def top(self, file: Path) -> Node:
        if file != self.root:
            raise Fatal(
                f"The document at {self._place} refers to another file, {file.name}, and update "
                "downloads only one. Set url to a bundled version. If there is none, download all "
                "its files yourself, then run `toolcast generate` and `toolcast diff`."
            )
        return super().top(file)

    def _refusal(self, cause: DocumentError) -> Fatal:
        return Fatal(
            f"{self._place} did not return an OpenAPI document. It may be a login or an error "
            f"page. No file was changed.\nIf it were saved: {cause}"
        )
