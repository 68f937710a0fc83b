"""hypee-stream on microphones, streams and standard input."""

import signal
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hypee.commands.stream.common import broker, format_of, monitored, setup_of, sum_up
from hypee.commands.stream.options import (
    CHOICES,
    Options,
    choices_of,
    refuse,
    selection_of,
    with_config,
)
from hypee.errors import HypeeError
from hypee.listening import reported_labels
from hypee.model import Model
from hypee.report import notify
from hypee.samples import check_rate
from hypee.sinks.names import file_name
from hypee.sinks.outlet import Outlet
from hypee.sinks.reports import Report
from hypee.sinks.text import TextSink
from hypee.sources.naming import live_sources
from hypee.sources.pcm import SAMPLE_FORMATS, PcmFormat
from hypee.sources.pieces import Source
from hypee.streaming.channel import Channel, summed
from hypee.streaming.live import Station
from hypee.streaming.stopping import stoppable

if TYPE_CHECKING:
    from hypee.sinks.mqtt import MqttSink

USUAL_MAX_DURATION = 60
QUEUED_LINES = 10_000


def _sources(options: Options) -> list[Source]:
    raw = None
    if options.rate:
        sample_format = options.sample_format or "s16"
        if sample_format not in SAMPLE_FORMATS:
            raise HypeeError(f"--sample-format must be one of {', '.join(SAMPLE_FORMATS)}")
        raw = PcmFormat(check_rate(options.rate), options.channels or 1, sample_format)
    else:
        refuse(options, "channels sample_format", "needs --rate")

    sources = live_sources(options.inputs, raw, options.ca_file, selection_of(options))
    if not any(source.can_wait for source in sources):
        refuse(options, "rate", "is for raw samples on stdin")
    return sources


def _reread(
    typed: Options, running: Options, model: Model, channels: list[Channel], mqtt: "MqttSink | None"
) -> None:
    try:
        options = with_config(typed)
        choices = choices_of(options, model, USUAL_MAX_DURATION)
    except HypeeError as error:
        return notify(f"{error}; the old settings stay")
    for channel in channels:
        channel.listen(choices)
    if mqtt:
        mqtt.offer(reported_labels(model, choices))
    fixed = [k for k, v in vars(options).items() if k not in CHOICES and v != getattr(running, k)]
    names = ", ".join(fixed).replace("inputs", "sources")
    notify(f"{typed.config}: read again" + f"; changes to {names} need a restart" * bool(fixed))


def stream_live(options: Options, model: Model, typed: Options) -> bool:
    refuse(options, "tag scores plot jobs resume", "is for files")
    sources, choices = _sources(options), choices_of(options, model, USUAL_MAX_DURATION)
    names = [source.name for source in sources]
    form = format_of(options, model, sources=len(sources), is_live=True)
    setup = setup_of(options, choices, is_live=True)
    text = TextSink(form, options.out and Path(options.out), appends=True)
    lines = Outlet(text.name, text.write, QUEUED_LINES, waits=all(s.can_wait for s in sources))
    outlets: list[Outlet[Any]] = [lines]
    if setup.clips and setup.clips.outlet:
        outlets.append(setup.clips.outlet)

    def write(reports: list[Report]) -> None:
        if lines.is_broken:
            raise BrokenPipeError
        for report in filter(form.shows, reports):
            lines.put(report)
        if mqtt:
            mqtt.write(reports)

    with ExitStack() as sinks:
        mqtt = sinks.enter_context(broker(options, model, choices, names))
        monitor = sinks.enter_context(monitored(options, model))
        for outlet in outlets:
            sinks.callback(outlet.close)
        channels = [
            Channel(name, Path(file_name(name)), model, setup, (), monitor) for name in names
        ]
        station, began = Station(sources, channels, write, mqtt), time.process_time()
        if typed.config and hasattr(signal, "SIGHUP"):  # Windows has none
            reread = partial(_reread, typed, options, model, channels, mqtt)
            signal.signal(signal.SIGHUP, lambda *_: station.between_pieces(reread))
        with stoppable(station.stop, lines.stop_waiting):
            station.run()
            sinks.close()
            write([])
            if not station.has_failed and not lines.dropped:
                text.finish()
            stats = summed(channel.stats for channel in channels)
            sum_up(options, stats, time.process_time() - began, is_empty=text.is_empty)
    return station.has_failed or any(o.dropped for o in outlets + ([mqtt.outlet] if mqtt else []))
