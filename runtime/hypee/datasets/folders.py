"""A folder per class, and folders of audio with no labels."""

from pathlib import Path

from hypee.datasets.audio_files import audio_under, is_audio, is_hidden
from hypee.datasets.entries import BACKGROUND, Entry, Mark, folded
from hypee.datasets.provenance import with_provenance
from hypee.datasets.splits import split_named
from hypee.errors import HypeeError, blaming


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_hidden(path.name))


def _class_entries(folder: Path) -> list[Entry]:
    """Each of its subfolders is a source, unless there is only one or it names a split."""
    if not (paths := audio_under(folder)):
        raise HypeeError(f"{folder}: the class is empty: its folder holds no audio")
    within = (path.relative_to(folder).parts[:-1] for path in paths)
    sources = [next((name for name in names if not split_named(name)), "") for names in within]
    groups = [f"{folder.name}/{s}" if s and len(set(sources)) > 1 else "" for s in sources]
    return [Entry(*pair, (Mark(folder.name),)) for pair in zip(paths, groups, strict=True)]


def class_folders(folder: Path, may_hold_splits: bool = True) -> list[Entry]:
    if loose := [path for path in folder.iterdir() if is_audio(path) and not is_hidden(path.name)]:
        raise HypeeError(
            f"{min(loose)}: it has no label; put it in a folder named after its class, "
            "list it in a table, or save its labels beside it"
        )
    if not (classes := subfolders(folder)):
        raise HypeeError(f"{folder}: it holds no audio")
    splits = [part for part in classes if may_hold_splits and split_named(part.name)]
    if len(splits) < 2:  # one alone is a class, such as train
        return [entry for named in classes for entry in _class_entries(named)]
    others = [part for part in classes if part not in splits]
    if stray := [part for part in others if folded(part.name) != BACKGROUND]:
        raise HypeeError(f"{stray[0]}: it lies beside folders of splits, but is none of them")
    found = [*(class_folders(part, False) for part in splits), *map(_class_entries, others)]
    return [entry for entries in found for entry in entries]


def unlabelled_audio(root: Path) -> list[Entry]:
    with blaming(root):
        root.stat()
        paths = audio_under(root) if root.is_dir() else [root]
    if not paths:
        raise HypeeError(f"{root}: it holds no audio")
    return with_provenance(
        [Entry(path, "", ()) for path in paths], root if root.is_dir() else root.parent
    )
