"""The statistics behind the paper's global-norm and class-norm triggers."""

from typing import Any

from hypee.arrays import Doubles, Integers, Mask

SMALLEST_SIGMA = 1e-6
FEWEST_PER_CLASS = 5

Gaussian = dict[str, float] | None


def _gaussian(norms: Doubles) -> Gaussian:
    if len(norms) == 0:
        return None
    return {"mean": float(norms.mean()), "sigma": max(float(norms.std()), SMALLEST_SIGMA)}


def fit_norm_tests(
    norms: Doubles, predicted: Integers, is_right: Mask, classes: int
) -> dict[str, Any]:
    """A Gaussian over the norms of right answers and one over wrong ones, overall and per class.

    A class with too few answers on a side borrows that side's overall Gaussian.
    """
    sides = {"right": is_right, "wrong": ~is_right}
    overall = {side: _gaussian(norms[chosen]) for side, chosen in sides.items()}

    def of_class(index: int, side: str) -> Gaussian:
        own = norms[sides[side] & (predicted == index)]
        return _gaussian(own) if len(own) >= FEWEST_PER_CLASS else overall[side]

    per_class = [{side: of_class(index, side) for side in sides} for index in range(classes)]
    return {"global_norm": overall, "class_norms": per_class}
