"""hypee-train and hypee-export, on two synthetic sounds that take seconds to learn."""

import shutil

import numpy as np
import pytest
import soundfile
import torch
from helpers import (
    RATE,
    assert_refused,
    assert_same_events,
    run_command,
    run_here,
    synthesise,
)

import hypee
from hypee.training import job, trainer
from hypee.training.checkpoint import load_checkpoint
from hypee.training.data.scene_feeder import SceneFeeder
from hypee.training.loading import load_network

RECIPE = """
licences = ["made up for a test"]
network = { exits = [1, 2, 3], feature_width = 32, dimension = 8 }
schedule = { steps = 200, batch_size = 12 }
mixing = { pitch_variants = 1 }
calibration = { passes = 2 }

[[sources]]
folder = "sounds"
role = "event"
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    (root / "sounds").mkdir()
    rows = ["file,label,group,split"]
    for label in ("rattle", "whistle"):
        for index in range(12):
            name = f"{label}{index}.wav"
            soundfile.write(root / "sounds" / name, synthesise(label, rng), RATE)
            rows.append(f"{name},{label},{name},{'train' if index < 7 else 'calibration'}")
    (root / "sounds/index.csv").write_text("\n".join(rows))
    (root / "recipe.toml").write_text(RECIPE)
    return root


def arguments(data, out, *more):
    places = ["--recipe", data / "recipe.toml", "--cache", data / "cache", "--out", out]
    return [str(word) for word in (data, *places, "--init", "random", *more)]


def train_here(*words):
    run_here("train", *arguments(*words))


@pytest.fixture(scope="module")
def trained(data):
    result = run_command("hypee-train", *arguments(data, data / "my.hypee"))
    assert result.returncode == 0, result.stderr
    assert "step 200 of 200" in result.stderr
    assert result.stdout == ""
    return data / "my.hypee"


@pytest.fixture(scope="module")
def unheard():
    rng, gap = np.random.default_rng(99), np.zeros(3 * RATE)
    track = np.concatenate([gap, synthesise("whistle", rng), gap, synthesise("rattle", rng), gap])
    return track + rng.normal(0, 1e-3, len(track))


def test_a_trained_model_finds_new_examples(trained, unheard):
    assert [e.label for e in hypee.detect(unheard, RATE, model=trained)] == ["whistle", "rattle"]
    assert hypee.Model(trained).manifest["licences"] == ["made up for a test"]


def test_a_checkpoint_exports_to_the_same_model(data, trained, unheard, tmp_path):
    source = "--model", trained.with_suffix(".checkpoint")
    outputs = "--out", tmp_path / "again.hypee", "--onnx", tmp_path / "graphs"
    assert_refused(run_command("hypee-export", *source, *outputs), "needs --data")
    result = run_command("hypee-export", *source, *outputs, "--data", data, "--cache", tmp_path)
    assert result.returncode == 0, result.stderr
    assert len(list((tmp_path / "graphs").glob("exit?.onnx"))) == 3
    assert_same_events(*(hypee.detect(unheard, RATE, model=m) for m in (outputs[1], trained)))


def test_thresholds_rise_above_false_alarms_in_real_recordings(data, trained, unheard, tmp_path):
    # These whistles are said to be none.
    rows = [f"../sounds/whistle{i}.wav,kettle,kettle{i},calibration" for i in range(7, 12)]
    (data / "kitchen").mkdir()
    (data / "kitchen/index.csv").write_text("\n".join(["file,label,group,split", *rows]))
    negatives = 'calibration.negatives=[{folder="kitchen", lacks=["whistle"]}]'
    checkpoint = trained.with_suffix(".checkpoint")
    train_here(data, tmp_path / "strict.hypee", "--checkpoint", checkpoint, "--set", negatives)
    before, after = (
        hypee.Model(path).manifest["calibration"]["decoder"]["thresholds"]
        for path in (trained, tmp_path / "strict.hypee")
    )
    assert after[0] == before[0]
    assert after[1] > before[1] + 0.1


@pytest.fixture
def no_export(monkeypatch):
    monkeypatch.setattr(job, "calibrated_bundle", lambda *_: b"")


def weights(path):
    return torch.cat([t.flatten() for t in load_network(path).state_dict().values()])


def test_a_resumed_run_ends_where_an_unbroken_one_does(data, tmp_path, monkeypatch, no_export):
    train_here(data, tmp_path / "whole.hypee", "--steps", 6)
    train_here(data, tmp_path / "other.hypee", "--steps", 6, "--seed", 1)

    def interrupted(mixer, step, *rest, batch=SceneFeeder.batch):
        if step == 3:
            raise KeyboardInterrupt
        return batch(mixer, step, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        patch.setattr(SceneFeeder, "batch", interrupted)
        with pytest.raises(SystemExit, match="130"):
            train_here(data, tmp_path / "broken.hypee", "--steps", 6)
    assert load_checkpoint(tmp_path / "broken.checkpoint").step == 3
    assert not (tmp_path / "broken.hypee").exists()

    train_here(data, tmp_path / "broken.hypee", "--steps", 6)
    whole, resumed, other = (
        weights(tmp_path / f"{name}.checkpoint") for name in ("whole", "broken", "other")
    )
    assert torch.equal(whole, resumed)
    assert not torch.equal(whole, other)


def test_training_continues_from_the_bundled_model(data, tmp_path, no_export):
    train_here(data, tmp_path / "my.hypee", "--steps", 1, "--init", hypee.model.DEFAULT_MODEL)
    tuned, bundled = load_network(tmp_path / "my.checkpoint"), load_network()
    assert tuned.labels == ["rattle", "whistle"]
    assert set(tuned.recipe.licences) == {"made up for a test", *bundled.recipe.licences}
    stems = [network.stages[0].layers[0].mixing.weight for network in (tuned, bundled)]
    assert torch.allclose(*stems, atol=0.02)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("recipe.toml", b"steps =", b"stpes =", "recipe.toml: schedule.stpes: no such setting"),
        ("recipe.toml", b"[1, 2, 3]", b"[3, 2]", "exits must rise"),
        ("recipe.toml", b"licences =", b"licences", "recipe.toml: .*line 2"),
        ("recipe.toml", b'"sounds"', b'"noises"', "noises/index.csv: No such file"),
        ("recipe.toml", b'"event"', b'"event"\nonly = ["cat"]', "no clip has the label 'cat'"),
        ("sounds/index.csv", b"group", b"crowd", "must name the columns"),
        ("sounds/index.csv", b"calibration", b"dev", "split 'dev'"),
        ("sounds/index.csv", b"calibration", b"train", "no event clip is in the calibration"),
        ("sounds/index.csv", b"9.wav,rattle", b"9.wav,cat", "'cat' has no clip in the train"),
        ("sounds/index.csv", b"1.wav,rattle", b"1.wav,Rattle", "differ only in case"),
        ("sounds/index.csv", b"\nrattle3.wav", b"\ngone.wav", "gone.wav: No such file"),
        ("sounds/rattle3.wav", b"RIFF", b"JUNK", "rattle3.wav: cannot be read as audio"),
    ],
)
def test_bad_input_is_named_before_training(data, tmp_path, file, old, new, cause):
    copy = shutil.copytree(data, tmp_path / "data")
    (copy / file).write_bytes((copy / file).read_bytes().replace(old, new))
    with pytest.raises(SystemExit, match=cause):
        train_here(copy, tmp_path / "my.hypee")
    assert list(tmp_path.iterdir()) == [copy]


def test_other_work_is_never_overwritten(data, trained, tmp_path):
    checkpoint = trained.with_suffix(".checkpoint")
    before = trained.read_bytes(), checkpoint.read_bytes()
    with pytest.raises(SystemExit, match="pass --force"):
        train_here(data, trained)
    with pytest.raises(SystemExit, match="other settings or other data"):
        train_here(data, trained, "--force", "--steps", 7)
    with pytest.raises(SystemExit, match="a file of its own"):
        train_here(data, trained, "--force", "--init", checkpoint)
    copy = shutil.copytree(data, tmp_path / "data")
    shutil.copy(copy / "sounds/rattle1.wav", copy / "sounds/rattle0.wav")
    with pytest.raises(SystemExit, match="other settings or other data"):
        train_here(copy, trained, "--force")
    assert (trained.read_bytes(), checkpoint.read_bytes()) == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda b: b[: len(b) // 2], "damaged"),
        (lambda b: b.replace(b'"format_version":"5"', b'"format_version":"6"'), "is 6, but"),
    ],
)
def test_a_bad_checkpoint_is_refused(trained, tmp_path, damage, cause):
    (tmp_path / "bad").write_bytes(damage(trained.with_suffix(".checkpoint").read_bytes()))
    with pytest.raises(hypee.HypeeError, match=f"bad: .*{cause}"):
        load_network(tmp_path / "bad")
