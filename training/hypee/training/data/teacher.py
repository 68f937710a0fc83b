"""YAMNet as a teacher: what it learned from AudioSet, as targets for features and for scores."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hypee.arrays import Floats
from hypee.errors import HypeeError
from hypee.training.published.reading import read_published
from hypee.training.recipe import FrontEnd
from hypee.training.wishes import Wishes

WINDOWS = 2  # the first and the last of an example
BATCH = 32  # windows; smaller batches spend half of their time laying out the weights


class Teacher:
    def __init__(self, path: Path) -> None:
        self.network = read_published(path, Wishes({}), with_head=True).requires_grad_(False)
        if self.network.recipe.network.backbone != "yamnet":
            raise HypeeError(f"{path}: the teacher must be YAMNet")
        self.width = self.network.stages[0].features.width

    def windows(self, examples: Floats, heard_by: FrontEnd | None = None) -> Tensor:
        """From [examples, samples] to spectrograms, [examples * WINDOWS, 1, bands, frames]."""
        front_end = (heard_by or self.network.recipe.front_end).build()
        length = front_end.samples_in(self.network.recipe.tiling.frames)
        ends = np.stack([examples[:, :length], examples[:, -length:]], axis=1)
        return torch.from_numpy(front_end.log_mel(ends.reshape(-1, length)))[:, None]

    def embed(self, examples: Floats) -> Floats:
        """[examples, WINDOWS, width]"""
        batches = torch.split(self.windows(examples), BATCH)
        parts = [self.network.stages[0](batch)[0] for batch in batches]
        return torch.cat(parts).reshape(-1, WINDOWS, self.width).numpy()

    def scores(self, embeddings: Tensor) -> Tensor:
        logits: Tensor = self.network.heads[0](embeddings)[1]
        return logits.sigmoid()


class Components:
    """An embedding's main components, half whitened, with a variance of 1.

    They are those of its roots, which keep weak units in play.
    """

    def __init__(self, embeddings: Tensor, size: int) -> None:
        roots = embeddings.sqrt().double()
        variances, axes = torch.linalg.eigh(roots.T.cov())
        axes = axes[:, -size:] / (variances[-size:] + 1e-6) ** 0.25
        axes *= axes.sum(0).sign()  # the same on every machine, for a run that is resumed
        self._mean = roots.mean(0).float()
        self._axes = (axes / ((roots - self._mean) @ axes).std()).float()

    def __call__(self, embeddings: Tensor) -> Tensor:
        components: Tensor = (embeddings.sqrt() - self._mean) @ self._axes
        return components
