"""Standard input."""

import os
import select
import time
from collections.abc import Callable

from hypee.errors import HypeeError
from hypee.sources.pcm import READ_SIZE, PcmDecoder, PcmFormat, is_chunk, read_wav_header
from hypee.sources.pieces import PIECE_SECONDS, STALL_SECONDS, Piece, Pieces
from hypee.sources.selection import EVERYTHING, Selection

STDIN = 0
SMALL_READ, HEADER_LEAD = 4096, 12  # bytes


class _Stdin:
    def __init__(self, on_stall: Callable[[], None]) -> None:
        self._on_stall, self._is_trickling, self._ahead = on_stall, False, b""

    def peek(self, size: int) -> bytes:
        while len(self._ahead) < size and (more := self._receive()):
            self._ahead += more
        return self._ahead[:size]

    def read(self, size: int) -> bytes:
        self.peek(1)
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        return data

    def read_to_header(self, size: int) -> bytes:
        """A recorder that is restarted begins anew wherever the last one stopped."""
        if len(self.peek(HEADER_LEAD)) < HEADER_LEAD:
            return self.read(size)
        form = self._ahead.find(b"WAVE", 8)
        while form > 0 and not self._ahead.startswith((b"RIFF", b"RF64"), form - 8):
            form = self._ahead.find(b"WAVE", form + 1)
        if form > 0:
            return self.read(min(size, form - 8))
        # The last bytes may be the first of a header.
        tail = self._ahead.find(b"R", 1 - HEADER_LEAD)
        return self.read(min(size, tail) if tail > 0 else size)

    def _receive(self) -> bytes:
        if self._is_trickling:  # waking for every few milliseconds would cost more than detecting
            time.sleep(PIECE_SECONDS / 2)
        if not select.select([STDIN], [], [], STALL_SECONDS)[0]:
            self._on_stall()
            select.select([STDIN], [], [])
        data = os.read(STDIN, READ_SIZE)
        self._is_trickling = len(data) < SMALL_READ
        return data


def _wav_pieces(stdin: _Stdin, channel: int | None) -> Pieces:
    """Recorders state any length in the header, so only metadata or a new header ends the audio."""
    while stdin.peek(1):
        form, size = read_wav_header(stdin.read)
        decoder = PcmDecoder(form, channel)
        yield from (Piece(block, form.rate) for block in decoder.blocks(stdin.read_to_header, size))
        is_metadata = is_chunk(stdin.peek(16)[:9])
        for block in decoder.blocks(stdin.read_to_header):
            if not is_metadata:
                yield Piece(block, form.rate)


def _raw_pieces(stdin: _Stdin, form: PcmFormat, channel: int | None) -> Pieces:
    if (lead := stdin.peek(12)).startswith(b"RIFF") and lead.endswith(b"WAVE"):
        raise HypeeError("it is WAV, which states its own format; leave out --rate")
    yield from (Piece(block, form.rate) for block in PcmDecoder(form, channel).blocks(stdin.read))


def pipe_pieces(
    form: PcmFormat | None, on_stall: Callable[[], None], selection: Selection = EVERYTHING
) -> Pieces:
    """WAV, unless the format of raw samples is given."""
    if os.isatty(STDIN):
        raise HypeeError("it is a terminal; pipe audio into it")
    selection.check_single_track()
    stdin, channel, is_empty = _Stdin(on_stall), selection.channel, True
    for piece in _wav_pieces(stdin, channel) if form is None else _raw_pieces(stdin, form, channel):
        is_empty &= not len(piece.samples)
        yield piece
    if is_empty:
        raise HypeeError("it holds no audio")
