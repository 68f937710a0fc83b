"""Which part of a source's sound is heard."""

from typing import NamedTuple

import numpy as np

from hypee import _core
from hypee.arrays import Floats
from hypee.errors import HypeeError
from hypee.samples import Frames


class Selection(NamedTuple):
    """Both count from 1. Without them, it is all channels of the default track."""

    track: int | None = None
    channel: int | None = None

    def check_single_track(self) -> None:
        if self.track not in (None, 1):
            raise HypeeError(lacking("track", self.track, 1))


EVERYTHING = Selection()


def lacking(part: str, number: object, count: int) -> str:
    return f"there is no {part} {number}: it has {count} {part}{'s' * (count != 1)}"


class Mixer:
    """Makes mono floats of one stream's [frames, channels]: of all channels, or of one."""

    def __init__(self, channel: int | None) -> None:
        self._channel, self._downmix = channel, _core.Downmix()

    def check(self, channels: int) -> None:
        if self._channel is not None and self._channel > channels:
            raise HypeeError(lacking("channel", self._channel, channels))

    def mix(self, frames: Frames) -> Floats:
        if self._channel is not None:
            self.check(frames.shape[1])
            frames = np.ascontiguousarray(frames[:, self._channel - 1])
        return self._downmix.mix(frames)
