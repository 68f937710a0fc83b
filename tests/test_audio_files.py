import os

import av
import numpy as np
import pytest
import soundfile
import soxr
from helpers import EXAMPLE, RATE, assert_same_events, assert_similar_events

import hypee
from hypee.audio import read_mono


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


def test_blocks_of_an_mp3_join_up_to_the_whole(tmp_path):
    hum = 0.3 * np.sin(np.arange(30 * 44_100) * 2 * np.pi * 50 / 44_100)
    soundfile.write(tmp_path / "a.mp3", np.stack([hum, hum], 1), 44_100, bitrate_mode="VARIABLE")
    whole = soundfile.read(tmp_path / "a.mp3")[0].mean(1)
    np.testing.assert_allclose(read_mono(tmp_path / "a.mp3", 44_100), whole, atol=1e-5)


def test_metadata_after_the_audio_is_harmless(tmp_path, model, mic_events):
    picture = np.random.default_rng(0).bytes(500_000)
    body = EXAMPLE.read_bytes()[8:] + b"id3 " + len(picture).to_bytes(4, "little") + picture
    (tmp_path / "a.wav").write_bytes(b"RIFF" + len(body).to_bytes(4, "little") + body)
    assert_same_events(hypee.detect(tmp_path / "a.wav", model=model), mic_events)


def test_the_default_track_is_heard_whatever_the_tags_hold(tmp_path, model, mic, mic_events):
    with av.open(tmp_path / "two.mkv", "w") as container:
        container.metadata["title"] = "cafe"
        tracks = [container.add_stream("pcm_f32le", RATE, layout="mono") for _ in range(2)]
        tracks[1].disposition = av.stream.Disposition.default
        for track, samples in zip(tracks, (0 * mic, mic.copy()), strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.rate, frame.pts = RATE, 0
            container.mux(track.encode(frame))
    content = (tmp_path / "two.mkv").read_bytes()
    (tmp_path / "two.mkv").write_bytes(content.replace(b"cafe", b"caf\xe9", 1))
    assert_same_events(hypee.detect(tmp_path / "two.mkv", model=model), mic_events)
