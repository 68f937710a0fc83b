"""hypee-stream on one recording."""

import threading
from contextlib import ExitStack
from pathlib import Path

from hypee.commands.outputs import check_writable
from hypee.commands.stream.common import FILES, broker, format_of, monitored, setup_of, sum_up
from hypee.commands.stream.options import CHOICES, Options, choices_of, note_unused, refuse
from hypee.detector import Event, open_audio
from hypee.errors import HypeeError
from hypee.extras import needing
from hypee.files import write_atomically
from hypee.hops import HopListener, Recorder
from hypee.limits import too_long
from hypee.model import Model
from hypee.report import TAG_FORMATS
from hypee.sinks.reports import Report
from hypee.sinks.text import TextSink
from hypee.streaming.channel import Channel
from hypee.streaming.playing import play
from hypee.streaming.stopping import stoppable
from hypee.tagging import ClipScores


def _check(options: Options, path: Path) -> None:
    refuse(options, "resume", "is for several recordings")
    note_unused(options, "jobs", "for one file")
    if options.tag:
        refuse(options, f"{' '.join(CHOICES)} out starts clips mqtt", "does not go with --tag")
        if options.format not in TAG_FORMATS:
            raise HypeeError(f"--tag has the formats {' and '.join(TAG_FORMATS)}")
    if options.top < 1:
        raise HypeeError(f"--top must be at least 1, not {options.top}")
    if options.plot and path.exists() and not path.is_file():
        raise HypeeError(f"{path}: --plot needs a file, which it reads twice")
    for out in filter(None, (options.out, options.scores, options.plot)):
        check_writable(Path(out), options.force, [path])


def stream_one_file(options: Options, model: Model) -> bool:
    (name,) = options.inputs
    _check(options, path := Path(name))
    choices, form = choices_of(options, model), format_of(options, model, sources=1)
    clip, recorder, plot = ClipScores(model), Recorder(model, with_embeddings=True, name=name), None
    if options.scores and path.is_file():
        with open_audio(path) as audio:
            if audio.seconds > recorder.longest_seconds:
                raise too_long(path, recorder.longest_seconds)
    listeners: list[HopListener] = [clip] * options.tag + [recorder] * bool(options.scores)
    if options.plot:
        with needing("view", "--plot"):
            from hypee.sinks.plot import Plot
        plot = Plot(options.plot, model)
        listeners.append(plot.on_hop)
    setup, events, stop = (
        setup_of(options, choices, is_live=False),
        list[Event](),
        threading.Event(),
    )

    with ExitStack() as stack:
        if path.is_file():  # a signal's handler could not run while a pipe holds up the decoder
            stack.enter_context(stoppable(stop.set))
        sinks = stack.enter_context(ExitStack())
        mqtt = sinks.enter_context(broker(options, model, choices, [FILES]))
        monitor = sinks.enter_context(monitored(options, model))
        text = TextSink(form, options.out and Path(options.out))

        def write(reports: list[Report]) -> None:
            if mqtt:
                mqtt.write(reports)
            for report in reports:
                if not options.tag and form.shows(report):
                    text.write(report)
                if plot and not report.is_start:
                    events.append(report.event)

        channel = Channel(name, Path(path.name), model, setup, listeners, monitor)
        outcome = play(channel, stop.is_set, write, in_real_time=options.monitor)
        if outcome.error:
            raise HypeeError(outcome.error)
        tags = clip.top(options.top)
        if options.tag:
            text.write_lines(list(TAG_FORMATS[options.format](tags)))
        else:
            text.finish()
        if options.scores:
            write_atomically(options.scores, recorder.as_npz(channel.seconds))
        if plot and not outcome.was_stopped:
            plot.save(path, events, channel.seconds)
        sinks.close()  # their last words come before the statistics
        is_empty, unsaved = not tags and text.is_empty, outcome.unsaved_clips
        sum_up(
            options, outcome.stats, outcome.cpu_seconds, is_empty=is_empty, unsaved_clips=unsaved
        )
    return bool(mqtt and mqtt.outlet.dropped)
