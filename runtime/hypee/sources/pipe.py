"""Standard input."""

import os
import select
import time
from collections.abc import Callable

from hypee.errors import HypeeError
from hypee.sources.pcm import (
    LARGEST_CHUNK,
    PcmDecoder,
    PcmFormat,
    exactly,
    is_chunk,
    read_wav_header,
)
from hypee.sources.pieces import PIECE_SECONDS, STALL_SECONDS, Piece, Pieces

STDIN = 0
SMALL_READ = 4096  # bytes


class _Stdin:
    """A pipe cannot say whether audio was lost while it stood still, so its times only count."""

    def __init__(self, on_stall: Callable[[], None]) -> None:
        self._on_stall, self._is_trickling = on_stall, False

    def read(self, size: int) -> bytes:
        if self._is_trickling:  # waking for every few milliseconds would cost more than detecting
            time.sleep(PIECE_SECONDS / 5)
        if not select.select([STDIN], [], [], STALL_SECONDS)[0]:
            self._on_stall()
            select.select([STDIN], [], [])
        data = os.read(STDIN, size)
        self._is_trickling = len(data) < SMALL_READ < size
        return data


def _wav_pieces(stdin: _Stdin) -> Pieces:
    """Recorders state any length in the header, so only metadata or a new header ends the audio."""
    lead = exactly(stdin.read, 9)
    while lead:
        form, size = read_wav_header(stdin.read, lead)
        decoder = PcmDecoder(form)
        yield from (Piece(block, form.rate) for block in decoder.blocks(stdin.read, size))
        lead = exactly(stdin.read, 9)
        if not lead.removeprefix(b"\0").startswith(b"RIFF") and not is_chunk(lead):
            yield Piece(decoder.decode(lead), form.rate)
            yield from (Piece(block, form.rate) for block in decoder.blocks(stdin.read))
            return
        lead = lead.removeprefix(b"\0")
        while lead and not lead.startswith(b"RIFF"):
            size = min(int.from_bytes(lead[4:8], "little"), LARGEST_CHUNK)
            exactly(stdin.read, size + 8 - len(lead))
            lead = exactly(stdin.read, 9).removeprefix(b"\0")


def pipe_pieces(form: PcmFormat | None, on_stall: Callable[[], None]) -> Pieces:
    """WAV, unless the format of raw samples is given."""
    if os.isatty(STDIN):
        raise HypeeError("it is a terminal; pipe audio into it")
    stdin, is_empty = _Stdin(on_stall), True
    for piece in _wav_pieces(stdin) if form is None else _raw_pieces(stdin, form):
        is_empty &= not len(piece.samples)
        yield piece
    if is_empty:
        raise HypeeError("it holds no audio")


def _raw_pieces(stdin: _Stdin, form: PcmFormat) -> Pieces:
    decoder, lead = PcmDecoder(form), exactly(stdin.read, 12)
    if lead.startswith(b"RIFF") and lead.endswith(b"WAVE"):
        raise HypeeError("it is WAV, which states its own format; leave out --rate")
    yield Piece(decoder.decode(lead), form.rate)
    yield from (Piece(block, form.rate) for block in decoder.blocks(stdin.read))
