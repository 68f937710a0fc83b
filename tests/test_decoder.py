import numpy as np
import pytest

from hypee import _core
from hypee.calibration.chances import fit_chances

HOP_SECONDS = 0.48


def decode(model, *curves, smoothing=2, **chances):
    """(label, first tile, tile after the last, score) for the first labels' scores by hop."""
    scores = np.zeros((len(curves[0]), len(model.labels) + 1))
    scores[:, : len(curves)] = np.transpose(curves)
    scores[:, -1] = 1
    rows = _core.decode(model.core, scores, [0.6] * len(model.labels), 0.5, smoothing, 3, **chances)
    return [
        (label, round(start / HOP_SECONDS), round(end / HOP_SECONDS), round(score, 3))
        for label, start, end, score, *_ in rows
    ]


@pytest.mark.parametrize("first", [0, 1, 5])
@pytest.mark.parametrize("length", [1, 2, 9])
def test_times_describe_the_sound_and_not_the_context(model, first, length):
    heard = [0] * first + [0.9] * (length + 3) + [0] * 5
    assert decode(model, heard) == [(0, first, first + length, 0.9)]


def test_an_urgent_label_opens_after_fewer_hops(model):
    scores = np.zeros((12, len(model.labels) + 1))
    scores[3:5, [model.labels.index(name) for name in ("cat", "dog")]] = 0.9
    settings = [0.6] * len(model.labels), 0.5, 4, 3
    assert _core.decode(model.core, scores, *settings) == []
    (row,) = _core.decode(model.core, scores, *settings, urgent_smoothing=2)
    assert model.labels[row[0]] == "dog"


def test_a_sound_heard_by_few_hops_lies_in_the_tiles_that_they_share(model):
    assert decode(model, [0] * 6 + [0.9] * 2 + [0] * 5) == [(0, 4, 7, 0.9)]


def test_a_lone_peak_and_a_weak_stretch_are_no_events(model):
    assert decode(model, [0, 0, 1, 0, 0, 0], [0.5] * 6) == []


def test_weak_hops_belong_to_an_event_that_strong_ones_open(model):
    assert decode(model, [0, 0.35, 0.7, 0.8, 0.35, 0.35, 0.35, 0.1]) == [(0, 1, 4, 0.8)]


def test_patience_bridges_short_gaps_only(model):
    burst = [0.9] * 4
    assert len(decode(model, [*burst, 0, 0, *burst])) == 1
    assert len(decode(model, [*burst, 0, 0, 0, *burst])) == 2


def test_labels_are_independent_and_come_in_the_order_that_they_end(model):
    events = decode(model, [0.7] * 12, [0] * 2 + [0.8] * 4 + [0] * 6)
    assert events == [(1, 2, 3, 0.8), (0, 0, 9, 0.7)]


def test_a_score_becomes_the_chance_that_was_fitted(model):
    rng = np.random.default_rng(0)
    best = rng.uniform(0.5, 0.99, 4000)
    slope, shift = fit_chances(best, rng.random(len(best)) < best**3)
    for hop_score in (0.7, 0.8, 0.95):
        ((*_, score),) = decode(model, [hop_score] * 4, score_slope=slope, score_shift=shift)
        assert score == pytest.approx(hop_score**3, abs=0.05)
