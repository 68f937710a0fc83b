"""Formats, clips, pictures, and what happens when a destination fails."""

import csv
import io
import json
import os
import pty
import resource
import signal
import subprocess
import time
from pathlib import Path

import crowsetta
import numpy as np
import pytest
import soundfile
from helpers import (
    EXAMPLE,
    EXAMPLE_SOUNDS,
    RATE,
    assert_refused,
    command_path,
    stream,
    with_label,
)
from matplotlib.image import imread
from services import Running, pcm, wait_for, wav_header

LABELS = list(EXAMPLE_SOUNDS)
HOSTILE = '=cmd|"/c ../../x"\t#+\x1b[2J\n$é$'


def times_of(events):
    return pytest.approx(np.array([(event.start, event.end) for event in events]))


def test_an_independent_library_reads_audacity_and_raven(tmp_path, mic_events):
    for name in ("audacity", "raven"):
        assert stream(EXAMPLE, "--format", name, "--out", tmp_path / f"{name}.txt").stdout == ""
    track = crowsetta.formats.seq.AudSeq.from_file(tmp_path / "audacity.txt")
    assert list(track.labels) == LABELS
    assert np.column_stack([track.start_times, track.end_times]) == times_of(mic_events)
    boxes = crowsetta.formats.bbox.Raven.from_file(tmp_path / "raven.txt").to_bbox()
    assert [(box.label, box.high_freq) for box in boxes] == [(label, 7500) for label in LABELS]
    assert np.array([(box.onset, box.offset) for box in boxes]) == times_of(mic_events)


@pytest.mark.parametrize(
    ("name", "separator", "columns"),
    [("csv", ",", ("label", "start", "end")), ("dcase", "\t", ("event_label", "onset", "offset"))],
)
def test_tables(tmp_path, mic_events, name, separator, columns):
    text = stream(EXAMPLE, "--format", name).stdout
    rows = [[r[c] for c in columns] for r in csv.DictReader(io.StringIO(text), delimiter=separator)]
    assert [row[0] for row in rows] == LABELS
    assert np.array([row[1:] for row in rows], float) == times_of(mic_events)
    soundfile.write(tmp_path / "quiet.wav", np.zeros(RATE), RATE)
    assert stream(tmp_path / "quiet.wav", "--format", name).stdout == text.splitlines(True)[0]


def test_a_start_comes_while_the_sound_lasts(mic):
    with Running("-", "--starts", "--labels", "siren") as live:
        live.feed(wav_header() + pcm(mic[: 13 * RATE]))
        wait_for(lambda: live.events)
        assert (live.events[0]["state"], live.events[0]["end"]) == ("start", None)
        assert live.finish(signal.SIGTERM) == -signal.SIGTERM
    assert [(e["state"], e["end"]) for e in live.events[1:]] == [
        ("end", pytest.approx(13, abs=0.5))
    ]


def test_labels_and_file_names_stay_text(tmp_path):
    (tmp_path / "odd.hypee").write_bytes(with_label("siren", HOSTILE))
    (tmp_path / "in").mkdir()
    (tmp_path / "in/@SUM(1),\x1b.wav").write_bytes(EXAMPLE.read_bytes())
    options = "@SUM(1),\x1b.wav", EXAMPLE, "--model", "../odd.hypee", "--jobs", 1
    for name, separator in (("csv", ","), ("dcase", "\t"), ("table", "|")):
        text = stream(*options, "--format", name, "--clips", "../clips", cwd=tmp_path / "in").stdout
        rows = list(csv.reader(io.StringIO(text), delimiter=separator))
        assert len(rows) == 7
        assert "\x1b" not in text
        assert not [cell for row in rows for cell in row if cell.startswith(("=", "@"))]
    assert len(list((tmp_path / "clips").rglob("*.clips/*.wav"))) == 6
    assert {path.name for path in tmp_path.iterdir()} == {"odd.hypee", "in", "clips"}


def test_a_clip_holds_its_event_after_a_lead_in(tmp_path, mic):
    siren = np.tile(mic[12 * RATE : 14 * RATE], 30)
    soundfile.write(tmp_path / "a.wav", track := np.r_[mic[: 12 * RATE], siren, mic], RATE)
    lines = stream(tmp_path / "a.wav", "--clips", tmp_path / "clips", "--format", "jsonl").stdout
    events = list(map(json.loads, lines.splitlines()))
    assert max(event["end"] - event["start"] for event in events) > 55
    for event in events:
        span = max(event["start"] - 2, 0), min(event["end"] + 1, event["start"] + 15)
        expected = track[slice(*(round(RATE * seconds) for seconds in span))]
        np.testing.assert_allclose(soundfile.read(event["clip"])[0], expected, atol=1e-4)


def test_clips_stay_under_their_cap(tmp_path, mic):
    def size(folder):
        return sum(path.stat().st_size for path in folder.rglob("*.wav"))

    result = stream(EXAMPLE, "--clips", tmp_path / "a", "--clips-size", "200 kB")
    assert 0 < size(tmp_path / "a") <= 200_000
    assert "2 clips were not saved" in result.stderr

    (tmp_path / "b/stdin").mkdir(parents=True)
    (tmp_path / "b/stdin/mine.wav").touch()
    with Running("-", "--clips", tmp_path / "b", "--clips-size", "0.5MB") as live:
        live.feed(wav_header() + pcm(np.tile(mic, 2)))
        assert live.finish() == 0
    assert 0 < size(tmp_path / "b") <= 500_000
    assert [os.path.exists(live.events[i]["clip"]) for i in (0, -1)] == [False, True]  # noqa: PTH110
    assert (tmp_path / "b/stdin/mine.wav").exists()


def test_the_cap_spares_clips_that_were_moved_renamed_or_edited(tmp_path, mic):
    def listen(repeats, *options):
        with Running("-", "--clips", tmp_path, *options) as live:
            live.feed(wav_header() + pcm(np.tile(mic, repeats)))
            assert live.finish() == 0
        return [Path(event["clip"]) for event in live.events]

    moved, renamed, edited, untouched, *_ = listen(2)
    (tmp_path / "keep").mkdir()
    moved = moved.rename(tmp_path / "keep" / moved.name)
    renamed = renamed.rename(renamed.with_stem(f"{renamed.stem}_keep"))
    edited.write_bytes(edited.read_bytes()[:-2] + b"\1\1")
    listen(2, "--clips-size", "500kB")
    assert [path.exists() for path in (moved, renamed, edited, untouched)] == [True] * 3 + [False]


def test_a_clip_is_replaced_only_by_force(tmp_path, mic):
    for volume, options, expected in ((1, [], 1), (1, [], 1), (0.9, [], 2), (0.8, ["--force"], 2)):
        soundfile.write(tmp_path / "a.wav", volume * mic, RATE)
        stream(tmp_path / "a.wav", "--labels", "siren", "--clips", tmp_path / "clips", *options)
        assert len({path.read_bytes() for path in tmp_path.glob("clips/*/*")}) == expected


@pytest.mark.parametrize("rotate", [lambda log: log.write_text(""), Path.unlink])
def test_a_rotated_log_starts_again_with_its_header(tmp_path, mic, rotate):
    log = tmp_path / "events.csv"
    with Running("-", "--format", "csv", "--out", log) as live:
        live.feed(wav_header() + pcm(np.r_[mic, mic[-8000:].repeat(8)]))
        wait_for(lambda: log.exists() and "siren" in log.read_text())
        rotate(log)
        live.feed(pcm(mic))
        assert live.finish() == 0
    assert [line.split(",")[0] for line in log.read_text().splitlines()] == ["label", *LABELS]


def test_a_full_disk_stops_no_detection(tmp_path, mic):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    with Running("-", "--clips", tmp_path, preexec_fn=no_room) as live:
        live.feed(wav_header() + pcm(np.tile(mic, 2)))
        assert (live.finish(), live.labels()) == (1, 2 * LABELS)
    assert live.says("clips: 6 dropped in all")
    result = stream(EXAMPLE, "--clips", tmp_path, preexec_fn=no_room)
    assert (result.stdout.count("\n"), "3 clips were not saved" in result.stderr) == (4, True)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]

    with Running("-", "--out", "/dev/full", "--stats") as live:
        live.feed(wav_header() + pcm(np.tile(mic, 2)))
        assert live.finish() == 1
    assert live.says("No space left")
    assert json.loads(live.log[-1])["audio_seconds"] == 34


def test_a_live_log_is_added_to_and_other_outputs_are_kept(tmp_path):
    command = [command_path("hypee-stream"), "-", "--format", "csv", "--out", tmp_path / "a.csv"]
    for _ in range(2):
        subprocess.run(command, input=EXAMPLE.read_bytes(), check=True)
    before = (tmp_path / "a.csv").read_text()
    assert [line.split(",")[0] for line in before.splitlines()] == ["label", *LABELS, *LABELS]
    assert_refused(stream(EXAMPLE, "--out", tmp_path / "a.csv"), "--force")
    assert_refused(stream("absent.wav", "--out", tmp_path / "a.csv", "--force"), "absent.wav")
    assert_refused(stream(tmp_path / "a.csv", "--out", tmp_path / "a.csv", "--force"), "an input")
    assert_refused(stream("-", *command[2:], "--starts", input=""), "cannot be added")
    assert (tmp_path / "a.csv").read_text() == before


@pytest.mark.parametrize("source", ["-", "a.wav", "."])
def test_head_ends_it_without_a_word(tmp_path, mic, source):
    for name in ("a.wav", "b.wav"):
        soundfile.write(tmp_path / name, np.tile(mic, 40), RATE)
    line = f"'{command_path('hypee-stream')}' {source} < a.wav | head -1"
    result = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (len(result.stdout.splitlines()), result.stderr) == (1, "")


def test_the_plot_shows_each_event(tmp_path):
    (tmp_path / "odd.hypee").write_bytes(with_label("siren", HOSTILE + "$\\bad{$"))
    result = stream(EXAMPLE, "--plot", tmp_path / "a.png", "--model", tmp_path / "odd.hypee")
    assert (result.returncode, result.stderr) == (0, "")
    colours = set(map(tuple, (imread(tmp_path / "a.png")[..., :3] * 255).round().reshape(-1, 3)))
    assert {(31, 119, 180), (255, 127, 14), (44, 160, 44)} <= colours
    assert_refused(stream(EXAMPLE, "--plot", tmp_path / "a.doc"), ".png")


def test_the_monitor_shows_what_it_hears_and_leaves_stdout_alone(mic):
    assert_refused(stream(EXAMPLE, "--monitor"), "terminal")
    screen, terminal = pty.openpty()
    command = [command_path("hypee-stream"), "-", "--monitor", "--format", "jsonl"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen(command, **pipes, env=os.environ | {"TERM": "xterm"}) as process:
        process.stdin.write(wav_header() + pcm(mic[: 14 * RATE]))
        process.stdin.flush()
        shown, end = b"", time.monotonic() + 30
        while b"siren" not in shown and time.monotonic() < end:
            shown += os.read(screen, 1 << 16)
        lines = process.communicate()[0].splitlines()
    with subprocess.Popen(command, **pipes | {"stdout": terminal}) as process:
        process.communicate(wav_header() + pcm(mic[: 3 * RATE]))
    assert process.returncode == 0
    os.close(screen)
    os.close(terminal)
    assert all(word in shown for word in (b"siren", b"dBFS", b"radius", b"of 3"))
    assert [json.loads(line)["label"] for line in lines] == LABELS
