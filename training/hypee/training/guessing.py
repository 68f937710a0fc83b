"""Targets for sounds that have no labels, from a teacher's AudioSet scores.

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

HINTS = (0.03, 0.4)  # the range of the teacher's scores from which a label may be true
LEAST_SURE, SURE_SPAN = 0.15, 0.35  # from where, and over how much, the lower bound rises to 1
VETO = 0.2  # of a label's hint: below it, the teacher hears nothing of the label


class Guesser:
    def __init__(
        self, recipe: Recipe, labels: list[str], classes: list[str], sample: Batch
    ) -> None:
        """`classes` are the teacher's. The labelled examples of `sample` show how well it hears."""
        if unknown := {name for names in recipe.audioset.values() for name in names} - {*classes}:
            raise HypeeError(f"audioset names '{min(unknown)}', but the teacher has no such class")
        named = [[classes.index(n) for n in recipe.audioset.get(label, ())] for label in labels]
        # Filled up with a class after the last, which always scores 0.
        width = 1 + max(map(len, named))
        self._members = torch.tensor([row + [len(classes)] * (width - len(row)) for row in named])
        self._is_polyphonic = recipe.polyphonic
        self._is_vetted = torch.tensor([label in recipe.teaching.vetted for label in labels])
        context = recipe.tiling.context
        hops = torch.arange(2 * context - 1)
        self._hears_window = torch.stack([hops < context * 3 // 2 - 1, hops >= context // 2], -1)
        # A label's hint is the score that the teacher reaches as often as the label is there.
        assert sample.taught
        targets = sample.targets[:, context - 1, : len(labels)]
        told = self._told(sample.taught.scores)[:, context - 1].nan_to_num()
        ranked = told.masked_fill(targets.isnan(), 0).sort(0, descending=True).values
        places = ((targets > 0.5).sum(0, keepdim=True) - 1).clamp(min=0)
        self._hints = ranked.gather(0, places)[0].clamp(*HINTS)

    def _told(self, scores: Tensor) -> Tensor:
        """From [examples, windows, classes] to [examples, hops, labels]."""
        padded = torch.nn.functional.pad(scores, (0, 1))
        by_window = padded[:, :, self._members.to(scores.device)].amax(-1)
        return (by_window[:, None] * self._hears_window.to(scores.device)[..., None]).amax(2)

    def completed(self, targets: Tensor, taught: Taught, logits: Tensor) -> Tensor:
        """With targets for unlabelled examples, and none where a vetted label cannot be heard."""
        told, logits, count = self._told(taught.scores), logits.detach(), len(self._hints)
        hints = self._hints.to(told.device)
        most = (told / hints).clamp(max=1)
        least = ((told - hints.clamp(min=LEAST_SURE)) / SURE_SPAN).clamp(0, 1)
        is_doubted = (targets[..., :count] > 0) & (most < VETO) & self._is_vetted.to(told.device)

        # A bent sound may still be what it was. If bent but little, it has become nothing else.
        inherited = taught.inherited[:, None, :count]
        freedom = (1 - taught.likeness[:, None, None]).maximum(inherited)
        most, least = (most * freedom).maximum(inherited), least * freedom
        logits = with_unknown(logits) if self._is_polyphonic else logits
        labels = logits.softmax(-1)[..., :count].clamp(least, most)
        rest = (1 - labels.sum(-1, keepdim=True)).relu()
        guesses = torch.cat([labels, rest * logits[..., count:].softmax(-1)[..., :1]], -1)
        vetted = targets.masked_fill(is_doubted.any(-1, keepdim=True), torch.nan)
        return torch.where(targets.isnan(), guesses, vetted)
