import csv
import json
import re

import numpy as np
import pytest
import soundfile
import torch
from helpers import (
    EXAMPLE_SOUNDS,
    RATE,
    run_command,
    run_here,
    synthesise,
    synthetic_recording,
    write_labelled,
)

import hypee
from hypee.datasets.entries import labels_of
from hypee.datasets.reading import read_dataset
from hypee.datasets.tree_files import read_tree
from hypee.export.bundle import build_bundle
from hypee.hops import trace
from hypee.training.coarse import CoarseLabels
from hypee.training.loading import load_network
from hypee.training.recipe import parse_recipe
from hypee.training.refining import write_proposals
from hypee.tree import Tree

PETS = {"animal": ["cow", "pet"], "pet": ["cat", "dog"]}
TINY = (
    "--init",
    "random",
    "--exits",
    1,
    2,
    "--set",
    "network.feature_width=16",
    "--set",
    "schedule.batch_size=12",
)


def table(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "tree.csv").write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("label,parent\ncat,pet\ndog,pet\npet,animal\ncow,animal\n", "utf-8"),
        (
            "Tree\n\nParent;Label\r\npet;cat\nPET;dog\n;\nanimal;Pet\nanimal;cow\n;animal",
            "utf-16",
        ),
    ],
)
def test_a_tree_as_a_table(tmp_path, text, encoding):
    assert read_tree(table(tmp_path, text, encoding)).children() == PETS


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,b\nb,c\nc,a", "has a cycle: a > c > b > a"),
        ("a,a", "has a cycle: a > a"),
        ("dog,pet\nDog,wild", "the name 'dog' is repeated, under 'pet' and under 'wild'"),
        ("dog,unknown", "'unknown' cannot be part of a tree"),
        (",pet", "line 2: the label is missing"),
        ("dog,", "no label in it has a parent"),
        ("\n".join(f"n{i},n{i + 1}" for i in range(40)), "deeper"),
    ],
)
def test_a_bad_tree_is_refused(tmp_path, rows, cause):
    with pytest.raises(hypee.HypeeError, match=f"tree.csv.*{cause}"):
        read_tree(table(tmp_path, f"label,parent\n{rows}\n"))


def test_audiosets_ontology(reference):
    tree = read_tree(reference / "data/audioset/ontology.json").fitted(["dog", "cat", "siren"])
    assert tree.ancestors("dog") == ["Domestic animals, pets", "Animal"]
    assert tree.leaves() == ["cat", "dog", "siren"]


def test_a_tree_keeps_what_the_labels_need():
    tree = Tree.of(PETS | {"vehicle": ["car"]})
    assert tree.fitted(["Dog", "bell"]).children() == {"animal": ["pet"], "pet": ["Dog"]}
    assert tree.fitted(["dog", "animal"]).children() == PETS
    assert tree.fitted(["pet", "cow"]).leaves() == ["cow", "pet"]
    leaves = ["cat", "dog", "cow", "car", "bell"]
    assert [tree.kin(leaves, steps).sum(1).tolist() for steps in (1, 2)] == [
        [2, 2, 3, 1, 1],
        [3, 3, 3, 1, 1],
    ]


@pytest.mark.parametrize(("trust", "shares"), [(0, [0.5, 0, 0.5]), (1, [0.25, 0, 0.75])])
def test_a_groups_target_goes_to_its_leaves(trust, shares):
    recipe = parse_recipe({"tree": PETS, "loss": {"self_trust": trust}}, "a test")
    coarse, logits = (
        CoarseLabels(recipe, ["cat", "cow", "dog"], ["pet"]),
        torch.tensor([1.0, 9, 3, 9]).log(),
    )
    targets = coarse.leaf_targets(torch.tensor([0, 0, 0, 0.8, 0.2]), logits)
    assert targets.tolist() == pytest.approx([0.8 * share for share in shares] + [0.2])


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    """Most tonal clips lie in the folder of their group, under a name that says what they are."""
    root, rng = tmp_path_factory.mktemp("nested"), np.random.default_rng(0)
    places = [("rattle", "rattle", 8), ("=tonal/whistle", "whistle", 5), ("=tonal/buzz", "buzz", 5)]
    for folder, sound, count in [*places, ("=tonal", "whistle", 6), ("=tonal", "buzz", 6)]:
        (root / folder).mkdir(parents=True, exist_ok=True)
        for letter in "abcdefgh"[:count]:
            soundfile.write(root / folder / f"{sound}{letter}.wav", synthesise(sound, rng), RATE)
    return root


def test_nested_folders_are_classes_only_with_a_tree(nested):
    assert labels_of(read_dataset(nested)) == ["=tonal", "rattle"]
    assert read_tree(nested).children() == {"=tonal": ["buzz", "whistle"]}
    assert labels_of(read_dataset(nested, None, read_tree(nested))) == [
        "=tonal",
        "buzz",
        "rattle",
        "whistle",
    ]


@pytest.fixture(scope="module")
def prototypes(nested, tmp_path_factory):
    out = tmp_path_factory.mktemp("prototypes") / "m.hypee"
    terms = (
        "network.geometry=prototypes",
        "loss.tree_entailment=0.1",
        "loss.busemann=0.1",
        "loss.gated_busemann=true",
    )
    options = [word for term in terms for word in ("--set", term)]
    options += (
        "--tree",
        nested,
        "--refine",
        out.with_name("leaves.csv"),
        "--cache",
        out.parent / "cache",
    )
    run_here("train", nested, "--out", out, *TINY, "--steps", 200, *options)
    return out


def test_a_prototype_model_streams_and_loads_back(prototypes):
    track, _ = synthetic_recording(
        ["whistle", "rattle", "buzz"], np.random.default_rng(1), seconds=6
    )
    model = hypee.Model(prototypes)
    assert [e.label for e in hypee.detect(track, RATE, model=model)] == [
        "whistle",
        "rattle",
        "buzz",
    ]
    assert [e.label for e in hypee.detect(track, RATE, model=model, labels=["=tonal"])] == [
        "=tonal"
    ] * 2
    again = hypee.Model(build_bundle(load_network(prototypes)))
    np.testing.assert_allclose(trace(again, track).scores, trace(model, track, 2).scores, atol=1e-4)


def test_refine_proposes_a_leaf_for_each_coarse_clip(prototypes):
    with prototypes.with_name("leaves.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 12
    assert all(f"/{row['label']}" in row["file"] and float(row["score"]) > 0.5 for row in rows)
    assert {(row["given_label"], row["label_origin"]) for row in rows} == {
        ("'=tonal", "model-labelled")
    }
    assert labels_of(read_dataset(prototypes.with_name("leaves.csv"))) == ["buzz", "whistle"]


def test_evaluation_has_sibling_and_cousin_accuracy(prototypes, tmp_path):
    rng = np.random.default_rng(2)
    for folder, sound in {
        "=tonal/buzz": "whistle",
        "=tonal/whistle": "whistle",
        "rattle": "buzz",
        "=tonal": "buzz",
    }.items():
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / folder / "a.wav", synthetic_recording([sound], rng)[0], RATE)
    report = json.loads(run_command("hypee-eval", tmp_path, "--model", prototypes, "--json").stdout)
    figures = [report["results"]["exit 2"][f"{kin}accuracy"] for kin in ("", "sibling_", "cousin_")]
    assert (report["files"], figures) == (3, pytest.approx([1 / 3, 2 / 3, 2 / 3]))


def test_a_span_whose_label_is_a_group_is_neither_right_nor_wrong(tmp_path, mic):
    events = [(*times, label) for label, times in EXAMPLE_SOUNDS.items() if label != "siren"]
    events.append((11, 16.4, "alarm"))  # the siren, with its echo
    write_labelled(tmp_path / "a.wav", mic, events)
    result = run_command("hypee-eval", tmp_path / "a.wav", "--json")
    figures = json.loads(result.stdout)["results"]["entropy"]
    assert (figures["events"], figures["found"], figures["false_alarms"]) == (2, 2, 0)
    assert "as they are groups: alarm" in result.stderr


def test_refine_hears_each_span_by_itself(model, mic, tmp_path):
    groups = ["household", "human", "alarm"]
    events = [(*times, group) for times, group in zip(EXAMPLE_SOUNDS.values(), groups, strict=True)]
    write_labelled(tmp_path / "a.wav", mic, events)
    write_proposals(model, read_dataset(tmp_path / "a.wav"), tmp_path / "leaves.csv")
    (entry,) = read_dataset(tmp_path / "leaves.csv")
    assert {mark.label: mark[1:] for mark in entry.marks} == EXAMPLE_SOUNDS


def test_a_tagger_learns_from_coarse_labels(nested, tmp_path):
    options = (
        "--task",
        "multi-tags",
        "--clip-seconds",
        1,
        "--steps",
        80,
        "--cache",
        tmp_path / "cache",
    )
    run_here("train", nested, "--out", tmp_path / "m.hypee", "--tree", nested, *TINY, *options)
    for sound in ("buzz", "whistle"):
        clip = synthesise(sound, np.random.default_rng(5))
        assert hypee.tag(clip, RATE, model=tmp_path / "m.hypee")[0].label == sound


def test_the_page_has_every_analysis(prototypes, nested, tmp_path):
    result = run_command("hypee-inspect", nested, "--model", prototypes, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    page = (tmp_path / "hypee-inspect.html").read_text()
    assert len(re.findall("<h2>[^<]+</h2>\n<p>", page)) == 7
    assert page.count('src="data:image/png') == page.count("src=") == 5
    assert "→ root</li>" in page
    assert not re.search("<script|https?:", page)


def test_export_gives_a_bundle_another_tree(tmp_path, mic):
    tree = table(tmp_path, "label,parent\nSiren,outside\nspeech,outside\nunicorn,outside\n")
    run_here("export", "--tree", tree, "--out", tmp_path / "m.hypee")
    model = hypee.Model(tmp_path / "m.hypee")
    assert model.tree.children() == {"outside": ["siren", "speech"]}
    assert model.manifest["recipe"]["tree"] == model.tree.children()
    assert {e.label for e in hypee.detect(mic, RATE, model=model, labels=["outside"])} == {
        "outside"
    }


def test_training_refuses_a_bad_tree_and_writes_nothing(nested, tmp_path):
    tree = table(tmp_path, "label,parent\nbuzz,tonal\ntonal,buzz\n")
    with pytest.raises(SystemExit, match="has a cycle"):
        run_here("train", nested, "--out", tmp_path / "m.hypee", "--tree", tree)
    assert list(tmp_path.iterdir()) == [tree]
