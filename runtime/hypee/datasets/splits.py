"""Train, calibration and test splits that share no source recording."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable

from hypee.datasets.entries import Entry
from hypee.errors import HypeeError, blaming
from hypee.names import folded

# From the least to the most protected.
SPLITS = TRAIN, CALIBRATION, TEST = ("train", "calibration", "test")
OTHER_NAMES = {
    "training": TRAIN,
    **dict.fromkeys(("val", "valid", "validation"), CALIBRATION),
    **dict.fromkeys(("testing", "eval", "evaluation"), TEST),
}
HELD_OUT_SHARE = 0.15  # of a label's sources, for calibration and again for the test


def split_named(name: str) -> str | None:
    return folded(name) if folded(name) in SPLITS else OTHER_NAMES.get(folded(name))


def most_protected(listings: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The one split that each group keeps, from the (group, split) pairs that it is listed in."""
    kept: dict[str, str] = {}
    for group, split in listings:
        kept[group] = max(kept.get(group, TRAIN), split, key=SPLITS.index)
    return kept


def _by_fold(entries: list[Entry], test_fold: int | None) -> list[Entry]:
    folds = sorted({entry.fold for entry in entries if entry.fold is not None})
    if test_fold is not None and test_fold not in folds:
        raise HypeeError(f"the data has no fold {test_fold}")
    if len(folds) < 2 and test_fold is None:
        return entries
    place = -1 if test_fold is None else folds.index(test_fold)
    splits = dict.fromkeys(folds, TRAIN) | {folds[place]: TEST}
    if len(folds) >= len(SPLITS):
        splits[folds[place - 1]] = CALIBRATION
    return [e if e.fold is None else e._replace(split=splits[e.fold]) for e in entries]


def _copies_grouped(entries: list[Entry]) -> list[Entry]:
    """Files with the same content have one source, whatever their names."""
    sizes = [entry.path.stat().st_size for entry in entries]
    counts, first_group, merged = Counter(sizes), dict[bytes, str](), dict[str, str]()

    def root(group: str) -> str:
        while group in merged:
            group = merged[group]
        return group

    for entry, size in zip(entries, sizes, strict=True):
        if counts[size] > 1:
            with blaming(entry.path), entry.path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").digest()
            one, other = root(first_group.setdefault(digest, entry.group)), root(entry.group)
            if one != other:
                merged[other] = one
    return [entry._replace(group=root(entry.group)) for entry in entries]


def _deal(entries: list[Entry], held_out: list[str]) -> dict[str, str]:
    """A split for each group. Rare labels choose first, and each keeps its richest to train on."""
    sources: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in entries:
        for label in [mark.label for mark in entry.marks] or [""]:
            sources[label][entry.group] += 1
    by_rarity = [sources[label] for label in sorted(sources, key=lambda k: (len(sources[k]), k))]
    dealt: dict[str, str] = {}
    for groups in by_rarity:
        if not dealt.keys() & groups.keys():
            dealt[max(sorted(groups), key=groups.__getitem__)] = TRAIN
    for groups in by_rarity:
        free = sorted(
            set(groups) - set(dealt),
            key=lambda g: hashlib.sha256(g.encode(errors="replace")).digest(),
        )
        for split in held_out:
            wanted = max(1, round(HELD_OUT_SHARE * len(groups)))
            for _ in range(wanted - sum(dealt.get(group) == split for group in groups)):
                if free:
                    dealt[free.pop()] = split
    return dealt


def with_named_splits(entries: list[Entry], test_fold: int | None) -> list[Entry]:
    """The splits that the data itself gives, by folds or by name.

    The test fold, by default the last, follows the calibration fold.
    """
    entries = _by_fold(entries, test_fold)
    kept = most_protected((entry.group, entry.split) for entry in entries if entry.split)
    agreeing = [entry for entry in entries if entry.split in (None, kept.get(entry.group))]
    return [entry._replace(split=kept.get(entry.group)) for entry in agreeing]


def with_splits(entries: list[Entry], test_fold: int | None = None) -> list[Entry]:
    """Every entry in a split. Splits that the data lacks are taken from its training part."""
    entries = with_named_splits(_copies_grouped(entries), test_fold)
    named = {entry.split for entry in entries}
    if None not in named and named >= {CALIBRATION, TEST}:
        return entries
    lacking = [split for split in (CALIBRATION, TEST) if split not in named]
    open_splits = (None, TRAIN) if lacking else (None,)
    dealt = _deal([e for e in entries if e.split in open_splits], lacking or [CALIBRATION, TEST])
    return [entry._replace(split=dealt.get(entry.group, entry.split or TRAIN)) for entry in entries]
