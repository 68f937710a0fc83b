"""YAMNet as a teacher: what it learned from AudioSet, as targets for features and for scores."""

from pathlib import Path

import torch
from torch import Tensor, nn

from hypee.arrays import Floats
from hypee.errors import HypeeError
from hypee.training.published.reading import read_published
from hypee.training.recipe import FrontEnd
from hypee.training.wishes import Wishes

WINDOWS = 2  # the first and the last of an example
CPU_BATCH = 32  # windows; smaller batches spend half of their time laying out the weights


class Teacher:
    def __init__(self, path: Path) -> None:
        self.network = read_published(path, Wishes({}), with_head=True).requires_grad_(False)
        if self.network.recipe.network.backbone != "yamnet":
            raise HypeeError(f"{path}: the teacher must be YAMNet")
        self.width = self.network.stages[0].features.width

    def spectrograms(self, examples: Floats, heard_by: FrontEnd | None = None) -> Tensor:
        """From [examples, samples] to [examples, bands, frames]."""
        front_end = (heard_by or self.network.recipe.front_end).build()
        return torch.from_numpy(front_end.log_mel(examples))

    def windows(self, spectrograms: Tensor) -> Tensor:
        """[examples * WINDOWS, 1, bands, frames]"""
        frames = self.network.recipe.tiling.frames
        ends = torch.stack([spectrograms[..., :frames], spectrograms[..., -frames:]], 1)
        return ends.flatten(0, 1)[:, None]

    def embed(self, spectrograms: Tensor) -> Tensor:
        """[examples, WINDOWS, width]"""
        windows, stage = self.windows(spectrograms), self.network.stages[0]
        batches = torch.split(windows, CPU_BATCH) if windows.is_cpu else [windows]
        return torch.cat([stage(batch)[0] for batch in batches]).reshape(-1, WINDOWS, self.width)

    def scores(self, embeddings: Tensor) -> Tensor:
        logits: Tensor = self.network.heads[0](embeddings)[1]
        return logits.sigmoid()


class Components(nn.Module):
    """An embedding's main components, half whitened, with a variance of 1.

    They are those of its roots, which keep weak units in play.
    """

    def __init__(self, embeddings: Tensor, size: int) -> None:
        super().__init__()
        roots = embeddings.sqrt().double()
        variances, axes = torch.linalg.eigh(roots.T.cov())
        axes = axes[:, -size:] / (variances[-size:] + 1e-6) ** 0.25
        axes *= axes.sum(0).sign()  # the same on every machine, for a run that is resumed
        self._mean = nn.Buffer(roots.mean(0).float())
        self._axes = nn.Buffer((axes / ((roots - self._mean) @ axes).std()).float())

    def forward(self, embeddings: Tensor) -> Tensor:
        components: Tensor = (embeddings.sqrt() - self._mean) @ self._axes
        return components
