"""Score a bundle on labelled audio, for each exit and each trigger."""

import argparse
import sys

from hypee import _core
from hypee.commands.data_options import add_data_options, chosen_entries
from hypee.commands.detector_options import add_gate_option
from hypee.commands.shell import Parser, run
from hypee.datasets.splits import TEST
from hypee.evaluation import evaluate
from hypee.model import Model
from hypee.observing import observe, recordings_of
from hypee.scorecards import (
    CLIP_COLUMNS,
    COST_COLUMNS,
    FRAME_COLUMNS,
    REPORT_COLUMNS,
    as_json,
    table,
)


def _evaluate(options: argparse.Namespace) -> None:
    model = Model(options.model, enrolled=False)
    entries = chosen_entries(options, model)
    seen = observe(model, recordings_of(entries, model), _core.TRIGGERS, gate=options.gate)
    results = evaluate(model, seen, not options.tag and all(entry.is_timed for entry in entries))
    default, seconds = model.manifest["calibration"]["default_trigger"], sum(seen.seconds)
    if options.json:
        about = {"files": len(entries), "audio_seconds": seconds, "default_trigger": default}
        print(as_json(about | {"results": results}))
        return
    print(
        f"{len(entries)} files, {seconds:.1f} s; the default trigger is {default}", file=sys.stderr
    )
    figures = CLIP_COLUMNS | FRAME_COLUMNS
    lines = [*table(results, figures | {"report_f1": REPORT_COLUMNS["report_f1"]} | COST_COLUMNS)]
    if options.by_label:
        lines += ["", *table(results[default]["labels"], figures | REPORT_COLUMNS)]
    print("\n".join(lines))


def main() -> None:
    parser = Parser(prog="hypee-eval", description=__doc__)
    add_data_options(parser, TEST)
    parser.add_argument(
        "--tag", action="store_true", help="judge whole files, even if labels have times"
    )
    parser.add_argument(
        "--by-label", action="store_true", help="add the default trigger's results by label"
    )
    parser.add_argument("--json", action="store_true", help="print every figure as one JSON object")
    add_gate_option(parser)
    run(parser, _evaluate)
