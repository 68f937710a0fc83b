import contextlib
import copy
import json

import numpy as np
import onnx
import pytest
from helpers import RELEASED, edited_bundle, run_counted, synthetic_recording

import hypee
from hypee import _core
from hypee.container import pack, unpack
from hypee.export.bundle import build_bundle
from hypee.hops import trace
from hypee.model import DEFAULT_MODEL
from hypee.training.checkpoint import load_checkpoint
from hypee.training.loading import load_network


def test_the_bundled_model(model):
    assert DEFAULT_MODEL.stat().st_size <= 8_000_000
    assert len(model.labels) == 61
    assert {"dog", "speech", "music", "gunshot", "smoke_alarm", "doorbell"} <= set(model.labels)
    assert "non-commercial" in model.manifest["licences"][0]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda m, a: m.pop("tiling"), "tiling"),
        (lambda m, a: m["labels"].pop(), "exit1.(normals|offsets) must have the shape"),
        (lambda m, a: m["labels"].append("dog\0"), "null character"),
        (lambda m, a: m["tiling"].update(context=-1), "context must be"),
        (lambda m, a: m["tiling"].update(frames=49), "first stage's input"),
        (lambda m, a: m["tiling"].update(steps=3), "several steps need a context of 1"),
        (lambda m, a: m["front_end"].update(fft_size=500), "power of two"),
        (lambda m, a: m["exits"][1].update(input_shape=[2**20] * 4), "input_shape"),
        (lambda m, a: m["exits"][0]["head"].update(kind="magic"), "magic"),
        (lambda m, a: m["calibration"]["triggers"][0]["min_radii"].pop(), "min_radii"),
        (lambda m, a: m["calibration"]["decoder"].update(smoothing=0), "smoothing"),
        (lambda m, a: a.pop("exit2.graph"), "exit2.graph is missing"),
        (lambda m, a: a["exit3.bias"].fill(np.nan), "not finite"),
        (lambda m, a: a["exit1.graph"].fill(7), "ONNX Runtime cannot load it"),
        (lambda m, a: a.update({"exit2.graph": a["exit1.graph"]}), "stage 2 failed"),
        (lambda m, a: m["exits"][1].update(input_shape=[3]), "stage 1 failed"),
    ],
)
def test_a_bundle_that_contradicts_itself_is_refused(mic, edit, cause):
    with pytest.raises(hypee.HypeeError, match=cause):
        hypee.detect(mic, 16_000, model=hypee.Model(edited_bundle(edit)), exit=3)


@pytest.mark.parametrize(("version", "steps"), [(1, 150), (2, 250), (3, 250), (4, 250)])
def test_released_formats_still_open(version, steps):
    track, _ = synthetic_recording(["whistle", "rattle"], np.random.default_rng(0), seconds=6)
    stored = [RELEASED / f"bundle-{version}.hypee", RELEASED / f"checkpoint-{version}.safetensors"]
    assert [e.label for e in hypee.detect(track, 16_000, model=stored[0])] == ["whistle", "rattle"]
    expected = trace(hypee.Model(stored[0]), track, exit=2).scores
    for path in stored:
        again = hypee.Model(build_bundle(load_network(path)))
        np.testing.assert_allclose(trace(again, track).scores, expected, atol=1e-4)
    run = load_checkpoint(stored[1])
    assert (run.step, len(run.optimizer_state)) == (steps, len(list(run.network.parameters())))


@pytest.mark.parametrize("name", ["bundle-4", "bundle-4-int8", "bundle-4-enrolled"])
def test_released_bundles_report_what_they_did(name):
    track, _ = synthetic_recording(["whistle", "buzz", "rattle"], np.random.default_rng(0), 6)
    model = hypee.Model(RELEASED / f"{name}.hypee")
    buzzer = [("Door buzzer", 6.72, 8.16, 2)] * name.endswith("enrolled")
    assert [
        (e.label, e.start, e.end, e.exit) for e in hypee.detect(track, 16_000, model=model)
    ] == [
        ("whistle", 0.48, 2.4, 1),
        *buzzer,
        ("rattle", 12.0, 14.4, 1),
    ]
    assert [e.label for e in hypee.detect(track, 16_000, model=model, labels="noise")] == [
        "noise"
    ] * 2


def test_any_damage_is_noticed():
    rng, bundle = np.random.default_rng(0), DEFAULT_MODEL.read_bytes()
    header_end = 8 + int.from_bytes(bundle[:8], "little")
    for place in [*range(8), *rng.integers(header_end, size=150), *rng.integers(9**6, size=20)]:
        damaged = bytearray(bundle)
        damaged[place] ^= 1 << rng.integers(8)
        with pytest.raises(ValueError, match=r"damaged|not a hypee bundle|format version"):
            _core.Model(bytes(damaged))


@pytest.mark.parametrize(
    ("start", "count", "cause"),
    [
        (b"[", 10**6, "nested too deeply"),
        (b"{},", 10**6, "million values"),
        (b"{},", 300_000, "not a hypee"),
    ],
)
def test_a_vast_header_is_refused(start, count, cause):
    header = b'{"a":[' + start * count + b'"]\\"["]}'
    with pytest.raises(hypee.HypeeError, match=cause):
        hypee.Model(len(header).to_bytes(8, "little") + header)


def test_a_graph_cannot_take_weights_from_another_file(tmp_path, monkeypatch):
    def move_weights_out(_, arrays):
        graph = onnx.load_from_string(arrays["exit1.graph"].tobytes())
        onnx.save_model(graph, "stage.onnx", save_as_external_data=True, location="weights.bin")
        arrays["exit1.graph"] = np.fromfile("stage.onnx", np.uint8)

    monkeypatch.chdir(tmp_path)
    with pytest.raises(hypee.HypeeError, match="ONNX Runtime cannot load it"):
        hypee.Model(edited_bundle(move_weights_out))


def test_odd_manifest_values_are_refused_or_harmless():
    rng, (manifest, arrays) = np.random.default_rng(0), unpack(DEFAULT_MODEL.read_bytes())
    arrays |= {name: array[:1] for name, array in arrays.items() if name.endswith("graph")}
    values, refused = [None, -1, 0, 1, 2, 0.5, 2**40, 1e300, "", [], {}], 0
    for _ in range(300):
        edited = parent = copy.deepcopy(manifest)
        key = rng.choice(["labels", "front_end", "tiling", "exits", "calibration"])
        while isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.9:
            parent = parent[key]
            key = rng.choice(list(parent) if isinstance(parent, dict) else len(parent))
        parent[key] = values[rng.integers(len(values))]
        refused += 1
        with contextlib.suppress(ValueError):
            assert run_counted(pack(edited, arrays), 1)[2], json.dumps(edited)
            refused -= 1
    assert 100 < refused < 300


def test_each_activation_reads_the_same_logits(mic):
    def scores(activation, rows=slice(None)):
        def edit(manifest, arrays):
            manifest["activation"] = activation
            for name in [name for name in arrays if name.endswith(("normals", "offsets"))]:
                # Shorter normals keep the sigmoid from saturating.
                arrays[name] = arrays[name][rows] / (10 if name.endswith("normals") else 1)

        return trace(hypee.Model(edited_bundle(edit)), mic, exit=1).scores

    odds = (sigmoid := scores("sigmoid", slice(-1))) / (1 - sigmoid)
    total, overlap = odds.sum(1, keepdims=True), scores("sigmoid", slice(1, None))[:, -1:]
    np.testing.assert_allclose(odds / total, scores("softmax", slice(-1)), rtol=1e-3)
    np.testing.assert_allclose(odds / (1 + total) * (1 + overlap), scores("polyphonic"), rtol=1e-3)
