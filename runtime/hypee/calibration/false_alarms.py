"""Raises thresholds until real recordings no longer set off labels that they do not hold.

Mixed calibration audio is too clean to show those alarms.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hypee.arrays import Floats
from hypee.calibration.decoding import urgent_labels
from hypee.hops import trace
from hypee.model import Model

PAUSE_SECONDS, HISS = 1.25, 3e-4  # around each recording, as if it came from a microphone
MARGIN = 0.02
HIGHEST_THRESHOLD = 0.9


class Negative(NamedTuple):
    samples: Floats  # mono, at the model's rate
    lacks: Collection[int]  # labels


def raised_thresholds(model: Model, negatives: Iterable[Negative]) -> list[float]:
    """For a model that is calibrated already."""
    decoder, labels = model.manifest["calibration"]["decoder"], len(model.labels)
    is_urgent = np.isin(np.arange(labels), urgent_labels(model))
    usual, quick = decoder["smoothing"], decoder.get("urgent_smoothing", decoder["smoothing"])
    rng, peaks = np.random.default_rng(0), [np.zeros(labels)] * 2
    for samples, lacks in negatives:
        heard = np.pad(samples, round(PAUSE_SECONDS * model.sample_rate))
        heard += HISS * rng.standard_normal(len(heard), np.float32)
        scores = np.pad(trace(model, heard).scores[:, :labels], ((usual - 1, 0), (0, 0)))
        recent = sliding_window_view(scores, usual, axis=0)
        smoothed = np.where(is_urgent, recent[..., -quick:].mean(-1), recent.mean(-1))
        peaks.append(smoothed.max(0) * np.isin(np.arange(labels), list(lacks)))
    # An urgent label's surest alarm is let through: nobody has listened, and it may well be true.
    second, surest = np.sort(peaks, axis=0)[-2:]
    least = np.minimum(np.where(is_urgent, second, surest) + MARGIN, HIGHEST_THRESHOLD)
    thresholds: list[float] = np.maximum(decoder["thresholds"], least).round(3).tolist()
    return thresholds
