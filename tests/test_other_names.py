"""Labels by their AudioSet names and by everyday words."""

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import RATE, RELEASED, assert_refused, command_path, stream, synthetic_recording

import hypee
from hypee.container import pack, unpack

TABLES = {
    "audioset": {
        "whistle": ["Whistling", "Kettle, steam whistle", "Toy, rattle"],
        "rattle": ["Dishes, pots, and pans", "Shaker, kettle"],
    },
    "aliases": {"rattle": ["loose part", "whistle", "noise", "door buzzer"], "absent": ["gone"]},
}


def bundle(tables):
    manifest, arrays = unpack((RELEASED / "bundle-4-enrolled.hypee").read_bytes())
    return pack(manifest | tables, arrays)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    (path := tmp_path_factory.mktemp("named") / "named.hypee").write_bytes(bundle(TABLES))
    return path


def listed(path, *options):
    result = stream("--list-labels", "--model", path, *options)
    assert result.returncode == 0, result.stderr
    return dict(line.rsplit(maxsplit=1) for line in result.stdout.splitlines())


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"labels": "WHISTLING"}, ["whistle"]),
        ({"labels": "Loose-Part"}, ["rattle"]),
        ({"labels": "loosepart"}, ["rattle"]),
        ({"labels": "kettle,steam_whistle"}, ["whistle"]),
        ({"labels": "steam whistle"}, ["whistle"]),
        ({"labels": "pans"}, ["rattle"]),
        ({"labels": "kettle"}, ["whistle", "rattle"]),
        ({"exclude": "kettle"}, ["Door buzzer"]),
        ({"labels": "Whistle"}, ["whistle"]),
        ({"labels": "Noise"}, ["noise", "noise"]),
        ({"labels": "door_buzzer"}, ["Door buzzer"]),
        ({"min_durations": {"shaker": 9}}, ["whistle", "Door buzzer"]),
    ],
)
def test_events_keep_their_own_names(path, choices, expected):
    track, _ = synthetic_recording(["whistle", "buzz", "rattle"], np.random.default_rng(0), 6)
    assert [e.label for e in hypee.detect(track, RATE, model=path, **choices)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Kettle, steam whistle", ["whistle"]),
        ("door buzzer,Kettle, steam whistle,", ["whistle", "Door buzzer"]),
        ("Dishes, pots, and pans, whistling", ["rattle", "whistle"]),
        ("toy,rattle", ["rattle", "whistle"]),
    ],
)
def test_a_list_may_hold_names_with_commas(path, text, expected):
    assert list(listed(path, "--labels", text)) == expected


def test_thresholds_by_other_names_and_an_option_beats_the_file(path, tmp_path):
    (tmp_path / "a.toml").write_text("[thresholds]\nrattle = 0.2\nkettle = 0.3")
    thresholds = listed(path, "--config", tmp_path / "a.toml", "--threshold", "rattle=0.9")
    assert (thresholds["whistle"], thresholds["rattle"]) == ("0.30", "0.90")


def test_a_near_miss_suggests_another_name(path):
    result = stream("--list-labels", "--model", path, "--labels", "whistle,lose parts")
    assert_refused(result, "'lose parts'; did you mean 'loose part', which is rattle?")
    assert_refused(stream("--list-labels", "--model", path, "--labels", "gone"), "no label")


def test_a_terminal_is_shown_them(path):
    ours, theirs = os.openpty()
    command = [command_path("hypee-stream"), "--list-labels", "--model", path]
    subprocess.run(command, stdout=theirs, check=True)
    assert b"  Whistling; Kettle, steam whistle; Toy, rattle" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("table", [[], {"rattle": "din"}, {"rattle": [1]}, {"rattle": [" "]}])
def test_a_malformed_table_is_named(table):
    with pytest.raises(hypee.HypeeError, match="aliases must be a table of lists of names"):
        hypee.Detector(model=hypee.Model(bundle({"aliases": table})), labels=["din"])


def test_a_run_that_names_no_label_loads_none_of_this(path):
    program = f"import hypee, sys; hypee.Detector(model={str(path)!r}); print(*sys.modules)"
    assert b"hypee.vocabulary" not in subprocess.check_output([sys.executable, "-c", program])
