"""A manifest's `calibration` entry: every trigger's statistics and the decoder's settings."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hypee import _core
from hypee.calibration.decoding import decoder_settings, fit_decoder, judge
from hypee.calibration.norm_tests import fit_norm_tests
from hypee.calibration.thresholds import UNREACHABLE, ExitRecord, fit_thresholds
from hypee.calibration.traces import Recording, observe
from hypee.model import Model


def neutral_calibration(labels: int, exits: int) -> dict[str, Any]:
    """Settings under which no hop leaves early."""
    no_test = {"right": None, "wrong": None}
    triggers = {
        "global_norm": no_test,
        "class_norms": [no_test] * (labels + 1),
        "min_radii": [UNREACHABLE] * (labels + 1),
        "max_entropy": 0.0,
    }
    return {
        "default_trigger": "radius",
        "triggers": [triggers] * (exits - 1),
        "decoder": decoder_settings(labels, threshold=0.5, smoothing=3),
    }


def calibrate(model: Model, recordings: Iterable[Recording], loss: float) -> dict[str, Any]:
    """The recordings must share no source with the training data.

    `loss` is the share of hops that the last exit names rightly and an early exit may get wrong.
    """
    seen = observe(model, recordings)
    classes = len(model.labels) + 1
    by_radius = [
        ExitRecord(trace.radii, trace.predicted, seen.is_right(trace)) for trace in seen.by_exit
    ]
    # The entropy trigger has one threshold per exit, as if there were one class.
    by_entropy = [
        record._replace(sureness=-_core.entropies(trace.scores), predicted=0 * record.predicted)
        for record, trace in zip(by_radius, seen.by_exit, strict=True)
    ]
    radius, entropy = fit_thresholds(by_radius, classes, loss), fit_thresholds(by_entropy, 1, loss)
    triggers = [
        fit_norm_tests(trace.norms, trace.predicted, seen.is_right(trace), classes)
        | {"min_radii": radii.tolist(), "max_entropy": -sureness.item()}
        for trace, radii, sureness in zip(
            seen.by_exit[:-1], radius.by_exit, entropy.by_exit, strict=True
        )
    ]

    # Both keep to the same loss, so the cheaper is the better.
    costs = np.cumsum([entry["macs"] for entry in model.manifest["exits"]])
    fitted = {"radius": radius, "entropy": entropy}
    default = min(fitted, key=lambda name: costs[fitted[name].exits].sum())
    exits = fitted[default].exits

    scores = np.stack([trace.scores for trace in seen.by_exit])
    answered = scores[exits, np.arange(len(exits))]
    decoder = fit_decoder(model, seen, answered)
    return {
        "default_trigger": default,
        "triggers": triggers,
        "decoder": decoder,
        "measured": {
            "hops": len(answered),
            "loss": fitted[default].loss,
            "f1": judge(model, seen, answered, decoder).f1,
            "f1_by_exit": [judge(model, seen, forced, decoder).f1 for forced in scores],
        },
    }
