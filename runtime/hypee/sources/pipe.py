"""Standard input."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing

from hypee.errors import HypeeError
from hypee.sources.headers import WAV_HEADER
from hypee.sources.pcm import HEADER_LEAD, READ_SIZE, ByteStream, PcmDecoder, PcmFormat, wav_pieces
from hypee.sources.pieces import PIECE_SECONDS, STALL_SECONDS, Pieces
from hypee.sources.selection import EVERYTHING, Selection

STDIN = 0
SMALL_READ = 4096  # bytes


class _Stdin:
    """A thread watches for a read that does not return, since Windows cannot select on a pipe."""

    def __init__(self, on_stall: Callable[[], None]) -> None:
        self._on_stall, self._is_trickling, self._closed = on_stall, False, threading.Event()
        self._waiting_since: float | None = None
        threading.Thread(target=self._watch, daemon=True).start()

    def receive(self) -> bytes:
        if self._is_trickling:  # waking for every few milliseconds would cost more than detecting
            time.sleep(PIECE_SECONDS / 2)
        self._waiting_since = time.monotonic()
        data = os.read(STDIN, READ_SIZE)
        self._waiting_since, self._is_trickling = None, len(data) < SMALL_READ
        return data

    def _watch(self) -> None:
        patience, told = STALL_SECONDS, None
        while not self._closed.wait(patience):
            since, patience = self._waiting_since, STALL_SECONDS
            if since is not None and since != told:
                if (left := since + STALL_SECONDS - time.monotonic()) > 0:
                    patience = left
                else:
                    told = since
                    self._on_stall()

    def close(self) -> None:
        self._closed.set()


def pipe_pieces(
    form: PcmFormat | None, on_stall: Callable[[], None], selection: Selection = EVERYTHING
) -> Pieces:
    """WAV, unless the format of raw samples is given."""
    if os.isatty(STDIN):
        raise HypeeError("it is a terminal; pipe audio into it")
    selection.check_single_track()
    with closing(_Stdin(on_stall)) as stdin:
        stream, is_empty = ByteStream(stdin.receive), True
        if form is None:
            pieces = wav_pieces(stream, selection.channel)
        else:
            pieces = PcmDecoder(form, selection.channel).pieces(stream.read)
            if WAV_HEADER.match(stream.peek(HEADER_LEAD)):
                raise HypeeError("it is WAV, which states its own format; leave out --rate")
        for piece in pieces:
            is_empty &= not len(piece.samples)
            yield piece
    if is_empty:
        raise HypeeError("it holds no audio")
