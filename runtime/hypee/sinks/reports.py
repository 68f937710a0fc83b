"""An event, with what a sink needs to know of where and when it was heard."""

from datetime import datetime
from typing import Any, NamedTuple

from hypee.detector import Event, Start


class Report(NamedTuple):
    event: Event
    source: str
    time: datetime | None = None  # of its start, if it was heard live
    clip: str | None = None
    goes_on: bool = False  # whether its label is still heard

    @property
    def is_start(self) -> bool:
        return isinstance(self.event, Start)


class Columns(NamedTuple):
    """What a run reports besides the event's own fields."""

    source: bool = False
    time: bool = False
    state: bool = False
    clip: bool = False

    def names(self) -> list[str]:
        extra = [name for name, is_shown in self._asdict().items() if is_shown]
        return ["label", "start", "end", "score", "exit", *extra]

    def of(self, report: Report) -> dict[str, Any]:
        event = report.event
        fields = {
            "label": event.label,
            "start": round(event.start, 3),
            "end": None if report.is_start else round(event.end, 3),
            "score": round(event.score, 4),
            "exit": event.exit,
            "source": report.source,
            "time": report.time and report.time.isoformat(timespec="milliseconds"),
            "state": "start" if report.is_start else "end",
            "clip": report.clip,
        }
        return {name: fields[name] for name in self.names()}
