"""The validation suite: hypee beside YAMNet, in conditions that it was not tuned to."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

import soundfile
from conditions import WITH_EVENTS, WITHOUT_EVENTS
from staging import staged
from yardstick import SEEDS, Run, Yardstick


def streams(yardstick: Yardstick, name: str) -> list[Path]:
    if name in ("busy", "day"):
        return [yardstick.stream(name, seed) for seed in SEEDS]
    return [staged(yardstick, name, (WITH_EVENTS | WITHOUT_EVENTS)[name], seed) for seed in SEEDS]


def _mean(yardstick: Yardstick, name: str, detect: Callable[[Path], Run], key: str) -> float:
    return fmean(yardstick.score(path, detect(path))[key] for path in streams(yardstick, name))


def condition_table(yardstick: Yardstick) -> Iterator[list[str]]:
    detectors: list[Callable[[Path], Run]] = [yardstick.hypee, yardstick.kept_yamnet]
    yield ["", "hypee", "YAMNet"]
    for name in ("busy", *WITH_EVENTS):
        yield [f"F1, {name}", *(f"{_mean(yardstick, name, d, 'f1'):.3f}" for d in detectors)]
    for name in WITHOUT_EVENTS:
        rates = [_mean(yardstick, name, d, "false_alarms_per_hour") for d in detectors]
        yield [f"alarms an hour, {name}", *(f"{rate:.1f}" for rate in rates)]


def sensitivity_table(yardstick: Yardstick) -> Iterator[list[str]]:
    columns = {
        "recall, busy": ("busy", "recall", ".3f"),
        "precision, busy": ("busy", "precision", ".3f"),
        "F1, busy": ("busy", "f1", ".3f"),
        "idle alarms an hour, day": ("day", "idle_alarms_per_hour", ".1f"),
    }
    yield ["`--sensitivity`", *columns]
    for value in ("0.1", "0.3", "0.5", "0.7", "0.9"):
        scores = {
            name: [
                yardstick.score(path, yardstick.hypee(path, "--sensitivity", value))
                for path in streams(yardstick, name)
            ]
            for name in ("busy", "day")
        }
        means = ((fmean(s[key] for s in scores[n]), style) for n, key, style in columns.values())
        yield [value, *(format(*cell) for cell in means)]


def unknown_table(yardstick: Yardstick) -> Iterator[list[str]]:
    yield ["reports an hour with `--unknown`", "`unknown`", "labels"]
    for name in (*WITHOUT_EVENTS, "busy", "day"):
        paths = streams(yardstick, name)
        hours = sum(soundfile.info(path).duration for path in paths) / 3600
        events = [event for path in paths for event in yardstick.hypee(path, "--unknown").events]
        counts = Counter(event["label"] == "unknown" for event in events)
        yield [name, *(f"{counts[is_unknown] / hours:.0f}" for is_unknown in (True, False))]
