"""Thresholds that trade lost hops against saved work.

A hop is lost if the last exit names it rightly and the exit that it leaves at does not, and won
the other way round. Given a price, in hops per whole network saved, each threshold sits where
leaving pays best. A search then finds the price that just meets a limit on the loss or on the cost.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hypee.arrays import Doubles, Integers, Mask

# A class with this many hops gets the mean of its own threshold and the exit's.
SHRINKAGE_HOPS = 100
# A gain of this many lost hops, for each hop of a context, may be chance: they fail in runs.
NOISE_HOPS = 2
SEARCH_STEPS, SEARCH_RANGE = 20, 8  # over the asinh of the price
SWEPT_PRICES = 0.002, 5, 24  # from, to, and how many
UNREACHABLE = 1e9


class ExitRecord(NamedTuple):
    """One early exit on the calibration hops."""

    sureness: Doubles  # a hop leaves if this reaches the threshold of its class
    predicted: Integers
    losses: Doubles  # what share of each hop would be lost here
    wins: Doubles
    saving: float  # the share of the network that a hop skips by leaving here
    is_held: Mask  # by the guard, whatever the threshold

    def leaves(self, cuts: Doubles) -> Mask:
        return (self.sureness >= cuts[self.predicted]) & ~self.is_held


class Thresholds(NamedTuple):
    by_exit: list[Doubles]  # one per class, for each early exit
    exits: Integers  # where each hop leaves, from 0
    loss: float


class Search:
    def __init__(
        self, records: Sequence[ExitRecord], classes: int, hops: int, context: int
    ) -> None:
        self._records, self._classes, self._hops = records, classes, hops
        self._noise = NOISE_HOPS * context

    def within_loss(self, loss: float) -> Thresholds:
        return self._bisect(lambda found: found.loss <= loss, self._always(UNREACHABLE), 1)

    def within_cost(self, cost_of: Callable[[Integers], float], budget: float) -> Thresholds:
        return self._bisect(lambda found: cost_of(found.exits) <= budget, self.cheapest(), -1)

    def cheapest(self) -> Thresholds:
        return self._always(-UNREACHABLE)

    def sweep(self) -> list[Thresholds]:
        """From no hop leaving early to all leaving as soon as the guard lets them."""
        between = map(self._at_price, np.geomspace(*SWEPT_PRICES))
        return [self._always(UNREACHABLE), *between, self.cheapest()]

    def _bisect(
        self, fits: Callable[[Thresholds], bool], best: Thresholds, towards: int
    ) -> Thresholds:
        fitting, failing = -towards * float(SEARCH_RANGE), towards * float(SEARCH_RANGE)
        for _ in range(SEARCH_STEPS):
            middle = (fitting + failing) / 2
            if fits(candidate := self._at_price(math.sinh(middle))):
                best, fitting = candidate, middle
            else:
                failing = middle
        return best

    def _always(self, threshold: float) -> Thresholds:
        return self._outcome([np.full(self._classes, threshold) for _ in self._records])

    def _outcome(self, by_exit: list[Doubles]) -> Thresholds:
        leaves = [r.leaves(cuts) for r, cuts in zip(self._records, by_exit, strict=True)]
        exits = np.argmax([*leaves, np.ones(self._hops, bool)], axis=0)
        losses = np.array([*(record.losses for record in self._records), np.zeros(self._hops)])
        return Thresholds(by_exit, exits, float(losses[exits, np.arange(self._hops)].mean()))

    def _at_price(self, price: float) -> Thresholds:
        """From the deepest exit back, as leaving must beat what a hop would get by going on."""
        by_exit, going_on = list[Doubles](), np.zeros(self._hops)
        for record in reversed(self._records):
            leaving = price * record.saving + record.wins - record.losses
            by_exit.insert(0, self._class_cuts(record, leaving - going_on))
            going_on = np.where(record.leaves(by_exit[0]), leaving, going_on)
        return self._outcome(by_exit)

    def _class_cuts(self, record: ExitRecord, gains: Doubles) -> Doubles:
        if not (is_free := ~record.is_held).any():
            return np.full(self._classes, UNREACHABLE)
        cuts = np.full(self._classes, self._best_cut(record.sureness[is_free], gains[is_free]))
        for index in np.unique(record.predicted[is_free]):
            own = (record.predicted == index) & is_free
            trust = own.sum() / (own.sum() + SHRINKAGE_HOPS)
            cuts[index] += trust * (self._best_cut(record.sureness[own], gains[own]) - cuts[index])
        return cuts

    def _best_cut(self, sureness: Doubles, gains: Doubles) -> float:
        """The threshold above which the gains have the largest sum.

        Cuts that do almost as well are averaged in: the best alone jumps about with the sample.
        """
        order = np.argsort(-sureness, kind="stable")
        sums = np.cumsum(gains[order])
        return float(np.average(sureness[order], weights=np.exp((sums - sums.max()) / self._noise)))
