"""Targets for natural recordings, which have no labels, from a teacher's AudioSet scores.

The teacher's scores are low for many true sounds, so they only set bounds. A label must score
high where the teacher is sure of it, and low where the teacher hears nothing of it. In between,
the network's own answer stands.
"""

import torch
from torch import Tensor

from hypee.errors import HypeeError
from hypee.export.scores import with_unknown
from hypee.training.data.batches import Batch, Taught
from hypee.training.recipe import Recipe

SURE = (0.4, 0.8)  # the teacher's scores between which the lower bound rises from 0 to 1
HIGHEST_HINT = 0.35
VETO = 0.15  # of a label's hint: below it, the teacher hears nothing of the label


class Guesser:
    def __init__(
        self, recipe: Recipe, labels: list[str], classes: list[str], sample: Batch
    ) -> None:
        """`classes` are the teacher's. The labelled examples of `sample` show how well it hears."""
        if unknown := {name for names in recipe.audioset.values() for name in names} - {*classes}:
            raise HypeeError(f"audioset names '{min(unknown)}', but the teacher has no such class")
        named = [[name in recipe.audioset.get(label, ()) for name in classes] for label in labels]
        self._members, self._is_polyphonic = torch.tensor(named), recipe.polyphonic
        self._is_vetted = torch.tensor([label in recipe.teaching.vetted for label in labels])
        context = recipe.tiling.context
        hops = torch.arange(2 * context - 1)
        self._hears_window = torch.stack([hops < context * 3 // 2 - 1, hops >= context // 2], -1)
        # A label's hint is half of the teacher's usual score for it. From there on, it may be true.
        assert sample.taught
        is_present = sample.targets[:, context - 1, : len(labels)] > 0.5
        told = self._told(sample.taught.scores)[:, context - 1]
        usual = told.masked_fill(~is_present, torch.nan).nanmedian(0).values.nan_to_num(1)
        self._hints = (usual / 2).clamp(1e-6, HIGHEST_HINT)

    def _told(self, scores: Tensor) -> Tensor:
        """From [examples, windows, classes] to [examples, hops, labels]."""
        by_window = (scores[:, :, None] * self._members.to(scores.device)).amax(-1)
        return (by_window[:, None] * self._hears_window.to(scores.device)[..., None]).amax(2)

    def completed(self, targets: Tensor, taught: Taught, logits: Tensor) -> Tensor:
        """With targets for natural examples, and none where a vetted label is not to be heard."""
        told, logits, count = self._told(taught.scores), logits.detach(), len(self._hints)
        most = (told / self._hints.to(told.device)).clamp(max=1)
        least = ((told - SURE[0]) / (SURE[1] - SURE[0])).clamp(0, 1)
        logits = with_unknown(logits) if self._is_polyphonic else logits
        labels = logits.softmax(-1)[..., :count].clamp(least, most)
        rest = (1 - labels.sum(-1, keepdim=True)).relu()
        guesses = torch.cat([labels, rest * logits[..., count:].softmax(-1)[..., :1]], -1)
        is_doubted = (targets[..., :count] > 0) & (most < VETO) & self._is_vetted.to(told.device)
        targets = targets.masked_fill(is_doubted.any(-1, keepdim=True), torch.nan)
        return torch.where(taught.is_natural[:, None, None], guesses, targets)
