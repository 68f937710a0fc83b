"""Loss terms: classification, entailment between exits, the radius and a teacher's lessons."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from hypee.export.interface import ExitOutput
from hypee.export.scores import scores_of, with_unknown
from hypee.training import lorentz
from hypee.training.data.batches import Taught
from hypee.training.recipe import Recipe, Teaching

ABSENT_LOGIT = -6  # where the guess at a teacher's class starts, as most are absent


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


def radius_error(points: Tensor, scores: Tensor, index: int, curvature: float) -> Tensor:
    """Surer and deeper answers belong farther out. The low floor keeps an unsure cone wide."""
    target = 0.2 + 0.2 * index + 3 * scores.amax(-1)
    return (lorentz.radius(points, curvature) - target).square()


def _classification(logits: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
    if not recipe.is_softmax:
        return binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(-1)
    overlap: Tensor | float = 0.0
    if recipe.polyphonic:
        total = targets.sum(-1, keepdim=True)
        second = (total[..., 0] - 1).clamp(0, 1)
        overlap = binary_cross_entropy_with_logits(logits[..., -1], second, reduction="none")
        logits = with_unknown(logits)
        targets = torch.cat([targets, (1 - total).relu()], -1) / total.clamp(min=1)
    smoothing = recipe.loss.label_smoothing
    return overlap + cross_entropy(
        logits.mT, targets.mT, reduction="none", label_smoothing=smoothing
    )


def teaching_loss(outputs: list[ExitOutput], taught: Taught, teaching: Teaching) -> Tensor:
    """The first exit counts half, as it has too few features to follow."""
    is_taught = ~taught.components[..., 0].isnan()
    components, scores = taught.components[is_taught], taught.scores[is_taught]
    errors = []
    for guess in (o.recital[is_taught] for o in outputs if o.recital is not None):
        error = teaching.weight * (guess[:, : teaching.size] - components).square().mean(1).sum()
        if teaching.scores:
            logits = guess[:, teaching.size :] + ABSENT_LOGIT
            error += teaching.scores * binary_cross_entropy_with_logits(
                logits, scores, reduction="sum"
            )
        errors.append(error / is_taught.numel())
    return torch.stack(errors).sum() - errors[0] / 2 * (len(errors) > 1)


def hop_losses(outputs: list[ExitOutput], targets: Tensor, recipe: Recipe) -> Tensor:
    """The loss of each hop, [examples, hops]. `outputs` are of the deepest exits."""
    shape, loss = recipe.network, recipe.loss
    first = len(shape.exits) - len(outputs)
    if shape.last:  # a tagger's own answers are the targets of its new exits
        outputs, targets = outputs[:-1], scores_of(outputs[-1].logits, recipe.activation)
    is_labelled, targets = ~targets[..., 0].isnan(), targets.nan_to_num()
    terms = [is_labelled * _classification(output.logits, targets, recipe) for output in outputs]
    if shape.geometry == "lorentz":
        for index, (points, logits, _) in enumerate(outputs, start=first):
            scores = scores_of(logits, recipe.activation)
            terms.append(loss.radius * radius_error(points, scores, index, shape.curvature))
        for parent, child in pairwise(outputs):
            terms.append(loss.entailment * entailment(parent.points, child.points, shape.curvature))
    return torch.stack(terms).sum(0)
