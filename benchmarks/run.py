"""Print the tables of docs/benchmarks.md and docs/model-card.md. Needs ai-edge-litert."""

import argparse
import tempfile
from pathlib import Path

import cost
import detection
import limits
from yardstick import Yardstick, print_table

TABLES = {
    "detection": detection.table,
    "cpu": cost.cpu_table,
    "footprint": cost.footprint_table,
    "labels": limits.label_table,
    "conditions": limits.condition_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the folder with data/, peers/ and tools/")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--split", choices=["test", "calibration"], default="test")
    parser.add_argument("--model", type=Path, help="default: the bundled model")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        yardstick = Yardstick(options.reference, Path(scratch), options.split, options.model)
        for name in options.only:
            print_table(TABLES[name](yardstick))


if __name__ == "__main__":
    main()
