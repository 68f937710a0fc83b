"""Which clips a recipe's sources hold, and which split each belongs to."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise, product
from pathlib import Path

from hypee.datasets.splits import CALIBRATION, SPLITS, most_protected
from hypee.datasets.text import read_table
from hypee.errors import HypeeError
from hypee.training.data.clip import Clip
from hypee.training.data.synthesis import KINDS
from hypee.training.recipe import Negatives, Recipe, Source

ESC50_SPLITS = {"1": "train", "2": "train", "3": "train", "4": "calibration", "5": "test"}


def _rows(table: Path, columns: tuple[str, ...]) -> Iterator[list[str]]:
    roles = {name: (name.replace("_", ""),) for name in columns}
    rows = read_table(table, roles, lambda found: len(found) == len(columns))
    if rows is None:
        raise HypeeError(f"{table}: a row must name the columns {', '.join(columns)}")
    return ([row.need(name) for name in columns] for row in rows)


def _listed_clips(root: Path, source: Source) -> Iterator[Clip]:
    folder = root / source.folder
    if source.layout == "synthetic":
        for kind, split in product(KINDS, SPLITS):
            yield Clip(Path(kind), kind, f"synthetic {kind} {split}", split, source)
    elif source.layout == "esc50":
        columns = ("filename", "category", "src_file", "fold")
        for name, label, recording, fold in _rows(folder / "meta/esc50.csv", columns):
            # "fs" and the Freesound id is how the other folders name a recording too.
            split = ESC50_SPLITS.get(fold, fold)
            yield Clip(folder / "audio" / name, label, f"fs{recording}", split, source)
    else:
        columns = ("file", "label", "group", "split")
        for name, label, group, split in _rows(folder / "index.csv", columns):
            yield Clip(folder / name, label, group, split.lower(), source)


def _chosen_clips(listed: list[Clip], root: Path, source: Source) -> Iterator[Clip]:
    if absent := {*source.only, *source.rename} - {clip.label for clip in listed}:
        raise HypeeError(f"{root / source.folder}: no clip has the label '{min(absent)}'")
    for clip in listed:
        if not source.only or clip.label in source.only:
            yield clip._replace(label=source.rename.get(clip.label, clip.label))


def read_catalogue(root: Path, recipe: Recipe) -> list[Clip]:
    """The recipe's clips. A recording listed in several splits keeps only its most protected."""
    clips: list[Clip] = []
    listings: list[tuple[str, str]] = []
    for source in recipe.sources:
        listed = list(_listed_clips(root, source))
        for clip in listed:
            if clip.split not in SPLITS:
                raise HypeeError(f"{clip.path}: its split '{clip.split}' is none of {SPLITS}")
            listings.append((clip.group, clip.split))
        clips += _chosen_clips(listed, root, source)
    kept = most_protected(listings)
    clips = [clip for clip in clips if clip.split == kept[clip.group]]
    for pattern in recipe.left_out:
        clips = [c for c in clips if not (c.path.match(pattern) or fnmatchcase(c.group, pattern))]
    return clips


def negative_clips(root: Path, recipe: Recipe) -> list[tuple[Path, Negatives]]:
    found = []
    for negatives in recipe.calibration.negatives:
        source = Source(role="unlabelled", folder=negatives.folder, only=negatives.only)
        clips = _chosen_clips(list(_listed_clips(root, source)), root, source)
        found += [(clip.path, negatives) for clip in clips if clip.split == CALIBRATION]
    return found


def event_labels(clips: list[Clip], root: Path) -> list[str]:
    """The labels to learn, once it is certain that they can be both trained and calibrated."""
    events = [clip for clip in clips if clip.source.role == "event"]
    labels = {clip.label for clip in events}
    for one, other in pairwise(sorted(labels, key=lambda label: (label.casefold(), label))):
        if one.casefold() == other.casefold():
            raise HypeeError(f"{root}: the labels '{one}' and '{other}' differ only in case")
    if untrained := labels - {clip.label for clip in events if clip.split == "train"}:
        raise HypeeError(f"{root}: the label '{min(untrained)}' has no clip in the train split")
    if not any(clip.split == "calibration" for clip in events):
        raise HypeeError(f"{root}: no event clip is in the calibration split")
    return sorted(labels)
