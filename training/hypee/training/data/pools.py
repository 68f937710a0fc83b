"""Fair ways to draw sounds."""

import sys
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from hypee.arrays import Floats
from hypee.training.data.clip_cache import excerpt, open_samples
from hypee.training.data.effects import Random

T = TypeVar("T")
Variants = list[Path]  # in the cache, the original first


def fair_weights(groups: Sequence[Hashable]) -> list[float]:
    """They sum to 1, and a recording that was cut into many clips counts no more than any other."""
    sizes = Counter(groups)
    return [1 / len(sizes) / sizes[group] for group in groups]


class Lottery(Generic[T]):
    def __init__(self, items: Sequence[T], weights: Sequence[float]) -> None:
        self.items, self._edges = items, np.cumsum(weights)

    def __len__(self) -> int:
        return len(self.items)

    def draw(self, rng: Random) -> T:
        return self.items[int(self._edges.searchsorted(rng.random() * self._edges[-1]))]


class Pool(Lottery[Variants]):
    def sound(self, rng: Random, longest: int = sys.maxsize) -> Floats:
        """Half of the draws are originals: a phase vocoder leaves a trace of its own."""
        variants = self.draw(rng)
        is_original = len(variants) == 1 or rng.random() < 0.5
        path = variants[0 if is_original else rng.integers(1, len(variants))]
        return excerpt(open_samples(path), longest, rng)
