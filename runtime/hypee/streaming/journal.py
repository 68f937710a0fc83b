"""The results of the recordings that a batch has read, for --resume."""

import json
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hypee.detector import Event, Start, Stats
from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically
from hypee.sinks.reports import Report
from hypee.sources.recordings import Recording
from hypee.streaming.playing import Outcome

VERSION = 2
READ_SIZE = 1 << 20

Stamp = tuple[int, int]  # a file's size and time


class Entry(NamedTuple):
    """What one run made of one recording."""

    place: str
    file: str  # the whole path
    stamp: Stamp
    audio_checksum: int | None
    is_whole: bool
    source: str  # as the reports name it
    reports: list[Any]
    stats: list[Any]
    results_checksum: int  # of the recording's own file of results, if it has one

    def outcome(self, source: str) -> Outcome:
        reports = [
            Report((Start if is_start else Event)(*fields), source, clip=clip)
            for fields, is_start, clip in self.reports
        ]
        return Outcome(reports, Stats(*self.stats))


def journal_path(out: Path) -> Path:
    return out / ".hypee-progress" if out.is_dir() else out.with_name(f".{out.name}.hypee-progress")


def _stamp(path: Path) -> Stamp | None:
    with suppress(OSError, ValueError):
        if path.is_file():
            return path.stat().st_size, path.stat().st_mtime_ns
    return None


def _checksum(path: Path) -> int | None:
    with suppress(OSError), path.open("rb") as file:
        checksum = 0
        for block in iter(partial(file.read, READ_SIZE), b""):
            checksum = zlib.crc32(block, checksum)
        return checksum
    return None


class Journal:
    """JSON lines: the settings, then an entry on each. A line that was cut short is ignored.

    Recorders without a clock give many files one name, size and time, so the audio is compared too.
    """

    def __init__(
        self, path: Path, settings: object, recordings: list[Recording], resumes: bool
    ) -> None:
        self._path, self._entries = path, defaultdict[str, list[Entry]](list)
        # Taken before any is read, so that one which is still growing is read again next time.
        self._stamps = {recording: _stamp(recording.path) for recording in recordings}
        self._checksums: dict[Recording, int | None] = {}
        title = json.dumps([VERSION, settings], sort_keys=True)
        with blaming(path):
            lines = (
                path.read_text(errors="replace").split("\n") if resumes and path.exists() else []
            )
        if lines[:1] not in ([], [title]):
            raise HypeeError(
                "the run to resume had another model or other settings; "
                "pass --force instead of --resume to start again"
            )
        if not lines:
            write_atomically(path, title.encode())
        for line in lines[1:]:
            with suppress(ValueError, TypeError):
                entry = Entry(*json.loads(line))
                self._entries[entry.place].append(entry)

    def _audio_checksum(self, recording: Recording) -> int | None:
        if recording not in self._checksums:
            self._checksums[recording] = _checksum(recording.path)
        return self._checksums[recording]

    def _has_stamp(self, entry: Entry, recording: Recording) -> bool:
        return tuple(entry.stamp) == self._stamps[recording]

    def earlier(self, recording: Recording) -> list[Entry]:
        """The entries of this recording, also from before it changed or its folder was moved."""

        def is_same(entry: Entry) -> bool:
            if self._has_stamp(entry, recording):
                return entry.audio_checksum == self._audio_checksum(recording)
            return entry.file == str(recording.path.resolve())

        return list(filter(is_same, self._entries[str(recording.place)]))

    def finished(self, recording: Recording) -> Entry | None:
        """The entry that spares reading it again."""
        last = self.earlier(recording)[-1:]
        return next((e for e in last if e.is_whole and self._has_stamp(e, recording)), None)

    def add(self, recording: Recording, outcome: Outcome, results: bytes, is_whole: bool) -> None:
        if not (stamp := self._stamps[recording]):
            return
        entry = Entry(
            str(recording.place),
            str(recording.path.resolve()),
            stamp,
            self._audio_checksum(recording),
            is_whole,
            str(recording.path),
            [(astuple(r.event), r.is_start, r.clip) for r in outcome.reports],
            list(astuple(outcome.stats)),
            zlib.crc32(results),
        )
        with blaming(self._path), self._path.open("a") as file:
            file.write(f"\n{json.dumps(entry)}")
