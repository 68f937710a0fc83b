"""A folder per class, and folders of audio with no labels."""

import re
from pathlib import Path

from hypee.datasets.audio_files import FREESOUND_NAME, audio_under, is_audio, is_hidden, source_of
from hypee.datasets.entries import Entry, Mark
from hypee.datasets.splits import SPLITS, split_named
from hypee.errors import HypeeError, blaming

TAKE_NUMBER = re.compile(r"[ _.-]+\(?\d{1,3}\)?$")


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_hidden(path.name))


def _split_folders(folder: Path) -> dict[Path, str | None]:
    """Empty unless all subfolders are named as splits. One alone may be a class, such as train."""
    parts = {part: split_named(part.name) for part in subfolders(folder)}
    return parts if len(parts) > 1 and all(parts.values()) else {}


def _sources(paths: list[Path], folder: Path, root: Path) -> list[str]:
    """Clips share a source if they share a subfolder, or a name but for its last number.

    Where that would leave too few sources to split, the names only count the clips.
    """
    alone = [source_of(path, root) for path in paths]

    def shared(path: Path, own: str) -> str:
        top, *below = path.relative_to(folder).parts
        if FREESOUND_NAME.fullmatch(path.stem):
            return own
        return source_of(folder / top, root) if below else TAKE_NUMBER.sub("", own)

    together = list(map(shared, paths, alone))
    return together if len(set(together)) >= len(SPLITS) else alone


def class_folders(root: Path, folder: Path | None = None, split: str | None = None) -> list[Entry]:
    folder = folder or root
    classes = subfolders(folder)
    if loose := [path for path in folder.iterdir() if is_audio(path) and not is_hidden(path.name)]:
        raise HypeeError(
            f"{min(loose)}: it has no label; put it in a folder named after its class, "
            "list it in a table, or save its labels beside it"
        )
    if not classes:
        raise HypeeError(f"{folder}: it holds no audio")
    if not split and (parts := _split_folders(folder)):
        return [entry for part in parts.items() for entry in class_folders(root, *part)]
    entries = []
    for named in classes:
        if not (paths := audio_under(named)):
            raise HypeeError(f"{named}: the class is empty: its folder holds no audio")
        sources = zip(paths, _sources(paths, named, root), strict=True)
        entries += [Entry(path, source, (Mark(named.name),), split) for path, source in sources]
    return entries


def unlabelled_audio(root: Path) -> list[Entry]:
    with blaming(root):
        root.stat()
        parts = _split_folders(root) if root.is_dir() else {}
        paths = audio_under(root) if root.is_dir() else [root]
    if not paths:
        raise HypeeError(f"{root}: it holds no audio")
    splits = (next((parts[up] for up in path.parents if up in parts), None) for path in paths)
    return [
        Entry(path, source_of(path, root), (), s) for path, s in zip(paths, splits, strict=True)
    ]
