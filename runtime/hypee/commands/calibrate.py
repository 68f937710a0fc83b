"""Refit a bundle's triggers and thresholds to your recordings."""

import argparse
import sys
from pathlib import Path

from hypee.calibration.decoding import wish_for
from hypee.calibration.fit import DEFAULT_LOSS, TUNED_TRIGGERS, Goal, calibrate, summary
from hypee.commands.data_options import add_data_options, chosen_entries
from hypee.commands.outputs import add_force_option, check_writable
from hypee.commands.shell import Parser, run
from hypee.container import with_calibration
from hypee.datasets.splits import CALIBRATION
from hypee.files import write_atomically
from hypee.model import Model, bundle_path, read_bundle
from hypee.observing import observe, recordings_of


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not from 0 to 1, or from 0% to 100%")
    return share


def _calibrate(options: argparse.Namespace) -> None:
    check_writable(options.out, options.force)
    model, bundle = Model(options.model, enrolled=False), read_bundle(bundle_path(options.model))
    seen = observe(model, recordings_of(chosen_entries(options, model), model))
    marked = {event.label for events in seen.events for event in events}
    calibration = calibrate(
        model, seen, Goal(options.loss, options.budget, options.trigger), wish_for(model, marked)
    )
    write_atomically(options.out, with_calibration(bundle, calibration))
    print(f"{summary(calibration)}\nwrote {options.out}", file=sys.stderr)


def main() -> None:
    parser = Parser(prog="hypee-calibrate", description=__doc__)
    add_data_options(parser, CALIBRATION)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="PATH", help="the bundle to write"
    )
    goal = parser.add_mutually_exclusive_group().add_argument
    goal(
        "--loss",
        type=_share,
        default=DEFAULT_LOSS,
        metavar="SHARE",
        help="of hops that the last exit gets right and an earlier may not (default: %(default)s)",
    )
    goal("--budget", type=_share, metavar="SHARE", help="of the last exit's MACs to spend, instead")
    parser.add_argument(
        "--trigger", choices=TUNED_TRIGGERS, help="the default to set (default: the better)"
    )
    add_force_option(parser)
    run(parser, _calibrate)
