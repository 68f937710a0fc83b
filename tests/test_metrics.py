import csv
import json
from itertools import groupby

import numpy as np
import pytest

from hypee.metrics.detection import detection_figures
from hypee.metrics.psds import class_curve, psds
from hypee.metrics.ranking import auroc, average_precision
from hypee.metrics.timeline import Scored, timeline
from hypee.scoring import Span, matches, tally

CLASSES = ["bark", "bell", "speech"]


@pytest.fixture(scope="module")
def case(reference):
    def rows(name):
        text = (reference / f"golden/sed_{name}.tsv").read_text()
        return list(csv.DictReader(text.splitlines(), delimiter="\t"))

    recordings, frames, truth = [], rows("scores"), rows("truth")
    for file in rows("durations"):
        own = [row for row in frames if row["file"] == file["file"]]
        scores = np.array([[float(row[name]) for name in CLASSES] for row in own])
        edges = np.array([*(float(row["onset"]) for row in own), float(file["duration"])])
        spans = [
            Span(CLASSES.index(row["label"]), float(row["onset"]), float(row["offset"]))
            for row in truth
            if row["file"] == file["file"] and row["label"]
        ]
        recordings.append(Scored(scores, edges, spans))
    return recordings, json.loads((reference / "golden/sed_expected.json").read_text())


def test_psds_matches_the_reference(case):
    recordings, expected = case
    for setting in expected["psds"]:
        curves = [
            class_curve(timeline(recordings, k), setting["dtc"], setting["gtc"]) for k in range(3)
        ]
        limit = setting["max_fp_per_hour"]
        assert psds(curves, setting["alpha_st"], limit) == pytest.approx(setting["value"], abs=1e-9)
        by_class = {name: psds([c], 0, limit) for name, c in zip(CLASSES, curves, strict=True)}
        assert by_class == pytest.approx(setting["per_class"], abs=1e-9)


def test_the_other_figures_match_the_reference(case):
    recordings, expected = case
    overall, by_class = detection_figures(recordings)
    assert [overall["psds"], overall["psds1"]] == pytest.approx(
        [s["value"] for s in expected["psds"][:2]], abs=1e-9
    )
    names = {"auroc": "segment_auroc", "partial_auroc": "segment_partial_auroc_fpr_0.1"}
    for ours, theirs in (names | {"segment_f1": "segment_f1", "event_f1": "event_f1"}).items():
        found = {name: by_class[k][ours] for k, name in enumerate(CLASSES)}
        if ours in names:
            found["mean"] = overall[ours]
        else:
            found |= {"macro_average": overall[ours], "micro_average": overall[f"{ours}_micro"]}
        assert found == pytest.approx(expected[theirs], abs=1e-9)


def runs_of(is_on):
    runs = groupby(range(len(is_on)), key=lambda frame: is_on[frame])
    return [set(frames) for on, frames in runs if on]


@pytest.mark.parametrize("seed", range(20))
def test_psds_equals_trying_every_threshold(seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat(rng.random((3, 15)) < 0.4, 4, axis=1)
    scores = np.round(0.5 * truth + rng.random(truth.shape), 1)
    points = [(0, 0)]
    for threshold in [-1, *np.unique(scores)]:
        false = found = 0
        for heard, is_true in zip(scores > threshold, truth, strict=True):
            true = set(np.flatnonzero(is_true))
            relevant = [run for run in runs_of(heard) if 10 * len(run & true) >= 7 * len(run)]
            false += len(runs_of(heard)) - len(relevant)
            found += sum(
                10 * len(ref & set().union(*relevant)) >= 7 * len(ref) for ref in runs_of(is_true)
            )
        points.append((false, found / sum(len(runs_of(row)) for row in truth)))
    # Three minutes of audio: each false positive is 20 an hour.
    expected = np.mean([max(r for false, r in points if false <= allowed) for allowed in range(5)])
    recordings = [
        Scored(
            row[:, None], np.arange(61.0), [Span(0, min(r), max(r) + 1) for r in runs_of(is_true)]
        )
        for row, is_true in zip(scores, truth, strict=True)
    ]
    assert detection_figures(recordings)[0]["psds"] == pytest.approx(expected)


def test_ranking_with_ties():
    scores, is_positive = np.array([0.9, 0.8, 0.8, 0.1]), np.array([True, False, True, False])
    assert average_precision(scores, is_positive) == pytest.approx((1 + 2 / 3) / 2)
    assert auroc(scores, is_positive) == pytest.approx(3.5 / 4)
    assert auroc(scores, is_positive, 0.25) == pytest.approx(0.625)


@pytest.mark.parametrize("seed", range(10))
def test_reports_are_tallied_as_if_each_met_every_event(seed):
    rng = np.random.default_rng(seed)

    def spans():
        starts = rng.uniform(0, 100, 40)
        return [
            Span(int(rng.integers(3)), start, start + rng.lognormal(0, 1.5)) for start in starts
        ]

    reports, truth = spans(), spans()
    found = sum(any(matches(report, event) for report in reports) for event in truth)
    false = [r for r in reports if not any(matches(r, event) for event in truth)]
    assert tally([(reports, truth)]) == (
        40,
        found,
        sum(np.ceil((r.end - r.start) / 10) for r in false),
    )
