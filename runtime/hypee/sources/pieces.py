"""What a live source gives."""

from collections.abc import Callable, Generator
from typing import NamedTuple

from hypee.arrays import Floats

PIECE_SECONDS = 0.24  # each waking costs more CPU than a hop does, but longer ones delay events
STALL_SECONDS = 5.0


class Piece(NamedTuple):
    samples: Floats
    rate: int
    lost_seconds: float = 0.0  # of the audio just before it


Pieces = Generator[Piece, None, None]


class InterruptionError(Exception):
    """The source is gone for now, and may come back."""


class RefusalError(InterruptionError):
    """If the source never worked, it was named wrongly, and trying again is of no use."""


class Source(NamedTuple):
    name: str
    # The pieces end only if there is no more to give. It takes what to call if it has to wait.
    connect: Callable[[Callable[[], None]], Pieces]
    can_wait: bool = False  # whether a pause, on either side, loses no audio
