"""What is urgent, or asked for by name, is left to the last exit."""

import json

import numpy as np
import pytest
from helpers import (
    RELEASED,
    assert_refused,
    run_command,
    synthetic_recording,
    write_labelled,
)

import hypee
from hypee.container import pack, unpack
from hypee.hops import Recorder, trace

LABELS = ["rattle", "whistle"]


def bundle(watch_score=None, urgent=()):
    """Its first exit takes every hop that the guard lets go."""
    manifest, arrays = unpack((RELEASED / "bundle-4.hypee").read_bytes())
    calibration = manifest["calibration"]
    calibration["triggers"][0]["min_radii"] = [0] * 3
    if watch_score is not None:
        calibration["urgent"] = urgent
        calibration["triggers"][0]["watch_score"] = watch_score
    return pack(manifest, arrays)


@pytest.fixture(scope="module")
def track():
    return synthetic_recording(LABELS * 2, np.random.default_rng(0), seconds=6)[0]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("labelled"), np.random.default_rng(1)
    for number in range(4):
        write_labelled(root / f"{number}.wav", *synthetic_recording(LABELS * 2, rng, seconds=6))
    return root


def heard(model, track, **options):
    detector = hypee.Detector(model=model, gate=False, on_hop=(hops := Recorder(model)), **options)
    detector.push(track)
    detector.flush()
    return hops.take()


@pytest.mark.parametrize(
    ("urgent", "choices", "watched"),
    [
        ([], {}, []),
        (["whistle"], {}, [1]),
        ([], {"labels": ["rattle"]}, [0]),
        (["whistle"], {"labels": ["rattle"]}, [0]),
        (["whistle"], {"labels": LABELS}, [0, 1]),
        (["whistle"], {"labels": ["noise"]}, [1]),
        (["whistle"], {"labels": ["noise"], "exclude": ["whistle"]}, []),
        (["whistle"], {"labels": LABELS, "exclude": ["whistle"]}, [0]),
        (["whistle"], {"exit": 1}, []),
    ],
)
def test_a_hint_of_a_watched_label_goes_to_the_last_exit(track, urgent, choices, watched):
    model = hypee.Model(bundle(0.1, urgent))
    first, last = (trace(model, track, exit=exit).scores for exit in (1, 2))
    # A label that is not urgent may be named early, once it reaches its threshold.
    found_at = np.array([2 if LABELS[label] in urgent else 0.999 for label in watched])
    is_held = ((first[:, watched] >= 0.1) & (first[:, watched] < found_at)).any(1)
    assert (0 < is_held.mean() < 1) == bool(watched)
    hops = heard(model, track, **choices, thresholds=dict.fromkeys(LABELS, 0.999))
    assert list(hops.exits) == list(1 + is_held)
    np.testing.assert_allclose(hops.scores, np.where(is_held[:, None], last, first), atol=1e-4)


@pytest.mark.parametrize("watch_score", [None, 0])
def test_without_a_watch_score_there_is_no_guard(track, watch_score):
    assert set(heard(hypee.Model(bundle(watch_score, LABELS)), track, labels=LABELS).exits) == {1}


@pytest.mark.parametrize(
    ("watch_score", "urgent", "cause"),
    [
        (-0.1, [], "watch_score must be 0 to 1"),
        (0.1, "whistle", "urgent must be a list"),
        (0.1, ["noise"], "'noise', which is no label"),
    ],
)
def test_a_bad_guard_is_refused(watch_score, urgent, cause):
    with pytest.raises(hypee.HypeeError, match=cause):
        hypee.Model(bundle(watch_score, urgent))


def calibrated(data, folder, content, *options):
    (folder / "old.hypee").write_bytes(content)
    paths = "--model", folder / "old.hypee", "--out", folder / "new.hypee"
    return run_command("hypee-calibrate", data, *paths, *options)


@pytest.mark.parametrize("is_from_recipe", [True, False])
def test_calibration_sets_or_keeps_the_guard_and_counts_its_cost(data, tmp_path, is_from_recipe):
    manifest, arrays = unpack(bundle() if is_from_recipe else bundle(0.1, ["whistle"]))
    if is_from_recipe:
        manifest["recipe"]["calibration"] |= {"watch_score": 0.1, "urgent": ["whistle", "other"]}
    assert calibrated(data, tmp_path, pack(manifest, arrays), "--loss", 1).returncode == 0
    calibration = hypee.Model(tmp_path / "new.hypee").manifest["calibration"]
    assert (calibration["urgent"], calibration["triggers"][0]["watch_score"]) == (["whistle"], 0.1)
    options = "--model", tmp_path / "new.hypee", "--json"
    results = json.loads(run_command("hypee-eval", data, *options, "--no-gate").stdout)["results"]
    saved = results[calibration["default_trigger"]]["macs_saved"]
    assert 0 < saved < 0.8 * results["exit 1"]["macs_saved"]
    assert calibration["measured"]["macs_saved"] == pytest.approx(saved, abs=1e-6)
    curves = json.loads(run_command("hypee-profile", data / "0.wav", *options).stdout)["curves"]
    assert curves["radius"][-1]["macs_saved"] == pytest.approx(saved, abs=0.05)


def test_a_budget_must_pay_for_the_guard(data, tmp_path):
    result = calibrated(data, tmp_path, bundle(1e-9, LABELS), "--budget", 0.9)
    assert_refused(result, "too small", "guard of urgent labels")
