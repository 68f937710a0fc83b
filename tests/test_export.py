import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from helpers import FRAMES, HOP, OVERHANG, assert_refused, run_command
from numpy.testing import assert_allclose

import hypee
from hypee.export.bundle import build_bundle
from hypee.export.scores import scores_of
from hypee.hops import trace
from hypee.model import DEFAULT_MODEL
from hypee.training.loading import load_network
from hypee.training.network import Network
from hypee.training.recipe import NetworkShape, Recipe


@pytest.fixture(scope="module")
def network():
    return load_network()


def small_network():
    torch.manual_seed(0)
    shape = NetworkShape(exits=(1, 2), feature_width=13, dimension=5, curvature=0.5)
    return Network(Recipe(network=shape), ["a", "b"])


def test_scores_agree_with_pytorch(model, network, mic):
    samples = mic[: 34 * HOP + OVERHANG]
    spectrogram = torch.from_numpy(model.core.front_end.log_mel([samples]))
    with torch.no_grad():
        outputs = network(torch.stack(spectrogram.split(FRAMES, dim=2))[None])
    scores = np.array([scores_of(output.logits[0], "polyphonic") for output in outputs])
    for exit in (None, 1, 2, 3):
        hops = trace(model, samples, exit)
        assert_allclose(hops.scores, scores[hops.exits - 1, range(len(hops.exits))], atol=1e-4)


def test_a_bundle_loads_back_and_exports_to_the_same_model(tmp_path, mic):
    first = build_bundle(small_network())
    (tmp_path / "small.hypee").write_bytes(first)
    second = build_bundle(load_network(tmp_path / "small.hypee"))
    scores = [trace(hypee.Model(bundle), mic).scores for bundle in (first, second)]
    assert_allclose(*scores, atol=1e-6)
    assert b".py" not in first, "the exporter's stack traces name local files"


def test_a_bundle_that_disagrees_is_refused():
    network = small_network()
    network.heads[1].dropout = torch.nn.Sigmoid()  # the core knows nothing of this
    with pytest.raises(hypee.HypeeError, match=r"disagrees with PyTorch: the \w+ of exit 2"):
        build_bundle(network)


@pytest.mark.filterwarnings("ignore:overflow")
def test_weights_beyond_float16_are_refused():
    network = small_network()
    network.stages[0].features.projection.weight.data.fill_(1e6)
    with pytest.raises(hypee.HypeeError, match="disagrees"):
        build_bundle(network)


def test_onnx_files_chain_and_hold_only_their_own_stage(tmp_path, network):
    assert run_command("hypee-export", "--onnx", tmp_path).returncode == 0
    x = torch.randn(3, 1, 64, FRAMES, generator=torch.Generator().manual_seed(0))
    for number, stage in enumerate(network.stages, start=1):
        path = tmp_path / f"exit{number}.onnx"
        onnx.checker.check_model(path, full_check=True)
        stored = sum(np.prod(tensor.dims) for tensor in onnx.load(path).graph.initializer)
        assert stored == pytest.approx(sum(t.numel() for t in stage.state_dict().values()), 0.01)
        outputs = onnxruntime.InferenceSession(path).run(None, {"input": x.numpy()})
        with torch.no_grad():
            expected = stage(x)
        for got, wanted in zip(outputs, expected, strict=True):
            assert_allclose(got, wanted, atol=1e-3, rtol=1e-3)
        x = expected[0]


def test_nothing_is_overwritten_unasked(tmp_path):
    path = tmp_path / "mine.hypee"
    path.write_text("precious")
    assert_refused(run_command("hypee-export", "--out", path), path, "--force")
    assert path.read_text() == "precious"
    assert run_command("hypee-export", "--out", path, "--force").returncode == 0
    assert path.read_bytes() == DEFAULT_MODEL.read_bytes()


def test_options_that_can_change_nothing_are_named(tmp_path):
    (tmp_path / "tree.csv").write_text("parent,child\npet,dog\n")
    options = "--onnx", tmp_path, "--fold", 0, "--tree", tmp_path / "tree.csv"
    notices = run_command("hypee-export", *options).stderr
    assert "--fold and --cache are not used" in notices
    assert "--tree is not used" in notices
