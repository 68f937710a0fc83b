import contextlib
import itertools
import json

import numpy as np
import pytest
from helpers import (
    FRAMES,
    HOP,
    OVERHANG,
    CountingRunner,
    edited_bundle,
    run_counted,
    with_random_heads,
)

from hypee import _core

TILES, CONTEXT = 150, 4


@pytest.fixture(scope="module")
def bundle():
    """Thresholds under which the counting runner's hops leave at all three exits."""

    def split_the_hops(manifest):
        for exit, triggers in enumerate(manifest["calibration"]["triggers"], start=1):
            hops = run_counted(with_random_heads(), TILES, exit=exit)[2]
            threshold = np.quantile([radius for *_, radius in hops], 0.3)
            triggers["min_radii"] = [threshold] * len(triggers["min_radii"])

    return with_random_heads(split_the_hops)


def tiles_heard(hop):
    return range(max(0, hop - CONTEXT + 1), min(hop + 1, TILES))


@pytest.mark.parametrize("chunk", [320, HOP + 1, 5 * HOP, 10**7])
def test_a_stage_runs_only_when_asked_and_once_per_tile(bundle, chunk):
    _, runner, hops = run_counted(bundle, TILES, chunk, trigger="radius")
    exits = [exit for exit, *_ in hops]
    assert len(exits) == TILES + CONTEXT - 1
    assert set(exits) == {1, 2, 3}
    for stage, seen in enumerate(runner.seen):
        asked = {
            tile for hop, exit in enumerate(exits) if exit > stage for tile in tiles_heard(hop)
        }
        assert seen == sorted(asked)
    assert len(runner.seen[2]) < len(runner.seen[1]) < TILES


def test_catching_up_gives_what_running_always_would(bundle):
    forced = {exit: run_counted(bundle, TILES, exit=exit)[2] for exit in (1, 2, 3)}
    for hop, (exit, scores, *_) in enumerate(run_counted(bundle, TILES, 7 * HOP)[2]):
        assert (scores == forced[exit][hop][1]).all()


def test_macs_saved_comes_from_the_counts(bundle):
    detector, runner, hops = run_counted(bundle, TILES, trigger="radius")
    manifest = json.loads(_core.Model(bundle).manifest)
    stage_macs = np.array([entry["macs"] for entry in manifest["exits"]])
    heads, logits = [entry["head"] for entry in manifest["exits"]], len(manifest["labels"]) + 2
    head_macs = [head["dimension"] * (2 * head["feature_width"] + logits) for head in heads]
    tiles = [len(seen) for seen in runner.seen]
    spent = stage_macs @ tiles + sum(sum(head_macs[:exit]) for exit, *_ in hops)
    baseline = stage_macs.sum() * TILES + head_macs[-1] * len(hops)
    assert detector.stage_tiles == tiles
    assert detector.macs_saved == pytest.approx(1 - spent / baseline, abs=1e-12)


@pytest.mark.parametrize("exit", [1, 2, 3])
def test_a_forced_exit_runs_nothing_deeper(bundle, exit):
    detector, runner, hops = run_counted(bundle, 10, exit=exit)
    assert [len(seen) for seen in runner.seen] == [10] * exit + [0] * (3 - exit)
    assert {answered for answered, *_ in hops} == {exit}
    assert (detector.macs_saved == 0) == (exit == 3)


def test_overlapping_tiles_follow_the_bundles_hop(mic):
    model = _core.Model(edited_bundle(lambda manifest, _: manifest["tiling"].update(hop=16)))
    tiles = []

    def record(stage, inputs, activations, features):
        tiles.extend(inputs[:, 0].copy())
        features[:] = 0

    detector = _core.Detector(model, record, exit=1)
    samples = mic[: model.front_end.samples_in(FRAMES + 5 * 16 + 3)]
    detector.push(samples)
    detector.flush()
    frames = model.front_end.log_mel([samples])[0]
    starts = [*range(0, 96, 16), 83]  # the last tile ends with the stream
    np.testing.assert_array_equal(tiles, [frames[:, i : i + FRAMES] for i in starts])


@pytest.mark.parametrize("failing_call", range(12))
def test_an_interrupted_stage_loses_nothing(bundle, failing_call):
    noise = np.random.default_rng(0).normal(0, 0.1, 12 * HOP + OVERHANG)
    runner, calls, hops = CountingRunner(), itertools.count(), []

    def interrupted_once(*call):
        if next(calls) == failing_call:
            raise KeyboardInterrupt
        runner(*call)

    model = _core.Model(bundle)
    detector = _core.Detector(model, interrupted_once, on_hop=lambda *hop: hops.append(hop))
    for chunk in np.split(noise, range(HOP + OVERHANG, len(noise), HOP)):
        with contextlib.suppress(KeyboardInterrupt):
            detector.push(chunk)
    detector.flush()
    _, undisturbed, expected = run_counted(bundle, 12)
    assert runner.seen == undisturbed.seen
    assert [hop[3:] for hop in hops] == [hop[2:] for hop in expected]
