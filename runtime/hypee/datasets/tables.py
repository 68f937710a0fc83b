"""Tables that list audio files: a plain CSV, ESC-50, UrbanSound8K, DCASE, AudioSet and Raven."""

import re
from pathlib import Path

from hypee.datasets.audio_files import AudioIndex
from hypee.datasets.entries import Entry, Mark
from hypee.datasets.splits import split_named
from hypee.datasets.text import Row, read_table, read_text, seconds, timed_mark, to_number
from hypee.errors import HypeeError
from hypee.names import folded

ROLES = {
    "file": ("beginfile", "beginpath", "file", "filename", "path", "filepath", "fname", "audio",
             "audiofile", "audiofilename", "clip", "recording"),
    "slice": ("slicefilename",),  # UrbanSound8K, whose times lie in the source and not the slice
    "segment": ("segmentid",),  # AudioSet
    "label": ("label", "eventlabel", "category", "class", "classname", "annotation", "species",
              "commonname", "event", "sound", "tag"),
    "labels": ("labels", "eventlabels", "tags", "classes"),
    "start": ("start", "onset", "begin", "starttime", "begintime", "starts", "onsets",
              "starttimes", "begintimes", "startseconds", "starttimeseconds"),
    "end": ("end", "offset", "stop", "endtime", "ends", "offsets", "endtimes", "endseconds",
            "endtimeseconds"),
    "file offset": ("fileoffsets",),  # Raven, whose times run on across a table's files
    "presence": ("present",),  # AudioSet's framed table lists absent labels too
    "group": ("group", "srcfile", "fsid"),
    "split": ("split", "subset"),
    "fold": ("fold",),
}  # fmt: skip
FILE_ROLES = ("file", "slice", "segment")
AUDIOSET_NAMES = "mid_to_display_name.tsv"
AUDIOSET_ID = re.compile(r"/[gmt]/\w+", re.I)


def has_labels(roles: set[str]) -> bool:
    return bool(roles & {"label", "labels"})


def read_listing(path: Path) -> list[Row] | None:
    """None if it is no table of files and labels."""
    return read_table(path, ROLES, lambda roles: has_labels(roles) and bool(roles & {*FILE_ROLES}))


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


def _split(row: Row, table: Path) -> str | None:
    if "split" not in row.cells:
        words = re.split(r"[\W_]", table.stem) + [table.parent.name] * _is_in_metadata(table)
        return next(filter(None, map(split_named, words)), None)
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
    for row in rows:
        path, group = _locate(row, table, index)
        entry = Entry(path, group, (), _split(row, table), _fold(row))
        if entries.setdefault(path, entry) != entry:
            raise HypeeError(f"{row.place}: {path.name} has another group, split or fold above")
        found = (m._replace(label=names.get(folded(m.label), m.label)) for m in marks_in(row))
        marks.setdefault(path, []).extend(found)
    if not entries:
        raise HypeeError(f"{table}: it has no rows below its header")
    return [entry._replace(marks=tuple(marks[path])) for path, entry in entries.items()]
