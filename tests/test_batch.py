"""Many files and folders."""

import csv
import json
import os
import signal

import numpy as np
import psutil
import pytest
import soundfile
from helpers import EXAMPLE, EXAMPLE_SOUNDS, RATE, assert_refused, stream
from services import Running, wait_for

LABELS = list(EXAMPLE_SOUNDS)
FILES, REPEATS = 10, 40


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def archive(tmp_path_factory, mic):
    folder = tmp_path_factory.mktemp("archive")
    for index in range(FILES):
        (folder / f"site {index % 2}").mkdir(exist_ok=True)
        samples = np.roll(np.tile(mic, REPEATS), 1000 * index)
        soundfile.write(folder / f"site {index % 2}/{index // 2}.WAV", samples, RATE)
    return folder


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_file_is_reported_and_the_rest_go_on(tmp_path, jobs):
    for name in ("a.wav", "c.wav", ".hidden.wav", "notes.txt"):
        (tmp_path / name).write_bytes(EXAMPLE.read_bytes())
    (tmp_path / "b.wav").touch()
    result = stream(".", "c.wav", "absent.wav", "--jobs", jobs, "--format", "jsonl", cwd=tmp_path)
    events = [(e["source"], e["label"]) for e in map(json.loads, result.stdout.splitlines())]
    assert events == [(name, label) for name in ("a.wav", "c.wav") for label in LABELS]
    assert result.returncode == 1
    assert [line.split(": ")[1] for line in result.stderr.splitlines()][:2] == [
        "b.wav",
        "absent.wav",
    ]


@pytest.mark.parametrize(
    ("out", "name", "stop"),
    [("all.csv", "csv", signal.SIGKILL), ("each/", "raven", signal.SIGINT)],
)
def test_a_resumed_batch_equals_one_that_ran_through(tmp_path, archive, out, name, stop):
    def options(run):
        (tmp_path / run).mkdir(exist_ok=True)
        return archive, "--jobs", 2, "--out", f"{tmp_path / run}/{out}", "--format", name

    assert stream(*options("whole")).returncode == 0
    with Running(*options("cut")) as batch:
        wait_for(lambda: any(b"WAV" in p.read_bytes() for p in tmp_path.glob("cut/**/.*progress")))
        wait_for(lambda: any(tmp_path.glob("cut/**/*.csv" if name == "csv" else "cut/**/*.txt")))
        workers = psutil.Process(batch.process.pid).children()
        assert batch.finish(stop) in (130, -signal.SIGKILL)
        wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    assert contents(tmp_path / "cut") != contents(tmp_path / "whole")
    assert_refused(stream(*options("cut")), "--resume")
    assert_refused(stream(*options("cut"), "--resume", "--labels", "dog"), "other settings")
    assert stream(*options("cut"), "--resume").returncode == 0
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")
    assert len(contents(tmp_path / "cut")) == (FILES if name == "raven" else 1)


def test_resuming_reads_only_what_is_new_and_keeps_corrections(tmp_path, mic):
    options = tmp_path, "--out", tmp_path, "--format", "audacity", "--clips", tmp_path / "clips"
    for name in ("a.wav", "b.wav"):
        soundfile.write(tmp_path / name, mic[: 3 * RATE], RATE)
    stream(*options, "--jobs", 1)
    (tmp_path / "a.wav.hypee.txt").write_text("corrected")
    soundfile.write(tmp_path / "b.wav", mic, RATE)
    assert stream(*options, "--resume").returncode == 0
    assert (tmp_path / "a.wav.hypee.txt").read_text() == "corrected"
    assert (tmp_path / "b.wav.hypee.txt").read_text().split()[2::3] == LABELS
    assert len(list(tmp_path.rglob("*.txt"))) == 2
    soundfile.write(tmp_path / "a.wav", mic, RATE)
    assert "it was edited" in stream(*options, "--resume").stderr
    assert (tmp_path / "a.wav.hypee.txt").read_text() == "corrected"


def test_results_outlast_a_renamed_folder_and_a_namesake(tmp_path, mic):
    for name, samples in (("march", mic), ("april", mic[: 3 * RATE])):
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / "1.wav", samples, RATE)
    (tmp_path / "march/loop").symlink_to(tmp_path / "march")
    stream("march", "--out", "t/", cwd=tmp_path)
    before = contents(tmp_path / "t")
    assert "another recording's" in stream("april", "--out", "t/", "--resume", cwd=tmp_path).stderr
    (tmp_path / "march").rename(tmp_path / "03")
    assert stream("03", "--out", "t/", "--resume", cwd=tmp_path).returncode == 0
    assert (contents(tmp_path / "t"), len(before)) == (before, 1)


def rows_of(table):
    return [(row["source"], row["label"]) for row in csv.DictReader(table.read_text().splitlines())]


def test_resuming_one_table_keeps_its_rows_and_their_edits(tmp_path, mic):
    (tmp_path / "card").mkdir()
    options, table = ("card", "--format", "csv", "--out", "all.csv"), tmp_path / "all.csv"
    soundfile.write(tmp_path / "card/a.wav", mic, RATE)
    soundfile.write(tmp_path / "card/grows.wav", mic[: 3 * RATE], RATE)
    stream(*options, "--jobs", 1, cwd=tmp_path)
    *edited, last = table.read_text().replace("speech", "my voice").splitlines()
    table.write_text("\n".join([edited[0], last, *edited[1:]]))
    (tmp_path / "card/a.wav").rename(tmp_path / "card/b.wav")
    soundfile.write(tmp_path / "card/grows.wav", mic, RATE)
    for _ in range(2):
        assert stream(*options, "--resume", "--jobs", 1, cwd=tmp_path).returncode == 0
        assert table.read_text().splitlines()[:4] == edited
        assert rows_of(table)[3:] == [(f"card/{n}.wav", x) for n in ("b", "grows") for x in LABELS]
    table.write_text(resaved := table.read_text().replace(",", ";"))
    assert_refused(stream(*options, "--resume", cwd=tmp_path), "cannot be added")
    assert table.read_text() == resaved


@pytest.mark.parametrize("second_folder", ["A", "B"])
def test_a_recording_with_anothers_name_size_and_time_is_read(tmp_path, mic, second_folder):
    knock = np.where(np.arange(len(mic)) < 3 * RATE, mic, 0)
    for folder, samples in (("A", mic), (second_folder, knock)):
        (tmp_path / folder).mkdir(exist_ok=True)
        soundfile.write(tmp_path / folder / "0500.WAV", samples, RATE)
        os.utime(tmp_path / folder / "0500.WAV", (0, 0))
        stream(folder, "--format", "csv", "--out", "all.csv", "--resume", cwd=tmp_path)
    expected = [*(("A/0500.WAV", x) for x in LABELS), (f"{second_folder}/0500.WAV", LABELS[0])]
    assert rows_of(tmp_path / "all.csv") == expected


def test_force_overwrites_a_table_that_has_no_run_to_resume(tmp_path, mic):
    soundfile.write(tmp_path / "a.wav", mic, RATE)
    options = ".", "--format", "csv", "--out", "all.csv", "--resume", "--force"
    for _ in range(2):
        assert stream(*options, cwd=tmp_path).returncode == 0
        assert rows_of(tmp_path / "all.csv") == [("a.wav", label) for label in LABELS]
        (tmp_path / ".all.csv.hypee-progress").unlink()


def test_resuming_saves_the_clips_that_had_no_room(tmp_path, mic):
    soundfile.write(tmp_path / "a.wav", mic, RATE)
    options = ".", "--format", "csv", "--out", "all.csv", "--clips", "clips"
    assert "not saved" in stream(*options, "--clips-size", "200kB", cwd=tmp_path).stderr
    assert stream(*options, "--resume", cwd=tmp_path).stderr == ""
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text().splitlines()))
    assert [(tmp_path / row["clip"]).is_file() for row in rows] == [True] * 3
    assert len(list(tmp_path.glob("clips/*/*"))) == 3


@pytest.mark.parametrize("out", ["all.csv", "each/"])
def test_a_second_run_on_one_output_is_refused(tmp_path, archive, out):
    options = "--jobs", 1, "--format", "csv", "--out", f"{tmp_path}/{out}", "--force"
    with Running(archive, *options) as first:
        wait_for(lambda: list(tmp_path.rglob(".*progress")))
        first.process.send_signal(signal.SIGSTOP)
        for source in (archive, EXAMPLE):
            assert_refused(stream(source, *options), "another run is writing")
        first.process.kill()
    assert stream(EXAMPLE, *options).returncode == 0
    assert not list(tmp_path.rglob("*lock"))


def test_a_folders_other_files_are_counted_and_a_pipe_does_not_hang_it(tmp_path):
    for name in ("a.3ga", "b.xyz", "c.XYZ"):
        (tmp_path / name).write_bytes(EXAMPLE.read_bytes())
    os.mkfifo(tmp_path / "d.wav")
    result = stream(tmp_path, "--format", "jsonl", timeout=60)
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 3)
    assert "2 of .xyz" in result.stderr


def test_ctrl_c_ends_one_file_with_its_open_event(tmp_path, mic):
    siren = np.tile(mic[12 * RATE : 14 * RATE], 3000)
    soundfile.write(tmp_path / "a.wav", siren, RATE)
    with Running(tmp_path / "a.wav", "--starts", "--exit", 3) as playing:
        wait_for(lambda: playing.events)
        assert (playing.finish(signal.SIGINT), playing.log) == (130, [])
    assert playing.events[-1]["state"] == "end"
    assert playing.events[-1]["end"] < 5000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--resume"], "needs the --out"),
        (["--format", "audacity"], "--out FOLDER/"),
        (["--plot", "a.png"], "for one file"),
        (["--jobs", 0], "at least 1"),
        (["--exit", 7], "exit must be"),
        (["--clips", "a", "--clips-size", "500"], "500MB"),
    ],
)
def test_a_bad_option_gets_one_line(archive, options, cause):
    assert_refused(stream(archive, *options), cause)
