"""YAMNet as a published checkpoint, as a teacher, and as the start of a slim backbone."""

import numpy as np
import pytest
import soundfile
import torch
from ai_edge_litert.interpreter import Interpreter
from helpers import EXAMPLE, RATE, assert_refused, run_command, run_here, synthetic_recording
from test_training import data, no_export, weights  # noqa: F401

import hypee
from hypee.hops import trace
from hypee.training import trainer
from hypee.training.checkpoint import load_checkpoint
from hypee.training.data.batches import Batch, Taught
from hypee.training.data.devices import CHAIN
from hypee.training.data.improvising import Scale
from hypee.training.data.scene_bank import SceneBank
from hypee.training.data.teacher import Teacher
from hypee.training.guessing import Guesser
from hypee.training.loading import load_network
from hypee.training.network import Network
from hypee.training.recipe import DEFAULT_RECIPE, Recipe, Teaching, parse_recipe, read_recipe

TAUGHT = """
polyphonic = true
audioset = { whistle = ["Whistling"], smoke_alarm = ["Fire alarm"] }
front_end = { min_frequency = 125, max_frequency = 7500, offset = 1.2, scale = 0.5 }
schedule = { steps = 150, batch_size = 12, backbone_rate = 0.15, averaged = 0.5 }
mixing = { pitch_variants = 0, natural = 0.1, devices = 0.2 }
calibration = { passes = 2 }
teaching = { weight = 10, scores = 0.5, size = 8, examples = 1000, mined = 0.2, improvised = 0.3 }
sources = [
    { folder = "sounds", role = "event" },
    { layout = "synthetic", role = "event", only = ["smoke_alarm"] },
    { layout = "synthetic", role = "natural", only = ["knocks"] },
]

[network]
backbone = "yamnet"
yamnet = { widths = [16, 32, 64, 64], ranks = [0, 0, 0, 32] }
exits = [2, 4]
feature_width = 32
dimension = 8
"""


@pytest.fixture(scope="module")
def yamnet(reference):
    return reference / "peers/yamnet.tflite"


@pytest.fixture(scope="module")
def train(data, yamnet):  # noqa: F811
    (data / "taught.toml").write_text(TAUGHT)
    places = "--recipe", data / "taught.toml", "--cache", data / "cache"
    teacher = "--set", f'teaching.file="{yamnet}"'
    return lambda out, *more: run_here("train", data, *places, *teacher, "--out", out, *more)


def test_its_bundle_gives_its_own_scores_and_names(yamnet, tmp_path):
    run_here("export", "--model", yamnet, "--out", tmp_path / "yamnet.hypee")
    model, samples = hypee.Model(tmp_path / "yamnet.hypee"), soundfile.read(EXAMPLE, dtype="f4")[0]
    assert model.labels == yamnet.with_name("yamnet_labels.txt").read_text().splitlines()
    peer = Interpreter(str(yamnet))
    peer.allocate_tensors()
    for window in samples[: 14 * 15_600].reshape(14, -1):
        peer.set_tensor(peer.get_input_details()[0]["index"], window)
        peer.invoke()
        expected = peer.get_tensor(peer.get_output_details()[0]["index"])
        # Its own logits come in steps of 0.35, which is up to 0.09 of a score.
        np.testing.assert_allclose(trace(model, window).scores, expected, atol=0.1)


def test_a_frame_model_answers_at_the_time_of_a_sound():
    slim = {"backbone": "yamnet", "yamnet": {"widths": [8, 8, 8], "strides": "frame"}, "exits": [3]}
    tiling = {"frames": 128, "context": 1, "steps": 32}
    recipe = parse_recipe({"task": "frames", "tiling": tiling, "network": slim}, "a test")
    torch.manual_seed(0)
    tiles = torch.zeros(2, 1, 1, 64, 128)
    tiles[1, ..., 8:16] = 1
    quiet, heard = Network(recipe, ["click"]).eval()(tiles)[0].logits
    changed = (heard != quiet).any(-1)  # it is in steps 2 and 3, and the filters reach 2 more
    assert changed[2:4].all()
    assert not changed[6:].any()


def test_a_damaged_file_is_refused(yamnet, tmp_path):
    (tmp_path / "cut.tflite").write_bytes(yamnet.read_bytes()[:100_000])
    options = "--model", tmp_path / "cut.tflite", "--out", tmp_path / "out.hypee"
    assert_refused(run_command("hypee-export", *options), "not YAMNet's int8 build")


def test_a_slim_network_learns_from_it(train, tmp_path):
    train(tmp_path / "a.hypee")
    track = synthetic_recording(["whistle", "rattle"], np.random.default_rng(1), seconds=6)[0]
    events = hypee.detect(track, RATE, model=tmp_path / "a.hypee")
    assert [event.label for event in events] == ["whistle", "rattle"]
    assert load_network(tmp_path / "a.hypee").labels == ["rattle", "smoke_alarm", "whistle"]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ('teaching.file="absent"', "the teacher is missing"),
        ('audioset.whistle=["Whistles"]', "'Whistles', but the teacher has no such class"),
        ("front_end.max_frequency=7000", "a front end with its bands"),
        ("network.yamnet.widths=[64,64,64,64]", "a slim YAMNet has widths within"),
    ],
)
def test_a_wrong_recipe_is_refused(train, tmp_path, setting, cause):
    with pytest.raises(SystemExit, match=cause):
        train(tmp_path / "a.hypee", "--set", setting)


@pytest.mark.usefixtures("no_export")
def test_mining_and_averaging_survive_an_interruption(train, tmp_path, monkeypatch):
    train(tmp_path / "whole.hypee", "--steps", 40)

    def interrupted(bank, step, *rest, batch=SceneBank.batch):
        if step == 30:
            raise KeyboardInterrupt
        return batch(bank, step, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        patch.setattr(SceneBank, "batch", interrupted)
        with pytest.raises(SystemExit, match="130"):
            train(tmp_path / "broken.hypee", "--steps", 40)
    state = load_checkpoint(tmp_path / "broken.checkpoint").optimizer_state
    assert len(state["mined"]["rows"]) > 0
    assert "average" in state["heads.0.normals"]
    train(tmp_path / "broken.hypee", "--steps", 40)
    assert torch.equal(*(weights(tmp_path / f"{name}.checkpoint") for name in ("whole", "broken")))


def completed(scores, *, is_labelled=False, likeness=None):
    """The targets of a scene that holds a cat, or was bent from one, and is taken for one."""
    audioset = {"cat": ("Meow",), "dog": ("Bark", "Yip")}
    recipe = Recipe(polyphonic=True, audioset=audioset, teaching=Teaching(vetted=("cat",)))
    cat, logits = torch.tensor([1.0, 0, 0]).expand(1, 7, 3), torch.tensor([9.0, 0, 3, 0])

    def taught(scores):
        windows = torch.tensor([[scores, scores]])
        inherited = torch.tensor([[0.0 if likeness is None else 1.0, 0.0]])
        return Taught(None, windows, None, inherited, torch.tensor([likeness or 0.0]))

    usual = Batch(None, cat, taught([0.0, 0.3, 0.0]))
    guesser = Guesser(recipe, ["cat", "dog"], ["Bark", "Meow", "Yip"], usual)
    targets = cat if is_labelled else cat * torch.nan
    return guesser.completed(targets, taught(scores), logits.expand(1, 7, 4))[0, 3].tolist()


def test_the_teachers_scores_bound_the_targets_of_unlabelled_audio():
    assert completed([0.0, 0.0, 0.9]) == pytest.approx([0, 1, 0])
    assert completed([0.0, 0.4, 0.0]) == pytest.approx([1, 0, 0], abs=0.01)
    assert completed([0.0, 0.0, 0.0]) == pytest.approx([0, 0, 0.95], abs=0.01)


def test_a_bent_sound_may_keep_its_label_and_takes_another_as_far_as_it_was_bent():
    assert completed([0.0, 0.0, 0.9], likeness=1.0) == pytest.approx([1, 0, 0], abs=0.01)
    assert completed([0.0, 0.0, 0.9], likeness=0.5) == pytest.approx([1, 0.5, 0], abs=0.01)


def test_a_vetted_label_counts_only_where_the_teacher_hears_some_of_it():
    assert completed([0.0, 0.2, 0.0], is_labelled=True) == [1, 0, 0]
    assert np.isnan(completed([0.9, 0.0, 0.0], is_labelled=True)).all()


def test_the_teacher_hears_the_same_in_the_networks_spectrograms_as_in_its_own(yamnet):
    teacher, ours, cpu = Teacher(yamnet), read_recipe(DEFAULT_RECIPE).front_end, torch.device("cpu")
    sounds = soundfile.read(EXAMPLE, dtype="f4")[0][: 8 * 31_000].reshape(8, -1)
    decibels = Scale(ours, ours, cpu).decibels(teacher.spectrograms(sounds, ours))
    converted = Scale(teacher.network.recipe.front_end, ours, cpu).values(decibels)
    heard, own = (
        teacher.scores(teacher.embed(s)) for s in (converted, teacher.spectrograms(sounds))
    )
    assert own.max() > 0.9
    assert (heard - own).abs().amax(-1).mean() < 0.1


@pytest.mark.parametrize("rate", [8_000, 16_000, 48_000])
@pytest.mark.parametrize("effect", CHAIN)
def test_a_device_changes_a_sound_but_keeps_its_place(effect, rate):
    rng = np.random.default_rng(0)
    samples = rng.normal(0, 1e-3, 2 * rate).astype(np.float32)
    samples[rate : rate * 5 // 4] *= 100
    heard = effect(samples, rate, rng)
    assert (heard.shape, heard.dtype) == (samples.shape, samples.dtype)
    assert not np.allclose(heard, samples, atol=1e-4)
    assert heard.reshape(8, -1).std(1).argmax() == 4
    assert not effect(0 * samples, rate, rng).std() > 1e-3


def test_a_recipe_with_a_teacher_needs_audioset_names_only_to_guess_labels():
    """Those of version 0.4.0 have none."""
    taught = {"sources": [{"role": "event", "folder": "sounds"}], "teaching": {"weight": 1}}
    assert parse_recipe(taught, "a test").audioset == {}
    with pytest.raises(hypee.HypeeError, match="need the labels' classes"):
        parse_recipe(taught | {"mixing": {"natural": 0.1}}, "a test")
