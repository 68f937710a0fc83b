"""What hypee-stream does alike for one file, for many, and live."""

import json
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from hypee.commands.outputs import check_writable, names_a_folder
from hypee.commands.stream.options import Options, selection_of
from hypee.detector import Stats
from hypee.errors import HypeeError, blaming
from hypee.extras import needing
from hypee.files import reserved
from hypee.listening import Choices, reported_labels
from hypee.model import Model
from hypee.report import notify
from hypee.sinks.formats import FORMATS, Format
from hypee.sinks.reports import Columns
from hypee.streaming.channel import Setup

if TYPE_CHECKING:
    from hypee.sinks.monitor import Monitor
    from hypee.sinks.mqtt import MqttSink

FILES = "files"  # the one source that MQTT knows all recordings as


def setup_of(options: Options, choices: Choices, *, is_live: bool) -> Setup:
    settings = {name: getattr(options, name) for name in ("trigger", "exit", "gate")}
    setup = Setup(
        settings | {"starts": options.starts or bool(options.mqtt)},
        choices,
        selection=selection_of(options),
    )
    if not options.clips:
        return setup
    from hypee.sinks.clips import ArchiveClips, LiveClips

    with blaming(options.clips):
        options.clips.mkdir(parents=True, exist_ok=True)
        place = options.clips, options.clips_size
        clips = LiveClips(*place) if is_live else ArchiveClips(*place, options.force)
    return setup._replace(clips=clips)


def reserved_out(options: Options) -> AbstractContextManager[None]:
    """Two runs on one output would mix their lines. A device or a pipe needs no reserving."""
    if not options.out:
        return nullcontext()
    out = Path(options.out)
    if names_a_folder(options.out):
        with blaming(out):
            out.mkdir(parents=True, exist_ok=True)
    else:
        check_writable(out, force=True)
    return reserved(out) if out.is_file() or out.is_dir() or not out.exists() else nullcontext()


def format_of(options: Options, model: Model, *, sources: int, is_live: bool = False) -> Format:
    """For one output that holds the events of that many sources."""
    kind = FORMATS[options.format]
    if options.starts and not kind.has_starts:
        raise HypeeError(f"--format {options.format} cannot hold --starts")
    if sources > 1 and not kind.has_sources:
        advice = "" if is_live else "; name a folder with --out FOLDER/"
        raise HypeeError(f"--format {options.format} holds the events of one source{advice}")
    has_source = is_live or sources > 1
    return kind(Columns(has_source, is_live, options.starts, bool(options.clips)), model)


@contextmanager
def broker(
    options: Options, model: Model, choices: Choices, sources: list[str]
) -> "Iterator[MqttSink | None]":
    if not options.mqtt:
        yield None
        return
    with needing("mqtt", "--mqtt"):
        from hypee.sinks.mqtt import MqttSink
    sink = MqttSink(options.mqtt, options.ca_file, sources)
    if sources == [FILES]:
        sink.set_available(FILES, True)
    sink.start(reported_labels(model, choices))
    try:
        yield sink
    finally:
        sink.close()


@contextmanager
def monitored(options: Options, model: Model) -> "Iterator[Monitor | None]":
    if not options.monitor:
        yield None
        return
    with needing("view", "--monitor"):
        from hypee.sinks.monitor import Monitor
    monitor = Monitor(model)
    with monitor.view:
        yield monitor


def sum_up(
    options: Options, stats: Stats, cpu_seconds: float, *, is_empty: bool, unsaved_clips: int = 0
) -> None:
    if unsaved_clips:
        notify(f"{options.clips}: {unsaved_clips} clips were not saved: no room, or no permission")
    if is_empty and options.format == "table" and stats.audio_seconds:
        what = "labels" if options.tag else "events"
        print(f"no {what} in {stats.audio_seconds:.1f} s of audio", file=sys.stderr)
    if options.stats:
        print(json.dumps(vars(stats) | {"cpu_seconds": cpu_seconds}), file=sys.stderr)
