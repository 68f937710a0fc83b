"""A file gives its clean events at their times, or says what is wrong with it."""

import io
import json
import signal
import subprocess
import sys
import time
import warnings
from functools import cache
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
from helpers import EXAMPLE, EXAMPLE_SOUNDS, RATE, assert_refused, stream
from recordings import KINDS, encoded, index_first
from services import OK, Running, http_source, wait_for

import hypee
from hypee.audio import AudioFile, read_mono

LABELS, SECONDS = list(EXAMPLE_SOUNDS), 17
TIMED = ("flac", "ogg-flac", "opus", "mkv", "ts-aac", "ts-mp2", "ts-ac3")
# Samples have no frames that could show damage, only different sound.
FRAMED = (*TIMED, "mp3", "aac", "m4a")


@cache
def example(kind, rate=RATE, channels=1):
    return encoded(soundfile.read(EXAMPLE, dtype="float32")[0], kind, rate, channels)


def saved(tmp_path, *parts):
    (tmp_path / "recording").write_bytes(b"".join(parts))
    return tmp_path / "recording"


def heard(path, model):
    """The events, the length and the complaints, which the command turns into status 1."""
    detector, events, complaint = hypee.Detector(model=model), [], ""
    with warnings.catch_warnings(action="ignore"):
        try:
            with AudioFile(path) as audio:
                for block in audio.blocks(RATE, strict=True):
                    events += detector.push(block)
        except hypee.HypeeError as error:
            complaint = str(error)
    events += detector.flush()
    return SimpleNamespace(events=events, seconds=detector.stats.audio_seconds, complaint=complaint)


def holds(events, label, shift=0.0):
    """Whether the example's sound is reported where it lies, that much later."""
    start, end = (time + shift for time in EXAMPLE_SOUNDS[label])
    return any(
        e.label == label and abs(e.start - start) < 1.3 and abs(e.end - end) < 1.3 for e in events
    )


def tone_track(rng):
    """A few seconds whose pitch tells the time: a new note each half second."""
    notes = np.repeat(rng.permutation(np.arange(400, 3400, 250)), RATE // 2)
    return 0.3 * np.sin(2 * np.pi * np.cumsum(notes) / RATE) + rng.normal(0, 0.01, len(notes))


def notes_in(samples):
    """Each half second's note, or 0 if its middle is silent."""
    slots = samples[: len(samples) // 8000 * 8000].reshape(-1, 8000)[:, 3200:4800]
    notes = np.abs(np.fft.rfft(slots)).argmax(1) * 10
    return np.where(slots.std(1) > 0.05, np.round((notes - 400) / 250) * 250 + 400, 0)


def drawn(rng, kinds):
    kind, track = str(rng.choice(kinds)), tone_track(rng)
    data = encoded(track, kind, int(rng.choice(KINDS[kind][2])), int(rng.integers(1, 3)))
    return kind, notes_in(track), data


def read(path):
    blocks, complaint = [np.zeros(0)], ""
    with warnings.catch_warnings(action="ignore"):
        try:
            with AudioFile(path) as audio:
                blocks.extend(audio.blocks(RATE, strict=True))
        except hypee.HypeeError as error:
            complaint = str(error)
    return np.concatenate(blocks), complaint


@pytest.mark.parametrize("seed", range(40))
def test_any_joined_file_is_right_or_refused(tmp_path, seed):
    rng = np.random.default_rng(seed)
    first = drawn(rng, list(KINDS))
    is_mixed = seed % 2
    parts = [first, *(drawn(rng, list(KINDS) if is_mixed else [first[0]]) for _ in range(2))]
    samples, complaint = read(saved(tmp_path, *(data for *_, data in parts)))
    if complaint:
        assert is_mixed, complaint
        parts = parts[:1]
    else:
        assert len(samples) / RATE == pytest.approx(18, abs=0.5)
    for number, (kind, notes, _) in enumerate(parts):
        # Each codec adds a little padding, so a part may lie that much later.
        lags = range(number * 6 * RATE, number * 6 * RATE + RATE // 2, RATE // 10)
        assert any(np.array_equal(notes_in(samples[lag:])[:11], notes[:11]) for lag in lags), kind


@pytest.mark.parametrize("seed", range(80))
def test_any_cut_or_damaged_file_is_right_or_refused(tmp_path, seed):
    rng, harm = np.random.default_rng(seed), ("cut", "zeros", "noise", "hole")[seed % 4]
    kind, notes, data = drawn(rng, list(KINDS) if harm == "cut" else FRAMED)
    start, size = (int(len(data) * rng.uniform(*shares)) for shares in ((0.25, 0.5), (0.06, 0.15)))
    filling = {"zeros": bytes(size), "noise": rng.bytes(size)}.get(harm, b"")
    rest = b"" if harm == "cut" else filling + data[start + size :]
    samples, complaint = read(saved(tmp_path, data[:start], rest))
    found = notes_in(samples)
    if harm != "cut":
        assert complaint, kind
    if harm == "cut" or kind in TIMED or (filling and kind != "aac"):
        assert len(found) <= len(notes)
        is_right = (found == notes[: len(found)]) | (found == 0)
        # Ogg places the first page after a gap by the last one before it.
        assert (~is_right).sum() <= 2 * (harm != "cut"), (kind, found, notes)
    if harm != "cut" and (kind in TIMED or filling):
        assert len(samples) / RATE == pytest.approx(6, abs=0.5), kind


@pytest.mark.parametrize(
    "parts",
    [
        [("opus",), ("opus",)],
        [("opus",), ("opus", 48_000, 2)],
        [("mp3", 44_100), ("mp3", 44_100)],
        [("wav", 8_000), ("wav", 44_100, 2)],
        [("m4a",), ("opus",)],
        [("ts-aac",), ("ts-mp2", 44_100, 2)],
    ],
    ids=lambda parts: "+".join(part[0] for part in parts),
)
def test_joined_recordings_give_the_events_of_each(tmp_path, model, parts):
    result = heard(saved(tmp_path, *(example(*part) for part in parts)), model)
    assert (result.complaint, result.seconds) == ("", pytest.approx(2 * SECONDS, abs=0.3))
    assert all(holds(result.events, label, at) for label in LABELS[1:] for at in (0, SECONDS))


def test_a_later_part_keeps_what_lies_above_the_first_ones_rate(tmp_path):
    whistle = 0.5 * np.sin(np.arange(RATE) * 2 * np.pi * 6000 / RATE)
    path = saved(tmp_path, encoded(0 * whistle, "wav", 8_000), encoded(whistle, "wav", 44_100))
    assert read_mono(path, RATE)[RATE:].std() == pytest.approx(whistle.std(), rel=0.05)


def test_a_track_that_takes_over_from_another_is_followed(tmp_path, mic):
    parts = encoded(mic, "ts-aac"), encoded(mic, "ts-mp2", mpegts_start_pid="300")
    assert len(read_mono(saved(tmp_path, *parts), RATE)) / RATE == pytest.approx(34, abs=0.3)


def test_tags_between_joined_mp3_files_are_no_damage(tmp_path):
    bare = example("mp3")[example("mp3").index(b"\xff\xf3") :]
    picture = b"ID3\3\0\0\0\4\0\0" + np.random.default_rng(0).bytes(1 << 16)
    samples, complaint = read(saved(tmp_path, bare, b"TAG" + bytes(125), bare, picture, bare))
    assert (complaint, len(samples) / RATE) == ("", pytest.approx(3 * SECONDS, abs=0.5))


@pytest.mark.parametrize("kind", ["opus", "aac", "mp3"])
def test_damage_keeps_later_times_and_is_reported(tmp_path, model, kind):
    data = bytearray(example(kind))
    data[len(data) * 35 // 100 : len(data) * 45 // 100] = bytes(len(data) // 10)
    result = stream(path := saved(tmp_path, data), "--format", "jsonl")
    assert_refused(result, path, "damaged after", "silence")
    assert holds([hypee.Event(**json.loads(line)) for line in result.stdout.splitlines()], "siren")
    with pytest.warns(UserWarning, match="damaged after"):
        assert holds(hypee.detect(path, model=model), "siren")


@pytest.mark.parametrize("kind", ["opus", "ogg-flac"])
def test_an_ogg_that_starts_late_is_from_a_stream_or_damaged(tmp_path, kind):
    pages = [b"OggS" + page for page in example(kind).split(b"OggS")[1:]]
    samples, complaint = read(saved(tmp_path, *pages[:2], *pages[10:]))
    assert (complaint, len(samples) / RATE) == ("", pytest.approx(SECONDS - 8, abs=0.5))
    zeros = bytes(sum(map(len, pages[2:10])))
    assert read(saved(tmp_path, *pages[:2], zeros, *pages[10:]))[1]
    samples, complaint = read(saved(tmp_path, *pages[:2], pages[2][:-99], bytes(99), *pages[3:]))
    assert "damaged" in complaint
    assert len(samples) / RATE == pytest.approx(SECONDS, abs=0.5)


@pytest.mark.parametrize(
    ("kind", "is_noise"), [("flac", False), ("mkv", False), ("mp3", False), ("aac", True)]
)
def test_damage_at_the_very_start_is_reported(tmp_path, kind, is_noise):
    data = bytearray(example(kind))
    with av.open(io.BytesIO(data)) as container:
        start, size = next(container.demux()).pos, len(data) // 4
    noise = np.random.default_rng(0).integers(1, 255, size, "uint8").tobytes()
    data[start : start + size] = noise if is_noise else bytes(size)
    assert read(saved(tmp_path, data))[1]


def test_an_m4a_that_is_cut_short_of_its_index_is_reported(tmp_path, model):
    data = index_first(example("m4a"))
    assert heard(saved(tmp_path, data), model).complaint == ""
    result = heard(saved(tmp_path, data[: len(data) * 2 // 3]), model)
    assert "cut off" in result.complaint
    assert holds(result.events, "speech")


@pytest.mark.parametrize(("kind", "first_packet"), [("flac", b"\xff\xf8"), ("mkv", b"\x1fC\xb6u")])
def test_a_recording_whose_packets_all_fail_is_refused(tmp_path, kind, first_packet):
    data = example(kind)
    samples, complaint = read(saved(tmp_path, data[: data.index(first_packet)], bytes(50_000)))
    assert (len(samples), "no audio" in complaint or "cannot be read" in complaint) == (0, True)


def test_amr_with_pauses_between_its_speech_is_whole(tmp_path):
    speech = b"".join(b"\x3c" + np.random.default_rng(n).bytes(31) for n in range(25))
    comfort_noise, no_data = b"\x44" + bytes(4) + b"\x0e", b"\x7c"
    second = speech + 3 * (comfort_noise + 7 * no_data) + no_data
    samples, complaint = read(saved(tmp_path, b"#!AMR\n", 5 * second))
    assert (complaint, len(samples)) == ("", 5 * RATE)


def without_ffmpeg(path):
    script = "import sys; sys.modules['av'] = None; from hypee.commands.stream import main; main()"
    return subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)


@pytest.mark.parametrize("first_rate", [8_000, 160_000])
def test_without_ffmpeg_an_mp3_needs_no_length_header(tmp_path, mic, first_rate):
    def bare(samples, bit_rate=None):
        return encoded(samples, "mp3", bit_rate=bit_rate, write_xing="0", id3v2_version="0")

    data = bare(mic[:1000], first_rate) + bare(mic)
    result = without_ffmpeg(saved(tmp_path, data))
    assert (result.returncode, result.stdout.count("siren")) == (0, 1)
    result = without_ffmpeg(saved(tmp_path, data[:20_000], bytes(900), data[20_900:]))
    assert (result.returncode, "skipped" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("parts", "is_refused"),
    [(["opus"], False), (["wav", "wav"], False), (["opus", "opus"], True), (["mp3", "mp3"], True)],
)
def test_without_ffmpeg_a_file_is_right_or_refused(tmp_path, parts, is_refused):
    result = without_ffmpeg(saved(tmp_path, *map(example, parts)))
    if is_refused:
        assert_refused(result, "after 17.0 s", "pip install '.[media]'")
    else:
        assert (result.returncode, result.stdout.count("siren")) == (0, len(parts))


@pytest.mark.parametrize(
    "parts",
    [[("ts-aac",), ("ts-mp2", 44_100, 2)], [("aac",), ("aac", 48_000, 2)]],
    ids=["codec", "rate"],
)
def test_a_live_stream_is_followed_through_a_change(parts):
    def respond(_, write):
        write(OK + b"".join(example(*part) for part in [*parts, parts[-1]]))
        time.sleep(5)

    with http_source(respond) as (host, requests), Running(f"http://{host}/") as live:
        wait_for(lambda: live.labels().count("siren") >= 2)
        live.finish(signal.SIGTERM)
    first, second = [event for event in live.events if event["label"] == "siren"][:2]
    assert (len(requests), second["end"] - first["end"]) == (1, pytest.approx(SECONDS, abs=1))
