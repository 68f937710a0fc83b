"""Where a user's enrolled sounds lie.

Every start looks here, and platformdirs' imports alone would add half a MiB to its memory.
"""

import os
from pathlib import Path

from hypee.errors import blaming

SUFFIX = ".sound"


def _user_folder(variable: str, usual: str) -> Path:
    folder = os.environ.get(variable) or os.environ.get("LOCALAPPDATA") or usual
    return Path(os.path.expanduser(folder), "hypee")  # noqa: PTH111 - Path's raises with no home


def store_folder() -> Path:
    return _user_folder("XDG_DATA_HOME", "~/.local/share") / "sounds"


def cache_folder() -> Path:
    return _user_folder("XDG_CACHE_HOME", "~/.cache") / "enrolled"


def stored_files() -> list[Path]:
    """None for a service that is shut out of its home."""
    if not os.path.isdir(folder := store_folder()):  # noqa: PTH112 - Path's would raise
        return []
    with blaming(folder):
        # macOS and editors leave hidden files beside those that they touch.
        return sorted(p for p in folder.iterdir() if p.suffix == SUFFIX and p.name[0] != ".")
