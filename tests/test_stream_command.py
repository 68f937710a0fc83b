import json
import re
import subprocess
import sys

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

from hypee import _core
from hypee.model import DEFAULT_MODEL


def stats_of(*arguments):
    return json.loads(stream(EXAMPLE, "--stats", *arguments).stderr.splitlines()[-1])


def test_the_readme_shows_the_real_table():
    result = stream(EXAMPLE)
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split()[-1] for line in result.stdout.splitlines()] == ["label", *EXAMPLE_SOUNDS]
    assert result.stdout in (EXAMPLE.parent.parent / "README.md").read_text(encoding="utf-8")


def test_the_fast_model_is_found_by_name(tmp_path):
    lines = stream(EXAMPLE, "--model", "fast").stdout.splitlines()
    assert [line.split()[-1] for line in lines[1:]] == [*EXAMPLE_SOUNDS]
    (tmp_path / "fast").write_text("a file of that name comes first")
    assert_refused(stream(EXAMPLE, "--model", "fast", cwd=tmp_path), "not a hypee bundle")


def test_json_lines_are_the_events_of_the_python_api(mic_events):
    lines = stream(EXAMPLE, "--format", "jsonl").stdout.splitlines()
    assert list(map(json.loads, lines)) == [pytest.approx(vars(e), abs=1e-3) for e in mic_events]


@pytest.mark.parametrize("trigger", _core.TRIGGERS)
def test_stats(mic, trigger):
    stats = stats_of("--trigger", trigger)
    assert stats["audio_seconds"] == len(mic) / RATE
    assert stats["cpu_seconds"] > 0
    assert sum(stats["exit_share"]) == pytest.approx(1)
    assert 0 <= stats["macs_saved"] < stats_of("--exit", 1)["macs_saved"] + 1e-9


def test_the_last_exit_is_the_baseline():
    stats = stats_of("--exit", 3)
    assert (stats["exit_share"], stats["macs_saved"]) == ([0, 0, 1], 0)


def test_a_quiet_file_says_so_on_stderr(tmp_path):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(RATE), RATE)
    result = stream(tmp_path / "quiet.wav")
    assert (result.returncode, result.stdout) == (0, "")
    assert "no events" in result.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"onset,offset,label\n" * 99, "cannot be read as audio"),
        ("some notes\n".encode("utf-16") * 99, "not audio"),
        (np.random.default_rng(0).bytes(9999), "cannot be read as audio"),
        (b"ID3\3\0\0\0\0\0\0\xff\xfb\x90\0" + bytes(99), "cannot be read as audio"),
        (EXAMPLE.read_bytes()[:3], "cannot be read as audio"),
        (EXAMPLE.read_bytes()[:30], "cannot be read as audio"),
        (EXAMPLE.read_bytes()[:42], "audio"),
        (EXAMPLE.read_bytes()[:44], "holds no audio"),
    ],
    ids=lambda value: len(value) if isinstance(value, bytes) else value,
)
def test_bad_audio_gets_one_line(tmp_path, content, cause):
    path = tmp_path / "bad.wav"
    if content is not None:
        path.write_bytes(content)
    result = stream(path)
    assert_refused(result, path, cause)
    assert result.stdout == ""


def test_an_empty_folder_is_refused(tmp_path):
    assert_refused(stream(tmp_path), tmp_path, "no audio files")


def test_a_damaged_file_gives_its_events_and_then_the_error(tmp_path, mic):
    path = tmp_path / "cut.flac"
    soundfile.write(path, mic, RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    result = stream(path)
    assert_refused(result, path, "damaged after")
    assert "speech" in result.stdout


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda b: b"", "empty"),
        (lambda b: EXAMPLE.read_bytes(), "not a hypee bundle"),
        (lambda b: b[:100], "cut off"),
        (lambda b: b[:-1], "checksum"),
        (lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:], "checksum"),
        (lambda b: b.replace(b"rooster", b"booster", 1), "checksum"),
        (
            lambda b: re.sub(rb'(?<="format_version":")\d', b"7", b),
            "version is 7, but this hypee reads up to version 5",
        ),
    ],
)
def test_a_bad_bundle_gets_one_line(tmp_path, damage, cause):
    path = tmp_path / "bad.hypee"
    path.write_bytes(damage(DEFAULT_MODEL.read_bytes()))
    assert_refused(stream(EXAMPLE, "--model", path), path, cause)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--exit", "9"], "exit must be 1 to 3"),
        (["--trigger", "luck"], "invalid choice"),
        (["--model", "absent.hypee"], "absent.hypee: No such file"),
    ],
)
def test_a_bad_option_gets_one_line(arguments, cause):
    assert_refused(stream(EXAMPLE, *arguments), cause)


def test_names_stay_text(tmp_path):
    (tmp_path / "odd.hypee").write_bytes(with_label("siren", 'sirène\n"\x1b[2J'))
    arguments = EXAMPLE, "--model", tmp_path / "odd.hypee"
    assert stream(*arguments).stdout.endswith('sirène\\n"\\x1b[2J\n')
    last = stream(*arguments, "--format", "jsonl").stdout.splitlines()[-1]
    assert json.loads(last)["label"] == 'sirène\n"\x1b[2J'
    assert_refused(stream("two\nlines.wav"), "two\\nlines.wav")


def test_a_closed_pipe_ends_it_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([command_path("hypee-stream"), EXAMPLE], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_detection_needs_no_training_library_and_turns_telemetry_off_first():
    script = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
class Watch:
    def find_spec(self, name, *_):
        assert name not in ("torch", "onnx", "librosa", "scipy", "safetensors")
        assert name != "onnxruntime" or os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.meta_path.insert(0, Watch())
import hypee.commands.stream
print(len(hypee.detect({str(EXAMPLE)!r})))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3\n"
