"""What a training step is fed."""

from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from hypee.arrays import Floats
from hypee.training.data.effects import Random


class Taught(NamedTuple):
    """What the teacher made of each example's first and last window; NaN if it did not listen."""

    components: Tensor  # [examples, windows, size], of its embedding
    scores: Tensor  # [examples, windows, classes]
    rows: Tensor  # [examples]: where each is kept, or -1 if it was improvised
    inherited: Tensor  # [examples, labels]: those of the scenes that it was improvised from
    likeness: Tensor  # [examples]: how much it is still like those scenes, from 0 to 1


class Batch(NamedTuple):
    tiles: Tensor  # [examples, tiles, 1, bands, frames]
    targets: Tensor  # [examples, hops or steps, classes]; NaN for an example with no label
    taught: Taught | None = None

    def to(self, device: torch.device) -> "Batch":
        taught = self.taught and Taught._make(part.to(device) for part in self.taught)
        return Batch(self.tiles.to(device), self.targets.to(device), taught)

    def joined(self, other: "Batch") -> "Batch":
        """Of two that are taught."""
        assert self.taught
        assert other.taught
        taught = Taught._make(map(torch.cat, zip(self.taught, other.taught, strict=True)))
        tiles, targets = map(torch.cat, zip(self[:2], other[:2], strict=True))
        return Batch(tiles, targets, taught)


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
