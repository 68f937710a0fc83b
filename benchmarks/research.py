"""Train and score the models behind docs/paper.md. Run it again to resume."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import frame_detection
import full_beats
import granularity
import own_sounds
import paper_tables
import taggers
from workshop import Table, Workshop
from yardstick import print_table

TABLES: dict[str, Callable[[Workshop], Table]] = {
    "accuracy": paper_tables.accuracy_table,
    "triggers": paper_tables.trigger_table,
    "dimensions": paper_tables.dimension_table,
    "frames": frame_detection.table,
    "taggers": taggers.other_table,
    "teaching": taggers.teaching_table,
    "beats": full_beats.table,
    "torchrun": taggers.torchrun_table,
    "own-sounds": own_sounds.table,
    "own-sounds-plain": partial(own_sounds.table, variants=("plain",)),
    "granularity": granularity.table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder with esc50/ and urbansound8k/, as published")
    add("--work", type=Path, required=True, help="for mixtures and models; a few GB")
    add("--only", nargs="+", choices=TABLES, default=[n for n in TABLES if n != "own-sounds-plain"])
    add(
        "--folds",
        nargs="+",
        type=int,
        choices=range(1, 6),
        default=[5, 1, 2, 3, 4],
        help="to test on",
    )
    add("--split", choices=["test", "calibration"], default="test")
    add("--jobs", type=int, default=2, help="runs at a time, on one thread each")
    options = parser.parse_args()
    shop = Workshop(options.data, options.work, options.split, options.folds, options.jobs)
    for name in options.only:
        print_table(TABLES[name](shop))


if __name__ == "__main__":
    main()
