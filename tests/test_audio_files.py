import os

import numpy as np
import pytest
import soundfile
import soxr
from helpers import EXAMPLE, RATE, assert_same_events, assert_similar_events

import hypee


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels"),
    [
        ("a.wav", "PCM_24", 44_100, 2),
        ("a.WAV", "FLOAT", 96_000, 1),
        ("a.wav", "PCM_16", 8_000, 1),
        ("a.wav", "PCM_32", 11_025, 6),
        ("a.flac", "PCM_16", 48_000, 2),
        ("a.aiff", "PCM_16", 22_050, 1),
        ("a.ogg", "VORBIS", 32_000, 2),
        ("a.mp3", "MPEG_LAYER_III", 44_100, 2),
    ],
)
def test_any_container_rate_and_channel_count(
    tmp_path, model, mic, mic_events, name, subtype, rate, channels
):
    samples = np.tile(soxr.resample(mic, RATE, rate)[:, None], channels)
    soundfile.write(tmp_path / name, samples, rate, subtype)
    assert_similar_events(hypee.detect(tmp_path / name, model=model), mic_events)


@pytest.mark.parametrize("name", ["Café 1.wav", "no_suffix", "a.raw", os.fsdecode(b"\xe9.wav")])
def test_the_name_does_not_matter(tmp_path, model, mic_events, name):
    (tmp_path / name).write_bytes(EXAMPLE.read_bytes())
    assert_same_events(hypee.detect(str(tmp_path / name), model=model), mic_events)


def test_a_wav_that_breaks_off_is_read_as_far_as_it_goes(tmp_path, model):
    (tmp_path / "cut.wav").write_bytes(EXAMPLE.read_bytes()[: 44 + 2 * 7 * RATE + 1])
    events = hypee.detect(tmp_path / "cut.wav", model=model)
    assert [event.label for event in events] == ["door_wood_knock", "speech"]


def test_an_absurd_rate_is_refused(tmp_path, model):
    soundfile.write(tmp_path / "slow.wav", np.zeros(100), 1)
    with pytest.raises(hypee.HypeeError, match=r"slow\.wav: the sample rate must be"):
        hypee.detect(tmp_path / "slow.wav", model=model)
