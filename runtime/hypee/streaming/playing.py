"""One recording, from its file to its reports."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from hypee.arrays import Floats
from hypee.detector import Stats, open_audio
from hypee.errors import HypeeError
from hypee.sinks.reports import Report
from hypee.sources.pieces import PIECE_SECONDS, Piece
from hypee.streaming.channel import Channel


class Outcome(NamedTuple):
    reports: list[Report]
    stats: Stats
    error: str | None = None
    was_stopped: bool = False
    unsaved_clips: int = 0
    cpu_seconds: float = 0.0


def _in_real_time(blocks: Iterable[Floats], rate: int) -> Iterator[Floats]:
    size, due = round(PIECE_SECONDS * rate), time.monotonic()
    for block in blocks:
        for piece in (block[start : start + size] for start in range(0, len(block), size)):
            due += len(piece) / rate
            time.sleep(max(0.0, due - time.monotonic()))
            yield piece


def play(
    channel: Channel,
    must_stop: Callable[[], object],
    write: Callable[[list[Report]], None] | None = None,
    *,
    in_real_time: bool = False,
) -> Outcome:
    """The channel's name is the file. Reports go to `write` as they come, or else are returned.

    A file that is damaged gives the events that it can, and the error.
    """
    reports, error, was_stopped = list[Report](), None, False
    write, began = write or reports.extend, time.process_time()
    try:
        with open_audio(channel.name, channel.setup.selection) as audio:
            # A later part of the file may have a higher rate than the first.
            rate = max(audio.sample_rate, channel.model.sample_rate)
            blocks, began = audio.blocks(rate, strict=True), time.process_time()
            for block in _in_real_time(blocks, rate) if in_real_time else blocks:
                if was_stopped := bool(must_stop()):
                    break
                write(channel.hear(Piece(block, rate)))
    except HypeeError as cause:
        error = str(cause)
    write(channel.end())
    cpu_seconds = time.process_time() - began
    return Outcome(reports, channel.stats, error, was_stopped, channel.unsaved_clips, cpu_seconds)
