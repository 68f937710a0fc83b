"""Events as lines of text."""

import csv
import io
import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from hypee.model import Model
from hypee.report import clock, printable
from hypee.sinks.reports import Columns, Report


def _cell(value: object) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    text = "" if value is None else printable(str(value))
    return f"'{text}" if text.lstrip(' "').startswith(("=", "+", "-", "@")) else text


def spreadsheet_row(cells: Iterable[object], separator: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="").writerow(map(_cell, cells))
    return line.getvalue()


class Format:
    suffix = ".txt"
    has_starts = has_sources = True  # whether it can tell those apart

    def __init__(self, columns: Columns, model: Model) -> None:
        self.columns, self.model = columns, model

    def shows(self, report: Report) -> bool:
        return self.columns.state or not report.is_start

    def header(self) -> str | None:
        return None

    def line(self, report: Report) -> str:
        raise NotImplementedError


class Table(Format):
    def _line(self, time: str, *cells: object, source: str) -> str:
        line = "{:>11} {:>11}  {:>5}  {:>4}  {}".format(*cells)
        line = f"{time:19}{line}" if self.columns.time else line
        return printable(f"{line:55}  {source}" if self.columns.source else line)

    def header(self) -> str:
        return self._line("time", "start", "end", "score", "exit", "label", source="source")

    def line(self, report: Report) -> str:
        event, time = report.event, f"{report.time:%Y-%m-%d %H:%M:%S}" if report.time else ""
        times = clock(event.start), "..." if report.is_start else clock(event.end)
        cells = *times, f"{event.score:.2f}", event.exit, event.label
        return self._line(time, *cells, source=report.source)


class JsonLines(Format):
    suffix = ".jsonl"

    def line(self, report: Report) -> str:
        return json.dumps(self.columns.of(report))


class Csv(Format):
    suffix = ".csv"

    def header(self) -> str:
        return spreadsheet_row(self.columns.names(), ",")

    def line(self, report: Report) -> str:
        return spreadsheet_row(self.columns.of(report).values(), ",")


class Audacity(Format):
    has_starts = has_sources = False

    def line(self, report: Report) -> str:
        event = report.event
        return f"{event.start:.6f}\t{event.end:.6f}\t{_cell(event.label)}"


class Raven(Format):
    suffix = ".selections.txt"
    has_starts = has_sources = False
    _selections = 0

    @cached_property
    def _band(self) -> tuple[float, float]:
        heard = self.model.manifest["front_end"]
        return heard["min_frequency"], heard["max_frequency"]

    def header(self) -> str:
        spans = "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"
        return "\t".join(
            ["Selection", "View", "Channel", *spans, "Begin File", "Annotation", "Score"]
        )

    def line(self, report: Report) -> str:
        event = report.event
        self._selections += 1
        spans = f"{event.start:.3f}", f"{event.end:.3f}", *self._band
        notes = Path(report.source).name, event.label, f"{event.score:.4f}"
        return "\t".join(map(_cell, [self._selections, "Spectrogram 1", 1, *spans, *notes]))


class Dcase(Format):
    suffix = ".tsv"
    has_starts = False

    def header(self) -> str:
        return "filename\tonset\toffset\tevent_label"

    def line(self, report: Report) -> str:
        event = report.event
        return spreadsheet_row(
            [report.source, f"{event.start:.3f}", f"{event.end:.3f}", event.label], "\t"
        )


FORMATS: dict[str, type[Format]] = {
    "table": Table,
    "jsonl": JsonLines,
    "csv": Csv,
    "audacity": Audacity,
    "raven": Raven,
    "dcase": Dcase,
}
