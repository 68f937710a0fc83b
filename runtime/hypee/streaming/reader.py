"""A thread that reads one live source, and connects again whenever it is lost."""

import gc
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from hypee.errors import HypeeError
from hypee.sources.pieces import (
    STALL_SECONDS,
    BreakError,
    InterruptionError,
    Piece,
    RefusalError,
    Source,
    no_audio_for,
)

# In seconds. The wait doubles until a connection is steady, but stays short while some audio comes.
FIRST_WAIT, LONGEST_FLAPPING_WAIT, LONGEST_WAIT, STEADY_SECONDS = 0.1, 1.0, 30.0, 3.0
MOST_WAITING_PIECES = 16


class Heard(NamedTuple):
    piece: Piece
    wall_time: float
    clock: float  # seconds since the source's first sample, at this piece's first; 0 if unknown


class Lost(NamedTuple):
    cause: str


class Ended(NamedTuple):
    error: Exception | None = None


News = Heard | Lost | Ended


class Reader(threading.Thread):
    """Whoever takes a `Heard` must release `room`."""

    def __init__(self, source: Source, post: Callable[[str, News], None], is_alone: bool) -> None:
        super().__init__(name=source.name, daemon=True)
        self.room, self._stopping = threading.Semaphore(MOST_WAITING_PIECES), threading.Event()
        self._source, self._post, self._is_alone = source, post, is_alone
        self._origin: float | None = None
        self._heard = 0.0  # seconds, on this connection
        self._is_lost = False
        self._untold: str | None = None  # why the last connection broke, while this one may resume

    def stop(self) -> None:
        self._stopping.set()
        self.room.release()

    def run(self) -> None:
        try:
            self._read_on()
        except (HypeeError, OSError, InterruptionError) as error:
            self._post(self.name, Ended(HypeeError(f"{self.name}: {error}")))
        except Exception as error:
            self._post(self.name, Ended(error))
        else:
            self._post(self.name, Ended())

    def _on_stall(self) -> None:
        if not self._is_lost:  # or it would hide the cause
            self._lose(no_audio_for())

    def _lose(self, cause: str) -> None:
        self._untold, self._is_lost = None, True
        self._post(self.name, Lost(cause))

    def _read_on(self) -> None:
        wait = FIRST_WAIT
        while True:
            began, self._heard = time.monotonic(), 0.0
            try:
                return self._read_once()
            except InterruptionError as error:
                if isinstance(error, RefusalError) and self._is_alone and self._origin is None:
                    raise
                can_resume = isinstance(error, BreakError)
                if can_resume and self._heard:
                    self._untold = str(error)
                else:
                    self._lose(str(error))
            gc.collect()  # PyAV's objects form cycles, around buffers that Python does not count
            # A camera that answers and sends nothing may only be waiting for a sound.
            took = time.monotonic() - began
            is_there = self._heard or took >= STALL_SECONDS
            longest = LONGEST_FLAPPING_WAIT if is_there else LONGEST_WAIT
            wait = FIRST_WAIT if self._heard >= STEADY_SECONDS else min(2 * wait, longest)
            # A server that sent audio ahead of time has nothing new until that time has passed.
            ahead = 0.0 if can_resume else self._heard - took
            if self._stopping.wait(min(max(wait, ahead), LONGEST_WAIT)):
                return

    def _read_once(self) -> None:
        with closing(self._source.connect(self._on_stall)) as pieces:
            for piece in pieces:
                seconds = len(piece.samples) / piece.rate
                began, wall_time = time.monotonic() - seconds, time.time()
                self._origin = began if self._origin is None else self._origin
                self._heard += seconds
                if self._untold and not piece.resumes:
                    self._lose(self._untold)
                self._untold, self._is_lost = None, False
                self.room.acquire()
                clock = 0.0 if self._source.can_wait or piece.resumes else began - self._origin
                self._post(self.name, Heard(piece, wall_time, clock))
                if self._stopping.is_set():
                    return
