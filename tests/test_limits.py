"""What is too large gets one line, within 2 GB of memory."""

import os
import resource

import numpy as np
import pytest
import soundfile
from helpers import EXAMPLE, RATE, assert_refused, run_command
from recordings import encoded

import hypee
from hypee.audio import read_blocks, read_mono
from hypee.commands import evaluate
from hypee.datasets.reading import check_audio, read_dataset
from hypee.hops import trace


def capped(command, *arguments, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))

    return run_command(f"hypee-{command}", *arguments, preexec_fn=cap, timeout=60, **options)


def sparse(path, start, size):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(start)
    os.truncate(path, size)
    return path


@pytest.mark.parametrize(
    "command",
    [
        "eval a.wav",
        "calibrate a.wav --out a.hypee",
        "profile a.wav",
        "stream a.wav --scores a.npz",
        "enroll kettle a.wav",
    ],
)
def test_a_recording_of_days(tmp_path, command):
    sparse(tmp_path / "a.wav", EXAMPLE.read_bytes(), 50 * 3600 * 2 * RATE)
    (tmp_path / "a.txt").write_text("4\t9\tspeech")
    assert_refused(capped(*command.split(), cwd=tmp_path), "a.wav", "at most")


@pytest.mark.parametrize("command", [["eval"], ["stream", EXAMPLE, "--config"]])
def test_a_table_of_gigabytes(tmp_path, command):
    table = sparse(tmp_path / "a.csv", b"file,label\n", 3 * 10**9)
    assert_refused(capped(*command, table), table, "too large")


@pytest.mark.parametrize(
    "text",
    [
        "file,label\n" + "a,b\n" * 1_000_001,
        "file,label" + ",more" * 2000 + "\na,b",
        "file,label" + ",more" * 900 + "\na,b" * 6000,
    ],
    ids=["lines", "columns", "cells"],
)
def test_a_table_that_is_small_only_on_disk(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(hypee.HypeeError, match="too large"):
        read_dataset(tmp_path / "a.csv")


def test_a_clip_of_hours_is_refused_before_training_or_scoring(tmp_path):
    sparse(tmp_path / "speech/a.wav", EXAMPLE.read_bytes(), 3 * 3600 * 2 * RATE)
    with pytest.raises(hypee.HypeeError, match=r"a\.wav: .* 2 hours at most"):
        check_audio(read_dataset(tmp_path))


def test_the_limits_hold_whatever_a_header_says(tmp_path, monkeypatch, model, mic):
    monkeypatch.setattr("hypee.audio.MOST_HELD_SAMPLES", 5 * RATE)
    monkeypatch.setattr("hypee.hops.LONGEST_SCORED_SECONDS", 5)
    soundfile.write(tmp_path / "a.wav", np.zeros(3 * RATE), RATE)
    (tmp_path / "a.wav").write_bytes(2 * (tmp_path / "a.wav").read_bytes())
    for too_much in (lambda: read_mono(tmp_path / "a.wav", RATE), lambda: trace(model, mic)):
        with pytest.raises(hypee.HypeeError, match="at most"):
            too_much()


def test_a_small_file_cannot_make_weeks_of_silence(tmp_path, mic):
    (tmp_path / "a.mkv").write_bytes(encoded(mic, "mkv", pause=3000))
    with pytest.raises(hypee.HypeeError, match="hours of gaps"):
        sum(map(len, read_blocks(tmp_path / "a.mkv", RATE)))


def test_a_label_may_lie_in_a_later_part_of_a_joined_file(tmp_path):
    (tmp_path / "a.flac").write_bytes(2 * encoded(np.zeros(3 * RATE), "flac"))
    (tmp_path / "a.txt").write_text("4\t5\tdog\n7\t8\tdog")
    with pytest.raises(hypee.HypeeError, match="starts at 7 s, but the audio ends at 6 s"):
        check_audio(read_dataset(tmp_path))


def test_running_out_of_memory_is_one_line(monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr("hypee.commands.evaluate.chosen_entries", exhausted)
    monkeypatch.setattr("sys.argv", ["hypee-eval", str(EXAMPLE)])
    with pytest.raises(SystemExit, match="not enough memory"):
        evaluate.main()
