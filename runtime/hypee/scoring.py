"""How well reported events match the true ones, counted as a listener would."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

# A report may begin this much before a sound and end this much after it, in seconds.
EARLY, LATE = 0.5, 1.5
LEAST_OVERLAP = 0.3  # of the report's length
SECONDS_PER_ALARM = 10  # a long false report counts several times


class Span(NamedTuple):
    label: int
    start: float
    end: float


class Tally(NamedTuple):
    events: int
    found: int
    false_alarms: int

    @property
    def f1(self) -> float:
        return 2 * self.found / max(self.events + self.found + self.false_alarms, 1)


def matches(report: Span, event: Span) -> bool:
    shared = min(report.end, event.end + LATE) - max(report.start, event.start - EARLY)
    return report.label == event.label and shared >= LEAST_OVERLAP * (report.end - report.start)


def _judged(reports: Sequence[Span], truth: Sequence[Span]) -> Iterator[tuple[Span, set[Span]]]:
    """Each report, with the events that it finds."""
    # Both go by label and then by time, so an event that is passed is never needed again.
    waiting, near = sorted(truth, reverse=True), list[Span]()
    for report in sorted(reports):
        while waiting and waiting[-1][:2] <= (report.label, report.end + EARLY):
            near.append(waiting.pop())
        near = [e for e in near if e.label == report.label and e.end + LATE >= report.start]
        yield report, {event for event in near if matches(report, event)}


def rightness(reports: Sequence[Span], truth: Sequence[Span]) -> list[bool]:
    hits = dict(_judged(reports, truth))
    return [bool(hits[report]) for report in reports]


def tally(recordings: Iterable[tuple[Sequence[Span], Sequence[Span]]]) -> Tally:
    """The sums over recordings, each given as its reports and its true events."""
    events = found = false_alarms = 0
    for reports, truth in recordings:
        seen = set[Span]()
        for report, hits in _judged(reports, truth):
            if not hits:
                false_alarms += math.ceil((report.end - report.start) / SECONDS_PER_ALARM)
            seen |= hits
        events, found = events + len(truth), found + len(seen)
    return Tally(events, found, false_alarms)
