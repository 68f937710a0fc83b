"""Tables that list audio files: a plain CSV, ESC-50, UrbanSound8K, DCASE, AudioSet and Raven."""

import re
from itertools import combinations, product
from pathlib import Path

from hypee.datasets.audio_files import AudioIndex, MissingAudioError
from hypee.datasets.entries import Entry, Mark
from hypee.datasets.splits import split_named
from hypee.datasets.text import Row, read_table, read_text, seconds, timed_mark, to_number
from hypee.errors import HypeeError
from hypee.names import folded
from hypee.report import notify


def _time_columns(*words: str) -> tuple[str, ...]:
    parts = product(
        ("", "time", "t", "event"), words, ("", "time"), ("", "s", "sec", "secs", "seconds")
    )
    return tuple(map("".join, parts))


ROLES = {
    "file": ("beginfile", "beginpath", "file", "filename", "path", "filepath", "fname", "audio",
             "audiofile", "audiofilename", "clip", "recording"),
    "slice": ("slicefilename",),  # UrbanSound8K, whose times lie in the source and not the slice
    "segment": ("segmentid",),  # AudioSet
    "label": ("label", "eventlabel", "category", "class", "classname", "annotation", "species",
              "commonname", "event", "sound", "tag"),
    "labels": ("labels", "eventlabels", "tags", "classes"),
    "start": _time_columns("start", "onset", "begin"),
    "end": _time_columns("end", "offset", "stop"),
    "selection": ("selection",),  # Raven
    "file offset": ("fileoffsets",),  # Raven, whose times run on across a table's files
    "presence": ("present",),  # AudioSet's framed table lists absent labels too
    "group": ("group", "srcfile", "fsid"),
    "split": ("split", "subset"),
    "fold": ("fold",),
}  # fmt: skip
FILE_ROLES = ("file", "slice", "segment")
TIME_WORDS = re.compile(
    r"start|begin|onset|offset|stop|anfang|d[eé]but|ini[cz]io"
    r"|(?<![a-z])(end|from|t[01]|tmin)(?![a-z])",
    re.I,
)
# These may be about the whole file, as its length or its time of day is.
VAGUE_TIME_WORDS = re.compile(
    r"time|duration|position|(?<![a-z])(t|m?s|secs?|seconds)(?![a-z])", re.I
)
AUDIOSET_NAMES = "mid_to_display_name.tsv"
AUDIOSET_ID = re.compile(r"/[gmt]/\w+", re.I)


def has_labels(roles: set[str]) -> bool:
    return bool(roles & {"label", "labels"})


def read_listing(path: Path) -> list[Row] | None:
    """None if it is no table of files and labels."""
    rows = read_table(path, ROLES, lambda roles: has_labels(roles) and bool(roles & {*FILE_ROLES}))
    if rows and not {"start", "end"} & rows[0].cells.keys() and (column := _unread_times(rows)):
        raise HypeeError(
            f"{path}: the column '{column}' seems to hold times; "
            "name those start and end, in seconds, or remove them"
        )
    return rows


def _unread_times(rows: list[Row]) -> str | None:
    """A column that does, by its name, or as it starts spans that differ within a file."""
    columns = {name: [to_number(row.others[name]) for row in rows] for name in rows[0].others}
    numeric = {name: values for name, values in columns.items() if any(values)}
    if named := next(filter(TIME_WORDS.search, numeric), None):
        return named
    files = [next(row.cells[role] for role in FILE_ROLES if role in row.cells) for row in rows]
    varying = {n for n in numeric if len({*zip(files, numeric[n], strict=True)}) > len({*files})}
    if named := next((n for n in numeric if n in varying and VAGUE_TIME_WORDS.search(n)), None):
        return named
    for (name, starts), (_, ends) in combinations(numeric.items(), 2):
        pairs = zip(starts, ends, strict=True)
        if name in varying and all(a is None or b is None or 0 <= a < b for a, b in pairs):
            return name
    return None


def named_rows(table: Path, rows: list[Row]) -> list[Row]:
    """Without Raven's selections that were never given a name, which are counted."""
    kept = [row for row in rows if "selection" not in row.cells or row.cells.get("label")]
    if len(kept) < len(rows):
        notify(f"{table}: left out {len(rows) - len(kept)} of {len(rows)} selections, with no name")
    return kept


def file_in(row: Row) -> str:
    if not (name := next(row.cells[role] for role in FILE_ROLES if role in row.cells)):
        raise HypeeError(f"{row.place}: the file is missing")
    return name


def marks_in(row: Row) -> list[Mark]:
    if folded(row.cells.get("presence", "")) == "not_present":
        return []
    cells = {} if "slice" in row.cells else row.cells
    start, end = cells.get("start", ""), cells.get("end", "")
    labels = [row.cells["label"]] if "label" in row.cells else _listed(row.cells["labels"])
    if not start and not end:
        # A table with times lists a file without events by its name alone.
        if "label" in row.cells and "start" not in cells:
            row.need("label")
        return [Mark(label) for label in labels if label]
    if "start" not in cells or "end" not in cells:
        raise HypeeError(f"{row.place}: times need both a start and an end column")
    first, last = (seconds(row.place, row.need(role)) for role in ("start", "end"))
    if offset := cells.get("file offset"):
        first, last = seconds(row.place, offset), seconds(row.place, offset) + last - first
    return [timed_mark(row.place, label, first, last) for label in labels]


def _listed(labels: str) -> list[str]:
    return [label.strip() for label in re.split("[,;|]", labels)]


def _fold(row: Row) -> int | None:
    if "fold" not in row.cells:
        return None
    number = to_number(row.need("fold"))
    if number is None or not number.is_integer():
        raise HypeeError(f"{row.place}: the fold '{row.cells['fold']}' is not a whole number")
    return int(number)


def _split_of(table: Path) -> str | None:
    words = re.split(r"[\W_]", table.stem) + [table.parent.name] * _is_in_metadata(table)
    return next(filter(None, map(split_named, words)), None)


def _split(row: Row) -> str | None:
    if "split" not in row.cells:
        return None
    if not (split := split_named(row.need("split"))):
        raise HypeeError(
            f"{row.place}: the split '{row.cells['split']}' is none of train, calibration and test"
        )
    return split


def _is_in_metadata(table: Path) -> bool:
    return folded(table.parent.parent.name) == "metadata"


def _audioset_names(table: Path) -> dict[str, str]:
    path = table.with_name(AUDIOSET_NAMES)
    lines = read_text(path).splitlines() if path.exists() else []
    pairs = (line.partition("\t") for line in lines)
    return {folded(mid): name.strip() for mid, _, name in pairs if AUDIOSET_ID.fullmatch(mid)}


def _locate(row: Row, table: Path, index: AudioIndex) -> tuple[Path, str]:
    """The row's audio file and its source recording."""
    name = file_in(row)
    if "segment" in row.cells and "file" not in row.cells:
        video = name.rpartition("_")[0]
        return index.find(row.place, table.parent, name, f"Y{name}", video, f"Y{video}"), video
    path = index.find(row.place, table.parent, name)
    group = folded(row.cells.get("group", "")).removesuffix(".0")  # a spreadsheet's number
    return path, group


def table_entries(table: Path, rows: list[Row], index: AudioIndex) -> list[Entry]:
    names, entries = _audioset_names(table), dict[Path, Entry]()
    marks: dict[Path, list[Mark]] = {}
    gone: dict[str, MissingAudioError] = {}
    located: dict[tuple[str, str | None], tuple[Path, str]] = {}
    table_split = _split_of(table)
    for row in named_rows(table, rows):
        if (name := file_in(row)) in gone:
            continue
        try:
            key = name, row.cells.get("group")
            path, group = located[key] = located.get(key) or _locate(row, table, index)
        except MissingAudioError as error:
            if "segment" not in row.cells:  # many of AudioSet's videos are no longer to be had
                raise
            gone[name] = error.with_traceback(None)
            continue
        entry = Entry(path, group, (), _split(row) or table_split, _fold(row))
        if entries.setdefault(path, entry) != entry:
            raise HypeeError(f"{row.place}: {path.name} has another group, split or fold above")
        found = (m._replace(label=names.get(folded(m.label), m.label)) for m in marks_in(row))
        marks.setdefault(path, []).extend(found)
    if not entries:
        raise next(iter(gone.values()), HypeeError(f"{table}: it has no labelled rows"))
    if gone:
        notify(f"{table}: left out {len(gone)} of {len(gone) + len(entries)} clips, with no audio")
    return [entry._replace(marks=tuple(marks[path])) for path, entry in entries.items()]
