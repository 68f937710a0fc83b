"""Several channels are heard as well as the best of them."""

import numpy as np
import pytest
import soundfile
import soxr
from helpers import EXAMPLE_SOUNDS, RATE, assert_same_events, assert_similar_events

import hypee


def noise(like, level, seed=0):
    return np.random.default_rng(seed).normal(0, level, len(like))


def hum(like, rate):
    return 0.2 * np.sign(np.sin(2 * np.pi * 50 * np.arange(len(like)) / rate))


def in_turn(sound, rate, count):
    """Each channel is a quiet room with an offset of its own, and one of them has each sound."""
    channels = [noise(sound, 1e-3, seed) + 0.05 * seed for seed in range(count)]
    for number, (start, end) in enumerate(EXAMPLE_SOUNDS.values(), start=1):
        span = slice(round((start - 0.1) * rate), round((end + 0.3) * rate))
        channels[number % count][span] += sound[span]
    return channels


LAYOUTS = {
    "noise second": lambda x, _: [x, noise(x, 0.1)],
    "noise first": lambda x, _: [noise(x, 0.1), x],
    "noise over the sound": lambda x, _: [x + noise(x, 0.05), x],
    "noise that sets in": lambda x, rate: [noise(x, 0.1) * (np.arange(len(x)) > 0.4 * rate), x],
    "hum": lambda x, rate: [x + hum(x, rate), x],
    "hiss": lambda x, _: [noise(x, 1e-4), x],
    "30 cm apart": lambda x, rate: [x, np.roll(x, round(0.0009 * rate))],
    "1 m apart": lambda x, rate: [x, np.roll(x, round(0.003 * rate))],
    "each side in turn": lambda x, rate: in_turn(x, rate, 2),
    "four in turn": lambda x, rate: in_turn(x, rate, 4),
    "six with faults": lambda x, rate: [noise(x, 0.2), 0 * x, hum(x, rate), -x, np.roll(x, 9), x],
}


@pytest.mark.parametrize("rate", [16_000, 44_100])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_channels_lose_no_event_and_add_none(model, mic, mic_events, layout, rate):
    frames = np.stack(LAYOUTS[layout](soxr.resample(mic, RATE, rate), rate), 1)
    assert_similar_events(hypee.detect(frames, rate, model=model), mic_events)


def test_equal_channels_are_heard_as_one(model, mic, mic_events):
    assert hypee.detect(np.c_[mic, mic], RATE, model=model) == mic_events


def test_noise_after_a_silent_start_hides_nothing(model, mic):
    frames = np.pad(np.c_[noise(mic, 0.1), mic], ((RATE, 0), (0, 0)))
    expected = hypee.detect(frames[:, 1], RATE, model=model)
    assert_same_events(hypee.detect(frames, RATE, model=model), expected)


def test_a_steady_sound_is_preferred_to_a_dead_inputs_hiss(model, mic):
    siren = mic[12 * RATE : 15 * RATE]
    expected = hypee.detect(siren, RATE, model=model)
    frames = np.c_[noise(siren, 2e-4), siren]
    assert_similar_events(hypee.detect(frames, RATE, model=model), expected)


def test_switching_between_rooms_makes_no_event(model):
    time = np.arange(30 * RATE) / RATE
    swells = (1 + 3 * (np.sin(2 * np.pi * time / 3 + phase) > 0.5) for phase in (0, np.pi))
    rooms = [noise(time, 3e-4, i) * swell + 0.2 * i for i, swell in enumerate(swells)]
    assert hypee.detect(np.stack(rooms, 1), RATE, model=model) == []


@pytest.mark.parametrize("rate", [8_000, 48_000])
def test_files_and_chunks_of_any_size_agree(tmp_path, model, mic, rate):
    frames = np.stack(in_turn(soxr.resample(mic, RATE, rate), rate, 2), 1).astype("float32")
    whole, detector = hypee.detect(frames, rate, model=model), hypee.Detector(rate, model=model)
    cuts = np.sort(np.random.default_rng(0).integers(len(frames), size=3000))
    for _ in range(2):
        events = [event for chunk in np.split(frames, cuts) for event in detector.push(chunk)]
        assert_same_events(events + detector.flush(), whole)
    soundfile.write(tmp_path / "a.wav", frames, rate, "FLOAT")
    assert_same_events(hypee.detect(tmp_path / "a.wav", model=model), whole)
