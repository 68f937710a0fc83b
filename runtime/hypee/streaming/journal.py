"""The results of the recordings that a batch has finished, for --resume."""

import json
import zlib
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

from hypee.detector import Event, Start, Stats
from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically
from hypee.sinks.reports import Report
from hypee.sources.recordings import Recording
from hypee.streaming.playing import Outcome

Key = tuple[str, int, int]


def journal_path(out: Path) -> Path:
    return out / ".hypee-progress" if out.is_dir() else out.with_name(f".{out.name}.hypee-progress")


def key_of(recording: Recording) -> Key | None:
    """It changes when the file does, but not when its folder is renamed or mounted elsewhere."""
    with suppress(OSError, ValueError):
        status = recording.path.stat()
        return str(recording.place), status.st_size, status.st_mtime_ns
    return None


class Journal:
    """JSON lines: the settings, then a recording on each. A line that was cut short is ignored."""

    def __init__(self, path: Path, settings: object, resumes: bool) -> None:
        self._path, self._done = path, dict[Key, str]()
        self._written: dict[
            str, tuple[str, int]
        ] = {}  # by place: from which file, and its checksum
        title = json.dumps(settings, sort_keys=True)
        with blaming(path):
            first, *lines = (
                path.read_text(errors="replace").split("\n") if path.exists() else [None]
            )
        if resumes and first not in (None, title):
            raise HypeeError(
                "the run to resume had another model or other settings; "
                "pass --force instead of --resume to start again"
            )
        if first != title:
            write_atomically(path, title.encode())
        for line in filter(None, lines if resumes else ()):
            with suppress(ValueError):
                entry = json.loads(line)
                self._written[entry["key"][0]] = entry["file"], entry["checksum"]
                if entry["is_whole"]:
                    self._done[tuple(entry["key"])] = line

    def __contains__(self, key: Key | None) -> bool:
        return key in self._done

    def wrote(self, recording: Recording, content: bytes) -> bool:
        """Whether that is what an earlier run made of this very recording."""
        file, checksum = self._written.get(str(recording.place), ("", None))
        is_same = file == str(recording.path.resolve()) or not Path(file).exists()
        return is_same and checksum == zlib.crc32(content)

    def outcome(self, key: Key, source: str) -> Outcome:
        entry = json.loads(self._done[key])
        reports = [
            Report((Start if is_start else Event)(*fields), source, clip=clip)
            for fields, is_start, clip in entry["reports"]
        ]
        return Outcome(reports, Stats(*entry["stats"]))

    def add(self, recording: Recording, key: Key, outcome: Outcome, content: bytes) -> None:
        """`content` is that of the recording's own file of results, if it has one."""
        entry = {
            "key": key,
            "file": str(recording.path.resolve()),
            "checksum": zlib.crc32(content),
            "is_whole": not outcome.error,
            "reports": [(astuple(r.event), r.is_start, r.clip) for r in outcome.reports],
            "stats": astuple(outcome.stats),
        }
        with blaming(self._path), self._path.open("a") as file:
            file.write(f"\n{json.dumps(entry)}")
