"""Notices when both distributions are installed. See also `runtime/if_removed/toolcast.py`."""

import warnings
from pathlib import Path


def warn_if_installed_twice() -> None:
    """Look for each distribution's own folder, which is much quicker than reading metadata."""
    site_packages = Path(__file__).parents[2]
    folders = ("toolcast-runtime-fallback", "toolcast-fallback")
    if all((site_packages / folder / "toolcast.py").exists() for folder in folders):
        warnings.warn(
            "Both toolcast and toolcast-runtime are installed, and each overwrites the other's "
            "files. Uninstall both, and then install one: toolcast includes the runtime.",
            stacklevel=2,
        )
