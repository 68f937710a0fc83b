"""ESC-50 made five times larger with street sounds, as tables that hypee-train reads."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from workshop import RATE, Workshop, write_table

from hypee.audio import read_mono
from hypee.datasets.entries import Entry
from hypee.datasets.reading import read_dataset
from hypee.datasets.splits import TRAIN, with_splits
from hypee.levels import at_unit_rms, gain
from hypee.names import BACKGROUND
from hypee.training.data.backgrounds import looped

RECIPE = Path(__file__).parent.parent / "recipes/esc50.toml"
MIXTURES, DEPTH_DECIBELS = 4, (0, 20)
# Behind a clip, these would be a second right answer.
ALSO_IN_ESC50 = ("car_horn", "dog_bark", "engine_idling", "siren")
HEADER = ("file", "label", "group", "split")


class Fold(NamedTuple):
    mixed: Path  # the protocol's table; its training mixtures are made as training goes
    clean: Path  # the published clips alone


def _row(entry: Entry) -> tuple[object, ...]:
    return entry.path, entry.marks[0].label, entry.group, entry.split


def _mixtures(
    clip: Entry, streets: list[Entry], folder: Path, rng: np.random.Generator
) -> list[Entry]:
    samples, mixtures = read_mono(clip.path, RATE), []
    streets = [street for street in streets if street.split == clip.split]
    for number in range(MIXTURES):
        street = read_mono(streets[rng.integers(len(streets))].path, RATE)
        level = np.sqrt(np.mean(samples**2)) * gain(-rng.uniform(*DEPTH_DECIBELS))
        mixture = samples + level * at_unit_rms(looped(street, len(samples), rng))
        mixtures.append(clip._replace(path=folder / f"{clip.path.stem}+{number}.wav"))
        soundfile.write(mixtures[-1].path, mixture / max(1, np.abs(mixture).max()), RATE)
    return mixtures


def prepare(shop: Workshop, test_fold: int) -> Fold:
    """The fold before `test_fold` calibrates, and the other three train."""
    folder = shop.folder(f"esc50-fold{test_fold}")
    fold = Fold(folder / "mixed.csv", folder / "clean.csv")
    if fold.mixed.exists():
        return fold
    clips = with_splits(read_dataset(shop.data / "esc50"), test_fold)
    streets = with_splits(read_dataset(shop.data / "urbansound8k"))
    streets = [street for street in streets if street.marks[0].label not in ALSO_IN_ESC50]
    rng, rows = np.random.default_rng(test_fold), [HEADER, *map(_row, clips)]
    write_table(fold.clean, rows)
    for clip in clips:
        if clip.split != TRAIN:
            rows += map(_row, _mixtures(clip, streets, folder, rng))
    rows += [(s.path, BACKGROUND, f"street {s.group}", TRAIN) for s in streets if s.split == TRAIN]
    write_table(fold.mixed, rows)
    return fold
