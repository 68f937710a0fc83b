"""Tables as spreadsheets and people save them."""

import csv
import math
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ftfy import guess_bytes

from hypee.datasets.entries import Mark
from hypee.errors import HypeeError, blaming
from hypee.names import folded

SEPARATORS = "\t,;|"
LINE_ENDS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"  # those of str.splitlines
LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
MOST_TITLE_ROWS = 50
MOST_BYTES, MOST_LINES, MOST_COLUMNS, MOST_CELLS = 64 * 10**6, 10**6, 1000, 5 * 10**6
POINT_SECONDS = 0.5  # the length that a label with no extent gets


class Row(NamedTuple):
    place: str  # the file and the line, for messages
    cells: dict[str, str]  # by role, for the roles that the header has
    others: dict[str, str]  # by header, for the columns that have no role

    def need(self, role: str) -> str:
        if not self.cells[role]:
            raise HypeeError(f"{self.place}: the {role} is missing")
        return self.cells[role]


def read_text(path: Path) -> str:
    with blaming(path, UnicodeError), path.open("rb") as file:
        if len(content := file.read(MOST_BYTES + 1)) > MOST_BYTES:
            raise _too_large(path)
        text, _ = guess_bytes(content)
    lines = sum(map(text.count, LINE_ENDS)) - text.count("\r\n")
    if lines > MOST_LINES or lines + max(map(text.count, SEPARATORS)) > MOST_CELLS:
        raise _too_large(path)
    return text.replace("\ufeff", "").replace("\0", "").rstrip("\x1a")


def _too_large(path: Path) -> HypeeError:
    return HypeeError(
        f"{path}: it is too large; the most is {MOST_BYTES // 10**6} MB, {MOST_LINES:,} lines, "
        f"{MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells"
    )


def split_rows(path: Path, text: str, separator: str) -> Iterator[tuple[str, list[str]]]:
    """The place and the cells of each row that is neither empty nor a comment."""
    lines = (line[0] for line in LINE.finditer(text))
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with blaming(path, csv.Error):
        for row in rows:
            cells = [sys.intern(cell.strip()) for cell in row]  # names and labels repeat
            if any(cells) and not re.match(r"#(\s|$)", cells[0]):
                yield f"{path}, line {rows.line_num}", cells


def read_table(
    path: Path, roles: Mapping[str, tuple[str, ...]], is_header: Callable[[set[str]], bool]
) -> list[Row] | None:
    """The rows below the first row whose roles satisfy `is_header`, or None if none does.

    `roles` gives each role's column names, the preferred first, in lower case letters and digits.
    """
    text = read_text(path)
    for separator in SEPARATORS:
        rows = split_rows(path, text, separator)
        for _, (_, header) in zip(range(MOST_TITLE_ROWS), rows, strict=False):
            if len(header) > MOST_COLUMNS:
                raise _too_large(path)
            names = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
            found = {r: [names.index(n) for n in known if n in names] for r, known in roles.items()}
            columns = {role: places for role, places in found.items() if places}
            if is_header(set(columns)):
                # Short rows are filled up, so they count in full.
                body = islice(rows, MOST_CELLS // len(header))
                table = [_row(*row, columns, header) for row in body if row[1] != header]
                if next(rows, None):
                    raise _too_large(path)
                return table
    return None


def _row(place: str, cells: list[str], columns: dict[str, list[int]], header: list[str]) -> Row:
    """Of a role's columns, the first that is filled counts."""
    if any(cells[len(header) :]):
        raise HypeeError(f"{place}: more cells than the header has; quote those with a separator")
    cells = cells + [""] * (len(header) - len(cells))
    named = {r: next((cells[i] for i in places if cells[i]), "") for r, places in columns.items()}
    if any("\n" in cell or "\r" in cell for cell in named.values()):
        raise HypeeError(f"{place}: a cell spans several lines; is a quote left open?")
    used = {index for places in columns.values() for index in places}
    return Row(place, named, {name: cells[i] for i, name in enumerate(header) if i not in used})


def to_number(text: str) -> float | None:
    """A plain number or h:mm:ss. The last point or comma in it is the decimal one."""
    plain = re.sub(r"[.,'\s](?=\d{3}[.,])", "", folded(text).removesuffix("s")).replace(",", ".")
    try:
        parts = [float(part) for part in plain.split(":")]
    except ValueError:
        return None
    number = sum(part * 60.0**power for power, part in enumerate(reversed(parts)))
    return number if math.isfinite(number) else None


def seconds(place: str, text: str) -> float:
    number = to_number(text)
    if number is None or number < 0:
        raise HypeeError(f"{place}: '{text}' is not a time in seconds")
    return number


def timed_mark(place: str, label: str, start: float, end: float) -> Mark:
    if not label:
        raise HypeeError(f"{place}: the label is missing")
    if end < start:
        raise HypeeError(f"{place}: it ends at {end:g} s, before it starts at {start:g} s")
    if end == start:
        start, end = max(0.0, start - POINT_SECONDS / 2), end + POINT_SECONDS / 2
    return Mark(label, start, end)
