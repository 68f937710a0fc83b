"""The training objective: classification, entailment, and the term that teaches the radius."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from hypee.export.interface import ExitOutput
from hypee.training import lorentz
from hypee.training.recipe import Recipe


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


def scores_of(logits: Tensor, is_softmax: bool) -> Tensor:
    return logits.detach().softmax(-1) if is_softmax else logits.detach().sigmoid()


def radius_error(points: Tensor, scores: Tensor, index: int, curvature: float) -> Tensor:
    """Surer and deeper answers belong farther out. The low floor keeps an unsure cone wide."""
    target = 0.2 + 0.2 * index + 3 * scores.amax(-1)
    return (lorentz.radius(points, curvature) - target).square()


def _classification(logits: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
    if not recipe.is_softmax:
        return binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(-1)
    smoothing = recipe.loss.label_smoothing
    return cross_entropy(logits.mT, targets.mT, reduction="none", label_smoothing=smoothing)


def hop_losses(outputs: list[ExitOutput], targets: Tensor, recipe: Recipe) -> Tensor:
    """The loss of each hop, [examples, hops]. `outputs` are of the deepest exits."""
    shape, loss = recipe.network, recipe.loss
    first = len(shape.exits) - len(outputs)
    if shape.last:  # a tagger's own answers are the targets of its new exits
        outputs, targets = outputs[:-1], scores_of(outputs[-1].logits, recipe.is_softmax)
    terms = [_classification(output.logits, targets, recipe) for output in outputs]
    if shape.geometry == "lorentz":
        for index, (points, logits) in enumerate(outputs, start=first):
            scores = scores_of(logits, recipe.is_softmax)
            terms.append(loss.radius * radius_error(points, scores, index, shape.curvature))
        for parent, child in pairwise(outputs):
            terms.append(loss.entailment * entailment(parent.points, child.points, shape.curvature))
    return torch.stack(terms).sum(0)


def batch_loss(outputs: list[ExitOutput], targets: Tensor, recipe: Recipe) -> Tensor:
    losses = hop_losses(outputs, targets, recipe).mean(0)
    if recipe.task != "events":
        return losses.mean()
    return losses @ hop_weights(recipe.tiling.context).to(losses.device)
