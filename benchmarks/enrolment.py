"""Sounds that the model never trained on, enrolled from five examples each."""

import csv
import os
import resource
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple
from unittest import mock

import numpy as np
import soundfile
from cost import LIVE_CHUNK, api_seconds
from variations import laid_out
from workshop import program
from yardstick import SEEDS, Run, Yardstick, execute, measured

from hypee import _core
from hypee.enrolment import store
from hypee.enrolment.examples import LONGEST_EXAMPLE

EXAMPLES, FEWEST_OTHERS, TIMED_SOUNDS, REPEATS = 5, 3, 10, 5
FULL_STORE_RATE = 48_000


class Kind(NamedTuple):
    name: str
    examples: list[Path]
    others: list[Path]
    is_disjoint: bool  # whether the others come from other source recordings too


def kinds_of(yardstick: Yardstick, split: str, seed: int) -> list[Kind]:
    """Every kind of that split with a file to spare."""
    folder, rng = yardstick.reference / "data/other_sounds", np.random.default_rng(seed)
    by_label, kinds = defaultdict[str, list[dict[str, str]]](list), []
    with (folder / "index.csv").open(newline="") as index:
        for row in csv.DictReader(index):
            by_label[row["label"]] += [row] * (row["split"] == split)
    for label, listed in sorted(by_label.items()):
        rows = [listed[i] for i in rng.permutation(len(listed))]
        heard = {row["group"] for row in rows[:EXAMPLES]}
        fresh = [row for row in rows if row["group"] not in heard]
        others = fresh if len(fresh) >= FEWEST_OTHERS else rows[EXAMPLES:]
        files = ([folder / row["file"] for row in part] for part in (rows[:EXAMPLES], others))
        kinds += [Kind(label, next(files), next(files), others is fresh)] * bool(others)
    return kinds


@contextmanager
def _enrolled(yardstick: Yardstick, kinds: list[Kind]) -> Iterator[list[float]]:
    """In a store of their own. It gives the seconds that each took."""
    command = program("hypee-enroll"), *yardstick.model_options
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, XDG_DATA_HOME=folder, XDG_CACHE_HOME=folder),
    ):
        yield [measured(*command, kind.name, *kind.examples).seconds for kind in kinds]


def _builtin_f1(yardstick: Yardstick, stream: Path, run: Run, kinds: list[Kind]) -> float:
    names = {kind.name for kind in kinds}
    return yardstick.score(stream, run.only(lambda label: label not in names))["f1"]


def table(yardstick: Yardstick) -> Iterator[list[str]]:
    """Each seed draws other examples, and has its own streams."""
    recalls, alarms, f1s = defaultdict(list), defaultdict(list), defaultdict(list)
    drawn, disjoint, confusions = list[Kind](), list[float](), list[float]()
    for seed in SEEDS:
        kinds = kinds_of(yardstick, yardstick.split, seed)
        streams = {name: yardstick.stream(name, seed) for name in ("busy", "day")}
        with _enrolled(yardstick, kinds):
            for kind in kinds:
                stream = laid_out(yardstick, seed, kind.name, kind.others)
                run = yardstick.hypee(stream)
                scores = yardstick.score(stream, run)
                recalls[kind.name].append(scores["recall"])
                others = {other.name for other in kinds} - {kind.name}
                confusions.append(len(run.only(others.__contains__).events) / scores["events"])
            for name, stream in streams.items():
                runs = yardstick.hypee(stream, "--no-enrolled"), yardstick.hypee(stream)
                f1s[name].append([_builtin_f1(yardstick, stream, run, kinds) for run in runs])
        counts = Counter(event["label"] for event in runs[1].events)
        for kind in kinds:
            alarms[kind.name].append(counts[kind.name])
            drawn.append(kind)
            disjoint += recalls[kind.name][-1:] * kind.is_disjoint
    yield ["", "files", "draws with other sources", "recall", "false alarms in each hour of `day`"]
    for name, *_ in kinds:
        own = [kind for kind in drawn if kind.name == name]
        sizes = (
            "/".join(str(len(kind.others)) for kind in own),
            str(sum(k.is_disjoint for k in own)),
        )
        yield [name, *sizes, f"{fmean(recalls[name]):.0%}", ", ".join(map(str, alarms[name]))]
    mean_recall, mean_alarms = (np.mean(list(by_kind.values())) for by_kind in (recalls, alarms))
    yield ["mean", "", "", f"{mean_recall:.0%}", f"{mean_alarms:.1f}"]
    yield ["mean, other sources only", "", "", f"{fmean(disjoint):.0%}", ""]
    yield ["reports of other enrolled sounds, per event", "", "", f"{fmean(confusions):.1f}", ""]
    for name, pairs in f1s.items():
        without, with_them = np.mean(pairs, 0)
        yield [f"F1 of the labels on `{name}`", "", "", f"{without:.3f} to {with_them:.3f}", ""]


def cost_table(yardstick: Yardstick) -> Iterator[list[str]]:
    kinds = [kind for split in ("test", "calibration") for kind in kinds_of(yardstick, split, 0)]
    streams = {name: yardstick.stream(name, 0) for name in ("busy", "day")}

    def seconds(stream: Path, enrolled: bool) -> tuple[float, float]:
        run = yardstick.hypee(stream, *["--no-enrolled"] * (not enrolled))
        return run.stats["cpu_seconds"], api_seconds(yardstick, stream, LIVE_CHUNK, enrolled)

    yield [f"with {TIMED_SOUNDS} sounds enrolled", "from a file", "in 20 ms chunks"]
    with _enrolled(yardstick, kinds[:TIMED_SOUNDS]) as enrolling:
        execute(*yardstick.hypee_command(yardstick.stream("mic", 0)))
        for name, stream in streams.items():
            rounds = [
                np.divide(seconds(stream, True), seconds(stream, False)) for _ in range(REPEATS)
            ]
            yield [f"more CPU on `{name}`", *(f"{r - 1:.0%}" for r in np.median(rounds, axis=0))]
    yield ["enrolling one: median, most", f"{median(enrolling):.1f} s", f"{max(enrolling):.1f} s"]


def _cost(*command: object) -> list[str]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = measured(*command).mebibytes
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return [f"{seconds:.1f} s", f"{peak:.0f} MiB"]


def _sweeps(folder: Path, pitch: float) -> list[Path]:
    """As many examples as are usual, each as long as one can be."""
    time = np.arange(LONGEST_EXAMPLE * FULL_STORE_RATE) / FULL_STORE_RATE
    paths = [folder / f"{pitch}-{number}.wav" for number in range(EXAMPLES)]
    for number, path in enumerate(paths):
        sweep = np.sin(2 * np.pi * pitch * time + 40 * np.sin((5 + number) * time))
        soundfile.write(path, 0.2 * sweep, FULL_STORE_RATE)
    return paths


def full_store_table(yardstick: Yardstick) -> Iterator[list[str]]:
    """The others are copies of one sound, which spares fitting each. They take 2 GB of disk."""
    enroll = program("hypee-enroll"), *yardstick.model_options
    with _enrolled(yardstick, []), tempfile.TemporaryDirectory() as folder:
        first, last = (_sweeps(Path(folder), pitch) for pitch in (700, 1900))
        start = yardstick.hypee_command(first[0])
        execute(*enroll, "first", *first)
        sound = store.load(store.path_of("first"))
        for number in range(_core.MOST_ENROLLED - 2):
            store.save(sound._replace(name=f"copy {number}"), replaces=False)
        execute(*start)
        yield [f"with {_core.MOST_ENROLLED} sounds", "CPU", "peak memory"]
        yield ["enrolling the last", *_cost(*enroll, "last", *last)]
        yield ["the next start", *_cost(*start)]
        yield ["a later start", *_cost(*start)]
