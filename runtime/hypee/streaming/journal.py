"""The results of the recordings that a batch has finished, for --resume."""

import json
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

from hypee.detector import Event, Start, Stats
from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically
from hypee.sinks.reports import Report
from hypee.streaming.playing import Outcome

Key = tuple[str, int, int]


def journal_path(out: Path) -> Path:
    return out / ".hypee-progress" if out.is_dir() else out.with_name(f".{out.name}.hypee-progress")


def key_of(recording: Path) -> Key | None:
    """It changes when the file does, as one that is still being recorded will."""
    with suppress(OSError, ValueError):
        status = recording.stat()
        return str(recording.resolve()), status.st_size, status.st_mtime_ns
    return None


class Journal:
    """JSON lines: the settings, then a recording on each. A line that was cut short is ignored."""

    def __init__(self, path: Path, settings: object, resumes: bool) -> None:
        self._path, self._done = path, dict[Key, str]()
        title = json.dumps(settings, sort_keys=True)
        if not (resumes and path.exists()):
            write_atomically(path, title.encode())
            return
        with blaming(path):
            first, *lines = path.read_text(errors="replace").split("\n")
        if first != title:
            raise HypeeError(
                "the run to resume had another model or other settings; "
                "pass --force instead of --resume to start again"
            )
        for line in lines:
            with suppress(ValueError):
                self._done[tuple(json.loads(line)["key"])] = line

    def __contains__(self, key: Key | None) -> bool:
        return key in self._done

    def outcome(self, key: Key, source: str) -> Outcome:
        entry = json.loads(self._done[key])
        reports = [
            Report((Start if is_start else Event)(*fields), source, clip=clip)
            for fields, is_start, clip in entry["reports"]
        ]
        return Outcome(reports, Stats(*entry["stats"]))

    def add(self, key: Key, outcome: Outcome) -> None:
        reports = [(astuple(r.event), r.is_start, r.clip) for r in outcome.reports]
        entry = {"key": key, "reports": reports, "stats": astuple(outcome.stats)}
        with blaming(self._path), self._path.open("a") as file:
            file.write(f"\n{json.dumps(entry)}")
