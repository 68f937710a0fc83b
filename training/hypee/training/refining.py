"""A proposed leaf for each sound whose label is a group."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from hypee.audio import read_mono
from hypee.datasets.entries import Entry
from hypee.files import write_atomically
from hypee.model import Model
from hypee.sinks.formats import spreadsheet_row
from hypee.tagging import tag

HEADER = ("file", "start", "end", "label", "score", "given_label", "label_origin")
MARGIN = 0.1  # seconds


def _proposals(model: Model, entry: Entry) -> Iterator[tuple[object, ...]]:
    marks = [mark for mark in entry.marks if mark.label in model.groups]
    rate = model.sample_rate
    samples = read_mono(entry.path, rate) if marks else np.zeros(0)
    for mark in marks:
        part = samples
        if mark.is_timed:
            part = samples[
                round(max(0, mark.start - MARGIN) * rate) : round((mark.end + MARGIN) * rate)
            ]
        tags = tag(part, rate, top=len(model.labels), model=model, exit=model.exit_count)
        within = [found for found in tags if mark.label in model.tree.ancestors(found.label)]
        share = within[0].score / max(sum(found.score for found in within), 1e-30)
        times = (f"{mark.start:g}", f"{mark.end:g}") if mark.is_timed else ("", "")
        yield *times, within[0].label, f"{share:.3f}", mark.label, "model-labelled"


def write_proposals(model: Model, entries: Iterable[Entry], out: Path) -> int:
    """How many there are. The table's paths are relative to it, so that it is a dataset too."""
    rows = [
        (os.path.relpath(entry.path.resolve(), out.resolve().parent), *proposal)
        for entry in entries
        for proposal in _proposals(model, entry)
    ]
    lines = (f"{spreadsheet_row(row, ',')}\n" for row in (HEADER, *rows))
    write_atomically(out, "".join(lines).encode())
    return len(rows)
