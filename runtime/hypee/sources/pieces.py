"""What a live source gives."""

from collections.abc import Callable, Generator
from typing import NamedTuple

from hypee.arrays import Floats

PIECE_SECONDS = 0.24  # each waking costs more CPU than a hop does, but longer ones delay events
STALL_SECONDS = 5.0


def no_audio_for(seconds: float = STALL_SECONDS) -> str:
    return f"no audio for {seconds:g} s"


class Piece(NamedTuple):
    samples: Floats
    rate: int
    lost_seconds: float = 0.0  # of the audio just before it
    resumes: bool = False  # whether it follows on from what an earlier connection gave


Pieces = Generator[Piece, None, None]


class InterruptionError(Exception):
    """The source is gone for now, and may come back."""


class BreakError(InterruptionError):
    """The server keeps its audio, so that a new connection may go on where this one broke off."""


class RefusalError(InterruptionError):
    """If the source never worked, it was named wrongly, and trying again is of no use."""


class Source(NamedTuple):
    name: str
    # The pieces end only if there is no more to give. It takes what to call if it has to wait.
    connect: Callable[[Callable[[], None]], Pieces]
    can_wait: bool = False  # whether a pause, on either side, loses no audio
