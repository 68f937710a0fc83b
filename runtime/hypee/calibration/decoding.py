"""The decoder settings that find the most events with the fewest false reports."""

from collections.abc import Collection
from itertools import product
from typing import Any

from hypee import _core
from hypee.arrays import Floats
from hypee.model import Model
from hypee.observing import Observations
from hypee.scoring import Span, tally

# One threshold serves all labels: a few clips per label are too few to choose one each.
THRESHOLDS = (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7)
STEP_SMOOTHINGS = (1, 3, 5, 9)
F1_NOISE = 0.01
HOLD = 0.5
HOP_PATIENCE, STEP_PATIENCE = 3, 8

Settings = dict[str, Any]


def plain_decoder(labels: int, context: int, steps: int) -> Settings:
    is_clip = context == steps == 1
    return {
        "thresholds": [0.5] * labels,
        "hold": HOLD,
        "smoothing": 3 if steps > 1 else min(3, context),
        "patience": 1 if is_clip else STEP_PATIENCE if steps > 1 else HOP_PATIENCE,
    }


def reports_and_truth(
    model: Model, seen: Observations, scores: Floats, settings: Settings
) -> list[tuple[list[Span], list[Span]]]:
    """By recording."""

    def reports(hops: slice, seconds: float) -> list[Span]:
        rows = _core.decode(model.core, scores[hops], **settings)
        return [Span(row[0], row[1], min(row[2], seconds)) for row in rows]

    return list(zip(map(reports, seen.slices(), seen.seconds), seen.events, strict=True))


def report_f1(model: Model, seen: Observations, scores: Floats, settings: Settings) -> float:
    return tally(reports_and_truth(model, seen, scores, settings)).f1


def fit_decoder(
    model: Model, seen: Observations, scores: Floats, labels: Collection[int]
) -> Settings:
    """The model's own settings, with a new threshold for `labels`."""
    current: Settings = model.manifest["calibration"]["decoder"]
    if not labels:
        return current
    # A short sound is heard by one context's worth of hops, so longer smoothing would hide it.
    smoothings = list(STEP_SMOOTHINGS if model.core.steps > 1 else range(1, model.core.context + 1))
    if len(labels) < len(model.labels):  # the other labels' thresholds were fitted to it
        smoothings = [current["smoothing"]]

    def settings(threshold: float, smoothing: int) -> Settings:
        by_label = [
            threshold if i in labels else old for i, old in enumerate(current["thresholds"])
        ]
        return current | {"thresholds": by_label, "smoothing": smoothing}

    candidates = [settings(*pair) for pair in product(THRESHOLDS, smoothings)]
    tallies = [tally(reports_and_truth(model, seen, scores, candidate)) for candidate in candidates]
    # F1 is flat around its peak, and real life is far more idle than calibration audio. So take the
    # fewest false alarms among the settings that chance cannot tell from the best.
    least_f1 = max(counts.f1 for counts in tallies) - F1_NOISE
    good = [index for index, counts in enumerate(tallies) if counts.f1 >= least_f1]
    return candidates[min(reversed(good), key=lambda index: tallies[index].false_alarms)]
