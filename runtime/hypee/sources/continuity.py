"""What a stream really lost, and what it sends twice."""

import time
import zlib
from array import array
from collections import deque
from typing import Any

import av

from hypee.sources.pieces import InterruptionError, Piece, Pieces

JITTER_SECONDS = 0.25  # audio that is this late is not lost
CATCHING_UP_SECONDS = 1.0
RECENT_PIECES = 256  # a minute, in which two clocks do not drift far apart
RECENT_PACKETS = 2**16  # more than any live playlist reaches back


def checked_by_clock(pieces: Pieces) -> Pieces:
    """Cameras' time stamps jump and run fast, so a gap counts as far as the local clock shows it.

    The lag is the time by that clock less the audio so far. A loss raises it for good, whereas
    audio that was only held up brings it down again.
    """
    lags, held = deque[float](maxlen=RECENT_PIECES), list[Piece]()
    seconds = usual_lag = lost = deadline = 0.0

    def released(lost: float) -> list[Piece]:
        claimed = sum(piece.lost_seconds for piece in held)
        longest = max(held, key=lambda piece: piece.lost_seconds, default=None)
        return [p._replace(lost_seconds=min(lost, claimed) * (p is longest)) for p in held]

    try:
        for piece in pieces:
            seconds += len(piece.samples) / piece.rate
            now = time.monotonic()
            if piece.lost_seconds and not held:
                usual_lag = min(lags, default=now - seconds)
                lost, deadline = float("inf"), now + CATCHING_UP_SECONDS
            lags.append(now - seconds)
            if not piece.lost_seconds and not held:
                yield piece
                continue
            held.append(piece)
            lost = min(lost, now - seconds - usual_lag)
            if lost <= JITTER_SECONDS:
                yield from released(0.0)
                held.clear()
            elif now >= deadline:
                yield from released(lost)
                held.clear()
                lags = deque([usual_lag + lost], RECENT_PIECES)
    except InterruptionError:
        yield from released(lost)
        raise
    yield from released(lost)


class History:
    """The packets that were heard of a file or a playlist, which a new connection sends again."""

    def __init__(self) -> None:
        self._marks, self._is_whole, self._skips_to_last = array("I"), True, False
        self._next: int | None = None  # where in it the connection is
        self.resumes = False  # whether the connection has passed all that was heard

    def rewind(self, *, is_finite: bool, is_playlist: bool) -> None:
        """A playlist that has ended is sent from its start, which may never have been heard."""
        self._is_whole, self._skips_to_last = is_finite, is_finite and is_playlist
        self._next, self.resumes = None, bool(self._marks)

    def forget(self) -> None:
        self._marks, self._next, self.resumes = array("I"), 0, False

    @property
    def is_through(self) -> bool:
        return self._next == len(self._marks)

    def is_new(self, packet: "av.Packet[Any]") -> bool:
        marks, mark = self._marks, zlib.crc32(packet, (packet.pts or 0) % 2**32)
        if self._next is None:
            if self._skips_to_last and marks:
                self._next = len(marks) if mark == marks[-1] else None
                return False
            self._next = marks.index(mark) if mark in marks else 0
        if self._next < len(marks):
            if marks[self._next] == mark:
                self._next += 1
                return False
            # It is other audio from here on, unless the last packet was only cut short.
            self.resumes &= 0 < self._next == len(marks) - 1
            del marks[self._next :]
        if not self._is_whole and len(marks) >= 2 * RECENT_PACKETS:
            del marks[:RECENT_PACKETS]
        marks.append(mark)
        self._next = len(marks)
        return True
