"""Recordings that each have a file of labels beside them, from Audacity, Raven or by hand."""

import re
from collections import defaultdict
from itertools import dropwhile
from pathlib import Path

from hypee.datasets.audio_files import AUDIO_SUFFIX, is_audio
from hypee.datasets.entries import Entry, Mark
from hypee.datasets.tables import ROLES, has_labels, marks_in
from hypee.datasets.text import (
    SEPARATORS,
    read_table,
    read_text,
    seconds,
    split_rows,
    timed_mark,
    to_number,
)
from hypee.errors import HypeeError
from hypee.names import BACKGROUND, folded

TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".ann")
ADDED_TO_THE_NAME = re.compile(r"([._ -]labels?|(\.table\.\d+)?\.selections?)$", re.I)


def _bare_marks(path: Path) -> list[Mark] | None:
    """Lines of start, end and label, with no header."""
    text = read_text(path)
    for separator in SEPARATORS + " ":
        # Line by line, since Audacity does not quote: a quote in a label must not join lines.
        rows = [
            (f"{path}, line {number}", [*cells, ""])
            for number, line in enumerate(text.splitlines(), start=1)
            for _, cells in split_rows(path, line, separator)
            if cells[0] != "\\"  # that line has the frequencies of the one before
        ]
        if any(_times_in(cells) == 2 for _, cells in rows):
            below_titles = dropwhile(lambda row: _times_in(row[1]) == 0, rows)
            return [_bare_mark(*row, separator) for row in below_titles]
    return None if text.strip() else []


def _times_in(cells: list[str]) -> int:
    return sum(to_number(cell) is not None for cell in cells[:2])


def _bare_mark(place: str, cells: list[str], separator: str) -> Mark:
    label = separator.join(filter(None, cells[2:]))
    return timed_mark(place, label, seconds(place, cells[0]), seconds(place, cells[1]))


def read_marks(path: Path) -> list[Mark] | None:
    """None if the file is about something else."""
    rows = read_table(path, ROLES, lambda roles: {"start", "end"} <= roles)
    if rows and not has_labels(set(rows[0].cells)):
        raise HypeeError(f"{path}: it needs a column named label, annotation or species")
    return _bare_marks(path) if rows is None else [mark for row in rows for mark in marks_in(row)]


def _recording_key(path: Path) -> str:
    return folded(AUDIO_SUFFIX.sub("", ADDED_TO_THE_NAME.sub("", path.stem)))


def label_files(files: list[Path]) -> dict[Path, list[Path]]:
    """Each recording's label files. They lie beside it, or anywhere if its name is unique."""
    recordings, found = defaultdict(list), defaultdict(list)
    for path in filter(is_audio, files):
        recordings[folded(path.stem)].append(path)
    for text in files:
        if text.suffix.lower() in TEXT_SUFFIXES:
            named = recordings[folded(text.stem)] or recordings[_recording_key(text)]
            beside = [path for path in named if path.parent == text.parent]
            for path in beside or named[: len(named) == 1]:
                found[path].append(text)
    return found


def labelled_recordings(root: Path, files: list[Path]) -> list[Entry]:
    """Empty if no recording has labels beside it."""
    texts = label_files(files)
    marks = {text: read_marks(text) for beside in texts.values() for text in beside}
    if not any(marks.values()):
        return []
    for text in files:
        if text.suffix.lower() in TEXT_SUFFIXES and text not in marks and read_marks(text):
            raise HypeeError(f"{text}: no recording has this label file's name")
    entries = []
    for path in filter(is_audio, files):
        if not texts[path] and BACKGROUND not in map(folded, path.relative_to(root).parts):
            raise HypeeError(
                f"{path}: it has no label file; give it an empty one if it has no event"
            )
        if unread := [text for text in texts[path] if marks[text] is None]:
            raise HypeeError(f"{unread[0]}: no line holds a start, an end and a label")
        found = tuple(mark for text in texts[path] for mark in marks[text] or ())
        entries.append(Entry(path, "", found))
    return entries
