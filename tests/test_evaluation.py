"""hypee-eval, hypee-calibrate, --tag and --scores, on the bundled model."""

import json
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
    edited_bundle,
    run_command,
    write_labelled,
)
from numpy.testing import assert_allclose

import hypee
from hypee.hops import trace


@pytest.fixture(scope="module")
def data(tmp_path_factory, mic):
    """The example at several levels in noise, which leaves the exits unsure in places."""
    root, rng = tmp_path_factory.mktemp("labelled"), np.random.default_rng(0)
    events = [(*times, label.upper()) for label, times in EXAMPLE_SOUNDS.items()]
    for index, noise in enumerate(np.geomspace(1e-3, 0.2, 8)):
        write_labelled(root / f"{index}.wav", 0.7 * mic + rng.normal(0, noise, len(mic)), events)
    return root


def results(*arguments):
    result = run_command("hypee-eval", *arguments, "--json")
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    return report["results"] | {"default": report["results"][report["default_trigger"]]}


def test_each_exit_and_trigger_is_scored_as_it_streams(data, model):
    scored, samples = results(data / "4.wav"), soundfile.read(data / "4.wav")[0]
    policies = {f"exit {n}": {"exit": n} for n in (1, 2, 3)}
    policies |= {t: {"trigger": t} for t in ("radius", "entropy", "class-norm", "global-norm")}
    for name, options in policies.items():
        detector = hypee.Detector(model=model, **options)
        heard = {event.label for event in detector.push(samples) + detector.flush()}
        assert scored[name]["exit_share"] == pytest.approx(detector.stats.exit_share)
        assert scored[name]["macs_saved"] == pytest.approx(detector.stats.macs_saved)
        assert scored[name]["found"] == len(heard & set(EXAMPLE_SOUNDS))


def test_a_clean_recording_scores_well(data):
    result = results(data / "0.wav")["default"]
    assert min(result["auroc"], result["labels"]["siren"]["psds"]) > 0.9
    lines = run_command("hypee-eval", data, "--by-label").stdout.splitlines()
    assert lines[0].split()[:2] == ["AUROC", "PSDS"]
    assert [line.split()[0] for line in lines[-3:]] == sorted(EXAMPLE_SOUNDS)


def test_clips_are_scored_by_their_tags(tmp_path, mic):
    for label, heard in {
        "speech/a": "speech",
        "siren/a": "siren",
        "siren/b": "speech",
        "ufo/a": "siren",
    }.items():
        start, end = (round(RATE * time) for time in EXAMPLE_SOUNDS[heard])
        (tmp_path / label).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / f"{label}.wav", mic[start:end], RATE)
    result = results(tmp_path)["exit 3"]
    assert result["accuracy"] == pytest.approx(2 / 3)
    assert result["labels"]["speech"]["map"] == result["labels"]["siren"]["accuracy"] == 0.5
    assert "lacks them: ufo" in run_command("hypee-eval", tmp_path).stderr


def calibrated(data, out, *options):
    result = run_command("hypee-calibrate", data, "--out", out, "--force", *options)
    assert result.returncode == 0, result.stderr
    return hypee.Model(out).manifest["calibration"]


@pytest.mark.parametrize("budget", [0.6, 0.8])
def test_a_budget_is_kept_and_used(data, tmp_path, budget):
    calibration = calibrated(data, tmp_path / "my.hypee", "--budget", budget)
    saved = results(data, "--model", tmp_path / "my.hypee", "--no-gate")["default"]["macs_saved"]
    assert saved == pytest.approx(calibration["measured"]["macs_saved"], abs=1e-6)
    assert budget - 0.05 < 1 - saved <= budget


def test_a_loss_is_kept_without_labels(data, tmp_path, model):
    saved = []
    for loss in (0, 0.03, 0.2):
        calibration = calibrated(data, tmp_path / "my.hypee", "--no-labels", "--loss", loss)
        result = results(data, "--no-labels", "--no-gate", "--model", tmp_path / "my.hypee")[
            "default"
        ]
        assert result["agreement"] >= 1 - loss
        assert calibration["decoder"] == model.manifest["calibration"]["decoder"]
        saved.append(result["macs_saved"])
    assert saved[0] < saved[1] < saved[2]


def test_labels_with_no_examples_keep_their_thresholds(data, tmp_path, model):
    def edit(manifest, _):
        manifest["calibration"]["decoder"]["thresholds"] = [0.99] * len(model.labels)

    (tmp_path / "strict.hypee").write_bytes(edited_bundle(edit))
    new = calibrated(data, tmp_path / "my.hypee", "--model", tmp_path / "strict.hypee")
    pairs = zip(model.labels, new["decoder"]["thresholds"], strict=True)
    assert {label for label, threshold in pairs if threshold != 0.99} == set(EXAMPLE_SOUNDS)


def test_refusals(data, tmp_path):
    out = tmp_path / "my.hypee"
    assert_refused(
        run_command("hypee-calibrate", data, "--out", out, "--budget", "5%"),
        "exit 1 with the guard",
    )
    assert_refused(run_command("hypee-calibrate", data, "--out", out, "--loss", 2), "from 0 to 1")
    assert_refused(run_command("hypee-eval", tmp_path / "gone"), "gone: No such file")
    write_labelled(tmp_path / "a.wav", np.zeros(RATE), [(0, 1, "ufo")])
    assert_refused(run_command("hypee-eval", tmp_path), "none of its labels", "ufo")
    assert not out.exists()
    out.write_text("precious")
    assert_refused(run_command("hypee-calibrate", data, "--out", out), "--force")
    assert_refused(run_command("hypee-stream", EXAMPLE, "--scores", out), "--force")
    assert out.read_text() == "precious"


def test_neither_command_imports_torch():
    imports = "import sys, hypee.commands.evaluate, hypee.commands.calibrate"
    check = "assert not {'torch', 'scipy', 'onnx'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"{imports}; {check}"], check=True)


def test_tag_prints_the_top_labels_and_their_exits(model):
    lines = run_command("hypee-stream", EXAMPLE, "--tag", "--top", 3, "--format", "jsonl").stdout
    printed = [json.loads(line) for line in lines.splitlines()]
    assert {tag["label"] for tag in printed} == set(EXAMPLE_SOUNDS)
    tags = hypee.tag(EXAMPLE, top=3, model=model)
    assert printed == [vars(tag) | {"score": round(tag.score, 4)} for tag in tags]
    assert {tag.exit for tag in hypee.tag(EXAMPLE, exit=2, model=model)} == {2}
    assert hypee.tag(np.zeros(10), RATE, model=model) == []


def test_scores_are_saved_for_every_hop(tmp_path, model, mic):
    result = run_command("hypee-stream", EXAMPLE, "--scores", tmp_path / "out.npz")
    assert "siren" in result.stdout
    saved, hops = np.load(tmp_path / "out.npz"), trace(model, mic)
    assert list(saved["labels"]) == [*model.labels, "background"]
    assert list(saved["exits"]) == list(hops.exits)
    assert_allclose(saved["scores"], hops.scores, atol=1e-4)
    assert_allclose(np.arcsinh(np.linalg.norm(saved["embeddings"], axis=1)), saved["radii"], 1e-5)
    assert_allclose([saved["starts"][5], saved["ends"][5], saved["ends"][-1]], [0.96, 2.88, 17])


def test_a_model_is_scored_on_its_own_test_fold(data, tmp_path):
    rows = [f"{data}/{i}.wav,siren,{fold}" for i, fold in enumerate([1, 2, 2, 2, 3, 3])]
    (tmp_path / "folds.csv").write_text("\n".join(["file,label,fold", *rows]))
    (tmp_path / "my.hypee").write_bytes(edited_bundle(lambda m, _: m["recipe"].update(fold=2)))
    assert "2 files" in run_command("hypee-eval", tmp_path / "folds.csv").stderr
    assert (
        "3 files"
        in run_command(
            "hypee-eval", tmp_path / "folds.csv", "--model", tmp_path / "my.hypee"
        ).stderr
    )
