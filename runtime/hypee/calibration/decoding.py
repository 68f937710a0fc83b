"""The decoder settings that find the most events with the fewest false reports."""

from itertools import product
from typing import Any

import numpy as np

from hypee import _core
from hypee.arrays import Floats
from hypee.calibration.traces import Observations
from hypee.model import Model
from hypee.scoring import Span, Tally, tally

# One threshold serves all labels: a few clips per label are too few to choose one each.
THRESHOLDS = (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7)
F1_NOISE = 0.01
HOLD, PATIENCE = 0.5, 3


def decoder_settings(labels: int, threshold: float, smoothing: int) -> dict[str, Any]:
    thresholds = [threshold] * labels
    return {"thresholds": thresholds, "hold": HOLD, "smoothing": smoothing, "patience": PATIENCE}


def judge(model: Model, seen: Observations, scores: Floats, settings: dict[str, Any]) -> Tally:
    def reports(stream: Floats) -> list[Span]:
        return [Span(*row[:3]) for row in _core.decode(model.core, stream, **settings)]

    return tally(zip(map(reports, np.split(scores, seen.starts)), seen.events, strict=True))


def fit_decoder(model: Model, seen: Observations, scores: Floats) -> dict[str, Any]:
    labels = len(model.labels)
    # A short sound is heard by one context's worth of hops, so longer smoothing would hide it.
    smoothings = range(1, model.core.context + 1)
    candidates = [decoder_settings(labels, *pair) for pair in product(THRESHOLDS, smoothings)]
    f1s = np.array([judge(model, seen, scores, settings).f1 for settings in candidates])
    # F1 is flat around its peak, and real life is far more idle than calibration audio. So take the
    # strictest of the settings that chance cannot tell from the best.
    return candidates[int(np.flatnonzero(f1s >= f1s.max() - F1_NOISE)[-1])]
