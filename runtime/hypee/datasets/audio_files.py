"""Finding audio files."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from hypee.errors import HypeeError, blaming
from hypee.names import folded
from hypee.report import notify

AUDIO_SUFFIX = re.compile(
    r"\.(wave?|w64|rf64|flac|og[ga]|opus|mp[234ac]|ac3|eac3|ape|spx|voc|snd|awb|aif[fc]?|au|caf|m4[abv]|aac|wma|amr|3g[ap2]|webm|wv"
    r"|mk[av]|mov|avi|wmv|flv|mpe?g|m2?ts|ts)$",
    re.I,
)


class MissingAudioError(HypeeError):
    """A table names audio that is nowhere to be found."""


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "@eaDir", "lost+found")


def _fail(error: OSError) -> None:
    raise error


def _is_special(path: Path) -> bool:
    """Such as a pipe, which would wait for ever to be opened."""
    return os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113 - Path's raise


def files_under(folder: Path, on_error: Callable[[OSError], None] = _fail) -> list[Path]:
    found = []
    with blaming(folder):
        for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
            above = {path.resolve() for path in (Path(parent), *Path(parent).parents)}
            # A link to a folder above would go round and round.
            folders[:] = [
                n for n in folders if not is_hidden(n) and Path(parent, n).resolve() not in above
            ]
            paths = (Path(parent, name) for name in names if not is_hidden(name))
            found += [path for path in paths if not _is_special(path)]
    return sorted(found)


def is_audio(path: Path) -> bool:
    return bool(AUDIO_SUFFIX.search(path.name))


def audio_under(folder: Path) -> list[Path]:
    return list(filter(is_audio, files_under(folder)))


class AudioIndex:
    """Finds the file that a table means, wherever it lies under `root`, in any case or format."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        by_stem = defaultdict(list)
        for path in audio_under(self.root):
            by_stem[folded(path.stem)].append(path)
        return by_stem

    def has(self, stem: str) -> bool:
        return folded(stem) in self._by_stem

    def count_unused(self, used: Iterable[Path]) -> None:
        found = {path.resolve() for paths in self._by_stem.values() for path in paths}
        if unused := found - {path.resolve() for path in used}:
            notify(
                f"{self.root}: {len(unused)} of {len(found)} audio files are in no row, so unused"
            )

    def find(self, place: str, beside: Path, name: str, *other_stems: str) -> Path:
        written = PurePosixPath(name.replace("\\", "/"))
        for folder in (beside, self.root):
            if os.path.isfile(folder / written):  # noqa: PTH113 - Path's raises on a long name
                return folder / written
        stems = (AUDIO_SUFFIX.sub("", written.name), *other_stems)
        paths = next(filter(None, (self._by_stem.get(folded(stem)) for stem in stems)), [])
        parent = folded(written.parent.name)
        # A namesake in another folder is no stand-in for a file that its own folder lacks.
        is_here = any(os.path.isdir(folder / written.parent) for folder in (beside, self.root))  # noqa: PTH112
        if parent and (is_here or len(paths) > 1):
            paths = [path for path in paths if folded(path.parent.name) == parent]
        if len(paths) > 1:
            paths = [path for path in paths if folded(path.name) == folded(written.name)] or paths
        if not paths:
            raise MissingAudioError(f"{place}: there is no audio file '{name}' under {self.root}")
        if len(paths) > 1:
            raise HypeeError(f"{place}: '{name}' could be {paths[0]} or {paths[1]}")
        return paths[0]
