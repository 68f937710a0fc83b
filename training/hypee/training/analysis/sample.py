"""One point at each exit for each labelled sound."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from hypee import _core
from hypee.arrays import Floats, Integers, Mask
from hypee.datasets.entries import Entry
from hypee.errors import HypeeError
from hypee.hops import heard_spans
from hypee.model import Model
from hypee.observing import Recording, recordings_of
from hypee.training import lorentz

FEWEST_SOUNDS, MOST_SOUNDS = 12, 1000


class Sample(NamedTuple):
    exits: list[int]  # from 1: those whose space is that of the first
    points: Tensor  # [exits, sounds, dimension], in float64
    curvature: float | None  # None for linear heads
    truth: Integers
    is_right: Mask  # [exits, sounds]
    is_query: Mask  # the others are references, and come from other recordings where they can
    labels: list[str]
    families: list[str]  # by label: its highest group, or itself

    @property
    def tangents(self) -> Tensor:
        return lorentz.log_map(self.points, self.curvature) if self.curvature else self.points

    @property
    def sound_families(self) -> np.ndarray:
        return np.array(self.families)[self.truth]


class _Heard(NamedTuple):
    label: int
    source: str
    points: list[Floats]
    predicted: list[int]


def _sounds_in(
    model: Model, recording: Recording, source: str, exits: list[int]
) -> Iterator[_Heard]:
    """Each by the hop in which the deepest exit hears the most of any label, right or wrong."""
    answers: list[list[Any]] = [[] for _ in exits]
    detectors = [
        _core.Detector(
            model.core, model.new_runner(), exit=exit, on_hop=lambda *a, to=kept: to.append(a[1:3])
        )
        for exit, kept in zip(exits, answers, strict=True)
    ]
    samples = 0
    for block in recording.blocks:
        samples += len(block)
        for detector in detectors:
            detector.push(block)
    for detector in detectors:
        detector.flush()
    starts, ends = heard_spans(model, len(answers[0]), samples / model.sample_rate)
    strengths = np.array([scores[: len(model.labels)].max() for scores, _ in answers[-1]])
    for event in recording.events:
        if len(hops := np.flatnonzero((starts < event.end) & (event.start < ends))):
            scores, points = zip(
                *(kept[hops[strengths[hops].argmax()]] for kept in answers), strict=True
            )
            yield _Heard(event.label, source, list(points), [int(s.argmax()) for s in scores])


def sample_of(model: Model, entries: list[Entry]) -> Sample:
    heads = [entry["head"] for entry in model.manifest["exits"]]
    spaces = [(head["dimension"], head.get("curvature")) for head in heads]
    exits = [number for number, space in enumerate(spaces, start=1) if space == spaces[0]]
    rng, heard = np.random.default_rng(0), list[_Heard]()
    entries = [entries[i] for i in rng.permutation(len(entries)) if entries[i].marks]
    progress = tqdm(entries, "listening", unit="file", disable=None, leave=False)
    for entry, recording in zip(progress, recordings_of(entries, model), strict=True):
        heard += _sounds_in(model, recording, entry.group, exits)
        if len(heard) >= MOST_SOUNDS:
            break
    if len(heard := heard[:MOST_SOUNDS]) < FEWEST_SOUNDS:
        raise HypeeError(
            f"the page needs {FEWEST_SOUNDS} labelled sounds or more, not {len(heard)}"
        )
    truth = np.array([sound.label for sound in heard])
    sources = np.unique([sound.source for sound in heard], return_inverse=True)[1]
    if sources.max() < 3:  # one long recording, or a few
        sources = np.arange(len(heard))
    return Sample(
        exits,
        torch.from_numpy(np.array([sound.points for sound in heard], float)).transpose(0, 1),
        spaces[0][1],
        truth,
        truth == np.array([sound.predicted for sound in heard]).T,
        rng.permutation(sources.max() + 1)[sources] % 3 == 0,
        model.labels,
        [[label, *model.tree.ancestors(label)][-1] for label in model.labels],
    )
