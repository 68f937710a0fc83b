"""What a file's parts have in common."""

import enum
import os
from collections.abc import Iterator
from typing import BinaryIO, Protocol

from hypee.sources.headers import (
    ANY_HEADER,
    FRAME_START,
    LONGEST_HEADER,
    SEARCH_SIZE,
    WAV_HEADER,
    is_chunk,
    read_at,
)
from hypee.sources.pieces import Piece

LENGTH_TOLERANCE = 0.5  # seconds; codecs pad, and headers round
LARGEST_HARMLESS_REST = 4096  # bytes after the audio


class Fault(enum.Enum):
    """It lies just before the next piece. Its value is the message, and the worst comes last."""

    # A recorder that pauses or dies leaves these two, in a file that is sound.
    PAUSE = "it has a gap in its sound after {:.1f} s, which was taken as silence"
    SHORT = "it breaks off after {:.1f} s, before its end"
    LOST = "damaged after {:.1f} s: what cannot be decoded was taken as silence"
    LOST_UNTIMED = f"{LOST}, and later times are estimates"
    MISSING = "damaged after {:.1f} s: the rest is cut off"
    SKIPPED = "some of its audio is missing or was skipped, so times may be early"
    UNREAD = "damaged after {:.1f} s: some of what follows cannot be read"


class Part(Protocol):
    format: str
    seconds: float  # by its header, or 0
    original_rate: int | None  # if it decodes at another, as Opus does
    has_trailer: bool  # whether bytes that are neither audio nor a tag may follow that

    @property
    def end(self) -> int:
        """Once it has been read: where in the file its audio ended."""

    def pieces(self) -> Iterator[Piece | Fault]: ...

    def close(self) -> None: ...


def size_of(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def holds_more(file: BinaryIO, start: int, stop: int | None = None) -> bool:
    """Whether those bytes could be audio, rather than a tag or padding."""
    size = (size_of(file) if stop is None else stop) - start
    rest = read_at(file, start, min(size, SEARCH_SIZE)) if size > LARGEST_HARMLESS_REST else b""
    is_tag = is_chunk(rest[:9]) and not ANY_HEADER.match(rest)
    return len(rest.strip(b"\0\xff")) > LARGEST_HARMLESS_REST and not is_tag


def is_unfinished_wav(file: BinaryIO, start: int, stop: int | None = None) -> bool:
    """Whether its audio goes on past the length that its writer died before correcting."""
    if not WAV_HEADER.match(lead := read_at(file, start, LONGEST_HEADER)):
        return False
    end = start + 8 + int.from_bytes(lead[4:8], "little")
    after = read_at(file, end, LONGEST_HEADER)
    return holds_more(file, end, stop) and not (ANY_HEADER.match(after) or FRAME_START.match(after))
