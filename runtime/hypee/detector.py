"""Detection, for a stream of chunks or for a whole recording."""

import os
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from numpy.typing import ArrayLike

from hypee import _core
from hypee.errors import HypeeError
from hypee.hops import HopListener
from hypee.listening import Choices, listening_for, warn_unused
from hypee.model import Model
from hypee.samples import (
    BLOCK_SAMPLES,
    MOST_CHANNELS,
    Converter,
    Frames,
    as_frames,
    check_rate,
    check_scale,
)
from hypee.sources.selection import EVERYTHING, Selection, selected

if TYPE_CHECKING:
    from hypee.audio import AudioFile

ModelSource = Model | str | os.PathLike[str] | None


def as_model(source: ModelSource, *, enrolled: bool = True) -> Model:
    return source if isinstance(source, Model) else Model(source, enrolled=enrolled)


def check_trigger_is_asked(trigger: str | None, exit: int | None) -> None:
    if trigger and exit:
        warn_unused(f"the trigger {trigger} is not asked, as exit {exit} answers every hop")


@dataclass(frozen=True)
class Event:
    label: str
    start: float  # seconds since the start of the stream
    end: float
    score: float  # how likely it is to be right, 0 to 1
    exit: int  # the one that was surest of it, from 1


class Start(Event):
    """An event that has just opened. It comes again, as a plain Event, when it ends."""


@dataclass(frozen=True)
class Stats:
    """A detector's work since it was made."""

    audio_seconds: float
    exit_share: list[float]  # of the hops, by the exit that answered
    gate_share: float  # of the hops, those that repeated the answer before them
    stage_tiles: list[int]  # how many tiles each stage has run on, catch-up included
    macs_saved: float  # against always running to the last exit, 0 to 1


class Detector:
    """Finds events in a stream that arrives in chunks of any size.

    `model` is a .hypee file or a loaded Model; the default is the bundled one. `trigger` decides
    when a deeper stage runs: "radius", "class-norm", "global-norm" or "entropy"; the default is
    the model's. `exit`, counted from 1, makes that exit answer every hop instead. With `gate`,
    no stage runs while the sound stays the same. With `starts`, each event also comes as a Start.
    `on_hop` is called with each answer, while the detector is busy. The `choices` are those of
    `listen`.
    """

    def __init__(
        self,
        sample_rate: int = 16_000,
        *,
        model: ModelSource = None,
        trigger: str | None = None,
        exit: int | None = None,
        gate: bool = True,
        starts: bool = False,
        on_hop: HopListener | None = None,
        **choices: Unpack[Choices],
    ) -> None:
        self.sample_rate = check_rate(sample_rate)
        self.model = as_model(model)
        if exit is not None and exit not in range(1, self.model.exit_count + 1):
            raise HypeeError(f"exit must be 1 to {self.model.exit_count}, not {exit!r}")
        exit = None if exit is None else int(exit)
        try:
            self._core = self._connect(
                trigger=trigger, exit=exit, gate=gate, starts=starts, on_hop=on_hop
            )
        except ValueError as error:
            raise HypeeError(str(error)) from None
        check_trigger_is_asked(trigger, exit)
        self._converter = Converter(self.sample_rate, self.model.sample_rate)
        self._inbox = _core.Inbox(
            BLOCK_SAMPLES, MOST_CHANNELS, self._converter.downmix, self.sample_rate
        )
        self._hold, self._frames_heard = self._inbox.hold, 0
        # The core runs without the GIL, so threads must take turns.
        self._lock = threading.Lock()
        self.listen(**choices)

    def _connect(self, **options: Any) -> _core.Detector:
        return _core.Detector(self.model.core, self.model.new_runner(), **options)

    def listen(self, **choices: Unpack[Choices]) -> None:
        """From now on, listen for these; what is left out goes back to its default.

        `labels` reports only those, and `exclude` all but those; both take groups too. `coarse`
        names a group when the label is in doubt. `unknown` adds clear sounds that fit no label.
        `sensitivity`, 0 to 1, moves all thresholds; `thresholds` and `min_durations` (seconds) go
        by label or group, with "" for all others. An event longer than `max_duration` is reported
        in pieces.
        """
        listening = listening_for(self.model, choices)
        with self._lock:
            self._core.listen(listening)

    def push(self, samples: ArrayLike) -> list[Event]:
        """Take the next chunk, [frames] or [frames, channels], and return the events that ended.

        Floats run from -1 to 1, and integers over their type's range. NaN and infinite samples
        count as silence.
        """
        # Most live chunks complete no hop. The inbox is shut while a thread has the lock and works.
        if self._hold(samples):
            return []
        with self._lock:
            frames = as_frames(samples)
            self._feed(self._inbox.take())
            self._feed(frames)
            self._inbox.expect(self._converter.frames_for(self._core.samples_to_next_hop))
            return self._events(self._core.take_events())

    def _feed(self, frames: Frames) -> None:
        self._frames_heard += len(frames)
        for block in self._converter.convert(frames):
            self._core.push(block)

    def flush(self) -> list[Event]:
        """End the stream and return its last events. The next push starts a new one, at time 0."""
        with self._lock:
            self._feed(self._inbox.take())
            self._core.push(self._converter.finish())
            self._core.flush()
            return self._events(self._core.take_events())

    @property
    def active(self) -> list[Event]:
        """The events that have begun and not yet ended, as far as they are known."""
        with self._lock:
            return self._events(self._core.open_events())

    @property
    def stats(self) -> Stats:
        with self._lock:
            answers = self._core.answers
            return Stats(
                audio_seconds=(self._frames_heard + len(self._inbox)) / self.sample_rate,
                exit_share=[count / max(sum(answers), 1) for count in answers],
                gate_share=self._core.repeats / max(sum(answers), 1),
                stage_tiles=self._core.stage_tiles,
                macs_saved=self._core.macs_saved,
            )

    def _events(self, rows: list[tuple[int, float, float, float, int, bool]]) -> list[Event]:
        return [(Event if row[5] else Start)(self.model.names[row[0]], *row[1:5]) for row in rows]


def open_audio(path: str | os.PathLike[str], selection: Selection = EVERYTHING) -> "AudioFile":
    """Call it once the model is loaded: the decoders then fit in the memory that loading freed."""
    from hypee.audio import AudioFile

    return AudioFile(path, selection)


def detect(
    audio: str | os.PathLike[str] | ArrayLike,
    sample_rate: int | None = None,
    *,
    model: ModelSource = None,
    trigger: str | None = None,
    exit: int | None = None,
    gate: bool = True,
    track: int | None = None,
    channel: int | None = None,
    **choices: Unpack[Choices],
) -> list[Event]:
    """The events in an audio file, or in samples at `sample_rate`, in the order that they end.

    `track` and `channel`, counted from 1, pick one of each. Samples and the other options are as
    for Detector.
    """
    return run_through(
        audio,
        sample_rate,
        selected(track, channel),
        model=model,
        trigger=trigger,
        exit=exit,
        gate=gate,
        **choices,
    )


def run_through(
    audio: str | os.PathLike[str] | ArrayLike,
    sample_rate: int | None,
    selection: Selection = EVERYTHING,
    **options: Any,
) -> list[Event]:
    """Play a whole recording to a new Detector with those options."""
    if isinstance(audio, str | os.PathLike):
        options["model"] = as_model(options["model"])
        with open_audio(audio, selection) as file:
            if sample_rate not in (None, file.sample_rate):
                raise HypeeError(f"{file.name}: its rate is {file.sample_rate}, not {sample_rate}")
            detector = Detector(options["model"].sample_rate, **options)
            blocks = file.blocks(detector.sample_rate)
            return [event for block in blocks for event in detector.push(block)] + detector.flush()
    if sample_rate is None:
        raise HypeeError("samples need their sample_rate")
    frames = selection.of(as_frames(audio))
    check_scale(frames)
    detector = Detector(sample_rate, **options)
    return detector.push(frames) + detector.flush()
