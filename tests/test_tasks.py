"""Every task, backbone and way to start, trained on synthetic sounds and run as users run them."""

import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile
from helpers import (
    EXAMPLE,
    RATE,
    command_path,
    run_command,
    run_here,
    synthesise,
    synthetic_recording,
    write_labelled,
)
from numpy.testing import assert_allclose

import hypee
from hypee.hops import trace
from hypee.training import job
from hypee.training.checkpoint import load_checkpoint
from hypee.training.loading import load_network

LABELS = ["buzz", "rattle", "whistle"]
SMALL = "--steps=100", "--set=schedule.batch_size=12", "--set=network.feature_width=32"
MOBILENET = *SMALL, "--width=0.5", "--exits", 2, 3, 5
BEATS = *SMALL, "--backbone=small-beats", "--set=network.beats={layers=2,width=32,hidden=32}"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("tasks"), np.random.default_rng(0)
    for label, count in zip(LABELS, (10, 10, 25), strict=True):
        (root / "clips" / label).mkdir(parents=True)
        for index in range(count):
            soundfile.write(root / f"clips/{label}/{index}.wav", synthesise(label, rng), RATE)
    for index in range(14):
        recording = synthetic_recording(rng.permutation(LABELS), rng)
        write_labelled(root / f"recordings/{index}.wav", *recording)
    return root


def train(root, data, name, *options):
    run_here(
        "train", root / data, "--out", root / f"{name}.hypee", "--cache", root / "cache", *options
    )
    return root / f"{name}.hypee"


def evaluated(data, model, *options):
    result = run_command("hypee-eval", data, "--model", model, "--json", *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["results"]


def assert_tags_new_clips(model):
    rng = np.random.default_rng(1)
    assert [
        hypee.tag(synthesise(label, rng), RATE, model=model)[0].label for label in LABELS
    ] == LABELS


def assert_finds_new_events(model, slack):
    track, events = synthetic_recording(LABELS, np.random.default_rng(1), seconds=5)
    found = hypee.detect(track, RATE, model=model)
    assert [event.label for event in found] == LABELS
    assert_allclose([(e.start, e.end) for e in found], [e[:2] for e in events], atol=slack)
    return track


@pytest.mark.parametrize("data", ["clips", "recordings"])
def test_own_sounds_start_from_the_bundled_model(root, data, capsys):
    model = hypee.Model(train(root, data, f"own-{data}", "--steps=60"))
    assert_finds_new_events(model, slack=1)
    noise = np.random.default_rng(2).normal(0, 0.01, 20 * RATE)
    assert hypee.detect(noise, RATE, model=model) == []
    assert "non-commercial" in model.manifest["licences"][0]
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert [row[0] for row in rows] == [*LABELS, "(all"]
    assert float(rows[-1][-1]) > 0.8


@pytest.mark.parametrize("options", [BEATS, (*MOBILENET, "--baseline")], ids=["BEATs", "EucEE"])
def test_frame_detection(root, options):
    path = train(root, "recordings", f"frames{len(options)}", "--task=frames", *options)
    model = hypee.Model(path)
    track = assert_finds_new_events(model, slack=0.25)
    assert len(trace(model, track[: 3 * RATE]).scores) == 75
    live = hypee.Detector(model=model)
    events = [e for chunk in np.array_split(track, 777) for e in live.push(chunk)] + live.flush()
    assert [(e.start, e.end) for e in events] == [
        (e.start, e.end) for e in hypee.detect(track, RATE, model=model)
    ]
    results = evaluated(root / "recordings", path, "--split=test")
    assert min(result["auroc"] for result in results.values()) > 0.9
    assert results["exit 2"]["psds"] > 0.5
    is_baseline = "--baseline" in options
    assert {e["head"]["kind"] for e in model.manifest["exits"]} == {
        "linear" if is_baseline else "lorentz"
    }
    assert not is_baseline or model.manifest["calibration"]["default_trigger"] == "entropy"


def test_beats_tags_and_loads_back(root):
    path = train(root, "clips", "beats", "--task=tags", "--clip-seconds=1.5", *BEATS)
    assert_tags_new_clips(path)
    stored, trained = load_network(path), load_network(path.with_suffix(".checkpoint"))
    for ours, theirs in zip(stored.parameters(), trained.parameters(), strict=True):
        assert_allclose(ours.detach(), theirs.detach(), rtol=1e-3, atol=1e-6)


def test_clips_with_several_labels_make_a_multi_label_tagger(root):
    rng, rows = np.random.default_rng(0), ["file,labels"]
    (root / "mixed").mkdir()
    for index in range(40):
        labels = rng.permutation(LABELS)[: 1 + index % 2]
        soundfile.write(
            root / f"mixed/{index}.wav", sum(synthesise(k, rng)[:RATE] for k in labels), RATE
        )
        rows.append(f"{index}.wav,{';'.join(labels)}")
    (root / "mixed/labels.csv").write_text("\n".join(rows))
    model = train(root, "mixed", "multi", "--clip-seconds=1", *MOBILENET)
    pair = synthesise("buzz", rng)[:RATE] + synthesise("whistle", rng)[:RATE]
    assert {tag.label for tag in hypee.tag(pair, RATE, model=model) if tag.score > 0.6} == {
        "buzz",
        "whistle",
    }


def test_exits_are_added_to_a_tagger_without_labels(root):
    plain = "--task=tags", "--clip-seconds=1.5", "--width=0.5", "--exits=13", *SMALL
    tagger = train(root, "clips", "plain", *plain)
    taught = train(root, "clips", "taught", "--add-exits", tagger, *SMALL, "--exits", 4, 8)
    clip = synthesise("rattle", np.random.default_rng(1))
    original, kept = trace(hypee.Model(tagger), clip), trace(hypee.Model(taught), clip, exit=3)
    assert_allclose(kept.scores, original.scores, atol=1e-5)
    result = evaluated(root / "clips", taught, "--split=test", "--no-labels", "--tag")["entropy"]
    assert result["agreement"] == 1
    assert result["macs_saved"] > 0.2


def test_a_backbone_of_ones_own(root):
    script, out = EXAMPLE.with_name("own_backbone.py"), root / "custom.hypee"
    options = "--out", out, "--cache", root / "cache", "--task=tags", "--clip-seconds=1.5", *SMALL
    subprocess.run([sys.executable, script, root / "clips", *options], check=True)
    assert hypee.Model(out).exit_count == 3
    assert_tags_new_clips(out)


def test_two_processes_resume_a_killed_run(root):
    out, checkpoint = root / "team.hypee", root / "team.checkpoint"
    options = root / "clips", "--out", out, "--cache", root / "cache", "--task=tags", *MOBILENET
    arguments = [*map(str, options), "--clip-seconds=1.5", "--baseline"]
    eager = "from hypee.training import trainer; trainer.CHECKPOINT_SECONDS = 0.3"
    script = f"{eager}\nfrom hypee.training.commands.train import main; main()"
    with subprocess.Popen([sys.executable, "-c", script, *arguments]) as first:
        while not checkpoint.exists() and first.poll() is None:
            time.sleep(0.01)
        first.kill()
    assert first.returncode == -signal.SIGKILL
    assert not out.exists()
    step = load_checkpoint(checkpoint).step

    launcher = "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"
    result = run_command("torchrun", *launcher, command_path("hypee-train"), *arguments)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count(f"after step {step}\n") == result.stderr.count("wrote ") == 1
    assert_tags_new_clips(out)


@pytest.fixture
def planned(root, tmp_path, monkeypatch):
    """The recipe that some options give."""

    def stop(run, *_):
        raise StopIteration(run.network.recipe)

    def plan(*options, data="clips"):
        with pytest.raises(StopIteration) as stopped:
            train(root, data, "planned", *options)
        return stopped.value.value

    monkeypatch.setattr(job, "train", stop)
    return plan


def test_rate_and_range_keep_the_levels_that_the_model_knows(planned):
    def level(front_end):
        time = np.arange(front_end.sample_rate) / front_end.sample_rate
        return front_end.build().log_mel([0.1 * np.sin(2 * np.pi * 3000 * time)]).max()

    usual = load_network().recipe.front_end
    birds = planned("--task=tags", "--sample-rate=48000", "--frequencies", 2000, 20000).front_end
    assert (birds.sample_rate, birds.frame_hop, birds.max_frequency) == (48_000, 480, 20_000)
    # A tone that falls between two bands is 3 dB lower in each.
    assert level(birds) == pytest.approx(level(usual), abs=3.5 * usual.scale * np.log(10) / 10)
    machines = planned("--task=tags", "--frequencies", 20, 400).front_end.build()
    noise = np.random.default_rng(0).normal(0, 0.1, (1, RATE))
    assert machines.log_mel(noise).mean(2).min() > machines.silence + 1


def test_imagenet_is_free_of_the_bundled_models_data(planned, reference):
    (licence,) = planned("--init=imagenet").licences
    assert "Apache-2.0" in licence


def test_the_papers_exits_are_the_defaults(planned):
    assert planned("--width=0.4", "--task=tags").network.exits == (8, 12, 17)
    sizes = "--set=network.beats={width=48,hidden=8,patch_width=8}"
    assert planned("--backbone=beats", sizes, "--task=tags").network.exits == (1, 3, 12)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--exits", 8, 12, 17, "--init=bundled"), "at most 11"),
        (("--width", 0.5, "--init=imagenet"), "width 1"),
        (("--width", 0.5, "--init=bundled"), "another backbone"),
        (("--frequencies", 100, 9000, "--sample-rate", 16000), "at most 8000 Hz"),
        (("--set", "network.dimensions=8"), "network.dimensions: no such setting"),
        (("--task=tags", "--clip-seconds", 100), "seconds long, not 100"),
        (("--init", EXAMPLE), "mic.wav: damaged, or no checkpoint"),
        (("--add-exits", "bundled", "--exits", 15), "exits must rise"),
    ],
)
def test_bad_options_are_named_before_training(root, options, cause):
    with pytest.raises(SystemExit, match=cause):
        train(root, "clips", "refused", *options)
    assert not list(root.glob("refused*"))


@pytest.mark.parametrize("task", ["events", "tags"])
def test_a_clip_that_breaks_off_is_named_before_training(root, tmp_path, task):
    clips = shutil.copytree(root / "clips", tmp_path / "clips")
    soundfile.write(
        clips / "buzz/cut.flac", np.random.default_rng(0).normal(0, 0.1, 9 * RATE), RATE
    )
    (clips / "buzz/cut.flac").write_bytes((clips / "buzz/cut.flac").read_bytes()[:100_000])
    with pytest.raises(SystemExit, match=r"cut\.flac: damaged after"):
        train(tmp_path, "clips", "refused", "--task", task)
    assert not list(tmp_path.glob("refused*"))
