"""One class's frame scores and references, with all recordings laid end to end.

Times are whole microseconds, so that comparisons are exact.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hypee.arrays import Doubles, Integers, Reals
from hypee.scoring import Span

SECOND = 1_000_000


class Scored(NamedTuple):
    scores: Reals  # [frames, classes]
    edges: Doubles  # [frames + 1], in seconds, from 0 to the recording's length
    truth: list[Span]


class Timeline(NamedTuple):
    """A frame that scores minus infinity lies around each recording, so no detection spans two."""

    scores: Doubles
    edges: Integers
    onsets: Integers  # of the references, in order, those that touch being merged
    offsets: Integers
    segment_starts: Integers  # every whole second of each recording
    seconds: float  # of audio


def ticks(seconds: ArrayLike) -> Integers:
    return np.rint(np.multiply(seconds, SECOND)).astype(np.intp)


def _merged(spans: list[tuple[int, int]]) -> Integers:
    merged: list[list[int]] = []
    for onset, offset in sorted(spans):
        if merged and onset <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], offset)
        elif offset > onset:
            merged.append([onset, offset])
    return np.array(merged, np.intp).reshape(-1, 2)


def timeline(recordings: Sequence[Scored], label: int) -> Timeline:
    gap = np.array([-np.inf])
    scores, edges, segments = [gap], [ticks([0])], []
    spans, origin = list[tuple[int, int]](), SECOND
    for recording in recordings:
        times = origin + ticks(recording.edges)
        scores += [recording.scores[:, label], gap]
        edges.append(times)
        segments.append(np.arange(origin, times[-1], SECOND))
        spans += [
            (origin + round(span.start * SECOND), min(origin + round(span.end * SECOND), times[-1]))
            for span in recording.truth
            if span.label == label
        ]
        origin = int(times[-1]) + 2 * SECOND
    references = _merged(spans)
    return Timeline(
        np.concatenate(scores, dtype=np.float64),
        np.concatenate([*edges, [origin]]),
        references[:, 0],
        references[:, 1],
        np.concatenate(segments),
        sum(float(recording.edges[-1]) for recording in recordings),
    )


def covered(line: Timeline, starts: Integers, ends: Integers) -> Integers:
    """How much of each span the references cover."""
    before = np.append(0, np.cumsum(line.offsets - line.onsets))

    def up_to(times: Integers) -> Integers:
        begun = np.searchsorted(line.onsets, times)
        unfinished = np.maximum(np.append(0, line.offsets)[begun] - times, 0)
        total: Integers = before[begun] - unfinished
        return total

    return up_to(ends) - up_to(starts)
