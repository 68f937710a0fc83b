"""From a sound's examples to a point and a reach at each exit."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hypee import _core
from hypee.arrays import Doubles, Floats
from hypee.enrolment.examples import views
from hypee.enrolment.space import Space, context_features, hop_samples, tiles_of
from hypee.enrolment.store import Example, Sound
from hypee.levels import block_powers, gain
from hypee.model import Model

HOLDING_DECIBELS = 10  # a tile holds the sound if it is within this of the loudest one
# A midpoint is moved away from the nearest of the sounds that the model knows.
REPULSION, NEARNESS, REPULSION_STEPS, STEP_SHARE = 0.8, 0.05, 8, 0.4
# Shares of those sounds: that lie within a reach, and that an early exit may hand on.
REACHED_SHARE, MOST_HANDED_ON = 0.003, 0.005
TIGHTENING = 0.3  # of the way from there to the examples, if they lie closer
SOFTNESS = 0.03
STRAYING = 0.15  # beyond the reach, which is about a third of the way to an unrelated sound


class Prototype(NamedTuple):
    point: Floats
    reach: float  # the distance that scores a half
    softness: float


class Fit(NamedTuple):
    name: str
    by_exit: list[Prototype]
    strays: list[int]  # the examples that lie far from what the others describe


def _distances(points: Floats, point: Floats) -> Doubles:
    return _core.distances(points, point, _core.ENROLLED_CURVATURE)


def _midpoint(points: Floats) -> Floats:
    lifted: Floats = _core.lift_enrolled(_core.midpoint(points, _core.ENROLLED_CURVATURE)[None])[0]
    return lifted


def _heard(model: Model, example: Example) -> list[list[Floats]]:
    """By view and by exit, the features of the contexts that hold the sound."""
    context, hop = model.core.context, hop_samples(model)
    heard = []
    for stream, alone in views(example, model):
        tiles = tiles_of(model, stream[None])
        powers = sliding_window_view(block_powers(alone, hop)[: tiles.shape[1]], context).max(1)
        holds_it = powers >= powers.max() * gain(-HOLDING_DECIBELS) ** 2
        heard.append([features[0, holds_it] for features in context_features(model, tiles)])
    return heard


def _point(examples: list[list[Floats]], references: Floats) -> Floats:
    """`examples` holds the points of each one's views. All count alike, however long."""
    point = middle = _midpoint(np.stack([_midpoint(np.concatenate(each)) for each in examples]))
    for _ in range(REPULSION_STEPS):
        distances = _distances(references, point)
        weights = np.exp((distances.min() - distances) / NEARNESS)
        (aim,) = _core.lift_enrolled([middle - REPULSION * np.average(references, 0, weights)])
        (point,) = _core.lift_enrolled([point + STEP_SHARE * (aim - point)])
    return point


def _found_at(example: list[Floats], point: Floats) -> float:
    """The reach that usually finds it. An event takes more than one hop."""
    return float(np.median([np.sort(_distances(view, point))[:2].max() for view in example]))


def _fit_exit(
    examples: list[list[Floats]], space: Space, is_last: bool
) -> tuple[Prototype, Doubles]:
    """With the reach that each example needs if it has no say in the point."""
    point, others = _point(examples, space.references), range(len(examples))
    without = [[examples[j] for j in others if j != i] or examples for i in others]
    needed = np.array(
        [
            _found_at(each, _point(rest, space.references))
            for each, rest in zip(examples, without, strict=True)
        ]
    )
    reach, most = np.quantile(_distances(space.references, point), [REACHED_SHARE, MOST_HANDED_ON])
    reach -= TIGHTENING * max(0, reach - needed.max())
    if is_last:
        return Prototype(point, reach, SOFTNESS), needed
    # Up to here its score stays above the doubt that keeps a hop from leaving.
    guard = np.clip(needed.max() + 2 * SOFTNESS, reach, most)
    softness = max(guard - reach, SOFTNESS) / math.log(1 / _core.ENROLLED_DOUBT - 1)
    return Prototype(point, reach, softness), needed


def fit_sound(model: Model, spaces: list[Space], sound: Sound) -> Fit:
    heard, by_exit = [_heard(model, example) for example in sound.examples], []
    for exit, space in enumerate(spaces):
        examples = [[space.points(view[exit]) for view in example] for example in heard]
        prototype, needed = _fit_exit(examples, space, space is spaces[-1])
        by_exit.append(prototype)
    return Fit(sound.name, by_exit, np.flatnonzero(needed > prototype.reach + STRAYING).tolist())
