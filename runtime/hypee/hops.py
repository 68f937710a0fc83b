"""What the cascade answered at each hop, before the decoder made events of it."""

import io
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hypee import _core
from hypee.arrays import Doubles, Floats, Integers
from hypee.model import Model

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
    """A hop listener that keeps what it hears."""

    def __init__(self, model: Model, *, with_embeddings: bool = False) -> None:
        self._model, self._with_embeddings = model, with_embeddings
        self._hops: list[tuple[int, Floats, float, float]] = []
        self._embeddings: list[Floats] = []

    def __call__(
        self, exit: int, scores: Floats, embedding: Floats, norm: float, radius: float
    ) -> None:
        self._hops.append((exit, scores, norm, radius))
        if self._with_embeddings:
            self._embeddings.append(embedding)

    def take(self) -> Trace:
        hops, self._hops = self._hops, []
        exits, scores, norms, radii = zip(*hops, strict=True) if hops else ([], [], [], [])
        by_class = np.array(scores, np.float32).reshape(-1, self._model.core.classes)
        return Trace(np.array(exits, np.intp), by_class, np.array(norms), np.array(radii))

    def as_npz(self, seconds: float) -> bytes:
        model, hops = self._model, self.take()
        widest = max(entry["head"]["dimension"] for entry in model.manifest["exits"])
        embeddings = np.full((len(self._embeddings), widest), np.nan, np.float32)
        for row, embedding in zip(embeddings, self._embeddings, strict=True):
            row[: len(embedding)] = embedding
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
