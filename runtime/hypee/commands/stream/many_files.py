"""hypee-stream on several recordings, or on folders of them."""

import os
import zlib
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from hypee.commands.outputs import check_writable, names_a_folder
from hypee.commands.stream.common import FILES, broker, format_of, setup_of, sum_up
from hypee.commands.stream.options import Options, choices_of, refuse
from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically
from hypee.model import Model, read_bundle
from hypee.report import notify
from hypee.sinks.formats import FORMATS
from hypee.sinks.reports import Report
from hypee.sinks.text import TextSink, encoded
from hypee.sources.recordings import Recording, find_recordings
from hypee.streaming.channel import Setup, summed
from hypee.streaming.jobs import Jobs
from hypee.streaming.journal import Journal, journal_path, key_of
from hypee.streaming.playing import Outcome
from hypee.streaming.stopping import stoppable

MOST_USUAL_JOBS = 8


class Results:
    """One text for all recordings, or a file for each in a folder that mirrors theirs."""

    def __init__(self, options: Options, model: Model, recordings: list[Recording]) -> None:
        self._options, self._model, self.is_empty = options, model, True
        self.out = Path(options.out) if options.out else None
        self._folder = self.out if names_a_folder(options.out) else None
        # A folder's events name their file even if it holds one, so that scripts can rely on it.
        self._form = format_of(options, model, sources=1 if self._folder else 2)
        self._text: TextSink | None = None
        if self._folder:
            with blaming(self._folder):
                self._folder.mkdir(parents=True, exist_ok=True)
        if self.out:
            may_replace = options.force or (options.resume and journal_path(self.out).exists())
            paths = map(self._path_of, recordings) if self._folder else [self.out]
            if not may_replace and (taken := next(filter(Path.exists, paths), None)):
                raise HypeeError(f"{taken}: it exists; pass --resume to go on, or --force")
            if not self._folder:
                check_writable(self.out, True, [recording.path for recording in recordings])

    def _path_of(self, recording: Recording) -> Path:
        name = f"{recording.place}.hypee{FORMATS[self._options.format].suffix}"
        return (self._folder or Path()) / name

    def add(self, recording: Recording, outcome: Outcome, is_new: bool) -> None:
        shown = [r for r in outcome.reports if self._options.starts or not r.is_start]
        self.is_empty &= not shown
        if not self._folder:
            self._text = self._text or TextSink(self._form, self.out)
            for report in shown:
                self._text.write(report)
            self._text.finish()
            return
        # The user may have corrected an earlier run's file, and one cut short would pass for whole.
        path = self._path_of(recording)
        if (
            (is_new or not path.exists())
            and not outcome.was_stopped
            and (shown or not outcome.error)
        ):
            self._write_own_file(path, shown)

    def _write_own_file(self, path: Path, reports: list[Report]) -> None:
        form = format_of(self._options, self._model, sources=1)
        with blaming(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, encoded([form.header(), *map(form.line, reports)]))


def _open_journal(options: Options, model: Model, setup: Setup, out: Path) -> Journal:
    settings = setup.options | setup.choices | {"model": zlib.crc32(read_bundle(model.name))}
    settings |= {"clips": str(options.clips), "format": out.is_dir() and options.format}
    return Journal(journal_path(out), settings, options.resume)


def _outcomes(
    recordings: list[Recording], jobs: Jobs, journal: Journal | None
) -> Generator[tuple[Recording, Outcome, bool], None, None]:
    """With whether each is new. It enters the journal once the caller has dealt with it."""
    keys = [key_of(recording.path) for recording in recordings]
    new = [r for r, key in zip(recordings, keys, strict=True) if not journal or key not in journal]
    with closing(jobs.outcomes(new)) as played:
        for recording, key in zip(recordings, keys, strict=True):
            if journal and key and key in journal:
                yield recording, journal.outcome(key, str(recording.path)), False
            elif outcome := next(played, None):
                yield recording, outcome, True
                if outcome.was_stopped:
                    return
                if journal and key and not outcome.error:
                    journal.add(key, outcome)
            else:
                return


def stream_many_files(options: Options, model: Model) -> bool:
    refuse(options, "tag scores plot monitor", "is for one file")
    if options.resume and not options.out:
        raise HypeeError("--resume needs the --out of the run to go on with")
    recordings = find_recordings(options.inputs, [options.clips] if options.clips else [])
    choices = choices_of(options, model)
    results, setup = Results(options, model, recordings), setup_of(options, choices, is_live=False)
    journal = _open_journal(options, model, setup, results.out) if results.out else None
    jobs = Jobs(model, setup, options.jobs or min(os.cpu_count() or 1, MOST_USUAL_JOBS))
    stats, cpu_seconds, failed, unsaved = summed([]), 0.0, 0, 0
    with stoppable(jobs.stop):
        with (
            broker(options, model, choices, [FILES]) as mqtt,
            tqdm(total=len(recordings), unit="file", disable=None, leave=False) as progress,
            closing(_outcomes(recordings, jobs, journal)) as outcomes,
        ):
            for recording, outcome, is_new in outcomes:
                with tqdm.external_write_mode():
                    results.add(recording, outcome, is_new)
                    if outcome.error:
                        notify(outcome.error)
                if mqtt and is_new:
                    mqtt.write(outcome.reports)
                stats, cpu_seconds = (
                    summed([stats, outcome.stats]),
                    cpu_seconds + outcome.cpu_seconds,
                )
                failed, unsaved = failed + bool(outcome.error), unsaved + outcome.unsaved_clips
                progress.update()
        if failed:
            notify(f"{failed} of {len(recordings)} files could not be read to their end")
        sum_up(options, stats, cpu_seconds, is_empty=results.is_empty, unsaved_clips=unsaved)
    return bool(failed or (mqtt and mqtt.outlet.dropped))
