import json

import numpy as np
import pytest
from helpers import (
    EXAMPLE,
    HOP,
    RATE,
    assert_refused,
    assert_same_events,
    edited_bundle,
    run_command,
    stream,
)

import hypee
from hypee import _core
from hypee.listening import listening_for, reported_labels


def heard(model, *hops, **choices):
    """The labels reported when the network's shares are these, each for eight hops."""
    classes = [*model.labels, "background"]

    def read_features_as_logits(manifest, arrays):
        manifest["activation"], manifest["calibration"]["room_margin"] = "softmax", 0
        for number, entry in enumerate(manifest["exits"], start=1):
            width = entry["head"]["feature_width"]
            entry["head"] |= {
                "kind": "linear",
                "projected": False,
                "pooling": "mean",
                "dimension": width,
            }
            arrays[f"exit{number}.normals"] = np.eye(len(classes), width, dtype="float32")
            arrays[f"exit{number}.offsets"] = np.zeros(len(classes), "float32")

    tiles = iter([shares for shares in (*hops, {"background": 1}) for _ in range(8)])

    def run_stage(stage, inputs, activations, features):
        for row in features:
            shares = next(tiles)
            row[0, : len(classes)] = np.log([shares.get(name, 1e-6) for name in classes])

    edited = hypee.Model(edited_bundle(read_features_as_logits))
    detector = _core.Detector(edited.core, run_stage, exit=1)
    detector.listen(listening_for(edited, choices))
    detector.push(np.zeros(8 * (len(hops) + 1) * HOP))
    detector.flush()
    return [edited.names[row[0]] for row in detector.take_events()]


@pytest.mark.parametrize(
    ("shares", "plain", "coarse"),
    [
        ({"cat": 0.95, "dog": 0.05}, ["cat"], ["cat"]),
        ({"cat": 0.7, "dog": 0.3}, ["cat"], ["pet"]),
        ({"cat": 0.4, "cow": 0.3, "hen": 0.3}, [], ["animal"]),
        ({"cat": 0.5, "train": 0.5}, [], []),
        ({"music": 0.7, "train": 0.3}, ["music"], ["music"]),
    ],
)
def test_a_coarse_answer_is_the_deepest_sure_node(model, shares, plain, coarse):
    assert heard(model, shares) == plain
    assert heard(model, shares, coarse=True) == coarse


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--threshold alarm=1 --min-duration human=30", ["door_wood_knock"]),
        ("--min-duration human=30 --min-duration voice=1", ["door_wood_knock", "speech", "siren"]),
        ("--min-duration 30 --min-duration alarm=1", ["siren"]),
        ("--labels human,speech --min-duration human=30", ["speech"]),
    ],
)
def test_a_groups_limits_reach_its_labels_unless_it_is_reported(options, expected):
    lines = stream(EXAMPLE, "--format", "jsonl", *options.split()).stdout.splitlines()
    assert [json.loads(line)["label"] for line in lines] == expected


def test_a_label_that_becomes_sure_is_the_only_answer(model):
    assert heard(model, {"cat": 0.99}, {"cat": 0.6, "dog": 0.4}, coarse=True) == ["cat"]


def test_a_coarse_answer_is_no_unknown_sound(model):
    assert heard(model, {"cow": 0.5, "pig": 0.5}, unknown=True) == ["unknown"]
    assert heard(model, {"cow": 0.5, "pig": 0.5}, unknown=True, coarse=True) == ["livestock"]


def test_a_group_sums_what_is_not_excluded(model):
    spread = dict.fromkeys(["cat", "dog", "cow", "hen", "train"], 0.2)
    assert heard(model, spread, labels=["animal", "cat"]) == ["animal"]
    assert heard(model, spread, labels=["animal"], exclude=["pet", "hen"]) == []
    assert heard(model, {"cat": 1}, labels=["animal", "cat"]) == ["cat", "animal"]
    assert heard(model, {"cat": 1}, exclude=["animal"], coarse=True) == []


def test_coarse_answers_keep_to_the_labels_asked_for(model):
    assert reported_labels(model, {"labels": ["dog"], "coarse": True}) == ["dog", "pet", "animal"]
    assert heard(model, {"cow": 0.5, "pig": 0.5}, labels=["dog"], coarse=True) == []


def test_a_group_is_reported_under_its_name_and_costs_less(model):
    leaves = [label for label in model.labels if "human" in model.tree.ancestors(label)]
    runs = [
        stream(EXAMPLE, "--labels", ",".join(names), "--format", "jsonl", "--stats")
        for names in (["Human"], leaves)
    ]
    assert [[json.loads(line)["label"] for line in r.stdout.splitlines()] for r in runs] == [
        ["human"],
        ["speech"],
    ]
    assert json.loads(runs[0].stderr)["macs_saved"] > json.loads(runs[1].stderr)["macs_saved"]


@pytest.mark.parametrize("choices", [{"coarse": True}, {"labels": ["alarm", "household"]}])
def test_chunks_do_not_matter(model, mic, choices):
    detector, rng = hypee.Detector(model=model, **choices), np.random.default_rng(0)
    chunks = np.split(mic, np.sort(rng.integers(len(mic), size=40)))
    events = [event for chunk in chunks for event in detector.push(chunk)] + detector.flush()
    assert len(events) > 1
    assert_same_events(events, hypee.detect(mic, RATE, model=model, **choices))


def test_coarse_needs_a_tree(tmp_path):
    (tmp_path / "flat.hypee").write_bytes(edited_bundle(lambda manifest, _: manifest.pop("tree")))
    assert_refused(stream(EXAMPLE, "--model", tmp_path / "flat.hypee", "--coarse"), "has no tree")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"pet": ["cat", "dog", "animal"]}, "cycle"),
        ({"pet": ["cat", "dog", "cow"]}, "repeats the name 'cow'"),
        ({"music": ["vehicle"]}, "the name 'music' is repeated"),
    ],
)
def test_a_bundle_with_a_bad_tree_is_refused(change, cause):
    with pytest.raises(hypee.HypeeError, match=cause):
        hypee.Model(edited_bundle(lambda manifest, _: manifest["tree"].update(change)))


def test_inspect_shows_the_tree_costs_and_licences():
    text = run_command("hypee-inspect").stdout
    assert "animal/\n  bird/\n    chirping_birds\n" in text
    assert all(part in text for part in ("\nmusic\n", "2,861,472", "non-commercial"))
    about = json.loads(run_command("hypee-inspect", "--json", "--model", "wearable").stdout)
    assert about["labels"] == hypee.Model("wearable").labels
    assert about["tree"]["pet"] == ["cat", "dog"]
    assert about["flash_bytes"] < 1_000_000
    assert about["ram_bytes"] < 500_000
