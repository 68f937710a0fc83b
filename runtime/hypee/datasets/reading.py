"""Tells which layout some labelled audio has, and reads it."""

from pathlib import Path

from hypee.audio import AudioFile
from hypee.datasets.audio_files import AudioIndex, audio_under, files_under, is_audio, source_of
from hypee.datasets.entries import BACKGROUND, Entry, folded, tidied
from hypee.datasets.folders import class_folders, subfolders
from hypee.datasets.label_files import TEXT_SUFFIXES, label_files, labelled_recordings, read_marks
from hypee.datasets.tables import read_listing, table_entries
from hypee.errors import HypeeError, blaming

TABLE_FOLDERS = ("meta", "metadata")
NO_HEADER = "no row names a file column and a label column"


def _from_table(table: Path, audio: Path | None) -> list[Entry]:
    if (rows := read_listing(table)) is None:
        raise HypeeError(f"{table}: {NO_HEADER}")
    near = table.absolute().parents[:2]
    root = next((up.parent for up in near if folded(up.name) in TABLE_FOLDERS), table.parent)
    return table_entries(table, rows, AudioIndex(audio or root))


def _from_recording(path: Path) -> list[Entry]:
    texts = [file for file in path.parent.iterdir() if not is_audio(file)]
    marks = [read_marks(text) for text in label_files([path, *texts])[path]]
    if not marks or None in marks:
        raise HypeeError(f"{path}: it has no file of starts, ends and labels beside it")
    return [Entry(path, path.stem, tuple(mark for found in marks for mark in found or ()))]


def _from_tables(root: Path, tables: list[Path], audio: Path | None) -> list[Entry]:
    index, entries, listed_in = AudioIndex(audio or root), list[Entry](), dict[Path, Path]()
    for table in tables:
        rows = read_listing(table)
        for entry in table_entries(table, rows, index) if rows else ():
            if (other := listed_in.setdefault(entry.path, table)) != table:
                raise HypeeError(f"{other} and {table} both list {entry.path.name}; name one table")
            entries.append(entry)
    for folder in subfolders(root):
        if entries and folded(folder.name) == BACKGROUND:
            unlisted = [path for path in audio_under(folder) if path not in listed_in]
            entries += [Entry(path, source_of(path, root), ()) for path in unlisted]
    return entries


def _from_folder(root: Path, audio: Path | None) -> list[Entry]:
    files = files_under(root)
    beside_audio = {text for texts in label_files(files).values() for text in texts}
    tables = [
        path
        for path in files
        if path.suffix.lower() in TEXT_SUFFIXES and path not in beside_audio
        if path.parent == root or folded(path.relative_to(root).parts[0]) in TABLE_FOLDERS
    ]
    if entries := _from_tables(root, tables, audio) or labelled_recordings(root, files):
        return entries
    unread = [table for table in tables if table.suffix.lower() != ".txt"]
    if unread and len({path.parent for path in files if is_audio(path)}) < 2:
        raise HypeeError(f"{unread[0]}: {NO_HEADER}, or it has no rows")
    return class_folders(root)


def read_dataset(data: Path, audio: Path | None = None) -> list[Entry]:
    """`data` is a folder, a table or a recording. `audio` is where a table's files lie."""
    with blaming(data):
        data.stat()
        if data.is_dir():
            return tidied(_from_folder(data, audio))
        return tidied(_from_recording(data) if is_audio(data) else _from_table(data, audio))


def check_audio(entries: list[Entry]) -> None:
    """Name a file that cannot be opened, or a label past its end, before any long work."""
    for entry in entries:
        with AudioFile(entry.path) as audio:
            late = [mark for mark in entry.marks if mark.is_timed and mark.start >= audio.seconds]
            if late:
                raise HypeeError(
                    f"{entry.path}: its label '{late[0].label}' starts at {late[0].start:g} s, "
                    f"but the audio ends at {audio.seconds:g} s"
                )
