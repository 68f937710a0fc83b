"""A stretch of a file, which a decoder can take for a whole one."""

import io
import os
from typing import BinaryIO

from hypee.sources.files.parts import size_of
from hypee.sources.headers import (
    ANY_HEADER,
    HEADERS,
    LONGEST_HEADER,
    SEARCH_SIZE,
    after_id3,
    end_of_atoms,
    find_header,
    read_at,
)

OGG_LEAD = 1024  # bytes, within which each of its streams begins with a header


class Window(io.RawIOBase):
    """A file from `start` to any `stop`, with a position of its own."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        self._file, self.start, self._position = file, start, 0
        self.stop: int | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._size())[whence] + offset)
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = self._size() - self._position
        if left <= 0:  # a damaged index can point further than the system will seek
            return b""
        data = read_at(self._file, self.start + self._position, min(size, left))
        self._position += len(data)
        return data

    def _size(self) -> int:
        return (self.stop or size_of(self._file)) - self.start


class PartWindow(Window):
    """Ends at the next header which a demuxer would take for more of this part."""

    def __init__(self, file: BinaryIO, start: int, stop: int | None, suffix: str) -> None:
        super().__init__(file, start)
        self.stop = stop
        self.name = ascii(suffix)[1:-1]  # a hint for a file that is short, or mostly its tag
        first = after_id3(file, start)
        lead = read_at(file, first, LONGEST_HEADER)
        kind = next((kind for kind, header in HEADERS.items() if header.match(lead)), "")
        # Bare frames are small enough to search for every kind, and wrap none.
        is_bare = kind == "amr" or (not kind and (first > start or lead[:1] in b"\xff\x0b"))
        self._header = ANY_HEADER if is_bare else HEADERS.get(kind)
        self._searched = first + (OGG_LEAD if kind == "ogg" else 1)
        if kind == "mov":
            self._header, self.stop = None, end_of_atoms(file, start)
        self.search_past(self._searched)

    def search_past(self, place: int) -> None:
        if self._header and self.stop is None and place + SEARCH_SIZE > self._searched:
            stop = place + 2 * SEARCH_SIZE
            self.stop = find_header(self._header, self._file, self._searched, stop)
            self._searched = stop
