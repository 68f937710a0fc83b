"""The polyphonic sound detection score, at every distinct threshold and with no cross-triggers.

As the threshold falls, runs of frames above it appear and merge. There are no more different runs
than frames, so each is judged once, and counted from the level where it appears to where it merges.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hypee.arrays import Doubles, Integers
from hypee.metrics.timeline import Timeline, covered


class Curve(NamedTuple):
    """The best share of references found within each rate of false positives per hour."""

    rates: Doubles  # rising, from 0
    found: Doubles


class Runs(NamedTuple):
    starts: Integers
    ends: Integers
    appear: Doubles  # a run exists at thresholds below this level
    merge: Doubles  # and down to this one


def _nearest_lower(scores: Doubles, direction: int) -> Integers:
    nearest = np.arange(len(scores)) + direction
    searching = np.flatnonzero(np.isfinite(scores))
    while len(searching := searching[scores[nearest[searching]] >= scores[searching]]):
        nearest[searching] = nearest[nearest[searching]]
    return nearest


def _runs(line: Timeline) -> Runs:
    scores, frames = line.scores, np.flatnonzero(np.isfinite(line.scores))
    left, right = _nearest_lower(scores, -1), _nearest_lower(scores, 1)
    lowest = frames[np.unique(left[frames] * len(scores) + right[frames], return_index=True)[1]]
    left, right = left[lowest], right[lowest]
    merge = np.maximum(scores[left], scores[right])
    return Runs(line.edges[left + 1], line.edges[right], scores[lowest], merge)


def _found_changes(line: Timeline, runs: Runs, gtc: float) -> tuple[Doubles, Integers]:
    """The levels at which a reference becomes found (1) or stops being found (-1)."""
    first = np.searchsorted(line.offsets, runs.starts, side="right")
    counts = np.searchsorted(line.onsets, runs.ends) - first
    run = np.repeat(np.arange(len(counts)), counts)
    reference = np.arange(len(run)) + (first - np.cumsum(counts) + counts)[run]
    shared = np.minimum(runs.ends[run], line.offsets[reference]) - np.maximum(
        runs.starts[run], line.onsets[reference]
    )
    levels, reference = np.append(runs.appear[run], runs.merge[run]), np.tile(reference, 2)
    order = np.lexsort((-levels, reference))
    # Each reference's changes sum to zero, so one running sum serves them all.
    cover = np.cumsum(np.append(shared, -shared)[order])
    needed = np.maximum(np.rint(gtc * (line.offsets - line.onsets)), 1)[reference[order]]
    is_found = np.append(0, cover >= needed).astype(np.intp)
    return levels[order], is_found[1:] - is_found[:-1]


def class_curve(line: Timeline, dtc: float = 0.7, gtc: float = 0.7) -> Curve:
    runs = _runs(line)
    is_relevant = covered(line, runs.starts, runs.ends) >= np.rint(dtc * (runs.ends - runs.starts))
    thresholds = np.unique(line.scores)

    def totals(levels: Doubles, changes: Integers) -> Doubles:
        by_level = np.bincount(np.searchsorted(thresholds, levels), changes, len(thresholds))
        return np.append(0.0, np.cumsum(by_level[:0:-1]))

    signs = np.repeat([1, -1], np.count_nonzero(~is_relevant))
    false = totals(np.append(runs.appear[~is_relevant], runs.merge[~is_relevant]), signs)
    found = totals(*_found_changes(line, Runs._make(part[is_relevant] for part in runs), gtc))
    order = np.argsort(false, kind="stable")
    best = np.maximum.accumulate(found[order])
    rises = np.diff(best, prepend=-1) > 0
    return Curve(false[order][rises] * 3600 / line.seconds, best[rises] / len(line.onsets))


def psds(curves: Sequence[Curve], alpha: float = 0.0, most_per_hour: float = 100.0) -> float:
    """`alpha` weighs the spread between the classes against their mean."""
    rates = np.unique(np.concatenate([curve.rates for curve in curves]))
    rates = rates[rates < most_per_hour]
    found = np.array([c.found[np.searchsorted(c.rates, rates, side="right") - 1] for c in curves])
    heights = np.maximum(found.mean(0) - alpha * found.std(0), 0)
    return float(heights @ np.diff(rates, append=most_per_hour) / most_per_hour)
