"""Tells which layout some labelled audio has, and reads it."""

from pathlib import Path, PureWindowsPath

from hypee.audio import AudioFile
from hypee.datasets.audio_files import AudioIndex, audio_under, files_under, is_audio
from hypee.datasets.entries import Entry, Mark, tidied
from hypee.datasets.folders import class_folders, subfolders
from hypee.datasets.label_files import (
    TEXT_SUFFIXES,
    holds_marks,
    label_files,
    labelled_recordings,
    read_marks,
)
from hypee.datasets.provenance import with_provenance
from hypee.datasets.tables import file_in, marks_in, named_rows, read_listing, table_entries
from hypee.errors import HypeeError, blaming
from hypee.limits import LONGEST_CLIP_SECONDS, LONGEST_SCORED_SECONDS, too_long
from hypee.names import BACKGROUND, folded
from hypee.tree import Tree

TABLE_FOLDERS = ("meta", "metadata")
NO_HEADER = "no row names a file column and a label column"


def _from_table(table: Path, audio: Path | None) -> list[Entry]:
    if (rows := read_listing(table)) is None:
        raise HypeeError(f"{table}: {NO_HEADER}")
    near = table.absolute().parents[:2]
    root = next((up.parent for up in near if folded(up.name) in TABLE_FOLDERS), table.parent)
    entries = table_entries(table, rows, index := AudioIndex(audio or root))
    index.count_unused(entry.path for entry in entries)
    return with_provenance(tidied(entries), audio or root)


def _marks_for(recording: Path, table: Path) -> list[Mark]:
    if rows := read_listing(table):
        stem = folded(recording.stem)
        rows = [row for row in rows if folded(PureWindowsPath(file_in(row)).stem) == stem]
        if not rows:
            raise HypeeError(f"{table}: no row is about {recording.name}")
        return [mark for row in named_rows(table, rows) for mark in marks_in(row)]
    if (marks := read_marks(table)) is None:
        raise HypeeError(f"{table}: no line holds a start, an end and a label")
    return marks


def truth_of(recording: Path, table: Path | None = None) -> Entry | None:
    """From `table`, or else from any label files beside the recording."""
    tables = [table] if table else []
    if not table:
        with blaming(recording):
            texts = [file for file in recording.parent.iterdir() if not is_audio(file)]
        beside = label_files([recording, *texts])[recording]
        tables = [text for text in beside if holds_marks(text)]
    marks = [mark for found in tables for mark in _marks_for(recording, found)]
    return tidied([Entry(recording, recording.stem, tuple(marks))])[0] if tables else None


def _from_recording(path: Path) -> list[Entry]:
    if not (entry := truth_of(path)):
        raise HypeeError(f"{path}: it has no file of starts, ends and labels beside it")
    return [entry]


def _from_tables(root: Path, tables: list[Path], audio: Path | None) -> list[Entry]:
    index, entries, listed_in = AudioIndex(audio or root), list[Entry](), dict[Path, Path]()
    for table in tables:
        rows = read_listing(table)
        if not rows or "presence" in rows[0].cells:  # that one repeats AudioSet's evaluation table
            continue
        for entry in table_entries(table, rows, index):
            if (other := listed_in.setdefault(entry.path, table)) != table:
                raise HypeeError(f"{other} and {table} both list {entry.path.name}; name one table")
            entries.append(entry)
    for folder in subfolders(root):
        if entries and folded(folder.name) == BACKGROUND:
            unlisted = [path for path in audio_under(folder) if path not in listed_in]
            entries += [Entry(path, "", ()) for path in unlisted]
    if entries:
        index.count_unused(entry.path for entry in entries)
    return entries


def _from_folder(root: Path, audio: Path | None, tree: Tree) -> list[Entry]:
    files = files_under(root)
    beside_audio = {text for texts in label_files(files).values() for text in texts}
    tables = [
        path
        for path in files
        if path.suffix.lower() in TEXT_SUFFIXES and path not in beside_audio
        if path.parent == root or folded(path.relative_to(root).parts[0]) in TABLE_FOLDERS
    ]
    if entries := _from_tables(root, tables, audio):
        return entries
    if audio:
        raise HypeeError(f"{root}: --audio is for a table's files, and it holds no table of files")
    if entries := labelled_recordings(root, files):
        return entries
    unread = [table for table in tables if table.suffix.lower() != ".txt"]
    if unread and len({path.parent for path in files if is_audio(path)}) < 2:
        raise HypeeError(f"{unread[0]}: {NO_HEADER}, or it has no rows")
    return class_folders(root, tree)


def read_dataset(data: Path, audio: Path | None = None, tree: Tree | None = None) -> list[Entry]:
    """`data` is a folder, a table or a recording. `audio` is where a table's files lie.

    Nested folders are classes as far as they follow `tree`.
    """
    with blaming(data):
        data.stat()
        if data.is_dir():
            return with_provenance(tidied(_from_folder(data, audio, tree or Tree())), audio or data)
        return _from_recording(data) if is_audio(data) else _from_table(data, audio)


def check_audio(entries: list[Entry]) -> None:
    """Name a file that is unreadable or too long, or a label past its end, before any long work."""
    for entry in entries:
        timed = (mark for mark in entry.marks if mark.is_timed)
        last = max(timed, key=lambda mark: mark.start, default=None)
        longest = LONGEST_SCORED_SECONDS if entry.is_timed else LONGEST_CLIP_SECONDS
        with AudioFile(entry.path) as audio:
            seconds = audio.seconds
            # A header may state no length, or only that of the first of several recordings.
            if not seconds or (last and last.start >= seconds):
                seconds = _measured(audio, longest)
        if seconds > longest:
            raise too_long(entry.path, longest)
        if last and last.start >= seconds:
            raise HypeeError(
                f"{entry.path}: its label '{last.label}' starts at {last.start:g} s, "
                f"but the audio ends at {seconds:g} s"
            )


def _measured(audio: AudioFile, longest: float) -> float:
    """Its length, or else some length above `longest`."""
    frames = 0
    for block in audio.blocks():
        if (frames := frames + len(block)) > longest * audio.sample_rate:
            break
    return frames / audio.sample_rate
