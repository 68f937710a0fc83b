"""The training objective: classification, entailment, and the term that teaches the radius."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from hypee.export.interface import ExitOutput
from hypee.training import lorentz
from hypee.training.recipe import Loss


def hop_weights(context: int) -> Tensor:
    """Weights for the hops of one context's tiles, summing to 1.

    The hop that hears them all counts most. The others are the start and the end of a stream.
    """
    tiles_heard = context - torch.arange(1 - context, context).abs()
    return tiles_heard**3 / (tiles_heard**3).sum()


def entailment(parent: Tensor, child: Tensor, curvature: float) -> Tensor:
    """By what angle the deeper exit's point lies outside the shallower exit's cone."""
    angle = lorentz.exterior_angle(parent, child, curvature)
    return (angle - lorentz.half_aperture(parent, curvature)).relu()


def radius_error(output: ExitOutput, index: int, curvature: float) -> Tensor:
    """Surer and deeper answers belong farther out. The low floor keeps an unsure cone wide."""
    top_score = output.logits.detach().softmax(-1).amax(-1)
    target = 0.2 + 0.2 * index + 3 * top_score
    return (lorentz.radius(output.points, curvature) - target).square()


def hop_losses(outputs: list[ExitOutput], targets: Tensor, loss: Loss, curvature: float) -> Tensor:
    """The loss of each hop, [examples, hops]."""
    targets = targets.transpose(1, 2)
    total = torch.zeros(())
    for index, output in enumerate(outputs):
        logits = output.logits.transpose(1, 2)
        total = total + loss.radius * radius_error(output, index, curvature)
        total = total + cross_entropy(
            logits, targets, reduction="none", label_smoothing=loss.label_smoothing
        )
    for parent, child in pairwise(outputs):
        total = total + loss.entailment * entailment(parent.points, child.points, curvature)
    return total
