"""What the cascade answered at each hop, before the decoder made events of it."""

import io
from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hypee import _core
from hypee.arrays import Doubles, Floats, Integers
from hypee.limits import LONGEST_SCORED_SECONDS, too_long
from hypee.model import Model

MOST_KEPT_NUMBERS = 1 << 26
NAN = np.float32("nan").tobytes()

# Takes the exit (from 1), the scores, the embedding, its norm and its radius.
HopListener = Callable[[int, Floats, Floats, float, float], None]


def all_of(listeners: list[HopListener]) -> HopListener | None:
    def tell_each(*answer: Any) -> None:
        for listener in listeners:
            listener(*answer)

    return tell_each if listeners else None


class Trace(NamedTuple):
    """One row per hop or, where a tile has several steps, per step."""

    exits: Integers  # from 1
    scores: Floats  # [hops, classes]
    norms: Doubles
    radii: Doubles

    @property
    def predicted(self) -> Integers:
        classes: Integers = self.scores.argmax(axis=1)
        return classes


def heard_spans(model: Model, hops: int, seconds: float) -> tuple[Doubles, Doubles]:
    """Where the audio that each hop heard starts and ends, in a stream of that many seconds."""
    core = model.core
    newest = np.arange(hops) * core.hop_seconds
    starts, ends = newest - (core.context - 1) * core.hop_seconds, newest + core.step_seconds
    if core.steps == 1:  # the last tile ends with the stream
        starts = np.minimum(starts, seconds - core.step_seconds)
    return np.maximum(starts, 0), np.minimum(ends, seconds)


class Recorder:
    """A hop listener that keeps what it hears. `name` is for the error if that is too much."""

    def __init__(
        self, model: Model, *, with_embeddings: bool = False, name: str = "a recording"
    ) -> None:
        self._model, self._name, core = model, name, model.core
        widths = (entry["head"]["dimension"] for entry in model.manifest["exits"])
        self._width = max(widths) if with_embeddings else 0
        most_hops = MOST_KEPT_NUMBERS // (core.classes + self._width)
        self.longest_seconds = min(LONGEST_SCORED_SECONDS, most_hops * core.hop_seconds)
        # A stream's last hops come after its end.
        self._most_hops = self.longest_seconds / core.hop_seconds + core.context * core.steps
        self._clear()

    def _clear(self) -> None:
        self._exits, self._norms, self._radii = array("q"), array("d"), array("d")
        self._scores, self._embeddings = bytearray(), bytearray()

    def __call__(
        self, exit: int, scores: Floats, embedding: Floats, norm: float, radius: float
    ) -> None:
        if len(self._exits) > self._most_hops:
            raise too_long(self._name, self.longest_seconds)
        self._exits.append(exit)
        self._norms.append(norm)
        self._radii.append(radius)
        self._scores += scores.tobytes()
        if self._width:
            self._embeddings += embedding.tobytes() + NAN * (self._width - len(embedding))

    def take(self) -> Trace:
        scores = np.frombuffer(self._scores, np.float32).reshape(-1, self._model.core.classes)
        exits = np.array(self._exits, np.intp)
        hops = Trace(exits, scores, np.array(self._norms), np.array(self._radii))
        self._clear()
        return hops

    def as_npz(self, seconds: float) -> bytes:
        embeddings = np.frombuffer(self._embeddings, np.float32).reshape(-1, self._width)
        model, hops = self._model, self.take()
        starts, ends = heard_spans(model, len(embeddings), seconds)
        file = io.BytesIO()
        np.savez(
            file,
            labels=[*model.labels, "background"][: model.core.classes],
            starts=starts,
            ends=ends,
            scores=hops.scores,
            exits=hops.exits,
            radii=hops.radii,
            embeddings=embeddings,
        )
        return file.getvalue()


def trace(model: Model, samples: Floats, exit: int | None = None) -> Trace:
    """For mono samples at the model's rate."""
    recorder = Recorder(model)
    detector = _core.Detector(model.core, model.new_runner(), exit=exit, on_hop=recorder)
    detector.push(samples)
    detector.flush()
    return recorder.take()
