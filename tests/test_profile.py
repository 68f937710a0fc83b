"""hypee-profile. Times are only checked for adding up: speed itself lives in benchmarks/."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from helpers import (
    EXAMPLE,
    EXAMPLE_SOUNDS,
    RATE,
    assert_refused,
    run_command,
    with_label,
    write_labelled,
)
from torch.utils.flop_counter import FlopCounterMode

from hypee.export.bundle import build_bundle
from hypee.training.loading import load_network
from hypee.training.network import Network
from hypee.training.published.families import BEATS_FRONT_END
from hypee.training.recipe import parse_recipe


@pytest.fixture(scope="module")
def recording(tmp_path_factory, mic):
    path = tmp_path_factory.mktemp("profile") / "room.wav"
    track = np.pad(mic, (0, 50 * RATE)) + np.random.default_rng(0).normal(
        0, 1e-3, len(mic) + 50 * RATE
    )
    write_labelled(path, track, [(*times, label) for label, times in EXAMPLE_SOUNDS.items()])
    return path


def profiled(*arguments):
    result = run_command("hypee-profile", *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def profile(recording):
    return profiled(recording)


def test_savings_are_those_of_hypee_stream(recording, profile):
    def stats(*options):
        return json.loads(run_command("hypee-stream", recording, "--stats", *options).stderr)

    gated, ungated = stats(), stats("--no-gate")
    assert profile["macs_saved"] == pytest.approx(gated["macs_saved"])
    assert profile["saved_by_exits"]["macs_saved"] == pytest.approx(ungated["macs_saved"])
    assert profile["saved_by_gate"]["macs_saved"] == pytest.approx(
        gated["macs_saved"] - ungated["macs_saved"]
    )
    assert [stage["tiles"] for stage in profile["stages"]] == gated["stage_tiles"]
    assert profile["gate_share"] == pytest.approx(gated["gate_share"], abs=0.04)
    assert ungated["gate_share"] == 0 < gated["gate_share"]


def test_the_rows_add_up(profile):
    stages, parts = profile["stages"], profile["parts"]
    assert set(parts) == {"front end", "gate", "catch-up", "heads", "decoder", "Python"}
    rows = [*parts.values(), *(stage["cpu_seconds"] for stage in stages)]
    assert min(rows) >= 0
    assert sum(rows) == pytest.approx(profile["cpu_seconds"])
    assert profile["gate_share"] + sum(stage["exit_share"] for stage in stages) == pytest.approx(1)
    assert profile["median_hop_seconds"] <= profile["worst_hop_seconds"]
    assert 20 < profile["peak_memory_mib"] < 200


def test_labels_beside_the_audio_add_every_trigger_and_exit(profile):
    settings = profile["settings"]
    assert {"radius", "entropy", "class-norm", "global-norm", "always exit 1"} < set(settings)
    assert settings[profile["setting"]]["f1"] == 1
    for curve in profile["curves"].values():
        assert (curve[0]["f1"], curve[0]["macs_saved"]) == (settings["always exit 3"]["f1"], 0)
        # The guard keeps the siren from leaving at the first exit.
        saved = [settings[f"always exit {number}"]["macs_saved"] for number in (2, 1)]
        assert saved[0] < curve[-1]["macs_saved"] < saved[1]


def small_beats():
    sizes = {"layers": 3, "width": 48, "hidden": 96, "patch_width": 32}
    network = {"backbone": "beats", "beats": sizes, "exits": [1, 3]}
    tiling = {"frames": 160, "context": 1, "steps": 40}
    settings = {
        "task": "frames",
        "front_end": BEATS_FRONT_END,
        "tiling": tiling,
        "network": network,
    }
    return Network(parse_recipe(settings, "a test"), ["a"]).eval()


@pytest.mark.parametrize("make", [load_network, small_beats])
def test_counts_agree_with_pytorchs(tmp_path, make):
    network, options = make(), []
    if make is small_beats:
        (tmp_path / "beats.hypee").write_bytes(build_bundle(network))
        options = ["--model", tmp_path / "beats.hypee"]
    x = torch.zeros(1, 1, network.recipe.front_end.bands, network.recipe.tiling.frames)
    for stage, counted in zip(network.stages, profiled(EXAMPLE, *options)["stages"], strict=True):
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            x = stage(x)[0]
        assert counted["macs"] == pytest.approx(counter.get_total_flops() / 2, rel=1e-3)
        assert counted["parameters"] == pytest.approx(
            sum(p.numel() for p in stage.parameters()), rel=0.02
        )


def test_the_page_stands_alone_and_keeps_names_as_text(recording, tmp_path):
    (tmp_path / "<b>.hypee").write_bytes(with_label("siren", "<script>&"))
    options = "--model", tmp_path / "<b>.hypee", "--html", tmp_path / "page.html"
    result = run_command("hypee-profile", recording, *options)
    assert "always exit 1" in result.stdout
    assert "lacks them: siren" in result.stderr
    page = (tmp_path / "page.html").read_text()
    assert not re.search(r"<script|<b>|https?:|src=", page)
    exits, tradeoff = map(ElementTree.fromstring, re.findall("<svg.*?</svg>", page))
    assert any(title.text.startswith("<script>&,") for title in exits.iter("title"))
    assert len(tradeoff.findall("polyline")) == 2
    assert_refused(run_command("hypee-profile", recording, *options), "--force")


def test_bad_input_gets_one_line(tmp_path):
    assert_refused(run_command("hypee-profile", tmp_path / "gone.wav"), "gone.wav: No such file")
    assert_refused(run_command("hypee-profile", EXAMPLE, "--exit", 9), "exit must be 1 to 3")
    (tmp_path / "truth.csv").write_text("file,start,end,label\nother.wav,0,1,dog")
    assert_refused(
        run_command("hypee-profile", EXAMPLE, "--truth", tmp_path / "truth.csv"), "mic.wav"
    )
    write_labelled(tmp_path / "tiny.wav", np.zeros(99), [])
    assert_refused(run_command("hypee-profile", tmp_path / "tiny.wav"), "shorter than one frame")
