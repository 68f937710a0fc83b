"""The command hypee-stream. Each kind of run is imported when needed, as start-up counts."""

import sys
from itertools import compress
from pathlib import Path

from hypee.commands.detector_options import stderr_muted
from hypee.commands.outputs import names_a_folder
from hypee.commands.shell import Parser, run
from hypee.commands.stream.common import reserved_out
from hypee.commands.stream.options import (
    DESCRIPTION,
    Options,
    add_options,
    choices_of,
    note_unused,
    refuse,
    with_config,
)
from hypee.detector import Detector
from hypee.errors import HypeeError
from hypee.extras import needing
from hypee.listening import listening_for, warn_unused
from hypee.model import Model
from hypee.report import aligned, printable
from hypee.sources.naming import is_live


def _list_devices() -> None:
    with needing("mic", "--list-devices"):
        from hypee.sources.microphone import device_rows
    if not (rows := [list(map(printable, row)) for row in device_rows()]):
        raise HypeeError("there is no microphone")
    print(*aligned([["name", "number", "rate", "channels"], *rows]), sep="\n")


def _list_labels(options: Options, model: Model) -> None:
    from hypee.vocabulary import other_names

    listening, others = listening_for(model, choices_of(options, model)), other_names(model)
    rows = list(
        compress(zip(model.names, listening.thresholds, strict=True), listening.is_reported)
    )
    lines = aligned([[printable(name), f"{threshold:.2f}"] for name, threshold in rows])
    for line, (name, _) in zip(lines, rows, strict=True):
        # Programs take a line's last word for its threshold.
        more = "; ".join(others[name]) if sys.stdout.isatty() else ""
        print(f"{line}  {printable(more)}".rstrip())


def _detect(options: Options, model: Model, typed: Options) -> bool:
    if options.exit is not None:  # a bad one is refused once, and at once
        Detector(model=model, trigger=options.trigger, exit=options.exit)
    if options.ca_file and not options.ca_file.is_file():
        raise HypeeError(f"{options.ca_file}: there is no such file")
    if not options.tag:
        note_unused(options, "top", "without --tag")
    if not options.clips:
        refuse(options, "clips_size", "needs --clips")
    if any(map(is_live, options.inputs)):
        if not all(map(is_live, options.inputs)):
            raise HypeeError("the inputs must be all files or all live sources")
        from hypee.commands.stream.live import stream_live

        return stream_live(options, model, typed)
    if not options.mqtt:
        note_unused(options, "ca_file", "for files, without --mqtt")
    refuse(options, "rate channels sample_format", "is for raw samples on stdin")
    first, *others = options.inputs
    with reserved_out(options):
        if others or Path(first).is_dir() or names_a_folder(options.out):
            from hypee.commands.stream.many_files import stream_many_files

            return stream_many_files(options, model)
        from hypee.commands.stream.one_file import stream_one_file

        return stream_one_file(options, model)


def _stream(typed: Options) -> None:
    options = with_config(typed)
    if options.list_devices or options.list_labels:
        note_unused(typed, "format out clips mqtt plot scores monitor stats", "for a list")
        if typed.inputs or typed.mic:
            warn_unused("no input is heard while a list is printed")
    if options.list_devices:
        return _list_devices()
    if not options.inputs and not options.list_labels:
        raise HypeeError("name a file, a folder or a URL, - for stdin, or --mic (see --help)")
    model = Model(options.model, enrolled=options.enrolled and not options.tag)
    if options.list_labels:
        return _list_labels(options, model)
    with stderr_muted():
        has_failed = _detect(options, model, typed)
    sys.exit(int(has_failed))


def main() -> None:
    run(add_options(Parser(prog="hypee-stream", description=DESCRIPTION)), _stream)
