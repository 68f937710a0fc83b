import os
import subprocess
import sys
import threading

import av
import numpy as np
import pytest
import soundfile
import soxr
from helpers import EXAMPLE, RATE, assert_refused, assert_same_events, assert_similar_events, stream
from recordings import encoded, wav_of
from services import Running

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
    with pytest.warns(UserWarning, match="breaks off after 7.0 s"):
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
    assert_same_events(hypee.detect(tmp_path / "two.mkv", model=model, track=2), mic_events)
    assert hypee.detect(tmp_path / "two.mkv", model=model, track=1) == []
    (tmp_path / "a.toml").write_text("track = 1")
    assert "no events" in stream(tmp_path / "two.mkv", "--config", tmp_path / "a.toml").stderr


@pytest.fixture(scope="module")
def speech_and_siren(mic):
    """On a channel each."""
    return np.stack([mic[4 * RATE : 9 * RATE], mic[11 * RATE : 16 * RATE]], 1)


@pytest.mark.parametrize("name", ["a.wav", "a.aiff", "a.flac", "a.mat", None])
def test_one_channel_is_heard_alone(tmp_path, model, speech_and_siren, name):
    audio = speech_and_siren
    if name:
        soundfile.write(
            audio := tmp_path / name, speech_and_siren, RATE, format={"a.mat": "MAT5"}.get(name)
        )
    for channel, label in (1, "speech"), (2, "siren"):
        events = hypee.detect(audio, RATE, model=model, channel=channel)
        assert {event.label for event in events} == {label}
        assert hypee.tag(audio, RATE, model=model, channel=channel)[0].label == label
    for wrong, cause in (
        ({"channel": 3}, "has 2 channels"),
        ({"track": 2}, "has 1 track"),
        ({"channel": 0}, "from 1"),
    ):
        with pytest.raises(hypee.HypeeError, match=cause):
            hypee.detect(audio, RATE, model=model, **wrong)


def test_the_command_picks_a_channel_of_a_folder_or_a_pipe(tmp_path, speech_and_siren):
    soundfile.write(tmp_path / "a.wav", speech_and_siren, RATE)
    out = "--out", tmp_path / "all.txt"
    assert stream(tmp_path, "--channel", 2, *out).returncode == 0
    assert_refused(stream(tmp_path, "--channel", 1, *out, "--resume"), "other settings")
    with (tmp_path / "a.wav").open() as wav:
        piped = stream("-", "--channel", 2, stdin=wav).stdout
    for table in piped, out[1].read_text():
        assert ("siren" in table, "speech" in table) == (True, False)


@pytest.mark.parametrize("padding", ["sign", "zeros on top", "zeros below"])
def test_24_bits_in_4_bytes(tmp_path, mic, padding):
    samples = (mic * 2**23).astype("<i4")
    words = {"sign": samples, "zeros on top": samples & 0xFFFFFF, "zeros below": samples << 8}
    (tmp_path / "a.wav").write_bytes(wav_of(words[padding].tobytes(), RATE, 1, 24, 4))
    np.testing.assert_array_equal(read_mono(tmp_path / "a.wav", RATE), mic)


@pytest.mark.parametrize("options", [(), ("--rate", RATE, "--sample-format", "s24in32")])
def test_arecords_s24_le_on_a_pipe(mic, mic_events, options):
    samples = (mic * 2**23).astype("<i4").tobytes()
    with Running("-", *options) as live:
        live.feed(samples if options else wav_of(samples, RATE, 1, 24, 4, size=2**31))
        assert (live.finish(), live.labels()) == (0, [event.label for event in mic_events])


def test_stdin_is_read_without_select():
    """Windows can only select on sockets."""
    script = "import select; from hypee.commands.stream import main; del select.select; main()"
    result = subprocess.run(
        [sys.executable, "-c", script, "-"], input=EXAMPLE.read_bytes(), capture_output=True
    )
    assert b"siren" in result.stdout


@pytest.mark.parametrize("kind", ["wav", "flac"])
def test_a_named_pipe_is_read_like_a_file(tmp_path, model, mic, mic_events, kind):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[encoded(mic, kind)], daemon=True).start()
    assert_similar_events(hypee.detect(pipe, model=model), mic_events)


@pytest.mark.parametrize("subtype", ["NMS_ADPCM_32", "G721_32", "IMA_ADPCM"])
def test_a_compressed_wav_is_what_soundfile_makes_of_it(tmp_path, mic, subtype):
    soundfile.write(tmp_path / "a.wav", mic, RATE, subtype)
    expected = soundfile.read(tmp_path / "a.wav")[0]
    np.testing.assert_allclose(read_mono(tmp_path / "a.wav", RATE), expected, atol=1e-6)


def test_a_compressed_wav_is_read_past_the_length_in_its_header(tmp_path, mic):
    soundfile.write(tmp_path / "a.wav", mic[:RATE], RATE, "ULAW")
    soundfile.write(tmp_path / "a.raw", mic[RATE:], RATE, "ULAW")
    (tmp_path / "a").write_bytes(b"".join((tmp_path / n).read_bytes() for n in ("a.wav", "a.raw")))
    np.testing.assert_allclose(read_mono(tmp_path / "a", RATE), mic, atol=0.02)


def test_a_cameras_notes_after_an_m4a_are_harmless(tmp_path, mic):
    (tmp_path / "a.m4a").write_bytes(encoded(mic, "m4a") + np.random.default_rng(0).bytes(90_000))
    assert len(read_mono(tmp_path / "a.m4a", RATE)) == pytest.approx(len(mic), abs=2048)


def test_opus_has_the_rate_that_it_was_recorded_at(tmp_path, model, mic, mic_events):
    soundfile.write(tmp_path / "a.ogg", mic, RATE, "OPUS")
    assert_similar_events(hypee.detect(tmp_path / "a.ogg", RATE, model=model), mic_events)
