"""Where a batch's events go: one text for all recordings, or a folder with a file for each."""

from pathlib import Path

from hypee.commands.outputs import check_writable, names_a_folder
from hypee.commands.stream.common import format_of
from hypee.commands.stream.options import Options
from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically
from hypee.model import Model
from hypee.sinks.text import TextSink, encoded
from hypee.sources.recordings import Recording
from hypee.streaming.channel import Setup
from hypee.streaming.journal import Journal, Key, journal_path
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
        self._text = None if self._folder else TextSink(self._form, out)
        self.journal = None
        if out:
            self._check(out, recordings)
            settings = setup.options | setup.choices | {"clips": str(options.clips)}
            settings["model"] = model.core.checksum
            settings["format"] = options.format if self._folder else None
            self.journal = Journal(journal_path(out), settings, options.resume)

    def _check(self, out: Path, recordings: list[Recording]) -> None:
        if self._folder:
            with blaming(out):
                out.mkdir(parents=True, exist_ok=True)
        else:
            check_writable(out, True, [recording.path for recording in recordings])
        if not self._options.force and not (self._options.resume and journal_path(out).exists()):
            paths = map(self._path_of, recordings) if self._folder else [out]
            if taken := next(filter(Path.exists, paths), None):
                raise HypeeError(f"{taken}: it exists; pass --resume to go on, or --force")

    def _path_of(self, recording: Recording) -> Path:
        return (self._folder or Path()) / f"{recording.place}.hypee{self._form.suffix}"

    def add(self, recording: Recording, key: Key | None, outcome: Outcome) -> str | None:
        """Why the results could not be put in their place, if so."""
        shown, content = list(filter(self._form.shows, outcome.reports)), b""
        is_new = not self.journal or key not in self.journal
        self.is_empty &= not shown
        if self._text:
            for report in shown:
                self._text.write(report)
            self._text.finish()
        elif not outcome.was_stopped and (shown or not outcome.error):  # it would pass for whole
            form, path = format_of(self._options, self._model, sources=1), self._path_of(recording)
            content = encoded([form.header(), *map(form.line, shown)])
            if is_new and path.exists() and not self._may_replace(recording, path, content):
                return f"{path}: it was edited, or is another recording's, so it is kept"
            if is_new or not path.exists():
                with blaming(path.parent):
                    path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, content)
        if self.journal and key and is_new and not outcome.was_stopped:
            self.journal.add(recording, key, outcome, content)
        return None

    def _may_replace(self, recording: Recording, path: Path, content: bytes) -> bool:
        old = path.read_bytes()
        is_ours = self.journal and self.journal.wrote(recording, old)
        return bool(self._options.force or old == content or is_ours)
