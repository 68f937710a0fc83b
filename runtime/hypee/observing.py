"""What each exit and each trigger makes of every hop of some recordings."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hypee import _core
from hypee.arrays import Floats, Integers
from hypee.audio import read_blocks, read_mono
from hypee.datasets.entries import Entry, Mark, labels_of
from hypee.errors import HypeeError
from hypee.hops import Recorder, Trace
from hypee.levels import audible_part
from hypee.model import Model
from hypee.names import folded, name_key
from hypee.scoring import Span

TILES_PER_PUSH = 4


class Recording(NamedTuple):
    blocks: Iterable[Floats]  # mono, at the model's rate
    events: list[Span]
    name: str = "a recording"


def unknown_labels(entries: Iterable[Entry], model: Model) -> list[str]:
    known = set(map(folded, model.labels))
    return [label for label in labels_of(entries) if folded(label) not in known]


def _muted(blocks: Iterable[Floats], spans: list[Mark], rate: int) -> Iterator[Floats]:
    done, edges = 0, (np.array([span[1:] for span in spans]) * rate).astype(int)
    for block in map(np.copy, blocks):
        for start, end in (edges - done).clip(0, len(block))[edges[:, 1] > done]:
            block[start:end] = 0
        done += len(block)
        yield block


def recordings_of(entries: Iterable[Entry], model: Model) -> Iterator[Recording]:
    """A label with no times covers its clip's audible part. Those the model lacks are left out.

    A span whose label is a group is muted, as no report in it could be called right or wrong.
    """
    rate, known = model.sample_rate, {folded(label): i for i, label in enumerate(model.labels)}
    groups = set(map(name_key, model.groups))
    for entry in entries:
        blocks: Iterable[Floats] = read_blocks(entry.path, rate)
        marks = entry.marks
        if not entry.is_timed:
            samples = read_mono(entry.path, rate)
            blocks, part = [samples], audible_part(samples, rate)
            times = {"start": part.start / rate, "end": min(part.stop, len(samples)) / rate}
            marks = tuple(m if m.is_timed else m._replace(**times) for m in marks)
        if coarse := [mark for mark in marks if name_key(mark.label) in groups]:
            blocks = _muted(blocks, coarse, rate)
            marks = tuple(
                m
                for m in marks
                if not any(c.start <= (m.start + m.end) / 2 <= c.end for c in coarse)
            )
        events = [Span(known[key], *m[1:]) for m in marks if (key := folded(m.label)) in known]
        yield Recording(blocks, events, str(entry.path))


class SharedStages:
    """Lets several detectors hear one stream for the price of one.

    One that runs every stage leads. The others follow it push by push, and copy its results.
    """

    def __init__(self, model: Model) -> None:
        self._run = model.new_runner()
        self._kept = model.core.context + 2 * TILES_PER_PUSH
        self._results: list[OrderedDict[bytes, list[Floats]]]
        self._results = [OrderedDict() for _ in range(model.exit_count)]

    def lead(
        self, stage: int, inputs: Floats, activations: Floats | None, features: Floats
    ) -> None:
        self._run(stage, inputs, activations, features)
        results = self._results[stage]
        for row, key in enumerate(tile.tobytes() for tile in inputs):
            results[key] = [out[row].copy() for out in (features, activations) if out is not None]
            results.move_to_end(key)
        while len(results) > self._kept:
            results.popitem(last=False)

    def follow(
        self, stage: int, inputs: Floats, activations: Floats | None, features: Floats
    ) -> None:
        for row, tile in enumerate(inputs):
            features[row], *rest = self._results[stage][tile.tobytes()]
            if activations is not None:
                activations[row] = rest[0]


class Route(NamedTuple):
    """Where a forced exit or a trigger sent the hops."""

    exits: Integers  # from 0
    macs_saved: float
    gated_scores: Floats | None  # without the gate, the exits' own scores tell them


@dataclass(frozen=True)
class Observations:
    """The hops of all recordings, end to end."""

    by_exit: list[Trace]
    routes: dict[int | str, Route]  # by exit, from 1, and by trigger
    hop_counts: list[int]  # by recording, like the two below
    seconds: list[float]
    events: list[list[Span]]

    def scores_of(self, route: Route) -> Floats:
        return self.scores_at(route.exits) if route.gated_scores is None else route.gated_scores

    def scores_at(self, exits: Integers) -> Floats:
        scores = self.by_exit[-1].scores.copy()
        for index, early in enumerate(self.by_exit[:-1]):
            scores[exits == index] = early.scores[exits == index]
        return scores

    def slices(self) -> list[slice]:
        """Each recording's hops."""
        ends = np.cumsum(self.hop_counts)
        return [slice(end - count, end) for end, count in zip(ends, self.hop_counts, strict=True)]


def _play(recording: Recording, detectors: list[_core.Detector], push_size: int) -> int:
    samples = 0
    for block in recording.blocks:
        samples += len(block)
        for start in range(0, len(block), push_size):
            for detector in detectors:
                detector.push(block[start : start + push_size])
    for detector in detectors:
        detector.flush()
        detector.take_events()
    return samples


def observe(
    model: Model,
    recordings: Iterable[Recording],
    triggers: Sequence[str] = (),
    *,
    gate: bool = False,
) -> Observations:
    core, stages, last = model.core, SharedStages(model), model.exit_count
    recorders = {policy: Recorder(model) for policy in [*range(1, last + 1), *triggers]}
    detectors = {
        policy: _core.Detector(
            core,
            stages.lead if policy == last else stages.follow,
            exit=policy if isinstance(policy, int) else None,
            trigger=policy if isinstance(policy, str) else None,
            gate=gate,
            on_hop=recorder,
        )
        for policy, recorder in recorders.items()
    }
    in_turn = [detectors[policy] for policy in sorted(detectors, key=lambda p: p != last)]
    push_size = round(TILES_PER_PUSH * core.steps * core.hop_seconds * model.sample_rate)
    gated = triggers if gate and core.context > 1 else ()
    traces: dict[int | str, list[Trace]] = {policy: [] for policy in [*range(1, last + 1), *gated]}
    exits: dict[int | str, list[Integers]] = {policy: [] for policy in detectors}
    seconds, events = [], []
    for recording in recordings:
        seconds.append(_play(recording, in_turn, push_size) / model.sample_rate)
        events.append(recording.events)
        for policy, recorder in recorders.items():
            heard = recorder.take()
            if not len(heard.exits):
                raise HypeeError(f"{recording.name}: it is shorter than one frame")
            exits[policy].append(heard.exits - 1)
            if policy in traces:
                traces[policy].append(heard)
    whole = {
        p: Trace(*map(np.concatenate, zip(*parts, strict=True))) for p, parts in traces.items()
    }
    return Observations(
        [whole[exit] for exit in range(1, last + 1)],
        {
            p: Route(
                np.concatenate(exits[p]),
                detectors[p].macs_saved,
                whole[p].scores if p in gated else None,
            )
            for p in detectors
        },
        [len(of_recording) for of_recording in exits[last]],
        seconds,
        events,
    )
