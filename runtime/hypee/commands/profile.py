"""What a model costs on a recording, part by part, and what its gate and its exits save."""

import argparse
import json
from pathlib import Path

from hypee.commands.data_options import name_left_out
from hypee.commands.detector_options import add_detector_options, stderr_muted
from hypee.commands.outputs import add_force_option, check_writable
from hypee.commands.shell import Parser, run
from hypee.datasets.reading import check_audio, truth_of
from hypee.detector import check_trigger_is_asked
from hypee.errors import HypeeError
from hypee.files import write_atomically
from hypee.profiling.page import page
from hypee.profiling.profile import Setting, profile
from hypee.profiling.tables import tables, title
from hypee.report import aligned, notify, printable


def _profile(options: argparse.Namespace) -> None:
    if options.html:
        check_writable(options.html, options.force)
    if options.audio.is_fifo() or options.audio.is_char_device():
        raise HypeeError(
            f"{options.audio}: profiling reads the audio more than once, so it takes a file"
        )
    check_trigger_is_asked(options.trigger, options.exit)
    if options.truth and options.no_truth:
        notify("--truth is not used with --no-truth")
    with stderr_muted():
        truth = None if options.no_truth else truth_of(options.audio, options.truth)
        check_audio([truth] if truth else [])
        setting = Setting(options.trigger, options.exit, options.gate)
        result = profile(options.audio, options.model, setting, truth, options.enrolled)
    name_left_out(result["unknown_labels"])
    if options.html:
        write_atomically(options.html, page(result).encode())
    if options.json:
        print(json.dumps(result))
    else:
        print(
            printable(title(result)),
            *("\n".join(aligned(table)) for table in tables(result)),
            sep="\n\n",
        )


def main() -> None:
    parser = Parser(prog="hypee-profile", description=__doc__)
    add = parser.add_argument
    add(
        "audio", type=Path, metavar="AUDIO", help="a recording like those that the device will hear"
    )
    add_detector_options(parser)
    add("--truth", type=Path, metavar="PATH", help="its events (default: a label file beside it)")
    add("--no-truth", action="store_true", help="leave a label file beside it alone")
    add("--json", action="store_true", help="print one JSON object instead of the tables")
    add("--html", type=Path, metavar="PATH", help="also write a page with charts")
    add_force_option(parser)
    run(parser, _profile)
