"""Which hops each exit gets right."""

from collections.abc import Sequence

import numpy as np

from hypee.arrays import Integers, Mask
from hypee.hops import Trace, heard_spans
from hypee.model import Model
from hypee.observing import Observations


def _marked(model: Model, seen: Observations) -> Mask:
    """[hops, labels]: what the recordings' labels put in each hop's context."""
    marked = np.zeros((sum(seen.hop_counts), len(model.labels)), bool)
    for hops, seconds, events in zip(seen.slices(), seen.seconds, seen.events, strict=True):
        starts, ends = heard_spans(model, len(marked[hops]), seconds)
        for event in events:
            first, last = ends.searchsorted(event.start, "right"), starts.searchsorted(event.end)
            marked[hops][first:last, event.label] = True
    return marked


def _answers(trace: Trace, labels: int) -> Integers:
    """The top class. Where an unknown sound's share beats it, no label is named either."""
    return np.where(1 - trace.scores.sum(1) > trace.scores.max(1), labels, trace.predicted)


def right_hops(model: Model, seen: Observations, thresholds: Sequence[float]) -> list[Mask]:
    """By exit. For a label that the recordings never mark, the last exit's word counts as true."""
    labels, last, truth = len(model.labels), seen.by_exit[-1], _marked(model, seen)
    is_unmarked, hops = ~truth.any(0), np.arange(len(truth))

    def claims(trace: Trace) -> Mask:
        if model.core.is_softmax:
            return np.equal.outer(_answers(trace, labels), np.arange(labels))
        return trace.scores[:, :labels] >= np.array(thresholds)

    if not model.core.is_softmax:
        truth |= claims(last) & is_unmarked
        right = [np.all(claims(trace) == truth, axis=1) for trace in seen.by_exit]
        if is_unmarked.all() and model.core.steps == 1:  # a tagger's top label is an answer too
            right = [
                r & (t.predicted == last.predicted)
                for r, t in zip(right, seen.by_exit, strict=True)
            ]
        return right
    has_background = model.core.classes > labels
    truth |= claims(last) & (is_unmarked | (not has_background)) & ~truth.any(1, keepdims=True)
    truth = np.column_stack([truth, ~truth.any(1)])
    return [truth[hops, _answers(trace, labels)] for trace in seen.by_exit]
