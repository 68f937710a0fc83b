"""A folder per class, and folders of audio with no labels."""

from pathlib import Path

from hypee.datasets.audio_files import audio_under, is_audio, is_hidden
from hypee.datasets.entries import Entry, Mark
from hypee.datasets.provenance import with_provenance
from hypee.datasets.splits import split_named
from hypee.errors import HypeeError, blaming
from hypee.names import BACKGROUND, folded
from hypee.tree import Tree


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_hidden(path.name))


def without_split(folders: tuple[str, ...], root: Path) -> tuple[str, ...]:
    """The folders on the way from `root` to a file, but for those that are splits."""
    steps = (root.joinpath(*folders[: depth + 1]) for depth in range(len(folders)))
    return tuple(step.name for step in steps if step not in _split_folders(step.parent))


def _split_folders(folder: Path) -> list[Path]:
    splits = [part for part in subfolders(folder) if split_named(part.name)]
    return splits if len(splits) > 1 else []  # one alone is a class, such as train


def _class_entries(folder: Path, tree: Tree) -> list[Entry]:
    """Each of its subfolders is a source, unless there is only one or it names a split.

    One that the tree puts below this class is a class of its own.
    """
    if not (paths := audio_under(folder)):
        raise HypeeError(f"{folder}: the class is empty: its folder holds no audio")
    classes = [s for s in subfolders(folder) if tree.holds(folder.name, s.name)]
    paths = [path for path in paths if folder / path.relative_to(folder).parts[0] not in classes]
    within = (path.relative_to(folder).parts[:-1] for path in paths)
    sources = [next((name for name in names if not split_named(name)), "") for names in within]
    groups = [f"{folder.name}/{s}" if s and len(set(sources)) > 1 else "" for s in sources]
    own = [Entry(*pair, (Mark(folder.name),)) for pair in zip(paths, groups, strict=True)]
    return own + [entry for inner in classes for entry in _class_entries(inner, tree)]


def class_folders(folder: Path, tree: Tree, may_hold_splits: bool = True) -> list[Entry]:
    if loose := [path for path in folder.iterdir() if is_audio(path) and not is_hidden(path.name)]:
        raise HypeeError(
            f"{min(loose)}: it has no label; put it in a folder named after its class, "
            "list it in a table, or save its labels beside it"
        )
    if not (classes := subfolders(folder)):
        raise HypeeError(f"{folder}: it holds no audio")
    if not (splits := _split_folders(folder) * may_hold_splits):
        return [entry for named in classes for entry in _class_entries(named, tree)]
    others = [part for part in classes if part not in splits]
    if stray := [part for part in others if folded(part.name) != BACKGROUND]:
        raise HypeeError(f"{stray[0]}: it lies beside folders of splits, but is none of them")
    found = [class_folders(part, tree, False) for part in splits]
    found += [_class_entries(part, tree) for part in others]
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
