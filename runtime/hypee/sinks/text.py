"""Lines for standard output or a file."""

import codecs
import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path

from hypee.errors import HypeeError, blaming
from hypee.sinks.formats import Format, Table
from hypee.sinks.reports import Report

STDOUT = 1
LONGEST_HEADER = 4096
APPENDING = os.O_WRONLY | os.O_CREAT | os.O_APPEND


def encoded(lines: Sequence[str | None], encoding: str = "utf-8") -> bytes:
    return "".join(f"{line}\n" for line in lines if line).encode(encoding, "backslashreplace")


def _goes_on_with(path: Path, form: Format) -> bool:
    """A format for one recording cannot: times start again, with nothing to tell runs apart."""
    with blaming(path), path.open("rb") as file:
        first = file.readline(LONGEST_HEADER).removeprefix(codecs.BOM_UTF8)
    header = (form.header() or "{").encode()
    return form.has_sources and first.startswith(header)


def _ends_a_line(path: Path) -> bool:
    with blaming(path), path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() == b"\n"


class TextSink:
    """Writes each line at once. A file is not touched before there is something to put in it."""

    def __init__(self, form: Format, path: Path | None, *, appends: bool = False) -> None:
        self.name, self.is_empty, self._form, self._path = str(path or "stdout"), True, form, path
        self._file, self._unwritten = None if path else STDOUT, b""
        self._needs_header, self._encoding = True, (not path and sys.stdout.encoding) or "utf-8"
        self._appends = bool(path and appends)
        if path and appends:
            with blaming(path):
                self._follow_rotation()
            if not self._needs_header and not _goes_on_with(path, form):
                raise HypeeError(f"{path}: these events cannot be added to what it holds")
            if not self._needs_header and not _ends_a_line(path):
                self._unwritten = b"\n"

    def _follow_rotation(self) -> None:
        """A log that was emptied, moved or deleted starts again under its name, with a header."""
        if self._file is not None and not stat.S_ISREG(os.fstat(self._file).st_mode):
            return
        old, self._file = self._file, os.open(self.name, APPENDING, 0o666)
        if old is not None:
            os.close(old)
        self._needs_header = not os.fstat(self._file).st_size

    def write(self, report: Report) -> None:
        self.is_empty = False
        if self._appends:
            self._follow_rotation()
        self.write_lines(
            [self._form.header() if self._needs_header else None, self._form.line(report)]
        )

    def finish(self) -> None:
        """With no event, a file format still gets its header."""
        has_header = self._needs_header and not isinstance(self._form, Table)
        self.write_lines([self._form.header() if has_header else None])

    def write_lines(self, lines: Sequence[str | None]) -> None:
        if self._file is None:
            self._file = os.open(self.name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        data = encoded(lines, self._encoding)
        if self._file == STDOUT and sys.stdout is not sys.__stdout__:  # the monitor has taken it
            sys.stdout.write(data.decode(self._encoding))
            self._needs_header = False
        elif data:
            self._send(self._file)  # what a full disk cut short, so that no two lines run together
            self._unwritten = data[os.write(self._file, data) :]
            self._needs_header = False
            self._send(self._file)

    def _send(self, file: int) -> None:
        while self._unwritten:
            self._unwritten = self._unwritten[os.write(file, self._unwritten) :]
