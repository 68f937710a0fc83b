"""One source's way through a detector, across gaps and changes of rate."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hypee.detector import Detector, Event, Start, Stats
from hypee.hops import HopListener, all_of
from hypee.listening import Choices
from hypee.model import Model
from hypee.sinks.reports import Report
from hypee.sources.pieces import Piece
from hypee.sources.selection import EVERYTHING, Selection

if TYPE_CHECKING:
    from hypee.sinks.clips import ArchiveClips, Cutter, LiveClips
    from hypee.sinks.monitor import Monitor


class Setup(NamedTuple):
    """What all of a run's channels share. It can be sent to another process."""

    options: dict[str, Any]  # the detector's, but for the model and the choices
    choices: Choices
    clips: "ArchiveClips | LiveClips | None" = None
    selection: Selection = EVERYTHING  # of files


def summed(parts: Iterable[Stats]) -> Stats:
    """Shares are weighted by the length of the audio."""
    whole = Stats(0.0, [], 0.0, [], 0.0)
    for part in parts:
        if not whole.audio_seconds:
            whole = part
            continue
        seconds = whole.audio_seconds + part.audio_seconds

        def mean(old: float, new: float, weight: float = part.audio_seconds / seconds) -> float:
            return old + (new - old) * weight

        whole = Stats(
            seconds,
            list(map(mean, whole.exit_share, part.exit_share)),
            mean(whole.gate_share, part.gate_share),
            list(map(int.__add__, whole.stage_tiles, part.stage_tiles)),
            mean(whole.macs_saved, part.macs_saved),
        )
    return whole


class Channel:
    """`place` is the folder for its clips, within that of all clips."""

    def __init__(
        self,
        name: str,
        place: Path,
        model: Model,
        setup: Setup,
        listeners: Iterable[HopListener] = (),
        monitor: "Monitor | None" = None,
    ) -> None:
        self.name, self._place, self.model, self.setup = name, place, model, setup
        self._meter = meter = monitor.meter(Path(name).name) if monitor else None
        self._on_hop = all_of([*listeners, *([meter.on_hop] if meter else [])])
        self._detector: Detector | None = None
        self._cutter: Cutter | None = None
        self._earlier = summed([])  # of its detectors for other rates
        self._offset, self._frames, self.rate = 0.0, 0, 0
        # The wall-clock time of its second 0, by each recent piece: sound cards drift, and clocks
        # get set. A piece can only be late, so the earliest is the best.
        self._epochs = deque[float](maxlen=4)
        self.unsaved_clips = 0

    @property
    def seconds(self) -> float:
        return self._offset + self._frames / (self.rate or 1)

    @property
    def stats(self) -> Stats:
        return summed([self._earlier, self._detector.stats]) if self._detector else self._earlier

    def listen(self, choices: Choices) -> None:
        self.setup = self.setup._replace(choices=choices)
        if self._detector:
            self._detector.listen(**choices)

    def hear(self, piece: Piece, wall_time: float | None = None) -> list[Report]:
        """`wall_time` is when a live piece arrived."""
        reports = self.end() if piece.lost_seconds or piece.rate != self.rate else []
        self._offset += piece.lost_seconds
        if self._detector is None or piece.rate != self.rate:
            self._earlier, self.rate, setup = self.stats, piece.rate, self.setup
            self._detector = Detector(
                piece.rate, model=self.model, on_hop=self._on_hop, **setup.options, **setup.choices
            )
        if self.setup.clips:
            self._keep(piece, self._detector.active)
        events = self._detector.push(piece.samples)
        self._frames += len(piece.samples)
        if wall_time is not None:
            epoch = wall_time - self.seconds
            if self._epochs and epoch < self._epochs[-1]:  # pieces that came at once count as one
                self._epochs.pop()
            self._epochs.append(epoch)
        if self._meter:
            self._meter.hear(piece.samples, self._detector.active)
        return reports + self._reports(events, self._detector) if events else reports

    def end(self) -> list[Report]:
        """End the open events. What comes next starts a new stream, at the time reached."""
        reports = self._reports(self._detector.flush(), self._detector) if self._detector else []
        self._offset, self._frames, self._cutter = self.seconds, 0, None
        self._epochs.clear()
        return reports

    def _keep(self, piece: Piece, active: list[Event]) -> None:
        from hypee.sinks.clips import Cutter

        self._cutter = self._cutter or Cutter(piece.rate)
        least = max(self.setup.choices.get("min_durations", {}).values(), default=0)
        self._cutter.hear(piece.samples, active, least)

    def _reports(self, events: list[Event], detector: Detector) -> list[Report]:
        reports, active = [], {event.label for event in detector.active}
        for event in events:
            moved = replace(event, start=event.start + self._offset, end=event.end + self._offset)
            time = None
            if self._epochs:
                time = datetime.fromtimestamp(min(self._epochs) + moved.start, UTC).astimezone()
            report = Report(moved, self.name, time, goes_on=event.label in active)
            if self._cutter and self.setup.clips and not isinstance(event, Start):
                path = self.setup.clips.save(self._place, report, self._cutter.cut(event))
                self.unsaved_clips += path is None
                report = report._replace(clip=path)
            reports.append(report)
        return reports
