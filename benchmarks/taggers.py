"""Other taggers on ESC-50: a small BEATs, a multi-label one, and one that gets exits afterwards."""

from pathlib import Path

from esc50_protocol import RECIPE, prepare
from workshop import Table, Workshop, by_exit, exit_shares, mean, percent, program
from yardstick import execute

from hypee.datasets.reading import read_dataset

OTHERS = {
    "small BEATs, `tags`": ("--backbone", "small-beats", "--task", "tags", "--steps", 1000),
    "MobileNetV3 at width 0.4, `multi-tags`": (
        "--recipe",
        RECIPE,
        "--width",
        0.4,
        "--task",
        "multi-tags",
    ),
}
TEACHING_STEPS = 1500


def other_table(shop: Workshop) -> Table:
    data = prepare(shop, shop.folds[0]).clean

    def row(name: str) -> list[str]:
        model = shop.train(f"tagger-{list(OTHERS).index(name)}", data, *OTHERS[name])
        results = [shop.evaluate(model, data)]
        return [name, by_exit(results, "accuracy"), by_exit(results, "map")]

    return [["from random weights", "accuracy", "mAP"], *shop.each(row, OTHERS)]


def _without_labels(shop: Workshop, table: Path) -> Path:
    for entry in read_dataset(table):
        link = shop.folder(f"unlabelled-{table.parent.name}/{entry.split}") / entry.path.name
        if not link.exists():
            link.symlink_to(entry.path)
    return link.parent.parent


def teaching_table(shop: Workshop) -> Table:
    fold = shop.folds[0]
    data = prepare(shop, fold).clean
    plain = "--exits", 17, "--set", "network.geometry=euclidean"
    tagger = shop.train(f"plain-fold{fold}", data, "--recipe", RECIPE, *plain)
    options = "--add-exits", tagger, "--steps", TEACHING_STEPS
    results = [
        shop.evaluate(shop.train(f"taught-fold{fold}", _without_labels(shop, data), *options), data)
    ]
    rows = [["", "agreement", "MACs saved", "accuracy", "share leaving"]]
    for policy in ("exit 1", "exit 2", "exit 3", "default"):
        figures = (
            percent(mean(results, policy, name)) for name in ("agreement", "macs_saved", "accuracy")
        )
        rows.append([policy, *figures, exit_shares(results, policy)])
    return rows


def torchrun_table(shop: Workshop) -> Table:
    data, rows = prepare(shop, shop.folds[0]).clean, [["processes", "accuracy"]]
    for processes in (1, 2):
        model = shop.folder("models") / f"torchrun-{processes}.hypee"
        launcher = "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}"
        options = "--out", model, "--recipe", RECIPE, "--steps", 400, "--cache", shop.work / "cache"
        if not model.exists():
            execute(program("torchrun"), *launcher, program("hypee-train"), data, *options)
        rows.append([str(processes), by_exit([shop.evaluate(model, data)], "accuracy")])
    return rows
