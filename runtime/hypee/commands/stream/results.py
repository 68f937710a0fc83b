"""Where a batch's events go: one text for all recordings, or a folder with a file for each."""

import zlib
from pathlib import Path

from hypee.commands.outputs import check_writable, names_a_folder
from hypee.commands.stream.common import format_of
from hypee.commands.stream.options import Options
from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically
from hypee.model import Model
from hypee.sinks.reports import Report
from hypee.sinks.text import TextSink, encoded
from hypee.sources.recordings import Recording
from hypee.streaming.channel import Setup
from hypee.streaming.journal import Journal, journal_path
from hypee.streaming.playing import Outcome


class Results:
    def __init__(
        self, options: Options, model: Model, setup: Setup, recordings: list[Recording]
    ) -> None:
        self._options, self._model, self.is_empty = options, model, True
        out = Path(options.out) if options.out else None
        self._folder = out if names_a_folder(options.out) else None
        # A folder's events name their file even if it holds one, so that scripts can rely on it.
        self._form = format_of(options, model, sources=1 if self._folder else 2)
        self._journal, self._appends = None, False
        self.finished: dict[Recording, Outcome] = {}  # by an earlier run
        if out:
            self._check(out, recordings)
            goes_on = options.resume and journal_path(out).exists()
            self._appends = goes_on and out.is_file() and out.stat().st_size > 0
            settings = setup.options | setup.choices | {"clips": str(options.clips)}
            settings |= {"model": model.core.checksum, "format": options.format}
            self._journal = journal = Journal(
                journal_path(out), settings, recordings, options.resume
            )
            entries = {recording: journal.finished(recording) for recording in recordings}
            self.finished = {r: entry.outcome(str(r.path)) for r, entry in entries.items() if entry}
        self._text = None if self._folder else TextSink(self._form, out, appends=self._appends)
        if out and self._appends:
            self._take_back_rows(out, [r for r in recordings if r not in self.finished])

    def _check(self, out: Path, recordings: list[Recording]) -> None:
        if not self._folder:
            check_writable(out, True, [recording.path for recording in recordings])
        if not self._options.force and not (self._options.resume and journal_path(out).exists()):
            paths = map(self._path_of, recordings) if self._folder else [out]
            if taken := next(filter(Path.exists, paths), None):
                raise HypeeError(f"{taken}: it exists; pass --resume to go on, or --force")

    def _take_back_rows(self, out: Path, recordings: list[Recording]) -> None:
        """Those of recordings that are read again, which would come twice. Edited rows stay."""
        assert self._journal
        entries = (entry for recording in recordings for entry in self._journal.earlier(recording))
        reports = (report for entry in entries for report in entry.outcome(entry.source).reports)
        if stale := {encoded([self._form.line(report)]).rstrip() for report in reports}:
            with blaming(out):
                rows = out.read_bytes().splitlines(keepends=True)
            write_atomically(out.resolve(), (row for row in rows if row.rstrip() not in stale))
            self._text = TextSink(self._form, out, appends=True)

    def _path_of(self, recording: Recording) -> Path:
        return (self._folder or Path()) / f"{recording.place}.hypee{self._form.suffix}"

    def add(self, recording: Recording, outcome: Outcome) -> str | None:
        """Why the results could not be put in their place, if so."""
        shown, content = list(filter(self._form.shows, outcome.reports)), b""
        is_new = recording not in self.finished
        self.is_empty &= not shown
        if self._text:
            self._add_rows(self._text, recording, outcome, shown)
        elif outcome.was_stopped or (outcome.error and not shown):  # a file would pass for whole
            return None
        else:
            form, path = format_of(self._options, self._model, sources=1), self._path_of(recording)
            content = encoded([form.header(), *map(form.line, shown)])
            if is_new and path.exists() and not self._may_replace(recording, path, content):
                return f"{path}: it was edited, or is another recording's, so it is kept"
            if is_new or not path.exists():
                with blaming(path.parent):
                    path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, content)
        if self._journal and (is_new or (self._text and not self._appends)):
            is_whole = not (outcome.error or outcome.was_stopped or outcome.unsaved_clips)
            self._journal.add(recording, outcome, content, is_whole)
        return None

    def _add_rows(
        self, text: TextSink, recording: Recording, outcome: Outcome, shown: list[Report]
    ) -> None:
        if recording in self.finished and self._appends:
            return
        if self._journal and shown:  # so that the rows can be taken back if this run dies now
            self._journal.add(recording, outcome, b"", is_whole=False)
        for report in shown:
            text.write(report)
        text.finish()

    def _may_replace(self, recording: Recording, path: Path, content: bytes) -> bool:
        old, entries = path.read_bytes(), self._journal.earlier(recording) if self._journal else []
        is_ours = zlib.crc32(old) in (entry.results_checksum for entry in entries)
        return bool(self._options.force or old == content or is_ours)
