"""Whether a source's samples change, as those of a working microphone do."""

import math

from hypee.sources.pieces import STALL_SECONDS, Piece

FAINTEST_CHANGE = 2**-20  # -120 dBFS: less than any microphone's noise, and more than a codec's
LONGEST_PAUSE_SECONDS = 10.0


class Pulse:
    def __init__(self) -> None:
        self.is_alive: bool | None = None  # None until it is known
        self._low, self._high, self._flat_seconds = math.inf, -math.inf, 0.0

    def take(self, piece: Piece) -> None:
        if not len(samples := piece.samples):
            return
        self._low = min(self._low, float(samples.min()))
        self._high = max(self._high, float(samples.max()))
        if self._high - self._low > FAINTEST_CHANGE:
            self._low, self._high, self._flat_seconds = math.inf, -math.inf, 0.0
            self.is_alive = True
            return
        self._flat_seconds += len(samples) / piece.rate
        if self._flat_seconds >= (LONGEST_PAUSE_SECONDS if self.is_alive else STALL_SECONDS):
            self.is_alive = False
