"""Recordings that each have a file of labels beside them, from Audacity, Raven or by hand."""

import re
from collections import defaultdict
from itertools import dropwhile
from pathlib import Path, PureWindowsPath

from hypee.datasets.audio_files import AUDIO_SUFFIX, AudioIndex, is_audio
from hypee.datasets.entries import Entry, Mark
from hypee.datasets.tables import ROLES, has_labels, marks_in, named_rows, table_entries
from hypee.datasets.text import (
    SEPARATORS,
    Row,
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


def _timed_rows(path: Path) -> list[Row] | None:
    rows = read_table(path, ROLES, lambda roles: {"start", "end"} <= roles)
    if rows and not has_labels(set(rows[0].cells)):
        raise HypeeError(f"{path}: it needs a column named label, annotation or species")
    return rows


def holds_marks(path: Path) -> bool:
    return _timed_rows(path) is not None or _bare_marks(path) is not None


def read_marks(path: Path) -> list[Mark] | None:
    """None if the file is about something else."""
    if (rows := _timed_rows(path)) is None:
        return _bare_marks(path)
    return [mark for row in named_rows(path, rows) for mark in marks_in(row)]


def _marks_by_file(
    text: Path, owners: list[Path], index: AudioIndex
) -> dict[Path, list[Mark]] | None:
    """Raven names a table after the first of the recordings that were open together."""
    rows = _timed_rows(text) or []
    names = {folded(PureWindowsPath(row.cells.get("file", "")).stem) for row in rows}
    # One name that no recording has is that of its own, from before both were renamed.
    if len(names) > 1 or any(map(index.has, names - {folded(owners[0].stem)})):
        found = table_entries(text, rows, index)
        return {path: [] for path in owners} | {entry.path: list(entry.marks) for entry in found}
    return None if (marks := read_marks(text)) is None else dict.fromkeys(owners, marks)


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
    owners, marks, index = defaultdict(list), defaultdict[Path, list[Mark]](list), AudioIndex(root)
    for path, texts in label_files(files).items():
        for text in texts:
            owners[text].append(path)
    by_text = {text: _marks_by_file(text, paths, index) for text, paths in owners.items()}
    for by_file in filter(None, by_text.values()):
        for path, found in by_file.items():
            marks[path] += found
    if not any(marks.values()):
        return []
    for text in files:
        if text.suffix.lower() in TEXT_SUFFIXES and text not in by_text and read_marks(text):
            raise HypeeError(f"{text}: no recording has this label file's name")
    if unread := [text for text, by_file in by_text.items() if by_file is None]:
        raise HypeeError(f"{unread[0]}: no line holds a start, an end and a label")
    recordings = list(filter(is_audio, files))
    for path in recordings:
        if path not in marks and BACKGROUND not in map(folded, path.relative_to(root).parts):
            raise HypeeError(
                f"{path}: it has no label file; give it an empty one if it has no event"
            )
    return [Entry(path, "", tuple(marks[path])) for path in recordings]
