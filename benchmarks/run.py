"""Print the tables of docs/benchmarks.md and docs/model-card.md. Needs the test extra."""

import argparse
import os
import tempfile
from pathlib import Path

import by_event
import channels
import cost
import detection
import endurance
import enrolment
import groups
import new_labels
import recordings
import scaling
import sources
import suite
from yardstick import Yardstick, print_table

TABLES = {
    "field": recordings.table,
    "detection": detection.table,
    "gate": detection.gate_table,
    "cpu": cost.cpu_table,
    "footprint": cost.footprint_table,
    "scaling": scaling.table,
    "sources": sources.table,
    "jobs": sources.jobs_table,
    "endurance": endurance.table,
    "suite": suite.condition_table,
    "sensitivity": suite.sensitivity_table,
    "unknown": suite.unknown_table,
    "labels": by_event.label_table,
    "new-labels": new_labels.table,
    "timing": by_event.timing_table,
    "urgent": by_event.urgent_table,
    "groups": groups.asked_table,
    "coarse": groups.coarse_table,
    "enrolment": enrolment.table,
    "enrolment-cost": enrolment.cost_table,
    "enrolment-full": enrolment.full_store_table,
    "channels": channels.table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the folder with data/, peers/ and tools/")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--split", choices=["test", "calibration"], default="test")
    parser.add_argument("--model", help="a bundle, or fast (default: the bundled model)")
    parser.add_argument("--peer", type=Path, help="a script like tools/yamnet.py (default: that)")
    parser.add_argument("--streams", type=Path, help="keeps them, as SPLIT-SEED/busy.wav and so on")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch  # without the sounds that this user has enrolled
        yardstick = Yardstick(
            options.reference,
            options.streams or Path(scratch),
            options.split,
            options.model,
            options.peer,
        )
        for name in options.only:
            print_table(TABLES[name](yardstick))


if __name__ == "__main__":
    main()
