"""What was fitted to enrolled sounds, kept for the next start. Without it, that takes longer."""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from hypee.enrolment.places import cache_folder
from hypee.errors import HypeeError
from hypee.files import write_atomically


@cache
def _code_checksum() -> int:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in sources))


def cached_path(model_checksum: int, contents: Iterable[bytes], suffix: str) -> Path:
    """Its name changes with the model, with the contents, and with the code that fits them."""
    checksum = _code_checksum()
    for content in contents:
        checksum = zlib.crc32(content, checksum)
    return cache_folder() / f"{model_checksum:08x}-{checksum:08x}{suffix}"


def keep(path: Path, content: bytes, most_kept: int) -> None:
    """The oldest entries of its kind make room."""
    with suppress(OSError, HypeeError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
        kept = sorted(path.parent.glob(f"*{path.suffix}"), key=lambda file: file.stat().st_mtime)
        for old in kept[:-most_kept]:
            old.unlink()
