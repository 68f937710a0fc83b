from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import soxr
from helpers import (
    EXAMPLE,
    EXAMPLE_SOUNDS,
    HOP,
    OVERHANG,
    RATE,
    assert_same_events,
    assert_similar_events,
)

import hypee


def push_in_chunks(detector, samples, sizes):
    events, start = [], 0
    while start < len(samples):
        size = next(sizes)
        events += detector.push(samples[start : start + size])
        start += size
    return events + detector.flush()


def room_noise(seconds):
    return np.random.default_rng(0).normal(0, 3e-4, round(seconds * RATE)).astype("float32")


def test_the_example_is_understood():
    events = hypee.detect(EXAMPLE)
    assert [event.label for event in events] == list(EXAMPLE_SOUNDS)
    for event in events:
        assert (event.start, event.end) == pytest.approx(EXAMPLE_SOUNDS[event.label], abs=0.75)
        assert 0 < event.score <= 1
        assert event.exit in (1, 2, 3)


@pytest.mark.parametrize("label", EXAMPLE_SOUNDS)
def test_naming_a_label_does_not_lose_it(model, mic, label):
    assert [event.label for event in hypee.detect(mic, RATE, model=model, labels=[label])] == [
        label
    ]


def test_the_example_is_understood_wherever_the_tiles_fall(model, mic):
    for offset in range(0, HOP, HOP // 80):
        shifted = np.concatenate([room_noise(offset / RATE), mic])
        events = hypee.detect(shifted, RATE, model=model)
        assert [event.label for event in events] == list(EXAMPLE_SOUNDS), offset


@pytest.mark.parametrize("size", [1, 7, 320, 7_681])
def test_chunk_size_changes_nothing(model, mic, mic_events, size):
    sizes = (length for _ in mic for length in (0, size))
    assert_same_events(push_in_chunks(hypee.Detector(model=model), mic, sizes), mic_events)


@pytest.mark.parametrize("seed", range(6))
def test_random_chunks_of_random_streams_give_the_one_shot_result(model, mic, seed):
    rng = np.random.default_rng(seed)
    rate = int(rng.choice([8_000, 16_000, 44_100]))
    samples = soxr.resample(np.roll(mic, rng.integers(len(mic))), RATE, rate)
    samples = samples[: rng.integers(len(samples) // 2, len(samples))]
    whole, chunked = hypee.Detector(rate, model=model), hypee.Detector(rate, model=model)
    expected = whole.push(samples) + whole.flush()
    sizes = iter(lambda: int(10 ** rng.uniform(0, 5)) - 1, None)
    assert_same_events(push_in_chunks(chunked, samples, sizes), expected)
    assert chunked.stats == whole.stats
    assert expected
    assert all(0 <= e.start < e.end <= len(samples) / rate + 1e-4 for e in expected)


def test_events_are_active_and_then_reported_as_they_end(model, mic):
    detector = hypee.Detector(model=model)
    assert [event.label for event in detector.push(mic[: 8 * RATE])] == ["door_wood_knock"]
    assert [event.label for event in detector.active] == ["speech"]
    assert [event.label for event in detector.flush()] == ["speech"]
    assert detector.active == detector.flush() == []


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_flush_starts_a_new_stream(model, mic, rate):
    samples, detector = soxr.resample(mic, RATE, rate), hypee.Detector(rate, model=model)
    first = detector.push(samples) + detector.flush()
    assert_same_events(detector.push(samples) + detector.flush(), first)
    assert detector.stats.audio_seconds == 2 * len(mic) / RATE


@pytest.mark.parametrize("seconds", [0.5, *np.arange(4.8, 5.3, 0.04).round(2)])
@pytest.mark.parametrize("at_start", [True, False])
@pytest.mark.parametrize(("label", "cut_from"), [("speech", 4.05), ("siren", 13)])
def test_a_sound_in_the_first_or_last_half_second(model, mic, seconds, at_start, label, cut_from):
    samples, sound = room_noise(seconds), mic[round(cut_from * RATE) :][: RATE // 2]
    start = 0 if at_start else len(samples) - len(sound)
    samples[start : start + len(sound)] += sound
    (event,) = hypee.detect(samples, RATE, model=model)
    assert event.label == label
    assert (event.start, event.end) == pytest.approx((start / RATE, start / RATE + 0.5), abs=0.5)


def steady_signals(length, rate):
    time = np.arange(length) / rate
    yield "silence", np.zeros(length)
    yield "room noise", room_noise(length / RATE)
    for level in (0.001, 0.03, 0.5):
        yield f"DC at {level}", np.full(length, level)
        yield f"noisy DC at {level}", room_noise(length / RATE) - level
        for mains in (50, 60):
            tones = [np.sin(2 * np.pi * mains * k * time + k) / k for k in range(1, 12)]
            yield f"{mains} Hz at {level}", level * tones[0]
            yield f"{mains} Hz buzz at {level}", level * sum(tones) / 2
            yield f"{mains} Hz odd buzz at {level}", level * sum(tones[::2]) / 2


@pytest.mark.parametrize(
    "length", [0, 1, 511, 512, HOP, HOP + OVERHANG, HOP + 512, 50_000, 160_000]
)
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_steady_signals_raise_nothing_from_start_to_flush(model, length, rate):
    alarms = {
        name: events
        for name, signal in steady_signals(length, rate)
        if (events := hypee.detect(signal, rate, model=model))
    }
    assert alarms == {}


@pytest.mark.parametrize("seed", range(3))
def test_minutes_of_steady_signals_and_the_steps_between_them_raise_nothing(model, seed):
    rng = np.random.default_rng(seed)
    parts = [signal for _, signal in steady_signals(20 * RATE, RATE)]
    parts += [rng.normal(0, level, 20 * RATE) for level in (1e-4, 1e-3, 0.01, 0.03, 0.1)]
    parts += 4 * [np.zeros(20 * RATE)]
    order = rng.permutation(len(parts))
    track = np.concatenate([parts[index][: rng.integers(5 * RATE, 20 * RATE)] for index in order])
    assert hypee.detect(track, RATE, model=model) == []


def test_two_sounds_at_once_are_both_reported(model, mic):
    track = mic[3 * RATE : 10 * RATE] + mic[10 * RATE :]
    assert {event.label for event in hypee.detect(track, RATE, model=model)} == {"speech", "siren"}


@pytest.mark.parametrize(
    ("label", "pitches"), [("smoke_alarm", [3150] * 3), ("doorbell", [660, 524])]
)
def test_the_standard_alarm_patterns_are_named(model, label, pitches):
    track, time = room_noise(8), np.arange(2 * RATE) / RATE
    for index, pitch in enumerate(pitches):
        tone = np.sin(2 * np.pi * pitch * time)
        overtone = 0.2 * np.sin(2 * np.pi * 2.756 * pitch * time) * np.exp(-2 * time)
        is_alarm = label == "smoke_alarm"
        note = tone * (time < 0.5) if is_alarm else (tone + overtone) * np.exp(-2.5 * time)
        track[round((1 + index * (1 if is_alarm else 0.6)) * RATE) :][: len(note)] += 0.1 * note
    assert [event.label for event in hypee.detect(track, RATE, model=model)] == [label]


@pytest.mark.parametrize("rate", [16_000, 44_100])
@pytest.mark.parametrize("fault", [np.nan, np.inf, -np.inf, 1e38])
def test_broken_samples_count_as_silence(model, mic, mic_events, rate, fault):
    broken = soxr.resample(mic, RATE, rate)
    silenced, places = broken.copy(), np.r_[0, 3 * rate : 3 * rate + 4000, 6 * rate, -1]
    broken[places], silenced[places] = fault, 0
    events = hypee.detect(broken, rate, model=model)
    assert_same_events(events, hypee.detect(silenced, rate, model=model))
    assert_similar_events(events, mic_events)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype("float64"),
        lambda x: x.astype(">f4"),
        lambda x: (x * 2**15).astype("int16"),
        lambda x: (x * 2**31).astype("int32"),
        lambda x: x.tolist(),
        lambda x: x[:, None],
        lambda x: np.stack([x, x]).T,
    ],
)
def test_forms_of_the_same_samples(model, mic, mic_events, convert):
    assert_same_events(hypee.detect(convert(mic), RATE, model=model), mic_events)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (np.zeros(9), {"sample_rate": None}, "need their sample_rate"),
        (np.zeros(9), {"sample_rate": 0}, "sample rate must be"),
        (np.zeros(9), {"sample_rate": 44.1}, "sample rate must be"),
        (np.zeros(9), {"sample_rate": "16000"}, "sample rate must be"),
        (np.zeros(9), {"exit": 0}, "exit must be 1 to 3"),
        (np.zeros(9), {"exit": 4}, "exit must be 1 to 3"),
        (np.zeros(9), {"trigger": "luck"}, "unknown trigger 'luck'; choose from radius"),
        (np.zeros((2, 16_000)), {}, "transpose"),
        (np.zeros((9, 0)), {}, "channels"),
        (np.zeros(9, "int64"), {}, "not int64"),
        (np.zeros((1, 160)), {}, "transpose"),
        (np.full(99, 900.0), {}, "divide int16 values"),
        (b"\0\0", {}, "frombuffer"),
        (bytearray(8), {}, "frombuffer"),
        (memoryview(b"\0\0"), {}, "frombuffer"),
        (EXAMPLE, {"sample_rate": 8_000}, "its rate is 16000"),
    ],
)
def test_bad_arguments_are_named(model, samples, options, message):
    with pytest.raises(hypee.HypeeError, match=message):
        hypee.detect(samples, **{"sample_rate": RATE, "model": model} | options)


def test_a_refused_chunk_loses_nothing(model, mic, mic_events):
    detector = hypee.Detector(model=model)
    events = detector.push(mic[:99_999])
    with pytest.raises(hypee.HypeeError):
        detector.push("oops")
    assert_same_events(events + detector.push(mic[99_999:]) + detector.flush(), mic_events)


def test_threads_can_share_a_model(model, mic, mic_events):
    with ThreadPoolExecutor(4) as pool:
        for events in pool.map(lambda _: hypee.detect(mic, RATE, model=model), range(8)):
            assert_same_events(events, mic_events)


def test_threads_take_turns_on_one_detector(model, mic):
    chunk, shared, alone = mic[: 11 * HOP], *(hypee.Detector(model=model) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        events = [event for some in pool.map(shared.push, [chunk] * 12) for event in some]
    assert_same_events(sorted(events, key=lambda e: e.end), alone.push(np.tile(chunk, 12)))


def test_time_keeps_step_over_a_long_stream(model, mic, mic_events):
    delay = 1000 * HOP
    events = hypee.detect(np.pad(mic, (delay, 0)), RATE, model=model)
    shifted = [replace(e, start=e.start - delay / RATE, end=e.end - delay / RATE) for e in events]
    assert_similar_events(shifted, mic_events)


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_small_chunks_delay_no_hop(model, mic, rate):
    """An array that is not dense takes the path that holds nothing back."""
    heard = [], []
    detectors = [
        hypee.Detector(rate, model=model, on_hop=lambda *hop, h=h: h.append(hop)) for h in heard
    ]
    for chunk in np.split(mic[: 3 * rate], 300):
        detectors[0].push(chunk)
        detectors[1].push(np.repeat(chunk, 2)[::2])
        assert len(heard[0]) == len(heard[1])
    assert len(heard[0]) == 6
    assert detectors[0].stats == detectors[1].stats
