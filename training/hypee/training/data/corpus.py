"""A run's audio: batches to train on, and held-out recordings.

Making a corpus decodes every file that it may use, so a bad one is named before training starts.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from tqdm import tqdm

from hypee.audio import read_mono
from hypee.calibration.false_alarms import Negative
from hypee.datasets.entries import Entry, labels_of, without_coarse_clips
from hypee.datasets.folders import unlabelled_audio
from hypee.datasets.reading import check_audio, read_dataset
from hypee.datasets.splits import CALIBRATION, TEST, TRAIN, with_splits
from hypee.errors import HypeeError
from hypee.model import Model
from hypee.observing import Recording, recordings_of
from hypee.training.data.batches import Feeder
from hypee.training.data.catalogue import negative_clips
from hypee.training.data.clip import Clip
from hypee.training.data.clip_cache import decoded, open_samples
from hypee.training.data.crops import Cropper
from hypee.training.data.cutting import cut_clips
from hypee.training.data.library import Library
from hypee.training.data.scene_bank import SceneBank
from hypee.training.data.scene_feeder import SceneFeeder
from hypee.training.data.scenes import Mixer
from hypee.training.data.soundscapes import soundscapes
from hypee.training.data.teacher import Teacher
from hypee.training.recipe import Recipe
from hypee.tree import Tree


class Corpus(Protocol):
    groups: list[str]  # the labels of its training clips that are groups of the recipe's tree
    has_test: bool
    is_timed: bool  # whether the held-out recordings' events have times to judge

    def training_files(self) -> list[tuple[Path, list[str]]]:
        """Each with notes on how it is used."""

    def feeder(self, key: str) -> Feeder:
        """`key` stands for the training files, for whatever it keeps in the cache."""

    def training_library(self) -> Library | None:
        """The isolated clips, if it mixes scenes from any."""

    def recordings(self, split: str, model: Model) -> Iterator[Recording]: ...

    def negatives(self, model: Model) -> Iterator[Negative]: ...


def _trains_an_event(clip: Clip) -> bool:
    return clip.split == TRAIN and clip.source.role == "event"


def _groups_among(labels: Iterable[str], recipe: Recipe) -> list[str]:
    return sorted(recipe.tree.keys() & set(labels))


class ClipCorpus:
    """Isolated clips, which are mixed into scenes to train on and into soundscapes to judge by."""

    has_test, is_timed = False, True

    def __init__(
        self,
        clips: list[Clip],
        labels: list[str],
        recipe: Recipe,
        cache: Path,
        root: Path | None = None,
    ) -> None:
        """`root` is the data folder of a recipe with sources."""
        self._teacher = root / recipe.teaching.file if root and recipe.teaching.weight else None
        self._negatives = negative_clips(root, recipe) if root else []
        self._clips, self._labels, self._recipe, self._cache = clips, labels, recipe, cache
        self.groups = _groups_among((c.label for c in clips if _trains_an_event(c)), recipe)
        self._libraries: dict[str, Library] = {}
        if not any(self.library(CALIBRATION).events):
            raise HypeeError("no calibration clip has one of the model's labels")

    def library(self, split: str) -> Library:
        if split not in self._libraries:
            names = self._labels + self.groups * (split == TRAIN)
            self._libraries[split] = Library(self._clips, split, names, self._recipe, self._cache)
        return self._libraries[split]

    def training_files(self) -> list[tuple[Path, list[str]]]:
        recorded = (clip for clip in self._clips if clip.source.layout != "synthetic")
        files = [(clip.path, [clip.label, clip.group]) for clip in recorded if clip.split == TRAIN]
        return files + ([(self._teacher, ["teacher"])] if self._teacher else [])

    def training_library(self) -> Library:
        return self.library(TRAIN)

    def feeder(self, key: str) -> Feeder:
        mixer = Mixer(self.library(TRAIN), self._recipe, self._labels + self.groups)
        if self._teacher:
            return SceneBank(mixer, self._recipe, Teacher(self._teacher), key, self._cache)
        return SceneFeeder(mixer, self._recipe)

    def recordings(self, split: str, model: Model) -> Iterator[Recording]:
        return soundscapes(
            self.library(split), self._recipe.calibration.passes, self._recipe.schedule.seed
        )

    def negatives(self, model: Model) -> Iterator[Negative]:
        for path, negatives in self._negatives:
            names = {*(negatives.lacks or model.labels)} - {*negatives.may_hold}
            lacks = [index for index, label in enumerate(model.labels) if label in names]
            yield Negative(read_mono(path, model.sample_rate), lacks)


class DatasetCorpus:
    def __init__(
        self, entries: list[Entry], labels: list[str], recipe: Recipe, cache: Path
    ) -> None:
        self._entries, self._labels, self._recipe, self._cache = entries, labels, recipe, cache
        rate, self._has_labels = recipe.front_end.sample_rate, any(entry.marks for entry in entries)
        for entry in tqdm(entries, "reading", unit="file", disable=None):
            if len(open_samples(decoded(entry.path, rate, cache))) < recipe.front_end.window_size:
                raise HypeeError(f"{entry.path}: it is shorter than one frame")
        self.groups = _groups_among(labels_of(self._split(TRAIN)), recipe)
        self._has_times = all(entry.is_timed for entry in entries)
        self._clips = None
        if recipe.task == "events" and self._has_labels:
            self._clips = ClipCorpus(list(cut_clips(entries, rate, cache)), labels, recipe, cache)
            self._clips.library(TEST)
        self.is_timed = recipe.task == "events" or (self._has_times and recipe.task == "frames")
        self.has_test = any(
            e.marks or not self._has_labels
            for e in without_coarse_clips(self._split(TEST), recipe.tree)
        )

    def _split(self, split: str) -> list[Entry]:
        return [entry for entry in self._entries if entry.split == split]

    def training_files(self) -> list[tuple[Path, list[str]]]:
        return [(entry.path, [repr(entry.marks), entry.group]) for entry in self._split(TRAIN)]

    def training_library(self) -> Library | None:
        return self._clips.training_library() if self._clips else None

    def feeder(self, key: str) -> Feeder:
        if self._clips:
            return self._clips.feeder(key)
        return Cropper(self._split(TRAIN), self._labels + self.groups, self._recipe, self._cache)

    def recordings(self, split: str, model: Model) -> Iterator[Recording]:
        if self._clips and not self._has_times:
            return self._clips.recordings(split, model)
        # A single-label tagger has no answer to give for background.
        takes_all = self._recipe.has_background or not self._has_labels
        entries = without_coarse_clips(self._split(split), self._recipe.tree)
        return recordings_of((entry for entry in entries if entry.marks or takes_all), model)

    def negatives(self, model: Model) -> Iterator[Negative]:
        return iter(())


def split_dataset(
    data: Path, audio: Path | None, fold: int | None, tree: Tree, *, labelled: bool
) -> list[Entry]:
    """Its entries with their splits, once it is certain that they can train and calibrate."""
    found = read_dataset(data, audio, tree) if labelled else unlabelled_audio(data)
    check_audio(found)
    entries, labels = with_splits(found, fold), labels_of(found)
    if labelled and not labels:
        raise HypeeError(f"{data}: it has no label but background")
    if TRAIN not in {entry.split for entry in entries}:
        raise HypeeError(f"{data}: its names or columns put none of its files in the train split")
    fitted, trained = tree.fitted(labels), set(labels_of(e for e in entries if e.split == TRAIN))
    for leaf in sorted(set(labels) - set(fitted.groups)):
        if trained.isdisjoint([leaf, *fitted.ancestors(leaf)]):
            raise HypeeError(f"{data}: the label '{leaf}' has no clip in the train split")
    usable = {TRAIN: entries, CALIBRATION: without_coarse_clips(entries, fitted.groups)}
    for split, candidates in usable.items():
        if not any(entry.split == split and (entry.marks or not labelled) for entry in candidates):
            sound = "a leaf of the tree" if fitted.groups else "a sound"
            raise HypeeError(
                f"{data}: nothing is left for the {split} split; "
                f"at least two source recordings of {sound} are needed"
            )
    return entries
