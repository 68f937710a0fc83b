"""A batch's loss, from its labels and from whatever else teaches the network."""

import torch
from torch import Tensor

from hypee.export.interface import ExitOutput
from hypee.export.scores import scores_of
from hypee.training.coarse import CoarseLabels
from hypee.training.data.batches import Batch
from hypee.training.guessing import Guesser
from hypee.training.losses import hop_losses, hop_weights, teaching_loss
from hypee.training.network import Network
from hypee.training.recipe import Recipe


class Objective:
    """`master` is a stored network with the same labels, whose last exit is distilled."""

    def __init__(
        self, recipe: Recipe, coarse: CoarseLabels, master: Network | None, guesser: Guesser | None
    ) -> None:
        self._recipe, self._coarse, self._master, self._guesser = recipe, coarse, master, guesser

    def targets(self, outputs: list[ExitOutput], batch: Batch) -> Tensor:
        targets = self._coarse.leaf_targets(batch.targets, outputs[-1].logits)
        if self._guesser and batch.taught:
            targets = self._guesser.completed(targets, batch.taught, outputs[-1].logits)
        if self._master is None:
            return targets
        with torch.no_grad():
            (answer,) = self._master.to(targets.device)(batch.tiles, last_only=True)
        told = scores_of(answer.logits, self._recipe.activation)
        return torch.where(targets.isnan(), told, targets.lerp(told, self._recipe.loss.distilled))

    def __call__(self, outputs: list[ExitOutput], batch: Batch, targets: Tensor) -> Tensor:
        recipe = self._recipe
        losses = hop_losses(outputs, targets, recipe)
        losses = (losses + self._coarse.tree_losses(outputs, batch.targets)).mean(0)
        if recipe.task != "events":
            return losses.mean()
        loss = losses @ hop_weights(recipe.tiling.context).to(losses.device)
        if batch.taught is None:
            return loss
        return loss + teaching_loss(outputs, batch.taught, recipe.teaching)
