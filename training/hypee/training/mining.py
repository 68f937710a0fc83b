"""Has the network hear again the scenes in which it raised a false alarm."""

import numpy as np
import torch
from torch import Tensor

from hypee.export.scores import scores_of
from hypee.training.data.batches import Batch
from hypee.training.data.scene_bank import SceneBank
from hypee.training.recipe import Recipe

KEPT = 8192  # of the latest false alarms
ALARM_SCORE, ABSENT_TARGET = 0.25, 0.05


class Miner:
    def __init__(self, bank: SceneBank, recipe: Recipe, rows: Tensor | None) -> None:
        """`rows` are the scenes that a resumed run had found."""
        self._bank, self._recipe = bank, recipe
        self.rows = torch.zeros(0, dtype=torch.long) if rows is None else rows

    def extended(self, batch: Batch, rng: np.random.Generator) -> Batch:
        count = round(self._recipe.teaching.mined * len(batch.tiles))
        if not count or not len(self.rows):
            return batch
        again = self._bank.take(rng.choice(self.rows.numpy(), count))
        return batch.joined(self._bank.vary(again, rng))

    def note(self, batch: Batch, logits: Tensor, targets: Tensor) -> None:
        """A false alarm names a label that the scene does not hold."""
        assert batch.taught
        whole = self._recipe.tiling.context - 1  # the hop that hears every tile
        scores = scores_of(logits[:, whole], self._recipe.activation)[:, :-1]
        is_false = ((scores > ALARM_SCORE) & (targets[:, whole, :-1] < ABSENT_TARGET)).any(1)
        rows = batch.taught.rows[is_false & (batch.taught.rows >= 0)].cpu()
        self.rows = torch.cat([self.rows, rows[~torch.isin(rows, self.rows)]])[-KEPT:]
