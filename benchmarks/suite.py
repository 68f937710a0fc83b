"""The validation suite: hypee beside YAMNet, in conditions that it was not tuned to."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean

import soundfile
from conditions import LEFT_OUT, WITH_EVENTS, WITHOUT_EVENTS
from new_labels import NEW_LABELS
from staging import staged, unlabelled_in
from yardstick import SEEDS, Run, Yardstick


def streams(yardstick: Yardstick, name: str) -> list[Path]:
    if name in ("busy", "day"):
        return [yardstick.stream(name, seed) for seed in SEEDS]
    return [staged(yardstick, name, (WITH_EVENTS | WITHOUT_EVENTS)[name], seed) for seed in SEEDS]


def _judged_hypee(yardstick: Yardstick, name: str, path: Path) -> Run:
    """Doors and appliances have no label in the truth, as YAMNet has none to give them."""
    run = yardstick.hypee(path)
    excused = unlabelled_in(path) if name == LEFT_OUT else []
    events = (
        e
        for e in run.events
        if e["label"] not in NEW_LABELS
        or not any(e["start"] < end and e["end"] > start for start, end in excused)
    )
    return run._replace(lines="\n".join(map(json.dumps, events)))


def condition_table(yardstick: Yardstick) -> Iterator[list[str]]:
    def score(detect: Callable[[Path], Run], path: Path) -> dict[str, float]:
        return yardstick.score(path, detect(path))

    rows = [(name, "F1", "f1", ".3f") for name in ("busy", *WITH_EVENTS)]
    rows += [(name, "alarms an hour", "false_alarms_per_hour", ".1f") for name in WITHOUT_EVENTS]
    yield ["", "hypee", "YAMNet"]
    # Nothing here is timed, so the runs can share the machine.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        scores = {
            name: [
                pool.map(partial(score, detect), streams(yardstick, name))
                for detect in (partial(_judged_hypee, yardstick, name), yardstick.kept_yamnet)
            ]
            for name, *_ in rows
        }
        for name, title, key, style in rows:
            means = (fmean(s[key] for s in by_seed) for by_seed in scores[name])
            yield [f"{title}, {name}", *(format(mean, style) for mean in means)]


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
