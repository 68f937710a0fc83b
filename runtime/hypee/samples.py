"""From the arrays that callers hold to mono float samples at a model's rate."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hypee import _core
from hypee.arrays import Floats
from hypee.errors import HypeeError, blaming

LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
# More is far likelier to be a short chunk with its channels first.
MOST_CHANNELS = 32
SCALE_PROBES = 10_000
# Long input is converted in pieces of this many samples, so that it needs no second copy.
BLOCK_SAMPLES = 1 << 16
INTEGER_TYPES = ("u1", "i1", "i2", "i4")

Frames = NDArray[Any]  # [frames] or [frames, channels]


def check_rate(rate: float) -> int:
    if not (isinstance(rate, Real) and LOWEST_RATE <= rate <= HIGHEST_RATE and rate == int(rate)):
        raise HypeeError(
            f"the sample rate must be a whole number from {LOWEST_RATE} to {HIGHEST_RATE} Hz, "
            f"not {rate!r}"
        )
    return int(rate)


def as_frames(samples: ArrayLike) -> Frames:
    if type(samples) is np.ndarray and samples.ndim == 1 and samples.dtype.kind == "f":
        return samples  # live chunks come often enough for the checks below to count
    if isinstance(samples, bytes | bytearray) or getattr(samples, "format", None) == "B":
        raise HypeeError("raw bytes do not say how they hold samples; see numpy.frombuffer")
    with blaming("samples", ValueError):
        frames = np.asarray(samples)
    if frames.dtype.kind != "f" and frames.dtype.str[1:] not in INTEGER_TYPES:
        raise HypeeError(
            "samples must be floats from -1 to 1, or int16, int32, int8 or uint8, "
            f"not {frames.dtype}"
        )
    if frames.ndim != 1 and not (frames.ndim == 2 and 0 < frames.shape[1] <= MOST_CHANNELS):
        raise HypeeError(
            f"samples must be [frames] or [frames, channels], with at most {MOST_CHANNELS} "
            f"channels, not {list(frames.shape)}; transpose an array that has channels first"
        )
    return frames


def check_scale(frames: Frames) -> None:
    """Refuse floats on an integer's scale, which averaging int16 channels gives."""
    if frames.dtype.kind == "f" and frames.size:
        sizes = np.abs(frames[:: len(frames) // SCALE_PROBES + 1])
        if np.mean(np.isfinite(sizes) & (sizes > 16)) > 0.1:
            raise HypeeError("float samples must run from -1 to 1; divide int16 values by 32768")


def _plain(frames: Frames) -> Frames:
    """In a type and an order that the core reads."""
    native = frames.dtype.str[1:]
    native = native if native in (*INTEGER_TYPES, "f4") else "f8"
    return np.require(frames, native, ["C", "A"]).view(native)


class Converter:
    """Converts one stream after another. `finish` ends a stream."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        self._resampler, self._ratio, self.downmix = None, from_rate / to_rate, _core.Downmix()
        self._rate = from_rate
        if from_rate != to_rate:
            import soxr  # here, since most streams never need its memory

            self._resampler = soxr.ResampleStream(from_rate, to_rate, 1, "float32")

    def convert(self, frames: Frames) -> Iterator[Floats]:
        step = BLOCK_SAMPLES if frames.ndim == 1 else BLOCK_SAMPLES // frames.shape[1]
        for start in range(0, len(frames), step):
            block = frames[start : start + step]
            # The core cleans samples too, but a NaN would poison the resampler before that.
            if block.ndim == 2 or self._resampler or block.dtype != np.float32:
                block = self.downmix.mix(_plain(block), self._rate)
            yield self._resampler.resample_chunk(block) if self._resampler else block

    def frames_for(self, samples: int) -> int:
        """The fewest frames that could give that many more samples."""
        if not self._resampler:
            return samples
        return max(0, int((samples - self._resampler.delay() - 1) * self._ratio))

    def finish(self) -> Floats:
        """The samples that the resampler still holds."""
        rest: Floats = np.zeros(0, np.float32)
        self.downmix.reset()
        if self._resampler:
            rest = self._resampler.resample_chunk(rest, last=True)
            self._resampler.clear()
        return rest
