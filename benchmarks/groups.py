"""What asking for a group, and coarse answers, find and cost."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from yardstick import SEEDS, Run, Yardstick

import hypee
from hypee.tree import Tree


def _with_truth_as(stream: Path, tree: Tree, node: str) -> Path:
    """The same recording, in which only what lies at or below that node is an event."""
    copy = stream.with_name(f"{stream.stem}-as-group.wav")
    if not copy.exists():
        copy.symlink_to(stream.name)
    with stream.with_suffix(".tsv").open(newline="") as file:
        header, *rows = csv.reader(file, delimiter="\t")
    rows = [[*row[:2], node] for row in rows if node in (row[2], *tree.ancestors(row[2]))]
    copy.with_suffix(".tsv").write_text("".join("\t".join(row) + "\n" for row in (header, *rows)))
    return copy


def asked_table(yardstick: Yardstick) -> Iterator[list[str]]:
    tree = hypee.Model(yardstick.model, enrolled=False).tree
    yield [
        "on `busy`",
        "recall",
        "precision",
        "MACs saved",
        "with its leaves too",
        "its leaves alone",
    ]
    for group in (name for name in tree.groups if not tree.ancestors(name)):
        leaves, rows = [leaf for leaf in tree.leaves() if group in tree.ancestors(leaf)], []
        for stream in (yardstick.stream("busy", seed) for seed in SEEDS):
            questions = [group], [group, *leaves], leaves
            runs = [yardstick.hypee(stream, "--labels", ",".join(names)) for names in questions]
            scores = yardstick.score(_with_truth_as(stream, tree, group), runs[0])
            rows.append(
                [scores["recall"], scores["precision"], *(r.stats["macs_saved"] for r in runs)]
            )
        recall, precision, *saved = np.mean(rows, axis=0)
        yield [
            f"`--labels {group}`",
            f"{recall:.3f}",
            f"{precision:.3f}",
            *(f"{s:.0%}" for s in saved),
        ]


def _found(yardstick: Yardstick, stream: Path, run: Run, tree: Tree) -> float:
    """A group's report stands for each label below it."""
    spread = (
        event | {"label": leaf}
        for event in run.events
        for leaf in tree.leaves([event["label"]])
        if event["label"] in (leaf, *tree.ancestors(leaf))
    )
    return yardstick.score(stream, Run("\n".join(map(json.dumps, spread)), {}))["recall"]


def _wrong(yardstick: Yardstick, stream: Path, run: Run, tree: Tree) -> list[float]:
    """How many reports there are, how many are wrong, and the shares of leaves and found events."""
    leaves = run.only(lambda label: label not in tree.groups)
    parts = [yardstick.score(stream, leaves)]
    for group in {event["label"] for event in run.events} & set(tree.groups):
        parts.append(yardstick.score(_with_truth_as(stream, tree, group), run.only(group.__eq__)))
    hours = soundfile.info(stream).duration / 3600
    wrong = sum(part["false_alarms_per_hour"] for part in parts) * hours
    return [
        len(run.events),
        wrong,
        len(leaves.events) / len(run.events),
        _found(yardstick, stream, run, tree),
    ]


def coarse_table(yardstick: Yardstick) -> Iterator[list[str]]:
    tree = hypee.Model(yardstick.model, enrolled=False).tree
    yield ["on `busy`", "reports", "wrong", "leaves", "events found, as a label or a group"]
    for setting in ("", "--coarse", "--sensitivity 0.25"):
        streams = [yardstick.stream("busy", seed) for seed in SEEDS]
        rows = [_wrong(yardstick, s, yardstick.hypee(s, *setting.split()), tree) for s in streams]
        reports, wrong, leaves, found = np.mean(rows, axis=0)
        yield [
            f"`{setting}`" if setting else "default",
            f"{reports:.0f}",
            f"{wrong:.1f}",
            f"{leaves:.0%}",
            f"{found:.0%}",
        ]
