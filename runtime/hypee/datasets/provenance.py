"""What a file's path says about its source recording and its split, where nothing else does."""

import os
import re
from collections import defaultdict
from pathlib import Path

from hypee.datasets.entries import Entry
from hypee.datasets.splits import SPLITS, split_named
from hypee.names import folded

# ESC-50, UrbanSound8K and DCASE name a clip after its Freesound recording or its video.
PUBLISHED_NAME = re.compile(r"\d-(\d+)-[A-Z]-\d+|(\d+)-\d-\d+-\d+|Y([\w-]{11})_[\d.]+_[\d.]+")
TAKE_NUMBER = re.compile(r"[ _.-]+\(?\d{1,3}\)?$")


def place_of(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root)).with_suffix("").as_posix()


def _with_sources(entries: list[Entry], root: Path) -> list[Entry]:
    """Names that differ only in a last number are takes of one recording.

    Where that would leave a label too few sources to split, the numbers only count its clips.
    """

    def source(entry: Entry, by_takes: bool) -> str:
        stem = entry.path.stem
        if entry.group:
            return entry.group
        if match := PUBLISHED_NAME.fullmatch(stem):
            return "".join(filter(None, match.groups()))
        if by_takes and TAKE_NUMBER.search(stem):
            return f"takes of {folded(TAKE_NUMBER.sub('', stem))}"
        return place_of(entry.path, root)

    def labels(entry: Entry) -> set[str]:
        return {mark.label for mark in entry.marks} or {""}

    sources = defaultdict(set)
    for entry in entries:
        for label in labels(entry):
            sources[label].add(source(entry, True))
    rich = {label for label, found in sources.items() if len(found) >= len(SPLITS)}
    return [entry._replace(group=source(entry, bool(labels(entry) & rich))) for entry in entries]


def _with_folder_splits(entries: list[Entry], root: Path) -> list[Entry]:
    def split(entry: Entry) -> str | None:
        folders = [folded(name) for name in Path(place_of(entry.path, root)).parent.parts]
        for label in {folded(mark.label) for mark in entry.marks} & set(folders):
            folders.remove(label)  # a train is a sound too
        return next(filter(None, map(split_named, folders)), None)

    splits = list(map(split, entries))
    if len(set(splits) - {None}) < 2:
        return entries
    return [e._replace(split=e.split or s) for e, s in zip(entries, splits, strict=True)]


def with_provenance(entries: list[Entry], root: Path) -> list[Entry]:
    return _with_folder_splits(_with_sources(entries, root), root)
