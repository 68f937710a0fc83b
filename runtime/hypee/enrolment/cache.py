"""What was fitted to enrolled sounds, kept for the next start. Without it, that takes longer."""

import hashlib
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from hypee.enrolment.places import cache_folder
from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically

HEAD_BYTES = 4096


@cache
def _code_checksum() -> int:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in sources))


def stamp_of(path: Path) -> bytes:
    """It changes whenever the file does. A store can hold gigabytes, which no start should read."""
    with blaming(path), path.open("rb") as file:
        status = os.fstat(file.fileno())
        # Some file systems keep coarse times, but a sound's header holds its checksum.
        head = file.read(HEAD_BYTES)
    return b"%s %d %d %s" % (os.fsencode(path.name), status.st_size, status.st_mtime_ns, head)


def cached_path(model_checksum: int, contents: Iterable[bytes], suffix: str) -> Path:
    """Its name changes with the model, with the contents, and with the code that fits them."""
    digest = hashlib.sha256(b"%08x" % _code_checksum())
    for content in contents:
        digest.update(content)
    return cache_folder() / f"{model_checksum:08x}-{digest.hexdigest()[:24]}{suffix}"


def keep(path: Path, content: bytes, most_kept: int) -> None:
    """The oldest entries of its kind make room."""
    with suppress(OSError, HypeeError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
        kept = sorted(path.parent.glob(f"*{path.suffix}"), key=lambda file: file.stat().st_mtime)
        for old in kept[:-most_kept]:
            old.unlink()
