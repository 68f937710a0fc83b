"""Event by event: which labels are found, how soon, and what a score means."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import soundfile
from conditions import LEFT_OUT, UNLABELLED
from staging import truth_of
from suite import streams
from yardstick import SEEDS, Yardstick

import hypee
from hypee.scoring import Span, matches, rightness

LIVE_CHUNK = 320
OFFSETS = (0.12, 0.24, 0.36)  # seconds; with none, the quarters of a tile
SOON = 1.5  # seconds


class Played(NamedTuple):
    truth: list[Span]
    reports: list[Span]
    scores: list[float]
    opened_at: list[float]  # when each report entered `active`


def _play(
    model: hypee.Model, path: Path, *, skip: float = 0, is_live: bool = True, **options: Any
) -> Played:
    """From `skip` seconds in. Pushing it all at once is faster, but tells nothing of delay."""
    samples, rate = soundfile.read(path, dtype="float32")
    samples = samples[round(skip * rate) :]
    truth = [Span(model.labels.index(label), a - skip, b - skip) for a, b, label in truth_of(path)]
    played, opened = Played(truth, [], [], []), dict[str, float]()
    detector = hypee.Detector(model=model, starts=True, **options)
    size = LIVE_CHUNK if is_live else len(samples)
    for end in range(size, len(samples) + 2 * size, size):
        chunk = samples[end - size : end]
        for event in detector.push(chunk) if len(chunk) else detector.flush():
            if isinstance(event, hypee.Start):
                opened[event.label] = end / rate
                continue
            played.reports.append(Span(model.labels.index(event.label), event.start, event.end))
            played.scores.append(event.score)
            played.opened_at.append(opened[event.label])
    return played


def _found(plays: list[Played]) -> Iterator[tuple[Span, list[Span], float]]:
    """Each event that was found, with its reports and the delay of the first."""
    for play in plays:
        for event in play.truth:
            hits = [i for i, report in enumerate(play.reports) if matches(report, event)]
            if hits:
                yield event, [play.reports[i] for i in hits], play.opened_at[hits[0]] - event.start


def _wrong(plays: list[Played]) -> Counter[int]:
    judged = (zip(p.reports, rightness(p.reports, p.truth), strict=True) for p in plays)
    return Counter(report.label for pairs in judged for report, is_right in pairs if not is_right)


def label_table(yardstick: Yardstick) -> Iterator[list[str]]:
    model, columns = hypee.Model(yardstick.model), []
    plays = {
        n: [_play(model, p) for p in streams(yardstick, n)] for n in ("busy", LEFT_OUT, UNLABELLED)
    }
    for name in ("busy", LEFT_OUT):
        totals = Counter(event.label for play in plays[name] for event in play.truth)
        found = Counter(event.label for event, *_ in _found(plays[name]))
        columns.append({k: f"{found[k] / n:.0%} of {n // len(SEEDS)}" for k, n in totals.items()})
    for name in ("busy", UNLABELLED):
        wrong = _wrong(plays[name])
        columns.append({k: f"{wrong[k] / len(SEEDS):.1f}" for k in range(len(model.labels))})
    yield [
        "label",
        "found, busy",
        "found, sources left out",
        "false, busy",
        "false, unlabelled sounds",
    ]
    for index, label in enumerate(model.labels):
        yield [label, *(column.get(index, "") for column in columns)]


def timing_table(yardstick: Yardstick) -> Iterator[list[str]]:
    model = hypee.Model(yardstick.model)
    plays = [_play(model, path) for path in streams(yardstick, "busy")]
    found = list(_found(plays))
    delays = np.array([delay for *_, delay in found])
    yield ["on busy", ""]
    for seconds in (SOON, 2, 3):
        yield [
            f"found events that are open within {seconds} s",
            f"{np.mean(delays <= seconds):.0%}",
        ]
    starts = median(abs(hits[0].start - event.start) for event, hits, _ in found)
    ends = median(abs(hits[-1].end - event.end) for event, hits, _ in found)
    yield ["median error of `start` and `end`", f"{starts:.2f} s, {ends:.2f} s"]
    scores = np.concatenate([play.scores for play in plays])
    is_right = np.concatenate([rightness(play.reports, play.truth) for play in plays])
    for low, high in ((0, 0.55), (0.55, 0.75), (0.75, 0.85), (0.85, 1)):
        if len(band := is_right[(scores > low) & (scores <= high)]):
            yield [
                f"right, of the reports scored {low} to {high}",
                f"{band.mean():.0%} of {len(band)}",
            ]


def urgent_table(yardstick: Yardstick) -> Iterator[list[str]]:
    model, urgent = hypee.Model(yardstick.model), sorted(yardstick.tool_module("field").URGENT)
    paths = [path for name in ("busy", LEFT_OUT) for path in streams(yardstick, name)]
    total = sum(label in urgent for path in paths for *_, label in truth_of(path))

    def delays(**options: Any) -> list[float]:
        found = _found([_play(model, path, **options) for path in paths])
        return [delay for event, _, delay in found if model.labels[event.label] in urgent]

    last = f"`--exit {model.exit_count}`"
    settings: dict[str, dict[str, Any]] = {
        "default": {},
        "`--labels` with only these": {"labels": urgent},
        last: {"exit": model.exit_count},
    }
    live = {name: np.array(delays(**options)) for name, options in settings.items()}
    recalls = {
        name: np.array(
            [len(live[name]), *(len(delays(skip=s, is_live=False, **options)) for s in OFFSETS)]
        )
        / total
        for name, options in settings.items()
    }
    yield [
        f"{total} urgent events",
        "recall",
        "lost against the last exit",
        "lost at the worst offset",
        f"found events that are open within {SOON} s",
    ]
    for name in settings:
        losses = recalls[last] - recalls[name]
        figures = recalls[name][0], losses[0], losses.max()
        yield [name, *(f"{x:.3f}" for x in figures), f"{np.mean(live[name] <= SOON):.0%}"]
