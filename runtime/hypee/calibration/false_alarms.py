"""Raises thresholds until real recordings no longer set off labels that they do not hold.

Mixed calibration audio is too clean to show those alarms.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hypee.arrays import Floats
from hypee.hops import trace
from hypee.model import Model

PAUSE_SECONDS, HISS = 1.25, 3e-4  # around each recording, as if it came from a microphone
# The surest false alarm of a label is let through: nobody has listened, and it may well be true.
TOLERATED = 1
MARGIN = 0.02
HIGHEST_THRESHOLD = 0.9


class Negative(NamedTuple):
    samples: Floats  # mono, at the model's rate
    lacks: Collection[int]  # labels


def raised_thresholds(model: Model, negatives: Iterable[Negative]) -> list[float]:
    """For a model that is calibrated already."""
    decoder, labels = model.manifest["calibration"]["decoder"], len(model.labels)
    rng, smoothing = np.random.default_rng(0), decoder["smoothing"]
    peaks = [np.zeros(labels)] * (TOLERATED + 1)
    for samples, lacks in negatives:
        heard = np.pad(samples, round(PAUSE_SECONDS * model.sample_rate))
        heard += HISS * rng.standard_normal(len(heard), np.float32)
        scores = np.pad(trace(model, heard).scores[:, :labels], ((smoothing - 1, 0), (0, 0)))
        smoothed = sliding_window_view(scores, smoothing, axis=0).mean(-1)
        peaks.append(smoothed.max(0) * np.isin(np.arange(labels), list(lacks)))
    least = np.minimum(np.sort(peaks, axis=0)[-1 - TOLERATED] + MARGIN, HIGHEST_THRESHOLD)
    thresholds: list[float] = np.maximum(decoder["thresholds"], least).round(3).tolist()
    return thresholds
