"""The gate saves work on steady audio, and hides nothing that happens."""

import numpy as np
import pytest
from helpers import (
    EXAMPLE_SOUNDS,
    HOP,
    RATE,
    RELEASED,
    CountingRunner,
    assert_same_events,
    assert_similar_events,
    edited_bundle,
    synthesise,
    with_random_heads,
)
from numpy.testing import assert_allclose

import hypee
from hypee import _core
from hypee.container import pack, unpack
from hypee.hops import Recorder


def noise(seconds, level=1e-3, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype("float32")


def example(mic, label):
    return mic[slice(*(round(RATE * time) for time in EXAMPLE_SOUNDS[label]))]


def listen(model, samples, chunk=10**9, **options):
    """The events, every hop's scores, and the statistics."""
    recorder = Recorder(model)
    detector = hypee.Detector(model=model, on_hop=recorder, **options)
    events = [
        e for i in range(0, len(samples), chunk) for e in detector.push(samples[i : i + chunk])
    ]
    return events + detector.flush(), recorder.take().scores, detector.stats


@pytest.fixture(scope="module")
def roomless():
    """With no floor for the room, only the gate repeats an answer."""
    return hypee.Model(edited_bundle(lambda m, _: m["calibration"].update(room_margin=0)))


def computed_hops(model, samples):
    scores = listen(model, samples)[1]
    return np.flatnonzero(np.any(scores[1:] != scores[:-1], axis=1)) + 1


@pytest.mark.parametrize("level", [0, 1e-4, 1e-2])
def test_a_steady_room_runs_almost_no_stage(model, level):
    events, _, stats = listen(model, noise(120, level))
    assert events == []
    assert min(stats.gate_share, stats.macs_saved) > 0.8
    assert stats.stage_tiles[0] < 60


@pytest.mark.parametrize("options", [{"gate": False}, {"exit": 1}])
def test_it_can_be_turned_off(model, options):
    stats = listen(model, noise(24.1), **options)[2]
    assert (stats.gate_share, stats.stage_tiles[0]) == (0, 51)


@pytest.mark.parametrize("seed", range(6))
def test_it_changes_no_event_however_the_stream_is_cut(model, mic, seed):
    rng, track = np.random.default_rng(seed), noise(90, 10 ** -(2.5 + seed / 4), seed)
    for index, label in enumerate(rng.permutation(["speech", "siren", "speech"])):
        sound = example(mic, label) * 10 ** -rng.uniform(0, 1)
        track[30 * RATE * index + rng.integers(20 * RATE) :][: len(sound)] += sound
    events, scores, stats = listen(model, track)
    assert stats.gate_share > 0.4
    assert len(events) >= 3
    assert_similar_events(events, listen(model, track, gate=False)[0])
    live_events, live_scores, live_stats = listen(
        model, track, chunk=int(rng.integers(100, 2 * HOP))
    )
    assert_same_events(live_events, events)
    assert_allclose(live_scores, scores, atol=1e-4)
    assert live_stats == stats


def test_hops_after_a_skip_hear_the_skipped_tiles(model, mic):
    track = noise(30)
    track[20 * RATE :][:RATE] += example(mic, "speech")[:RATE]
    hops = computed_hops(model, track)
    assert 20 * RATE // HOP - 5 not in hops
    assert_allclose(
        listen(model, track)[1][hops], listen(model, track, gate=False)[1][hops], atol=1e-4
    )


@pytest.mark.parametrize("pitch", [200, 1000, 6000])
def test_a_beep_no_louder_than_the_room_opens_it(roomless, pitch):
    track, time = noise(30), np.arange(RATE // 5) / RATE
    track[42 * HOP :][: len(time)] += 1.4e-3 * np.sin(2 * np.pi * pitch * time)
    assert 42 in computed_hops(roomless, track)


def test_a_faint_sound_is_heard_by_all_of_its_hops_each_time(roomless):
    track, time = noise(40), np.arange(RATE // 5) / RATE
    for hop in (20, 40, 60):
        track[hop * HOP :][: len(time)] += 1.4e-3 * np.sin(2 * np.pi * 3000 * time)
    assert set(computed_hops(roomless, track)) >= {
        hop + i for hop in (20, 40, 60) for i in range(5)
    }


def test_a_slow_fade_in_is_heard_in_time(model, mic):
    siren = np.tile(example(mic, "siren"), 26)
    track = noise(len(siren) / RATE) + siren * np.geomspace(1e-4, 1, len(siren), dtype="float32")
    gated, ungated = (listen(model, track, gate=gate)[0][-1] for gate in (True, False))
    assert gated.label == ungated.label == "siren"
    assert gated.start == pytest.approx(ungated.start, abs=2)


def test_a_room_that_swells_slowly_is_looked_at_again(roomless):
    track = noise(200) * np.geomspace(1, 30, 200 * RATE, dtype="float32")
    # 30 dB in all, and no answer may be more than 4 dB old.
    assert np.diff(computed_hops(roomless, track)).max() * 0.48 < 200 * 4 / 30


def test_a_steady_sound_lasts_until_it_stops(model, mic):
    sound, track = np.tile(example(mic, "speech")[RATE:][:HOP], 100), noise(80)
    track[10 * RATE :][: len(sound)] += sound
    events, _, stats = listen(model, track)
    assert [(e.start, e.end) for e in events] == [pytest.approx((10, 58), abs=1)]
    assert stats.gate_share > 0.6


def test_ticking_that_stops_opens_it(roomless):
    track = noise(60)
    track[HOP // 2 : 60 * HOP : HOP] += 0.1
    assert set(computed_hops(roomless, track)) & {60, 61, 62, 63}


@pytest.mark.parametrize(("level", "is_room"), [(1e-3, True), (0.1, False)])
def test_no_new_label_tops_a_faint_room_until_something_stands_out(level, is_room):
    """The stages' answers are random here, so only the room's floor can keep them quiet."""
    track, time = noise(100, level), np.arange(RATE // 5) / RATE
    track[180 * HOP :][: len(time)] += 4 * level * np.sin(2 * np.pi * 3000 * time)
    core, tops = _core.Model(with_random_heads()), []
    detector = _core.Detector(
        core, CountingRunner(), on_hop=lambda _, s, *__: tops.append(s.argmax())
    )
    detector.push(track)
    is_new = (np.diff(tops, prepend=-1) != 0) & (np.array(tops) != len(core.labels))
    assert is_new[:20].any()
    assert is_new[80:179].any() != is_room
    assert is_new[179:184].any()


def test_a_faint_sound_that_never_stops_goes_on(model, mic):
    track = noise(70, 1e-4)
    track[5 * RATE : 65 * RATE] += 0.02 * np.tile(example(mic, "door_wood_knock"), 60)
    assert [(e.start, e.end) for e in listen(model, track)[0]] == [pytest.approx((5, 65), abs=1.5)]


def with_room_margin(margin):
    manifest, arrays = unpack((RELEASED / "bundle-4-enrolled.hypee").read_bytes())
    manifest["calibration"]["room_margin"] = margin
    return hypee.Model(pack(manifest, arrays))


@pytest.fixture(scope="module")
def restless_room():
    """Its level jumps too much for the gate, and too little to stand out. Two sounds lie in it."""
    rng, track = np.random.default_rng(0), noise(300 * HOP / RATE)
    track *= np.repeat(rng.choice([0.6, 1.4], 300), HOP)
    for hop, label in ((150, "whistle"), (220, "buzz")):
        sound = synthesise(label, rng)
        track[hop * HOP :][: len(sound)] += sound
    return track


def test_hops_that_the_room_would_overrule_run_no_stage(restless_room):
    model = with_room_margin(12)
    events, scores, stats = listen(model, restless_room)
    assert listen(with_room_margin(0), restless_room)[2].gate_share < 0.2
    assert stats.gate_share > 0.6
    assert stats.stage_tiles[0] < 130
    ungated_events, _, ungated = listen(model, restless_room, gate=False)
    assert [event.label for event in events] == ["whistle", "Door buzzer"]
    assert_same_events(events, ungated_events)
    assert ungated.gate_share == 0
    for chunk in (999, HOP, 3 * HOP + 1):
        _, live_scores, live_stats = listen(model, restless_room, chunk)
        assert_allclose(live_scores, scores, atol=1e-4)
        assert live_stats == stats
