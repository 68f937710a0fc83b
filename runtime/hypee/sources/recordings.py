"""The files that a list of files and folders stands for."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from hypee.datasets.audio_files import files_under, is_audio
from hypee.errors import HypeeError
from hypee.report import notify
from hypee.sinks.names import CLIPS_SUFFIX

NOTE_SUFFIXES = (".txt", ".csv", ".tsv", ".jsonl")  # such as hypee's own results


class Recording(NamedTuple):
    path: Path
    place: Path  # below the folder that holds all inputs, so that outputs can mirror them


def _under(folder: Path) -> list[Path]:
    """With any subfolder that cannot be read, which is then reported like a bad file."""
    closed = list[Path]()
    files = files_under(folder, lambda error: closed.append(Path(error.filename)))
    others = Counter(path.suffix.lower() or "no suffix" for path in files if not is_audio(path))
    if unknown := {kind: count for kind, count in others.items() if kind not in NOTE_SUFFIXES}:
        counts = ", ".join(f"{count} of {kind}" for kind, count in sorted(unknown.items()))
        notify(f"{folder}: left out files that are not named as audio: {counts}")
    return sorted([*filter(is_audio, files), *closed])


def find_recordings(inputs: list[str], saves_clips: bool) -> list[Recording]:
    """Each once. A run that saves clips takes none for a recording."""
    found: dict[Path, Path] = {}
    for path in map(Path, inputs):
        files, whole = [path], Path(os.path.abspath(path))  # noqa: PTH100 - links keep their names
        if path.is_dir():
            files = [f for f in _under(path) if not saves_clips or f.parent.suffix != CLIPS_SUFFIX]
            if not files:
                raise HypeeError(f"{path}: the folder holds no audio files")
        for file in files:
            found.setdefault(whole / file.relative_to(path), file)
    folders = (p if Path(p).is_dir() else Path(p).parent for p in inputs)
    root = os.path.commonpath([os.path.abspath(folder) for folder in folders])  # noqa: PTH100
    return [Recording(path, whole.relative_to(root)) for whole, path in found.items()]
