"""Streams of a split's sounds and rooms, laid out as the reference tools lay out `busy`."""

import csv
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from yardstick import Yardstick

from hypee.arrays import Floats
from hypee.audio import read_mono
from hypee.levels import gain

RATE = 16_000
LONGEST_SECONDS = 8
UNLABELLED_SUFFIX = ".unlabelled.json"

Row = dict[str, str]  # of an index.csv


class Sound(NamedTuple):
    label: str  # empty if it should raise no event
    samples: Floats


class Take(NamedTuple):
    samples: Floats
    truth: list[tuple[float, float, str]]
    unlabelled: Sequence[tuple[float, float]] = ()  # where the sounds without a label are


class Stage:
    """The material of one split, and one seed's chance."""

    def __init__(self, yardstick: Yardstick, seed: int) -> None:
        self._tools, self._data = yardstick.tool_module("streams"), yardstick.reference / "data"
        self.split, self.rng = yardstick.split, np.random.default_rng(seed)

    def _rows(self, folder: str) -> list[Row]:
        with (self._data / folder / "index.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def clips(
        self, folder: str, unless_in: str = "", where: Callable[[Row], bool] = lambda _: True
    ) -> list[Sound]:
        """`unless_in` is a folder whose recordings are left out."""
        known = {row["group"] for row in self._rows(unless_in)} if unless_in else set()
        return [
            Sound(row["label"], read_mono(self._data / folder / row["file"], RATE))
            for row in self._rows(folder)
            if row["split"] == self.split and row["group"] not in known and where(row)
        ]

    def at_usual_levels(self, sounds: Iterable[Sound]) -> list[Sound]:
        """Trimmed and shuffled, with the loudest 50 ms at -32 to -15 dBFS."""
        levelled = []
        for label, samples in sounds:
            sound = self._tools.trim(samples[: LONGEST_SECONDS * RATE])
            volume = min(gain(self.rng.uniform(-32, -15)), 0.9 / np.abs(sound).max())
            levelled.append(Sound(label, sound * volume))
        return [levelled[index] for index in self.rng.permutation(len(levelled))]

    def events(self) -> list[Sound]:
        return self.at_usual_levels(self._tools.load_events(self.split))

    def rooms(self, length: int) -> Floats:
        noise: Floats = self._tools.background(self.split, length, self.rng)
        return noise

    def steady_rooms(self, length: int) -> Floats:
        """The same rooms, all at an RMS of 1."""
        pools = self._tools.load_rooms(self.split)
        choices = (pools[int(self.rng.random() < 1 / 3)] for _ in range(length // (60 * RATE) + 1))
        minutes = [self.looped(pool[self.rng.integers(len(pool))], 60) for pool in choices]
        return np.concatenate(minutes)[:length]

    def looped(self, pieces: list[Floats], seconds: int) -> Floats:
        noise: Floats = self._tools.loop(pieces, seconds * RATE, self.rng)
        return noise

    def lay_out(
        self,
        groups: Iterable[list[Sound]],
        gaps: tuple[float, float] = (1, 3),
        noise: Callable[[int], Floats] | None = None,
    ) -> Take:
        """The sounds of a group play together, the shorter somewhere within the longest."""
        placed, end = list[tuple[int, Sound]](), 0
        for group in groups:
            start = end + round(self.rng.uniform(*gaps) * RATE)
            end = start + max(len(sound.samples) for sound in group)
            placed += [(int(self.rng.integers(start, end - len(s.samples) + 1)), s) for s in group]
        samples = (noise or self.rooms)(end + 3 * RATE)
        for start, sound in placed:
            samples[start : start + len(sound.samples)] += sound.samples
        spans = [(at / RATE, (at + len(s.samples)) / RATE, s.label) for at, s in placed]
        return Take(samples, [s for s in spans if s[2]], [s[:2] for s in spans if not s[2]])

    def one_by_one(self, sounds: Iterable[Sound], gaps: tuple[float, float] = (1, 3)) -> Take:
        return self.lay_out(([sound] for sound in sounds), gaps)

    def far_apart(self, sounds: Iterable[Sound]) -> Take:
        """With shorter gaps, one report would span several clips of a label and find them all."""
        return self.one_by_one(self.at_usual_levels(sounds), (4, 6))


def staged(yardstick: Yardstick, name: str, make: Callable[[Stage], Take], seed: int) -> Path:
    """The stream's file, which is written once, with its truth beside it."""
    path = yardstick.stream("busy", seed).with_stem("-".join(name.replace(",", "").split()))
    if not path.with_suffix(".tsv").exists():
        take = make(Stage(yardstick, seed))
        soundfile.write(path, take.samples.clip(-1, 1), RATE, "PCM_16")
        path.with_suffix(UNLABELLED_SUFFIX).write_text(json.dumps(take.unlabelled))
        rows = [f"{start:.2f}\t{end:.2f}\t{label}" for start, end, label in take.truth]
        path.with_suffix(".tsv").write_text("\n".join(["onset\toffset\tlabel", *rows]) + "\n")
    return path


def truth_of(stream: Path) -> list[tuple[float, float, str]]:
    with stream.with_suffix(".tsv").open(newline="") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return [(float(start), float(end), label) for start, end, label in rows]


def unlabelled_in(stream: Path) -> list[tuple[float, float]]:
    spans = json.loads(stream.with_suffix(UNLABELLED_SUFFIX).read_text())
    return [(start, end) for start, end in spans]
