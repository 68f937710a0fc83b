"""The published networks and front ends, against what their publishers' own code computes."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import torch
from helpers import run_here
from numpy.testing import assert_allclose
from safetensors.torch import load_file

import hypee
from hypee.hops import trace
from hypee.training.backbones.beats import buckets, to_tokens
from hypee.training.backbones.imagenet import load_imagenet_weights
from hypee.training.backbones.mobilenet import mobilenet_layers
from hypee.training.loading import load_network
from hypee.training.network import backbone_layers
from hypee.training.published.label_names import label_names
from hypee.training.published.reading import read_published
from hypee.training.recipe import MobileNetShape, NetworkShape
from hypee.training.wishes import Wishes

TOLERANCE = 2e-3
# The checkpoint, its reference tensors, the task, and the tensor that its head must give.
CASES = [
    ("beats_tiny", "beats_tiny", "multi-tags", "probabilities"),
    ("beats_strong_tiny", "beats_tiny", "frames", "strong"),
    ("beats_strong_tiny", "beats_tiny", "multi-tags", "weak"),
    ("mn04", "mn04", "multi-tags", "logits"),
    ("frame_mn02", "frame_mn02", "frames", "strong"),
    ("frame_mn02", "frame_mn02", "multi-tags", "weak"),
]
SECONDS = {"beats_tiny": 1.2, "mn04": 1.0, "frame_mn02": 1.0}
# PretrainedSED's file has no cfg, and this one is not of the released size.
TINY_BEATS = {
    "layers": 4, "width": 32, "hidden": 64, "heads": 4, "patch_width": 24,
    "position_taps": 16, "position_groups": 4, "buckets": 32, "max_distance": 40,
}  # fmt: skip


@pytest.fixture(scope="module")
def golden(reference):
    return lambda name: load_file(reference / f"golden/{name}.safetensors")


@pytest.fixture(scope="module")
def files(reference, golden, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    cfg = json.loads((reference / "golden/beats_tiny_cfg.json").read_text())
    ids = {index: f"/m/{6 - index}" for index in range(7)}
    stored = {"cfg": cfg, "model": golden("beats_tiny"), "label_dict": ids}
    torch.save(stored, folder / "beats_tiny.pt")
    for name in ("beats_strong_tiny", "mn04", "frame_mn02"):
        torch.save(golden(name), folder / f"{name}.pt")
    return folder


def sizes(name):
    return TINY_BEATS if name == "beats_strong_tiny" else {}


def published(files, name, io_name, task):
    settings = {"task": task, "network": {"beats": sizes(name)}}
    wishes = Wishes(settings, clip_seconds=SECONDS[io_name])
    return read_published(files / f"{name}.pt", wishes, with_head=True)


def spectrograms(io):
    return io["fbank"].mT[:, None] if "fbank" in io else io["mel"]


def as_steps(tensor):
    return tensor.mT if tensor.ndim == 3 else tensor[:, None]


@pytest.mark.parametrize("name", SECONDS)
def test_front_ends(files, golden, name, instruction_set):
    io = golden(f"{name}_io")
    front_end = published(files, name, name, "multi-tags").recipe.front_end.build()
    assert_allclose(front_end.log_mel(io["waveform"]), spectrograms(io)[:, 0], atol=TOLERANCE)


@pytest.mark.parametrize(("name", "io_name", "task", "output"), CASES)
@torch.no_grad()
def test_networks_in_pytorch(files, golden, name, io_name, task, output):
    io, network = golden(f"{io_name}_io"), published(files, name, io_name, task)
    x, checked = spectrograms(io), 0
    for index, layer in enumerate(network.layers()):
        x = layer(x)
        for key, ours in ((f"features.{index}", x), (f"layers.{index}", to_tokens(x))):
            if key in io:
                assert_allclose(ours, io[key], atol=TOLERANCE)
                checked += 1
    assert checked >= 3
    logits = network(spectrograms(io)[:, None])[0].logits
    ours = logits.sigmoid() if output == "probabilities" else logits
    assert_allclose(ours, as_steps(io[output]), atol=TOLERANCE)


@pytest.mark.parametrize(("name", "io_name", "task", "output"), CASES)
def test_networks_through_a_bundle(files, golden, tmp_path, name, io_name, task, output):
    io, out = golden(f"{io_name}_io"), tmp_path / "model.hypee"
    options = [f"--set=network.beats.{key}={size}" for key, size in sizes(name).items()]
    options += ["--task", task, "--clip-seconds", SECONDS[io_name]]
    run_here("export", "--model", files / f"{name}.pt", "--out", out, *options)
    model = hypee.Model(out)
    scores = np.array([trace(model, waveform.numpy()).scores for waveform in io["waveform"]])
    expected = as_steps(io[output] if output == "probabilities" else io[output].sigmoid())
    assert_allclose(scores, expected, atol=TOLERANCE / 4)  # a sigmoid's slope is at most 1/4
    assert len(model.labels) == scores.shape[-1]


def test_a_tagger_keeps_its_outputs_when_it_gets_exits(files, golden, tmp_path):
    io, rng = golden("beats_tiny_io"), np.random.default_rng(0)
    (tmp_path / "audio").mkdir()
    for index in range(8):
        soundfile.write(tmp_path / f"audio/{index}.wav", rng.normal(0, 0.1, 30_000), 16_000)
    rows = [f"{i},/m/{i},sound {i}" for i in range(7)]
    (tmp_path / "names.csv").write_text("\n".join(["index,mid,display_name", *rows]))
    run_here(
        *("train", tmp_path / "audio", "--add-exits", files / "beats_tiny.pt", "--steps", 5),
        *("--labels", tmp_path / "names.csv", "--clip-seconds", 1.2),
        *("--out", tmp_path / "my.hypee", "--cache", tmp_path),
    )
    model = hypee.Model(tmp_path / "my.hypee")
    assert model.labels == [f"sound {6 - index}" for index in range(7)]
    assert [exit["head"]["kind"] for exit in model.manifest["exits"]] == [
        "lorentz",
        "lorentz",
        "linear",
    ]
    scores = trace(model, io["waveform"][0].numpy(), exit=3).scores
    assert_allclose(scores[0], io["probabilities"][0], atol=1e-4)
    with torch.no_grad():
        logits = load_network(tmp_path / "my.hypee")(spectrograms(io)[:, None])[-1].logits
    assert_allclose(logits.sigmoid()[:, 0], io["probabilities"], atol=1e-4)


def test_the_bundled_model_keeps_its_last_exit_when_it_gets_others(model, mic, tmp_path):
    (tmp_path / "audio").mkdir()
    for index in range(4):
        soundfile.write(tmp_path / f"audio/{index}.wav", mic[index * 64_000 :][:64_000], 16_000)
    places = "--out", tmp_path / "my.hypee", "--cache", tmp_path
    run_here(
        "train", tmp_path / "audio", "--add-exits", "bundled", "--exits", 5, "--steps", 2, *places
    )
    scores = trace(hypee.Model(tmp_path / "my.hypee"), mic, exit=2).scores
    assert_allclose(scores, trace(model, mic, exit=3).scores, atol=1e-3)


def test_position_buckets_at_full_size(golden):
    io = golden("beats_tiny_io")
    assert buckets(io["bucket_offset"].long(), 320, 800).tolist() == io["bucket_320_800"].tolist()


def test_imagenet_weights_give_the_publishers_activations(golden):
    io, layers = golden("timm_mnv3_io"), mobilenet_layers(MobileNetShape())
    load_imagenet_weights(layers)
    with torch.no_grad():
        for last in (7, 11, 16):
            assert_allclose(
                layers.eval()[: last + 1](io["mel"]), io[f"features.{last}"], atol=TOLERANCE
            )


def test_the_released_sizes():
    def parameters(shape):
        with torch.device("meta"):
            return sum(p.numel() for p in backbone_layers(shape).parameters())

    def mlp_head(channels, hidden):
        return (channels + 1) * hidden + (hidden + 1) * 527

    assert parameters(NetworkShape(backbone="beats", exits=(12,))) == 90_311_792
    assert parameters(NetworkShape()) + mlp_head(960, 1280) == 4_876_831
    narrow = replace(NetworkShape(), mobilenet=MobileNetShape(width=0.4))
    assert parameters(narrow) + mlp_head(384, 512) == 983_599


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        (
            "mn04",
            lambda w: w.pop("features.3.block.0.1.bias"),
            "features.3.block.0.1.bias is missing",
        ),
        ("mn04", lambda w: w.update(extra=torch.ones(1)), "extra has no place"),
        (
            "mn04",
            lambda w: w.update({"features.0.0.weight": torch.ones(8, 3, 3, 3)}),
            r"\[8, 3, 3, 3\]",
        ),
        ("mn04", lambda w: w.clear(), "holds no hypee, YAMNet, BEATs"),
        ("mn04", lambda w: w.update(epoch=3), "no table of weights"),
        ("frame_mn02", lambda w: w.update({"seq_model.w": torch.ones(1)}), "recurrent"),
        (
            "beats_tiny",
            lambda w: w["cfg"].update(layer_norm_first=True),
            "layer_norm_first is True",
        ),
        ("beats_tiny", lambda w: w["model"].pop("predictor.weight"), "no trained head"),
    ],
)
def test_a_wrong_checkpoint_is_named(files, tmp_path, name, edit, cause):
    stored = torch.load(files / f"{name}.pt")
    edit(stored)
    torch.save(stored, tmp_path / "wrong.pt")
    with pytest.raises(SystemExit, match=f"wrong.pt: .*{cause}"):
        run_here("export", "--model", tmp_path / "wrong.pt", "--out", tmp_path / "out.hypee")


def test_a_checkpoint_runs_no_code(tmp_path):
    class Toucher:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    torch.save({"model": Toucher()}, tmp_path / "odd.pt")
    with pytest.raises(SystemExit, match="holds only weights"):
        run_here("export", "--model", tmp_path / "odd.pt", "--out", tmp_path / "out.hypee")
    assert not (tmp_path / "touched").exists()


def test_each_family_gets_its_own_label_order(reference):
    by_index, by_name = (
        reference / f"data/audioset/{name}.csv"
        for name in ("class_labels_indices", "as_weak_classes_527")
    )
    assert label_names(by_index, 527, "EfficientAT", None)[:2] == [
        "Speech",
        "Male speech, man speaking",
    ]
    alphabetical = label_names(by_name, 527, "PretrainedSED", None)
    assert alphabetical[:2] == ["A capella", "Accelerating, revving, vroom"]
    assert label_names(by_index, 527, "PretrainedSED", None) == alphabetical
    with pytest.raises(hypee.HypeeError, match="alphabetical"):
        label_names(by_name, 527, "EfficientAT", None)
    with pytest.raises(hypee.HypeeError, match="527 labels, but the model has 447"):
        label_names(by_name, 447, "PretrainedSED", None)
