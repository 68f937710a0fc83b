"""Detectors that time themselves on audio that arrives as it would from a microphone."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from hypee import _core
from hypee.arrays import Floats
from hypee.detector import Detector, Event, detect
from hypee.model import Model

CHUNK_SECONDS = 0.02
# Detectors take turns, so that drift hits all alike; long ones, so that caches are warm.
TURN_SECONDS = 30
GATED = 0


class TimedDetector(Detector):
    def __init__(self, model: Model, **options: Any) -> None:
        self._run_stage = model.new_runner()
        super().__init__(model.sample_rate, model=model, **options)
        self.events: list[Event] = []
        self.cpu_seconds = self.wall_seconds = 0.0
        self.hop_seconds: list[float] = []
        self.hop_exits: list[int] = []  # from 1, or GATED
        self.stage_seconds, self.catch_up_seconds = [0.0] * model.exit_count, 0.0
        self.catch_up_tiles = [0] * model.exit_count

    def _connect(self, **options: Any) -> _core.Detector:
        return _core.Detector(self.model.core, self._timed_stage, timed=True, **options)

    def _timed_stage(
        self, stage: int, inputs: Floats, activations: Floats | None, features: Floats
    ) -> None:
        began = time.perf_counter()
        self._run_stage(stage, inputs, activations, features)
        # Live, a call brings the newest tile and those that the stage has to catch up on.
        per_tile = (time.perf_counter() - began) / len(inputs)
        self.stage_seconds[stage] += per_tile
        self.catch_up_seconds += per_tile * (len(inputs) - 1)
        self.catch_up_tiles[stage] += len(inputs) - 1

    @property
    def core(self) -> _core.Detector:
        return self._core

    def take_turn(self, hops: list[list[Floats]], is_last: bool) -> None:
        """`hops` holds each hop's chunks."""
        cpu_began, wall_began, counted = time.process_time(), time.perf_counter(), 0.0
        for chunks in hops:
            answers, repeats = self._core.answers, self._core.repeats
            began = time.perf_counter()
            for chunk in chunks:
                self.events += self.push(chunk)
            seconds = time.perf_counter() - began
            counted += seconds
            if answered := [i for i, n in enumerate(self._core.answers) if n > answers[i]]:
                self.hop_seconds.append(seconds)
                self.hop_exits.append(GATED if self._core.repeats > repeats else answered[-1] + 1)
        if is_last:  # it answers several hops at once, so it counts in the totals only
            began = time.perf_counter()
            self.events += self.flush()
            counted += time.perf_counter() - began
            if not self.hop_exits:  # the audio is shorter than a tile, and was answered as it ended
                self.hop_exits.append(max(i + 1 for i, n in enumerate(self._core.answers) if n))
                self.hop_seconds.append(counted)
        # The clock of CPU time is too slow to read for every hop.
        on_cpu = (time.process_time() - cpu_began) / (time.perf_counter() - wall_began)
        self.wall_seconds += counted
        self.cpu_seconds += counted * min(on_cpu, 1)


def _turns(blocks: Iterable[Floats], size: int) -> Iterator[tuple[Floats, bool]]:
    """Pieces of that size, and whether each is the last."""
    held, count = list[Floats](), 0
    for block in blocks:
        held.append(block)
        count += len(block)
        while count > size:
            joined = np.concatenate(held)
            yield joined[:size], False
            held, count = [joined[size:]], count - size
    yield np.concatenate(held), True


def run_every_stage(model: Model) -> None:
    """At each batch size."""
    tile = round(model.core.hop_seconds * model.core.steps * model.sample_rate)
    for tiles in range(1, model.core.context + 2):
        silence = np.zeros(tiles * tile, np.float32)
        detect(silence, model.sample_rate, model=model, exit=model.exit_count)


def race(model: Model, blocks: Iterable[Floats], detectors: Iterable[TimedDetector]) -> float:
    """Play the blocks to every detector. Returns the CPU time that reading them took."""
    hop = round(model.core.hop_seconds * model.core.steps * model.sample_rate)
    chunk, reading = round(CHUNK_SECONDS * model.sample_rate), 0.0
    # Whoever went first would otherwise pay for ONNX Runtime's first run of each batch size.
    run_every_stage(model)
    order, began = deque(detectors), time.process_time()
    for samples, is_last in _turns(blocks, max(1, TURN_SECONDS * model.sample_rate // hop) * hop):
        reading += time.process_time() - began
        parts = (samples[start : start + hop] for start in range(0, len(samples), hop))
        hops = [[part[i : i + chunk] for i in range(0, len(part), chunk)] for part in parts]
        for detector in order:
            detector.take_turn(hops, is_last)
        order.rotate()
        began = time.process_time()
    return reading
