"""The files that a list of files and folders stands for."""

import os
from pathlib import Path
from typing import NamedTuple

from hypee.datasets.audio_files import audio_under
from hypee.errors import HypeeError


class Recording(NamedTuple):
    path: Path
    place: Path  # below the folder that holds all inputs, so that outputs can mirror them


def find_recordings(inputs: list[str], outputs: list[Path]) -> list[Recording]:
    """Each once, and none from inside `outputs`: clips saved there are no new recordings."""
    found: dict[Path, Path] = {}
    for path in map(Path, inputs):
        files, whole = [path], Path(os.path.abspath(path))  # noqa: PTH100 - links keep their names
        if path.is_dir():
            inside = [out for out in map(Path.resolve, outputs) if path.resolve() in out.parents]
            files = [f for f in audio_under(path) if not set(inside) & set(f.resolve().parents)]
            if not files:
                raise HypeeError(f"{path}: the folder holds no audio files")
        for file in files:
            found.setdefault(whole / file.relative_to(path), file)
    folders = (p if Path(p).is_dir() else Path(p).parent for p in inputs)
    root = os.path.commonpath([os.path.abspath(folder) for folder in folders])  # noqa: PTH100
    return [Recording(path, whole.relative_to(root)) for whole, path in found.items()]
