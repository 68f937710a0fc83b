"""Print the sound events in a recording, each as it ends."""

import argparse
import json
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from hypee.commands.detector_options import add_detector_options, stderr_muted
from hypee.commands.outputs import add_force_option, check_writable
from hypee.commands.shell import Parser, run
from hypee.detector import Detector, Event, open_audio, stream_file
from hypee.errors import HypeeError
from hypee.files import write_atomically
from hypee.hops import HopListener, Recorder, all_of
from hypee.model import Model
from hypee.report import FORMATS, TAG_FORMATS
from hypee.tagging import ClipScores


def _lines(events: Iterator[Event], clip: ClipScores, options: argparse.Namespace) -> Iterator[str]:
    if not options.tag:
        return FORMATS[options.format](events)
    deque(events, maxlen=0)
    return TAG_FORMATS[options.format](clip.top(options.top))


def _stream(options: argparse.Namespace) -> None:
    if options.top < 1:
        raise HypeeError(f"--top must be at least 1, not {options.top}")
    if options.scores:
        check_writable(options.scores, options.force)
    model = Model(options.model)
    with stderr_muted(), open_audio(options.file) as audio:
        clip, recorder = ClipScores(model), Recorder(model, with_embeddings=True)
        listeners: list[HopListener] = [clip] * options.tag + [recorder] * bool(options.scores)
        detector = Detector(
            audio.sample_rate,
            model=model,
            trigger=options.trigger,
            exit=options.exit,
            gate=options.gate,
            on_hop=all_of(listeners),
        )
        began, is_silent = time.process_time(), True
        for line in _lines(stream_file(audio, detector), clip, options):
            print(line, flush=True)
            is_silent = False
        cpu_seconds = time.process_time() - began
    seconds = detector.stats.audio_seconds
    if options.scores:
        write_atomically(options.scores, recorder.as_npz(seconds))
    if is_silent and options.format == "table":
        print(
            f"no {'labels' if options.tag else 'events'} in {seconds:.1f} s of audio",
            file=sys.stderr,
        )
    if options.stats:
        print(json.dumps(vars(detector.stats) | {"cpu_seconds": cpu_seconds}), file=sys.stderr)


def main() -> None:
    parser = Parser(prog="hypee-stream", description=__doc__)
    add = parser.add_argument
    add("file", metavar="FILE", help="WAV, FLAC, Ogg, MP3 and more, at any rate and channel count")
    add("--format", choices=FORMATS, default="table", help="of the output (default: table)")
    add_detector_options(parser)
    add("--tag", action="store_true", help="print the whole clip's top labels instead of events")
    add("--top", type=int, default=5, metavar="N", help="how many --tag prints (default: 5)")
    add("--scores", type=Path, metavar="PATH", help="save every hop's answer, as a NumPy .npz")
    add_force_option(parser)
    add("--stats", action="store_true", help="end stderr with a JSON line of CPU time and savings")
    run(parser, _stream)
