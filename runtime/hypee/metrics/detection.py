"""Every figure for frame scores against references with times."""

from collections.abc import Iterable, Sequence

import numpy as np

from hypee.arrays import Doubles, Mask
from hypee.metrics.psds import class_curve, psds
from hypee.metrics.ranking import auroc
from hypee.metrics.timeline import SECOND, Scored, Timeline, covered, timeline
from hypee.scoring import Tally

THRESHOLD = 0.5
PARTIAL_LIMIT = 0.1  # of the false positive rate
COLLAR, OFFSET_SHARE = SECOND // 5, 0.2

Figures = dict[str, float]


def _segments(line: Timeline) -> tuple[Doubles, Mask]:
    """The highest score in each second, and whether a reference reaches into it."""
    starts, ends = line.segment_starts, line.segment_starts + SECOND
    frames = (
        np.searchsorted(line.edges, starts, side="right") - 1,
        np.searchsorted(line.edges, ends),
    )
    peaks = np.maximum.reduceat(np.append(line.scores, -np.inf), np.stack(frames, 1).ravel())[::2]
    return peaks, covered(line, starts, ends) > 0


def _event_tally(line: Timeline) -> Tally:
    changes = line.edges[1 + np.flatnonzero(np.diff(line.scores > THRESHOLD))]
    starts, ends = changes[::2], changes[1::2]
    taken: dict[int, int] = {}

    def match(reference: int, tried: set[int]) -> bool:
        """Find it a detection, moving earlier matches along if that frees one."""
        onset, offset = line.onsets[reference], line.offsets[reference]
        slack = max(COLLAR, round(OFFSET_SHARE * (offset - onset)))
        for detection in range(*np.searchsorted(starts, [onset - COLLAR, onset + COLLAR + 1])):
            if detection not in tried and abs(ends[detection] - offset) <= slack:
                tried.add(detection)
                if detection not in taken or match(taken[detection], tried):
                    taken[detection] = reference
                    return True
        return False

    found = sum(match(reference, set()) for reference in range(len(line.onsets)))
    return Tally(len(line.onsets), found, len(starts) - found)


def _pooled_f1(tallies: Iterable[Tally]) -> float:
    return Tally(*map(sum, zip(*tallies, strict=True))).f1


def class_means(by_class: dict[int, Figures]) -> Figures:
    """Each figure's mean over the classes that have it."""
    rows = list(by_class.values())
    defined = {name: [r[name] for r in rows if not np.isnan(r[name])] for name in rows[0]}
    return {name: float(np.mean(values or np.nan)) for name, values in defined.items()}


def detection_figures(recordings: Sequence[Scored]) -> tuple[Figures, dict[int, Figures]]:
    """Overall, and for each class that has references."""
    by_class, curves, segment_tallies, event_tallies = {}, [], [], []
    for label in sorted({span.label for recording in recordings for span in recording.truth}):
        line = timeline(recordings, label)
        peaks, is_positive = _segments(line)
        if not is_positive.any():
            continue
        heard = is_positive[peaks > THRESHOLD]
        segment_tallies.append(Tally(int(is_positive.sum()), int(heard.sum()), int((~heard).sum())))
        event_tallies.append(_event_tally(line))
        curves.append(class_curve(line))
        by_class[label] = {
            "psds": psds(curves[-1:]),
            "auroc": auroc(peaks, is_positive),
            "partial_auroc": auroc(peaks, is_positive, PARTIAL_LIMIT),
            "segment_f1": segment_tallies[-1].f1,
            "event_f1": event_tallies[-1].f1,
        }
    if not by_class:
        return {}, {}
    pooled = {
        "psds1": psds(curves, alpha=1),
        "segment_f1_micro": _pooled_f1(segment_tallies),
        "event_f1_micro": _pooled_f1(event_tallies),
    }
    return class_means(by_class) | pooled, by_class
