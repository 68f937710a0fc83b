"""A user's recordings as the clips that scenes are mixed from."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from hypee.datasets.entries import Entry
from hypee.errors import HypeeError
from hypee.training.data.clip import Clip
from hypee.training.data.clip_cache import decoded, open_samples
from hypee.training.recipe import Source

EVENTS = Source(folder="", role="event")
# What the user calls background may be a steady room or a loud sound, so it plays both parts.
NON_EVENTS = Source(folder="", role="background"), Source(folder="", role="unlabelled")
MARGIN, SHORTEST_GAP, LONGEST_PIECE = 0.3, 0.5, 60.0  # seconds


def _pieces(start: float, end: float) -> Iterator[tuple[float, float]]:
    edges = np.linspace(start, end, int((end - start) // LONGEST_PIECE) + 2).tolist()
    return pairwise(edges)


def _gaps(entry: Entry, seconds: float) -> Iterator[tuple[float, float]]:
    start = 0.0
    for mark in sorted(entry.marks, key=lambda mark: mark.start):
        if mark.start - MARGIN - start >= SHORTEST_GAP:
            yield from _pieces(start, mark.start - MARGIN)
        start = max(start, mark.end + MARGIN)
    if seconds - start >= (SHORTEST_GAP if entry.marks else 0):
        yield from _pieces(start, seconds)


def cut_clips(entries: list[Entry], rate: int, cache: Path) -> Iterator[Clip]:
    for entry in entries:
        if not entry.is_timed and len(entry.marks) > 1:
            raise HypeeError(f"{entry.path}: several labels with no times need --task multi-tags")
        seconds = len(open_samples(decoded(entry.path, rate, cache))) / rate
        clip = Clip(entry.path, "", entry.group, entry.split or "", EVENTS)
        for mark in entry.marks:
            for span in _pieces(mark.start, min(mark.end, seconds)):
                yield clip._replace(label=mark.label, span=span)
        for span in _gaps(entry, seconds):
            yield from (clip._replace(source=source, span=span) for source in NON_EVENTS)
