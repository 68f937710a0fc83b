import json
import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import (
    EXAMPLE,
    EXAMPLE_SOUNDS,
    RATE,
    RELEASED,
    assert_same_events,
    assert_similar_events,
    run_command,
    run_here,
)

import hypee
from hypee.container import pack, unpack
from hypee.enrolment.space import context_features
from hypee.export.layers import INPUT, SCRATCH, Held, LayerList
from hypee.hops import trace
from hypee.model import bundle_path

WEARABLE = bundle_path("wearable")


def test_the_wearable_model(model, mic, instruction_set):
    wearable = hypee.Model("wearable")
    assert WEARABLE.stat().st_size <= 1_000_000
    assert set(wearable.labels) <= set(model.labels)
    assert wearable.manifest["licences"][0] == model.manifest["licences"][0]
    detector = hypee.Detector(model=wearable)
    events = [
        e for chunk in np.array_split(mic, 99) for e in detector.push(chunk)
    ] + detector.flush()
    assert [event.label for event in events] == list(EXAMPLE_SOUNDS)
    assert_same_events(events, hypee.detect(mic, RATE, model=wearable))


def test_it_needs_no_onnx_runtime():
    program = "import sys; sys.modules['onnxruntime'] = None; import hypee\n"
    program += f"print(len(hypee.detect({str(EXAMPLE)!r}, model='wearable'))); hypee.Model()"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "3\n"
    assert "needs ONNX Runtime, which wearable does not" in result.stderr


def test_any_bundle_of_ours_becomes_int8_layers_and_c_sources(tmp_path, model, mic, mic_events):
    run_here("export", "--c", tmp_path / "c", "--out", tmp_path / "m.hypee")
    int8 = hypee.Model(tmp_path / "m.hypee")
    assert int8.manifest["calibration"] == model.manifest["calibration"]
    assert [e.stage_macs for e in int8.core.exits] == [e.stage_macs for e in model.core.exits]
    assert np.abs(trace(int8, mic, 3).scores - trace(model, mic, 3).scores).max() < 0.1
    assert_similar_events(hypee.detect(mic, RATE, model=int8), mic_events)
    words = re.findall("0x(\\w+)", (tmp_path / "c/hypee_model_image.c").read_text())
    assert b"".join(bytes.fromhex(word)[::-1] for word in words) == int8.core.image()
    assert "non-commercial" in (tmp_path / "c/hypee_model_image.h").read_text()


def test_what_int8_layers_cannot_do_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="has no ONNX graphs"):
        run_here("export", "--model", "wearable", "--onnx", tmp_path)
    with pytest.raises(SystemExit, match="cannot be rebuilt"):
        run_here("train", tmp_path, "--init", "wearable", "--out", tmp_path / "m.hypee")


def test_a_stem_reads_a_mirrored_tile():
    manifest, arrays = unpack((RELEASED / "bundle-4-int8.hypee").read_bytes())
    plain, layers, mirror = (
        hypee.Model(pack(manifest, arrays)),
        manifest["exits"][0]["layers"],
        LayerList(),
    )
    tile = Held(INPUT, layers[0]["frames"], layers[0]["bands"], 1)
    layers[0]["from"] = mirror.mirror(tile, SCRATCH[-1]).buffer
    layers[:0] = mirror.entries
    arrays = {
        re.sub(r"(?<=exit1.layer)\d+", lambda number: str(int(number[0]) + 1), name): array
        for name, array in arrays.items()
    }
    tiles = np.random.default_rng(0).normal(size=(1, 8, tile.bands, tile.frames)).astype("float32")
    mirrored = context_features(hypee.Model(pack(manifest, arrays)), tiles)[-1]
    assert (mirrored == context_features(plain, tiles[..., ::-1, ::-1])[-1]).all()
    assert (mirrored != context_features(plain, tiles)[-1]).any()


def test_the_profile_has_flash_and_ram():
    profile = json.loads(
        run_command("hypee-profile", EXAMPLE, "--model", "wearable", "--json").stdout
    )
    weights = sum(stage["parameters"] for stage in profile["stages"])
    assert 200_000 < weights < profile["flash_bytes"] < 1_000_000
    assert 100_000 < profile["ram_bytes"] < 500_000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frames": 13}, "does not fit its buffers"),
        ({"from": 7}, "does not fit its buffers"),
        ({"to": 3}, "does not fit its buffers"),
        ({"to": 2}, "does not fit its buffers"),
        ({"to": 0}, "to must be"),
        ({"with": 7}, "does not fit its buffers"),
        ({"kernel": 4}, "must be odd"),
        ({"kernel": 5}, "must have the shape"),
        ({"outputs": 12}, "multiple of 8"),
        ({"outputs": 2**40}, "outputs must be"),
        ({"kind": "mirror"}, "one channel and one output"),
        ({"kind": "magic"}, "magic"),
    ],
)
def test_a_layer_that_does_not_fit_is_refused(change, cause):
    manifest, arrays = unpack(WEARABLE.read_bytes())
    manifest["exits"][0]["layers"][1] |= change
    with pytest.raises(hypee.HypeeError, match=cause):
        hypee.Model(pack(manifest, arrays))
