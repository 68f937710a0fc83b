"""Which part of a source's sound is heard."""

from numbers import Integral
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

    def of(self, frames: Frames) -> Frames:
        """Of samples that are one track."""
        self.check_single_track()
        if self.channel is None:
            return frames
        columns = frames[:, None] if frames.ndim == 1 else frames
        Mixer(self.channel).check(columns.shape[1])
        return columns[:, self.channel - 1]


EVERYTHING = Selection()


def selected(track: int | None, channel: int | None) -> Selection:
    for name, number in (("track", track), ("channel", channel)):
        if number is not None and not (isinstance(number, Integral) and number >= 1):
            raise HypeeError(f"{name} must be a whole number from 1, not {number!r}")
    return Selection(track, channel)


def lacking(part: str, number: object, count: int) -> str:
    return f"there is no {part} {number}: it has {count} {part}{'s' * (count != 1)}"


class Mixer:
    """Makes mono floats of one stream's [frames, channels]: of all channels, or of one."""

    def __init__(self, channel: int | None) -> None:
        self._channel, self._downmix = channel, _core.Downmix()

    def check(self, channels: int) -> None:
        if self._channel is not None and self._channel > channels:
            raise HypeeError(lacking("channel", self._channel, channels))

    def mix(self, frames: Frames, rate: int) -> Floats:
        if self._channel is not None:
            self.check(frames.shape[1])
            frames = np.ascontiguousarray(frames[:, self._channel - 1])
        return self._downmix.mix(frames, rate)
