"""The labels of a whole clip."""

import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hypee.arrays import Doubles, Floats
from hypee.detector import ModelSource, as_model, run_through
from hypee.errors import HypeeError
from hypee.model import Model
from hypee.sources.selection import selected


@dataclass(frozen=True)
class Tag:
    label: str
    score: float  # 0 to 1
    exit: int  # the one that gave the label its best score, from 1


class ClipScores:
    """A hop listener that pools a clip's hops as they come.

    A single-label tagger must name every hop, so its hops vote. Any other model may hear a sound in
    one part of the clip alone, so a label gets its best mean over a context's worth of hops.
    """

    def __init__(self, model: Model) -> None:
        labels, core = len(model.labels), model.core
        self._labels, self._votes = model.labels, core.is_softmax and core.classes == labels
        self._hops, self._sums = 0, np.zeros(labels)
        self._recent, self._best_means = np.zeros((core.context, labels)), np.zeros(labels)
        self._peaks, self._exits = np.full(labels, -1.0), np.zeros(labels, int)

    def __call__(self, exit: int, scores: Floats, *_: object) -> None:
        scores = scores[: len(self._labels)]
        self._recent[self._hops % len(self._recent)] = scores
        self._hops += 1
        self._sums += scores
        np.maximum(self._best_means, self._recent.mean(0), out=self._best_means)
        self._exits[scores > self._peaks] = exit
        np.maximum(self._peaks, scores, out=self._peaks)

    @property
    def scores(self) -> Doubles:
        return self._sums / max(self._hops, 1) if self._votes else self._best_means

    def top(self, count: int) -> list[Tag]:
        """Empty for a clip too short to hold one frame."""
        scores = self.scores
        order = np.argsort(-scores, kind="stable")[: count if self._hops else 0]
        return [Tag(self._labels[i], float(scores[i]), int(self._exits[i])) for i in order]


def tag(
    audio: str | os.PathLike[str] | ArrayLike,
    sample_rate: int | None = None,
    *,
    top: int = 5,
    model: ModelSource = None,
    trigger: str | None = None,
    exit: int | None = None,
    gate: bool = True,
    track: int | None = None,
    channel: int | None = None,
) -> list[Tag]:
    """The `top` labels of a clip, the best first. The other arguments are as for `detect`."""
    if top < 1:
        raise HypeeError(f"top must be at least 1, not {top}")
    model = as_model(model, enrolled=False)
    clip = ClipScores(model)
    run_through(
        audio,
        sample_rate,
        selected(track, channel),
        model=model,
        trigger=trigger,
        exit=exit,
        gate=gate,
        on_hop=clip,
    )
    return clip.top(top)
