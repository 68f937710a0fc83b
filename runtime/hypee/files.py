"""Writing a file so that it is whole or absent, never in between."""

import os
from collections.abc import Iterable
from pathlib import Path

from hypee.errors import blaming


def write_atomically(
    path: Path, content: bytes | Iterable[bytes], *, replaces: bool = True
) -> None:
    """The content reaches the disk before the name does."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with blaming(path):
        try:
            with partial.open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
            if replaces:
                partial.replace(path)
            else:
                path.hardlink_to(partial)  # unlike a rename, it fails if the name is taken
        finally:
            partial.unlink(missing_ok=True)
