import csv
import json
import os
import shutil
import subprocess
from unittest import mock

import numpy as np
import pytest
import soundfile
import soxr
from helpers import (
    EXAMPLE,
    RATE,
    RELEASED,
    assert_refused,
    assert_same_events,
    command_path,
    edited_bundle,
    run_command,
    stream,
    synthesise,
    synthetic_recording,
)

import hypee
from hypee.commands.enroll import main as enroll_here
from hypee.container import pack, unpack
from hypee.enrolment import bundles, store
from hypee.enrolment.places import store_folder, stored_files
from hypee.model import DEFAULT_MODEL


@pytest.fixture(autouse=True)
def _own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    """Five recordings of each sound, which lies somewhere within them; some are 44.1 kHz stereo."""
    folder, rng = tmp_path_factory.mktemp("takes"), np.random.default_rng(0)
    for sound in ("buzz", "whistle", "rattle"):
        (folder / sound).mkdir()
        for number, rate in enumerate([RATE, RATE, RATE, 44_100, 44_100]):
            track = rng.normal(0, 1e-3, 12 * RATE)
            samples = synthesise(sound, rng)
            track[(2 + number) * RATE :][: len(samples)] += samples
            track = np.tile(soxr.resample(track, RATE, rate)[:, None], 1 + (rate > RATE))
            soundfile.write(folder / sound / f"{number}.wav", track, rate)
    return folder


@pytest.fixture(scope="module")
def track():
    return synthetic_recording(["buzz", "rattle", "whistle"], np.random.default_rng(1), seconds=8)[
        0
    ]


def enroll(*arguments):
    return run_command("hypee-enroll", *arguments)


def enrolled_in(track, model=None, **options):
    model = hypee.Model(model)
    return [
        e.label
        for e in hypee.detect(track, RATE, model=model, **options)
        if e.label in model.enrolled
    ]


def test_a_plain_stream_reports_an_enrolled_sound(takes, track, tmp_path, mic, mic_events):
    result = enroll("Door buzzer", *sorted((takes / "buzz").iterdir()))
    assert "disagree" not in result.stderr
    starts = [float(line.split()[0].removeprefix("0:")) for line in result.stdout.splitlines()]
    assert starts == pytest.approx([2, 3, 4, 5, 6], abs=0.2)
    soundfile.write(tmp_path / "track.wav", track, RATE)
    events = map(
        json.loads, stream(tmp_path / "track.wav", "--format", "jsonl").stdout.splitlines()
    )
    (found,) = [event for event in events if event["label"] == "Door buzzer"]
    assert found["start"] < 1.5 < found["end"] < 4
    assert "Door buzzer" not in stream(tmp_path / "track.wav", "--no-enrolled").stdout
    assert enrolled_in(track, labels=["door-buzzer"]) == ["Door buzzer"]
    assert enrolled_in(track, exclude=["door_buzzer"]) == []
    assert [e.label for e in hypee.detect(mic, RATE)] == [e.label for e in mic_events]


def test_list_remove_and_out(takes, track, tmp_path):
    for sound in ("buzz", "whistle"):
        enroll(sound, takes / sound)
    assert [line.split()[:2] for line in enroll("--list").stdout.splitlines()[1:]] == [
        ["buzz", "5"],
        ["whistle", "5"],
    ]
    expected = hypee.detect(track, RATE)
    enroll("--out", tmp_path / "own.hypee")
    assert enroll("--remove", "BUZZ").returncode == 0
    assert enrolled_in(track) == ["whistle"]
    assert_refused(enroll("--remove", "buzz"), "no sound named 'buzz'")
    assert_same_events(hypee.detect(track, RATE, model=tmp_path / "own.hypee"), expected)
    enroll("rattle", takes / "rattle")
    assert enrolled_in(track, tmp_path / "own.hypee") == ["buzz", "rattle", "whistle"]


def test_a_stored_sound_replaces_its_namesake_in_a_bundle(takes, track, tmp_path):
    enroll("thing", takes / "buzz", "--out", tmp_path / "own.hypee")
    enroll("thing", takes / "whistle", "--force", "--model", tmp_path / "own.hypee")
    events = hypee.detect(track, RATE, model=tmp_path / "own.hypee", labels=["thing"])
    assert [event.start // 8 for event in events] == [2]


def test_a_batch_keeps_to_its_sounds_and_resumes_without_the_cache(takes, tmp_path):
    enroll("buzz", takes / "buzz", "--out", tmp_path / "own.hypee")
    enroll("whistle", takes / "whistle")
    batch = takes, "--jobs", 2, "--model", tmp_path / "own.hypee", "--format", "csv"
    labels = {
        row["label"] for row in csv.DictReader(stream(*batch, "--no-enrolled").stdout.splitlines())
    }
    assert labels & {"buzz", "whistle"} == {"buzz"}
    for _ in range(3):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        assert stream(*batch, "--out", tmp_path / "all.csv", "--resume").returncode == 0


def test_sounds_survive_a_change_of_model(takes, track, tmp_path):
    enroll("whistle", takes / "whistle")
    assert enrolled_in(track, "wearable") == ["whistle"]
    (tmp_path / "old.hypee").write_bytes(
        edited_bundle(lambda manifest, _: manifest.pop("enrolment"))
    )
    result = stream(EXAMPLE, "--model", tmp_path / "old.hypee")
    assert (result.returncode, result.stderr.count("cannot hear enrolled sounds")) == (0, 1)
    assert "siren" in result.stdout


def store_the_released_sound():
    store_folder().mkdir(parents=True)
    shutil.copy(next(RELEASED.glob("*.sound")), store_folder())


def test_a_released_sound_is_fitted_anew_to_each_model(track, tmp_path):
    store_the_released_sound()
    assert enrolled_in(track) == ["Door buzzer"]
    for source in (RELEASED / "bundle-4.hypee", DEFAULT_MODEL):  # as an upgrade replaces a file
        shutil.copy(source, tmp_path / "model.hypee")
        model = hypee.Model(tmp_path / "model.hypee")
        assert model.labels == hypee.Model(source, enrolled=False).labels
        assert [
            e.start // 8 for e in hypee.detect(track, RATE, model=model, labels="door buzzer")
        ] == [0]


@pytest.mark.parametrize(("old", "members"), [("whistle", "whistle"), ("noise", "rattle whistle")])
def test_a_sound_keeps_its_name_when_a_model_gains_it(takes, track, tmp_path, old, members):
    store_the_released_sound()
    manifest, arrays = unpack((RELEASED / "bundle-4.hypee").read_bytes())
    manifest["aliases"], manifest["calibration"]["urgent"] = {old: ["din"]}, ["whistle"]
    manifest = json.loads(json.dumps(manifest).replace(f'"{old}"', '"door_buzzer"'))
    (path := tmp_path / "later.hypee").write_bytes(pack(manifest, arrays))
    with pytest.warns(UserWarning, match="own is now 'builtin_door_buzzer'"):
        model = hypee.Model(path)

    def heard(name):
        return [
            (e.label, e.start // 8) for e in hypee.detect(track, RATE, model=model, labels=name)
        ]

    assert heard("door_buzzer") == [("Door buzzer", 0)]
    built_in = [("builtin_door_buzzer", {"rattle": 1, "whistle": 2}[m]) for m in members.split()]
    assert heard("builtin_door_buzzer") == heard("din") == built_in
    assert enroll("Door buzzer", takes / "buzz", "--model", path, "--force").returncode == 0


def test_an_early_exit_does_not_dismiss_an_enrolled_sound(takes, track, tmp_path):
    def always_leave(manifest, _):
        for trigger in manifest["calibration"]["triggers"]:
            trigger |= {"max_entropy": 2, "max_background_entropy": 2, "watch_score": 0}

    (hasty := tmp_path / "hasty.hypee").write_bytes(edited_bundle(always_leave))
    enroll("buzz", takes / "buzz")
    detector = hypee.Detector(model=hasty)
    events = [e for chunk in np.array_split(track, 700) for e in detector.push(chunk)]
    assert [event.exit for event in events if event.label == "buzz"] == [3]
    assert detector.stats.exit_share[0] > 0.6


def test_it_says_when_examples_disagree_or_sound_like_a_label(takes, tmp_path, mic):
    mixed = *sorted((takes / "whistle").iterdir())[:4], takes / "rattle/0.wav"
    (remark,) = [line for line in enroll("mixed", *mixed).stderr.splitlines() if "disagree" in line]
    assert remark.endswith(f"unlike {mixed[-1]}")
    soundfile.write(tmp_path / "talk.wav", mic[3 * RATE : 10 * RATE], RATE)
    assert "sound like 'speech'" in enroll("talk", tmp_path / "talk.wav").stderr
    assert "sound like 'mixed'" in enroll("again", takes / "whistle").stderr


@pytest.mark.parametrize(("level", "offset"), [(0, 0), (1e-3, 0.1), (1e-3, 0)])
def test_a_silent_example_is_refused_and_nothing_is_lost(takes, tmp_path, level, offset):
    enroll("buzz", takes / "buzz/0.wav")
    before = [path.read_bytes() for path in stored_files()]
    room = np.pad(np.random.default_rng(0).normal(0, level, RATE), (RATE, 0))
    soundfile.write(tmp_path / "quiet.wav", offset + room, RATE)
    assert_refused(
        enroll("buzz", takes / "buzz", tmp_path / "quiet.wav", "--force"), "quiet.wav: it is silent"
    )
    assert [path.read_bytes() for path in stored_files()] == before


def test_names(takes):
    for name, cause in {
        "Dog": "has the name",
        "animal": "has the name",
        " ": "1 to 100",
        EXAMPLE: "name comes before",
    }.items():
        assert_refused(enroll(name, takes / "buzz/0.wav"), cause)
    assert enroll("../../up", takes / "buzz/0.wav").returncode == 0
    assert_refused(enroll("../../UP", takes / "buzz/1.wav"), "--force")
    assert list(store_folder().iterdir()) == stored_files()
    assert hypee.Model().enrolled == ["../../up"]
    shutil.copy(stored_files()[0], store_folder() / "copy.sound")
    assert "copy.sound: it holds '../../up'" in stream(EXAMPLE).stderr


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-1] + b"\1", lambda b: b""])
def test_a_damaged_store_is_named_and_kept(takes, damage):
    for sound in ("buzz", "whistle"):
        enroll(sound, takes / sound / "0.wav")
    hypee.Model()  # what is cached must not hide it
    damaged = stored_files()[0]
    damaged.write_bytes(content := damage(damaged.read_bytes()))
    (store_folder() / "._whistle.sound").write_text("what macOS leaves")
    for _ in range(2):
        result = stream("--list-labels")
        assert (result.returncode, "whistle" in result.stdout) == (0, True)
        (warning,) = result.stderr.splitlines()
        assert f"left out {damaged}: this enrolled sound is damaged" in warning
    assert_refused(listing := enroll("--list"), damaged)
    assert "whistle" in listing.stdout
    assert enroll("whistle", takes / "whistle/1.wav", "--force").returncode == 0
    assert damaged.read_bytes() == content
    enroll("--remove", "buzz")
    assert hypee.Model().enrolled == ["whistle"]


def test_a_new_sound_refits_no_other_and_needs_no_hard_link(takes, monkeypatch):
    enroll("buzz", takes / "buzz")
    monkeypatch.delattr("os.link")
    monkeypatch.setattr("sys.argv", ["hypee-enroll", "whistle", str(takes / "whistle")])
    with mock.patch.object(bundles, "fit_sound", wraps=bundles.fit_sound) as fit:
        enroll_here()
        assert hypee.Model().enrolled == ["buzz", "whistle"]
    assert [call.args[-1].name for call in fit.call_args_list] == ["whistle"]


def test_neither_a_start_nor_a_new_sound_reads_the_others_audio(takes, monkeypatch):
    enroll("buzz", takes / "buzz/0.wav")
    hypee.Model()
    with mock.patch.object(store, "is_sealed", wraps=store.is_sealed) as check:
        monkeypatch.setattr("sys.argv", ["hypee-enroll", "whistle", str(takes / "whistle/0.wav")])
        enroll_here()
        assert check.call_count == 0
        for _ in range(2):
            assert hypee.Model().enrolled == ["buzz", "whistle"]
    assert check.call_count == 1


def test_a_replaced_sound_is_noticed_whatever_its_files_size_and_time(track):
    def keep(label):
        samples = synthesise(label, np.random.default_rng(0))[:RATE].astype("float32")
        store.save(store.Sound("thing", [store.Example(samples, RATE)]), replaces=True)
        os.utime(store.path_of("thing"), (0, 0))
        return hypee.detect(track, RATE, labels=["thing"])

    assert keep("buzz") != keep("whistle")


def test_enrolments_at_once_all_survive(takes):
    commands = [[command_path("hypee-enroll"), s, takes / s] for s in ("buzz", "whistle", "buzz")]
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert sorted(process.wait() for process in running) == [0, 0, 1]
    assert hypee.Model().enrolled == ["buzz", "whistle"]
