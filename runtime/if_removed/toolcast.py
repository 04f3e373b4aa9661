"""What `import toolcast` finds after an uninstall has taken the real package away.

The distributions `toolcast` and `toolcast-runtime` install the same files, and pip deletes them
when either one is removed. Each also installs this module, in a folder of its own that a `.pth`
file puts after site-packages on the import path. Python reaches it only if the package is gone.
"""

from pathlib import Path

_REMAINING = Path(__file__).parent.name.removesuffix("-fallback")

raise ImportError(
    f"The files of {_REMAINING} are missing. toolcast and toolcast-runtime share them, so "
    f"uninstalling one removes them from the other. Reinstall {_REMAINING} from the place that "
    "you got it from, with `pip install --force-reinstall --no-deps`.",
    name="toolcast",
)
