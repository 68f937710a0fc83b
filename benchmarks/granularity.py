"""ESC-50 with most training labels made coarse, in the bundled model's tree."""

import csv
from pathlib import Path

import numpy as np
from esc50_protocol import HEADER
from workshop import Table, Workshop, percent, write_table

from hypee.datasets.entries import Entry, labels_of
from hypee.datasets.reading import read_dataset
from hypee.datasets.splits import TRAIN, with_splits
from hypee.training.recipe import DEFAULT_RECIPE, read_recipe
from hypee.tree import Tree

RECIPE = Path(__file__).parent.parent / "recipes/granularity.toml"
DROPPED, DEFAULT = "coarse clips dropped", "default"
PAPER = "network.geometry=prototypes", "loss.self_trust=0"
METHODS = {
    DROPPED: (),
    DEFAULT: (),
    "`self_trust` 0": ("loss.self_trust=0",),
    "`self_trust` 2": ("loss.self_trust=2",),
    "prototypes": PAPER[:1],
    "prototypes, set cross-entropy": PAPER,
    "with entailment": (*PAPER, "loss.tree_entailment=1"),
    "with Busemann": (*PAPER, "loss.busemann=1"),
    "with both": (*PAPER, "loss.tree_entailment=1", "loss.busemann=1"),
    "with both, gated": (
        *PAPER,
        "loss.tree_entailment=1",
        "loss.busemann=1",
        "loss.gated_busemann=true",
    ),
}
RUNS = [(0.9, name) for name in METHODS]
RUNS += [(share, name) for share in (0.5, 0.975) for name in (DROPPED, DEFAULT)]


def _coarsened(clips: list[Entry], tree: Tree, share: float) -> dict[Path, str]:
    """That share of the training clips, each with an ancestor that is drawn uniformly."""
    rng, training = np.random.default_rng(0), [clip for clip in clips if clip.split == TRAIN]
    chosen = (training[i] for i in rng.permutation(len(training))[: round(share * len(training))])
    return {clip.path: str(rng.choice(tree.ancestors(clip.marks[0].label))) for clip in chosen}


def _listing(path: Path, clips: list[Entry], coarse: dict[Path, str]) -> Path:
    rows = [(c.path, coarse.get(c.path, c.marks[0].label), c.group, c.split) for c in clips]
    return write_table(path, [HEADER, *rows])


def _refined_share(proposals: Path, clips: list[Entry]) -> float:
    truth = {clip.path.name: clip.marks[0].label for clip in clips}
    with proposals.open(newline="") as file:
        rows = list(csv.DictReader(file))
    return sum(row["label"] == truth[Path(row["file"]).name] for row in rows) / len(rows)


def _row(shop: Workshop, clips: list[Entry], share: float, method: str) -> list[str]:
    name = f"granularity-{share}-{list(METHODS).index(method)}"
    tree = Tree.of(read_recipe(DEFAULT_RECIPE).tree).fitted(labels_of(clips))
    folder, coarse = shop.folder(name), _coarsened(clips, tree, share)
    links = write_table(folder / "tree.csv", [("label", "parent"), *tree.parents.items()])
    options: list[object] = ["--recipe", RECIPE, "--tree", links]
    options += [word for setting in METHODS[method] for word in ("--set", setting)]
    kept, proposals = clips, folder / "refined.csv"
    if method == DROPPED:  # a class with no clip left cannot be learned, and counts as wrong
        left = {c.marks for c in clips if c.split == TRAIN and c.path not in coarse}
        kept = [clip for clip in clips if clip.marks in left and clip.path not in coarse]
    else:
        options += "--refine", proposals, "--force"
    model = shop.train(name, _listing(folder / "train.csv", kept, coarse), *options)
    result = shop.evaluate(model, _listing(folder / "all.csv", clips, {}))["exit 2"]
    known = len(result["labels"]) / len({clip.marks for clip in clips})
    figures = [result[f"{kin}accuracy"] * known for kin in ("", "sibling_", "cousin_")]
    refined = None if method == DROPPED else _refined_share(proposals, clips)
    return [f"{share:.1%}", method, *map(percent, [*figures, refined])]


def table(shop: Workshop) -> Table:
    clips = with_splits(read_dataset(shop.data / "esc50"), shop.folds[0])
    header = ["coarse", "method", "leaf", "sibling", "cousin", "`--refine` is right"]
    return [header, *shop.each(lambda run: _row(shop, clips, *run), RUNS)]
