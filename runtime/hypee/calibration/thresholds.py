"""Thresholds that let as many hops leave early as a stated loss allows.

A hop is lost if the last exit names it rightly and the exit that it leaves at does not. Given a
price, in lost hops per hop that leaves, each threshold sits where leaving pays best. A search then
finds the highest price that keeps the loss within its limit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hypee.arrays import Doubles, Integers, Mask

# A class with this many hops gets the mean of its own threshold and the exit's.
SHRINKAGE_HOPS = 100
# Overlapping contexts make hops fail in runs, so a gain of a few hops may be chance.
NOISE_HOPS = 8
SEARCH_STEPS = 16
UNREACHABLE = 1e9


class ExitRecord(NamedTuple):
    """One exit on the calibration hops."""

    sureness: Doubles  # a hop leaves if this reaches the threshold of its class
    predicted: Integers
    is_right: Mask


class Thresholds(NamedTuple):
    by_exit: list[Doubles]  # one per class, for each early exit
    exits: Integers  # where each hop leaves, from 0
    loss: float


def _best_cut(sureness: Doubles, gains: Doubles) -> float:
    """The threshold above which the gains have the largest sum.

    Cuts that do almost as well are averaged in: the best alone jumps about with the sample.
    """
    order = np.argsort(-sureness, kind="stable")
    sums = np.cumsum(gains[order])
    return float(np.average(sureness[order], weights=np.exp((sums - sums.max()) / NOISE_HOPS)))


def _class_cuts(record: ExitRecord, gains: Doubles, classes: int) -> Doubles:
    cuts = np.full(classes, _best_cut(record.sureness, gains))
    for index in np.unique(record.predicted):
        own = record.predicted == index
        trust = own.sum() / (own.sum() + SHRINKAGE_HOPS)
        cuts[index] += trust * (_best_cut(record.sureness[own], gains[own]) - cuts[index])
    return cuts


def _at_price(records: Sequence[ExitRecord], classes: int, price: float) -> Thresholds:
    *early, last = records
    losses = np.array([last.is_right & ~record.is_right for record in records])
    by_exit = [_class_cuts(record, price - losses[i], classes) for i, record in enumerate(early)]
    leaves = [record.sureness >= by_exit[i][record.predicted] for i, record in enumerate(early)]
    exits = np.argmax([*leaves, np.ones_like(last.is_right)], axis=0)
    return Thresholds(by_exit, exits, float(losses[exits, np.arange(len(exits))].mean()))


def fit_thresholds(records: Sequence[ExitRecord], classes: int, loss: float) -> Thresholds:
    """`loss` is the share of all hops that may be lost."""
    early = len(records) - 1
    never = [np.full(classes, UNREACHABLE)] * early
    best, cheap, dear = Thresholds(never, np.full(len(records[0].is_right), early), 0), 1e-4, 1e2
    for _ in range(SEARCH_STEPS):
        price = (cheap * dear) ** 0.5
        candidate = _at_price(records, classes, price)
        if candidate.loss <= loss:
            best, cheap = candidate, price
        else:
            dear = price
    return best
