"""What every layout is read into: audio files, and the sounds that each holds."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hypee.names import BACKGROUND, folded, name_key


class Mark(NamedTuple):
    label: str
    start: float = 0.0  # seconds
    end: float = math.inf  # a label with no times holds for the whole file

    @property
    def is_timed(self) -> bool:
        return math.isfinite(self.end)


class Entry(NamedTuple):
    path: Path
    group: str  # the source recording or person; readers leave it empty if they cannot tell
    marks: tuple[Mark, ...]  # none: background
    split: str | None = None
    fold: int | None = None

    @property
    def is_timed(self) -> bool:
        return all(mark.is_timed for mark in self.marks)


def labels_of(entries: Iterable[Entry]) -> list[str]:
    return sorted({mark.label for entry in entries for mark in entry.marks})


def without_coarse_clips(entries: Iterable[Entry], groups: Iterable[str]) -> list[Entry]:
    """A clip whose label is a group says neither that a leaf is right nor that it is wrong."""
    coarse = set(map(name_key, groups))
    return [
        e for e in entries if e.is_timed or coarse.isdisjoint(name_key(m.label) for m in e.marks)
    ]


def tidied(entries: list[Entry]) -> list[Entry]:
    """Each label in its commonest spelling, with no mark twice and none for background."""
    spellings: dict[str, str] = {}
    counts = Counter(mark.label for entry in entries for mark in entry.marks)
    for label in sorted(counts, key=lambda label: (counts[label], label), reverse=True):
        spellings.setdefault(folded(label), " ".join(unicodedata.normalize("NFC", label).split()))

    def marks(entry: Entry) -> tuple[Mark, ...]:
        sounds = (mark for mark in entry.marks if folded(mark.label) != BACKGROUND)
        return tuple(sorted({m._replace(label=spellings[folded(m.label)]) for m in sounds}))

    return sorted((entry._replace(marks=marks(entry)) for entry in entries), key=lambda e: e.path)
