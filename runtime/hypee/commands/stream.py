"""Print the sound events in a recording, each as it ends."""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hypee import _core
from hypee.audio import AudioFile
from hypee.commands.shell import Parser, run
from hypee.detector import Detector, stream_file
from hypee.report import FORMATS


@contextmanager
def _stderr_muted() -> Iterator[None]:
    """The MP3 decoder writes its own remarks there, and has no switch."""
    original, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(nowhere)


def _stream(options: argparse.Namespace) -> None:
    with _stderr_muted(), AudioFile(options.file) as audio:
        detector = Detector(
            audio.sample_rate, model=options.model, trigger=options.trigger, exit=options.exit
        )
        began, is_silent = time.process_time(), True
        for line in FORMATS[options.format](stream_file(audio, detector)):
            print(line, flush=True)
            is_silent = False
        cpu_seconds = time.process_time() - began
    if is_silent and options.format == "table":
        print(f"no events in {detector.stats.audio_seconds:.1f} s of audio", file=sys.stderr)
    if options.stats:
        print(json.dumps(vars(detector.stats) | {"cpu_seconds": cpu_seconds}), file=sys.stderr)


def main() -> None:
    parser = Parser(prog="hypee-stream", description=__doc__)
    add = parser.add_argument
    add("file", metavar="FILE", help="WAV, FLAC, Ogg, MP3 and more, at any rate and channel count")
    add("--format", choices=FORMATS, default="table", help="of the output (default: table)")
    add("--model", metavar="PATH", help="a .hypee bundle (default: the bundled model)")
    add("--trigger", choices=_core.TRIGGERS, help="when to run deeper (default: the model's)")
    add("--exit", type=int, metavar="N", help="let exit N, from 1, answer every hop instead")
    add("--stats", action="store_true", help="end stderr with a JSON line of CPU time and savings")
    run(parser, _stream)
