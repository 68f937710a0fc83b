"""Frame-level detection on soundscapes of ESC-50 clips, by backbone and kind of head."""

from itertools import product
from pathlib import Path

import numpy as np
import soundfile
from workshop import RATE, Table, Workshop, by_exit, mean, percent, write_table

from hypee.arrays import Floats
from hypee.audio import read_mono
from hypee.datasets.reading import read_dataset
from hypee.datasets.splits import with_splits
from hypee.levels import LEVEL_SECONDS, at_unit_rms, block_powers, gain, trimmed
from hypee.training.data.backgrounds import looped

LABELS = (
    "cat", "chainsaw", "clock_alarm", "coughing", "crying_baby", "dog", "glass_breaking", "rooster",
    "siren", "toilet_flush",
)  # fmt: skip
FILES = {"train": 600, "calibration": 120, "test": 240}
SECONDS, MOST_SOUNDS = 10, 3
EVENT_LEVEL, NOISE_LEVEL = (-30, -15), (-55, -40)
DEPTH_DECIBELS, LONGEST_PAUSE = 25, 0.3  # within an event
BACKBONES = {
    "MobileNetV3": ("--backbone", "mobilenet", "--steps", 700, "--set", "schedule.batch_size=12"),
    "small BEATs": (
        "--backbone",
        "small-beats",
        "--steps",
        1200,
        "--set",
        "schedule.batch_size=16",
    ),
}
HEADS = {"HypEE": (), "EucEE": ("--baseline",)}


def _active_spans(sound: Floats) -> list[tuple[float, float]]:
    powers = block_powers(sound, round(LEVEL_SECONDS * RATE))
    times = np.flatnonzero(powers > powers.max() * gain(-DEPTH_DECIBELS) ** 2) * LEVEL_SECONDS
    runs = np.split(times, 1 + np.flatnonzero(np.diff(times) > LONGEST_PAUSE + LEVEL_SECONDS))
    return [(run[0], run[-1] + LEVEL_SECONDS) for run in runs]


def prepare(shop: Workshop) -> Path:
    """A DCASE table for each split. The times come from an energy rule: they are model-labelled."""
    folder = shop.folder("soundscapes")
    if (folder / "test.tsv").exists():
        return folder
    clips = [
        e for e in with_splits(read_dataset(shop.data / "esc50")) if e.marks[0].label in LABELS
    ]
    noises = with_splits(read_dataset(shop.data / "urbansound8k"))
    noises = [e for e in noises if e.marks[0].label in ("air_conditioner", "engine_idling")]
    rng = np.random.default_rng(0)
    for split, count in FILES.items():
        rows: list[tuple[object, ...]] = [("filename", "onset", "offset", "event_label")]
        own, own_noises = ([e for e in entries if e.split == split] for entries in (clips, noises))
        for name in (f"{split}{number}.wav" for number in range(count)):
            noise = read_mono(own_noises[rng.integers(len(own_noises))].path, RATE)
            track = at_unit_rms(looped(noise, SECONDS * RATE, rng)) * gain(
                rng.uniform(*NOISE_LEVEL)
            )
            for index in rng.integers(len(own), size=rng.integers(1, MOST_SOUNDS + 1)):
                sound = trimmed(read_mono(own[index].path, RATE), RATE)
                start = rng.integers(len(track) - len(sound))
                track[start : start + len(sound)] += sound * gain(rng.uniform(*EVENT_LEVEL))
                for span in _active_spans(sound):
                    times = (f"{start / RATE + time:.3f}" for time in span)
                    rows.append((name, *times, own[index].marks[0].label))
            soundfile.write(folder / name, np.clip(track, -1, 1), RATE)
        write_table(folder / f"{split}.tsv", rows)
    return folder


def table(shop: Workshop) -> Table:
    data = prepare(shop)

    def row(run: tuple[str, str]) -> list[str]:
        backbone, head = run
        name = f"frames-{backbone}-{head}".replace(" ", "-")
        model = shop.train(name, data, "--task", "frames", *BACKBONES[backbone], *HEADS[head])
        results = [shop.evaluate(model, data)]
        figures = (by_exit(results, figure) for figure in ("psds", "auroc", "partial_auroc"))
        default = (percent(mean(results, "default", figure)) for figure in ("psds", "macs_saved"))
        return [*run, *figures, ", ".join(default)]

    header = [
        "backbone",
        "heads",
        "PSDS",
        "AUROC",
        "partial AUROC",
        "default trigger: PSDS, MACs saved",
    ]
    return [header, *shop.each(row, product(BACKBONES, HEADS))]
