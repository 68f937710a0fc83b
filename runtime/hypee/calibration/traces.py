"""What every exit makes of every hop of some labelled recordings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hypee import _core
from hypee.arrays import Doubles, Floats, Integers, Mask
from hypee.model import Model
from hypee.scoring import Span


class Recording(NamedTuple):
    samples: Floats  # mono, at the model's rate
    events: list[Span]


class Trace(NamedTuple):
    """One row per hop."""

    exits: Integers  # from 1
    scores: Floats  # [hops, classes]
    norms: Doubles
    radii: Doubles

    @property
    def predicted(self) -> Integers:
        classes: Integers = self.scores.argmax(axis=1)
        return classes


def trace(model: Model, samples: Floats, exit: int | None = None) -> Trace:
    hops: list[tuple[int, Floats, float, float]] = []
    detector = _core.Detector(
        model.core, model.new_runner(), exit=exit, on_hop=lambda *answer: hops.append(answer)
    )
    detector.push(samples)
    detector.flush()
    return Trace(*map(np.array, zip(*hops, strict=True)))


@dataclass(frozen=True)
class Observations:
    """The hops of all recordings, end to end."""

    by_exit: list[Trace]
    truth: Mask  # [hops, classes]: what each hop's context holds
    starts: Integers  # the first hop of every recording but the first
    events: list[list[Span]]  # by recording

    def is_right(self, exit_trace: Trace) -> Mask:
        return self.truth[np.arange(len(self.truth)), exit_trace.predicted]


def _truth(model: Model, hops: int, events: list[Span]) -> Mask:
    ends = np.arange(1, hops + 1) * model.core.hop_seconds
    starts = ends - model.core.context * model.core.hop_seconds
    truth = np.zeros((hops, len(model.labels) + 1), bool)
    for event in events:
        truth[:, event.label] |= (starts < event.end) & (event.start < ends)
    truth[:, -1] = ~truth.any(axis=1)
    return truth


def observe(model: Model, recordings: Iterable[Recording]) -> Observations:
    traces: list[list[Trace]] = [[] for _ in range(model.exit_count)]
    truths, events = [], []
    for recording in recordings:
        for exit, of_exit in enumerate(traces, start=1):
            of_exit.append(trace(model, recording.samples, exit))
        truths.append(_truth(model, len(traces[0][-1].scores), recording.events))
        events.append(recording.events)
    joined = [Trace(*map(np.concatenate, zip(*of_exit, strict=True))) for of_exit in traces]
    starts = np.cumsum([len(truth) for truth in truths])[:-1]
    return Observations(joined, np.concatenate(truths), starts, events)
