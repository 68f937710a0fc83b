"""Where the model fails: by label, at other levels, and on sounds that have no label."""

import csv
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
from numpy.typing import ArrayLike
from yardstick import SEEDS, Run, Yardstick

from hypee.arrays import Floats
from hypee.audio import read_mono
from hypee.scoring import Span, matches

RATE = 16_000


def _rows(table: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with table.open(newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def _judged(recording: Path, run: Run) -> Iterator[tuple[str, Span, list[Span]]]:
    """Each true event's label, its span, and the reports that found it."""
    for row in _rows(recording.with_suffix(".tsv"), "\t"):
        event = Span(0, float(row["onset"]), float(row["offset"]))
        reports = [Span(0, e["start"], e["end"]) for e in run.events if e["label"] == row["label"]]
        yield row["label"], event, [report for report in reports if matches(report, event)]


def label_table(yardstick: Yardstick) -> Iterator[list[str]]:
    streams = [yardstick.stream("busy", seed) for seed in SEEDS]
    judged = [entry for stream in streams for entry in _judged(stream, yardstick.hypee(stream))]
    totals = Counter(label for label, *_ in judged)
    found = Counter(label for label, _, reports in judged if reports)
    yield ["recall on busy", "labels"]
    for low, high in ((90, 100), (75, 89), (50, 74), (0, 49)):
        labels = [
            name for name in sorted(totals) if low <= 100 * found[name] // totals[name] <= high
        ]
        yield [f"{low}-{high}%", ", ".join(labels)]
    starts = median(abs(hits[0].start - event.start) for _, event, hits in judged if hits)
    ends = median(abs(hits[-1].end - event.end) for _, event, hits in judged if hits)
    yield ["median time error", f"{starts:.2f} s at the start, {ends:.2f} s at the end"]


def _clips(yardstick: Yardstick, folder: str, *left_out: str) -> list[Floats]:
    root = yardstick.reference / "data" / folder
    rows = [row for row in _rows(root / "index.csv") if row["split"] == yardstick.split]
    return [read_mono(root / row["file"], RATE) for row in rows if row["label"] not in left_out]


def condition_table(yardstick: Yardstick) -> Iterator[list[str]]:
    busy, path = yardstick.stream("busy", 0), yardstick.scratch / "condition.wav"
    samples, rng = read_mono(busy, RATE), np.random.default_rng(0)

    def both(signal: ArrayLike) -> tuple[Run, Run]:
        soundfile.write(path, np.clip(np.asarray(signal), -1, 1), RATE, "PCM_16")
        return yardstick.hypee(path), yardstick.yamnet(path)

    yield ["", "hypee", "YAMNet"]
    shutil.copy(busy.with_suffix(".tsv"), path.with_suffix(".tsv"))
    machines = np.concatenate(
        [clip / clip.std() for clip in _clips(yardstick, "indoors", "babble")]
    )
    conditions: dict[str, ArrayLike] = {
        "as it is": samples,
        "20 dB quieter": samples / 10,
        "10 dB louder": samples * 10**0.5,
        "over machines and cooking at -40 dBFS": samples + np.resize(machines, len(samples)) / 100,
    }
    for title, signal in conditions.items():
        scores = [yardstick.score(path, run)["f1"] for run in both(signal)]
        yield [f"F1 on busy, {title}", *(f"{f1:.3f}" for f1 in scores)]

    sounds = _clips(yardstick, "other_sounds")
    track = np.concatenate([np.pad(0.3 * clip / abs(clip).max(), 2 * RATE) for clip in sounds])
    runs = both(track + rng.normal(0, 1e-3, len(track)).astype(np.float32))
    alarms = [f"{100 * len(run.events) / len(sounds):.0f}" for run in runs]
    yield ["alarms per 100 sounds of kinds that have no label", *alarms]
