"""Figures for one class, from how its scores rank the positives among the negatives."""

import math

import numpy as np

from hypee.arrays import Doubles, Integers, Mask, Reals


def _counts_by_threshold(scores: Reals, is_positive: Mask) -> tuple[Integers, Integers]:
    """The positives and the negatives at or above each distinct score, from the highest."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
    positives = np.cumsum(is_positive[order].astype(np.intp))[ends]
    return positives, ends + 1 - positives


def average_precision(scores: Reals, is_positive: Mask) -> float:
    hits, misses = _counts_by_threshold(scores, is_positive)
    return float(np.diff(hits, prepend=0) @ (hits / (hits + misses)) / hits[-1])


def auroc(scores: Reals, is_positive: Mask, limit: float = 1.0) -> float:
    """The area up to a false positive rate of `limit`, over `limit`. NaN with no negatives."""
    if is_positive.all():
        return math.nan
    found, false = (np.append(0, n) / n[-1] for n in _counts_by_threshold(scores, is_positive))
    widths: Doubles = np.diff(np.minimum(false, limit))
    slopes = np.diff(found) / np.maximum(np.diff(false), 1e-300)
    return float(widths @ (found[:-1] + slopes * widths / 2) / limit)
