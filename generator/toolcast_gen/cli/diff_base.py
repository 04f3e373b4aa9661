"""Finds what `toolcast diff --base` compares, and warns of output that is stale."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from toolcast.documents.nodes import DocumentError
from toolcast_gen.build import build
from toolcast_gen.cli.console import progress_spinner
from toolcast_gen.config.settings import NoToolsets, Settings, configured_toolsets, output_folder
from toolcast_gen.diff.git import Commit
from toolcast_gen.diff.quoting import code
from toolcast_gen.diff.report import PackageReport
from toolcast_gen.diff.snapshot import from_commit, from_folder
from toolcast_gen.emit import output
from toolcast_gen.emit.package import package_files
from toolcast_gen.model.diagnostics import Fatal


def reports_since(reference: str, folders: Sequence[Path]) -> list[PackageReport]:
    """Compare the folders with a commit. With none, compare what is or was configured."""
    if folders:
        return list(_named(Commit(reference), folders))
    try:
        root, toolsets = configured_toolsets()
    except NoToolsets:
        with suppress(Fatal):  # The change may have removed the last toolset.
            base = Commit(reference)
            if reports := list(_configured(base, base.top, [])):
                return reports
        raise
    return list(_configured(Commit(reference), root, toolsets))


def _named(base: Commit, folders: Sequence[Path]) -> Iterator[PackageReport]:
    """Yield a report for each folder that the command line names."""
    root, toolsets = Path(), list[Settings]()
    with suppress(Fatal):  # Named folders need no configuration.
        root, toolsets = configured_toolsets()
    by_folder = {output_folder(root, settings).resolve(): settings for settings in toolsets}
    for folder in folders:
        old, new = from_commit(base, folder), from_folder(folder)
        settings = by_folder.get(folder.resolve())
        yield PackageReport(str(folder), old, new, _staleness(settings, root) if settings else [])


def _configured(base: Commit, root: Path, toolsets: list[Settings]) -> Iterator[PackageReport]:
    """Yield a report for each toolset that is configured, or that was in the commit."""
    removed = _removed(base, root, toolsets)
    for settings in toolsets:
        folder = output_folder(root, settings)
        old = from_commit(base, folder)
        # The same source with another output folder is the same toolset.
        earlier = next((one for one in removed if removed[one].source == settings.source), None)
        if earlier and not old:
            old = from_commit(base, earlier)
            del removed[earlier]
        yield PackageReport(str(folder), old, from_folder(folder), _staleness(settings, root))
    for folder in removed:
        if old := from_commit(base, folder):
            yield PackageReport(str(folder), old, [], ["This toolset has left the configuration."])


def _removed(base: Commit, root: Path, toolsets: list[Settings]) -> dict[Path, Settings]:
    """Return the toolsets that only the commit's configuration has, by output folder."""
    try:
        old_root, old_toolsets = configured_toolsets(base.read)
    except Fatal:  # The commit has no configuration, or this change is what repairs it.
        return {}
    if not old_root.resolve().is_relative_to(root.resolve()):
        return {}  # That is an enclosing project's, and this one's is new.
    current = {output_folder(root, settings).resolve() for settings in toolsets}
    by_folder = {output_folder(old_root, settings): settings for settings in old_toolsets}
    return {folder: one for folder, one in by_folder.items() if folder.resolve() not in current}


def _staleness(settings: Settings, root: Path) -> list[str]:
    """Generate in memory, as `check` does, and return a warning unless the files match."""
    try:
        with progress_spinner(f"Reading {settings.source}") as show:
            files = package_files(build(settings, root, show))
    except (Fatal, DocumentError) as error:
        return [f"The output may be stale, since its source cannot be read: {code(str(error))}"]
    if not output.changes(output_folder(root, settings), files):
        return []
    return [
        f"The output is stale, so this report misses changes to {code(settings.source)} or its "
        "settings. Run `toolcast generate`."
    ]
