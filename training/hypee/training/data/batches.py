"""What a training step is fed."""

from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from hypee.arrays import Floats
from hypee.training.data.effects import Random


class Batch(NamedTuple):
    tiles: Tensor  # [examples, tiles, 1, bands, frames]
    targets: Tensor  # [examples, hops or steps, classes]; NaN for an example with no label
    lessons: Tensor | None = None  # [examples, halves, size] from a teacher; NaN where it has none


class Feeder(Protocol):
    def batch(self, step: int, size: int, rng: Random) -> Batch: ...

    def vary(self, batch: Batch, rng: Random) -> Batch: ...


def as_batch(spectrograms: Floats, context: int, targets: Floats) -> Batch:
    tiles = np.stack(np.split(spectrograms, context, axis=-1), axis=1)[:, :, None]
    return Batch(torch.from_numpy(tiles), torch.from_numpy(targets))


def flatten_some(spectrogram: Floats, rng: Random) -> None:
    """Flatten a few neighbouring rows, so that no label leans on one of them."""
    width = rng.integers(1, len(spectrogram) // 6 + 2)
    first = rng.integers(len(spectrogram) - width + 1)
    spectrogram[first : first + width] = spectrogram[first : first + width].mean()
