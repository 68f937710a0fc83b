"""Writing a file so that it is whole or absent, and by one process at a time."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hypee.errors import HypeeError, blaming

LOCK_SUFFIX = ".hypee-lock"


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """The content reaches the disk before the name does."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with blaming(path):
        try:
            with partial.open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def reserved(path: Path, patience: float = 0) -> Iterator[None]:
    """Keeps other runs from a file or a folder. It waits that many seconds for one to finish."""
    from filelock import FileLock, Timeout  # here, as start-up counts

    real = path.resolve()
    lock_path = (
        real / LOCK_SUFFIX if real.is_dir() else real.with_name(f".{real.name}{LOCK_SUFFIX}")
    )
    with blaming(path):
        try:
            held = FileLock(lock_path).acquire(patience)
        except Timeout:
            raise HypeeError(f"{path}: another run is writing to it") from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps a file that is open
                lock_path.unlink()
