"""The core's decisions beside a calculation that shares no code with it or with calibration."""

import statistics

import numpy as np
import pytest
from helpers import run_counted, with_random_heads
from scipy import stats

from hypee.calibration.norm_tests import fit_norm_tests

TILES, CLASSES = 300, 62


@pytest.fixture(scope="module")
def first_exit():
    hops = run_counted(with_random_heads(), TILES, exit=1)[2]
    _, scores, norms, radii = map(np.array, zip(*hops, strict=True))
    return scores, norms, radii


def leaves_at_first_exit(trigger, settings):
    bundle = with_random_heads(lambda m: m["calibration"]["triggers"][0].update(settings))
    return [exit == 1 for exit, *_ in run_counted(bundle, TILES, trigger=trigger)[2]]


def reference_set(first_exit, right_sigma, wrong_sigma):
    """Norms around the real ones, with classes that have 0, 4, 5 or many answers on a side."""
    scores, norms, _ = first_exit
    rng, rows = np.random.default_rng(2), []
    sizes = [(40, 40), (4, 30), (30, 4), (5, 5), (0, 9), (9, 0)]
    commonest = np.argsort(-np.bincount(scores.argmax(1), minlength=CLASSES))
    centre, spread = np.median(norms), stats.iqr(norms)
    for rank, label in enumerate(commonest):
        for is_right, count in zip((True, False), sizes[rank % len(sizes)], strict=True):
            sigma = spread * (right_sigma if is_right else wrong_sigma)
            mean = centre + spread * rng.normal(0, 0.3)
            rows += [(norm, label, is_right) for norm in rng.normal(mean, sigma, count)]
    return rows


def passes(rows, norm, label=None):
    def log_density(side):
        everyone = [n for n, _, is_right in rows if is_right == side]
        own = [n for n, k, is_right in rows if is_right == side and k == label]
        values = own if len(own) >= 5 else everyone
        return stats.norm.logpdf(norm, statistics.fmean(values), np.std(values))

    return log_density(True) > log_density(False)


def fitted(rows):
    return fit_norm_tests(*map(np.array, zip(*rows, strict=True)), CLASSES)


@pytest.mark.parametrize(("right_sigma", "wrong_sigma"), [(0.25, 1.0), (1.0, 0.25)])
def test_gaussian_triggers(first_exit, right_sigma, wrong_sigma):
    scores, norms, _ = first_exit
    rows = reference_set(first_exit, right_sigma, wrong_sigma)
    overall = np.array([passes(rows, norm) for norm in norms])
    by_class = overall & [passes(rows, *hop) for hop in zip(norms, scores.argmax(1), strict=True)]
    assert leaves_at_first_exit("global-norm", fitted(rows)) == list(overall)
    assert leaves_at_first_exit("class-norm", fitted(rows)) == list(by_class)
    assert 0 < by_class.sum() < overall.sum()
    # With unequal sigmas, the accepted norms are an interval or its complement.
    assert np.count_nonzero(np.diff(overall[norms.argsort()])) == 2


@pytest.mark.parametrize("trigger", ["global-norm", "class-norm"])
@pytest.mark.parametrize("is_right", [True, False])
def test_an_exit_that_is_always_right_or_always_wrong(trigger, is_right):
    rows = [(1.0 + i, 0, is_right) for i in range(9)]
    assert set(leaves_at_first_exit(trigger, fitted(rows))) == {is_right}


def test_equal_norms_get_the_smallest_sigma():
    assert fitted([(2.0, 0, True)] * 6)["global_norm"]["right"] == {"mean": 2.0, "sigma": 1e-6}


def test_radius_trigger(first_exit):
    scores, norms, radii = first_exit
    thresholds = np.quantile(radii, np.random.default_rng(0).uniform(0.2, 0.8, CLASSES))
    expected = np.arcsinh(norms) >= thresholds[scores.argmax(1)]
    assert leaves_at_first_exit("radius", {"min_radii": list(thresholds)}) == list(expected)


def test_entropy_trigger(first_exit):
    scores = first_exit[0].astype("float64")
    unknown = np.maximum(1 - scores.sum(1), 0)
    entropies = stats.entropy(np.column_stack([scores, unknown]), axis=1, base=CLASSES)
    limits = {"max_entropy": entropies.mean(), "max_background_entropy": 1.1}
    expected = (entropies < entropies.mean()) | (first_exit[0].argmax(1) == CLASSES - 1)
    assert leaves_at_first_exit("entropy", limits) == list(expected)
