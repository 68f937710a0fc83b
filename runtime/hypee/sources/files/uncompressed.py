"""PCM in a WAV or an AIFF. Their writers state the length last, so one that died left it wrong."""

from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from hypee.errors import HypeeError
from hypee.sources.files.parts import LENGTH_TOLERANCE, Fault, size_of
from hypee.sources.files.windows import Window
from hypee.sources.headers import HEADERS, LONGEST_HEADER, WAV_HEADER, is_chunk, read_at
from hypee.sources.pcm import READ_SIZE, ByteStream, PcmDecoder, PcmFormat, read_wav_header
from hypee.sources.pieces import Piece
from hypee.sources.selection import Selection

LEAST_PLACEHOLDER = 0x7F00_0000  # what a writer that cannot seek back states as the size


def _stream_from(file: BinaryIO, start: int) -> ByteStream:
    return ByteStream(partial(Window(file, start).read, READ_SIZE))


class PcmPart:
    """`start` and `size` are those of the samples."""

    format, has_trailer = "pcm", False
    original_rate: int | None = None

    def __init__(
        self, file: BinaryIO, start: int, size: int, form: PcmFormat, selection: Selection
    ) -> None:
        selection.check_single_track()
        self._start, self._size, self._byte_rate = start, size, form.frame_size * form.rate
        self._stream, self._decoder = _stream_from(file, start), PcmDecoder(form, selection.channel)
        rest = size_of(file) - start
        # Only a size that may be wrong is worth a search for the next header.
        self._is_exact = size == rest or (size < rest and is_chunk(read_at(file, start + size, 9)))
        self.seconds = (size if self._is_exact else rest) / self._byte_rate

    @property
    def end(self) -> int:
        return self._start + self._stream.position

    def pieces(self) -> Iterator[Piece | Fault]:
        read = self._stream.read if self._is_exact else self._stream.read_to_header
        yield from self._decoder.pieces(read, self._size)
        missing = (self._size - self._stream.position) / self._byte_rate
        if missing > LENGTH_TOLERANCE and self._size < LEAST_PLACEHOLDER:
            yield Fault.SHORT

    def past_its_length(self) -> Iterator[Piece]:
        return self._decoder.pieces(self._stream.read_to_header)

    def close(self) -> None:
        pass


def open_uncompressed(file: BinaryIO, start: int, selection: Selection) -> PcmPart | None:
    """None if it is anything else."""
    lead = read_at(file, start, LONGEST_HEADER)
    if WAV_HEADER.match(lead):
        try:
            form, size = read_wav_header(stream := _stream_from(file, start))
        except HypeeError:
            return None
        return PcmPart(file, start + stream.position, size, form, selection)
    if start == 0 and HEADERS["aiff"].match(lead):
        from hypee.sources.files.sndfile import aiff_layout

        if layout := aiff_layout(file):
            return PcmPart(file, *layout, selection)
    return None
