"""Synthetic everyday sounds to ignore.

A model that only ever heard its labels and steady noise names every other sound after one of them.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

from hypee.arrays import Doubles, Floats
from hypee.datasets.splits import SPLITS
from hypee.levels import trimmed
from hypee.training.data.backgrounds import coloured_noise
from hypee.training.data.clip_cache import cached
from hypee.training.data.effects import Random

COUNTS = (400, 60, 60)  # by split
SECONDS = 3
FORMANTS = ((300, 850), (900, 2300), (2300, 3200), (3300, 4200))  # ranges, in Hz


def _wander(time: Doubles, per_second: float, rng: Random) -> Doubles:
    knots = rng.standard_normal(round(per_second * time[-1]) + 2)
    curve: Doubles = np.interp(time, np.linspace(0, time[-1], len(knots)), knots)
    return curve


def _resonate(sound: Doubles, pitch: float, width: float, rate: int) -> Doubles:
    pitch = min(pitch, 0.45 * rate)
    ringing: Doubles = signal.lfilter(*signal.iirpeak(pitch, max(pitch / width, 1), rate), sound)
    return ringing


def _syllable(time: Doubles, pitch: float, rate: int, rng: Random) -> Doubles:
    if rng.random() < 0.25:
        hiss = _resonate(rng.standard_normal(len(time)), rng.uniform(2500, 7000), 2000, rate)
        return 0.02 * hiss * np.hanning(len(time))
    cycles = np.cumsum(pitch * np.exp(0.1 * _wander(time, 8, rng))) / rate
    pulses, fade = np.diff(np.floor(cycles), prepend=0), time / time[-1]
    vowels = [
        sum(
            _resonate(pulses, rng.uniform(*span), 110, rate) / 2**i
            for i, span in enumerate(FORMANTS)
        )
        for _ in range(2)
    ]
    glide: Doubles = (vowels[0] * fade + vowels[1] * (1 - fade)) * signal.windows.tukey(len(time))
    return glide


def _note(time: Doubles, pitch: float, rate: int, rng: Random) -> Doubles:
    pitches = pitch * 2 ** (rng.integers(-12, 19, rng.integers(1, 4)) / 12)
    partials = np.outer(pitches, np.arange(1, rng.integers(2, 10)))
    strengths = (partials / partials[:, :1]) ** -rng.uniform(0.5, 2) * (partials < rate / 2)
    tone = strengths.ravel() @ np.sin(2 * np.pi * np.outer(partials.ravel(), time))
    note: Doubles = tone * np.exp(-rng.uniform(0, 6) * time) * signal.windows.tukey(len(time), 0.05)
    return note


def _knock(time: Doubles, pitch: float, rate: int, rng: Random) -> Doubles:
    strike = rng.standard_normal(len(time)) * np.exp(-time / 10 ** rng.uniform(-3, -1.3))
    modes = pitch * 2 ** rng.uniform(-1, 4, rng.integers(1, 6))
    return sum(
        (_resonate(strike, m, 10 ** rng.uniform(0.7, 3), rate) for m in modes), 0.01 * strike
    )


def _series(
    piece: Callable[[Doubles, float, int, Random], Doubles], longest: float, rate: int, rng: Random
) -> Doubles:
    track, start = np.zeros((SECONDS + 2) * rate), 0.0
    pitch, pause = 90 * 2 ** rng.uniform(0, 1.7), 10 ** rng.uniform(-2, 0)
    while start < SECONDS:
        time = np.arange(round(rng.uniform(0.3, 1) * longest * rate)) / rate
        sound = piece(time, pitch, rate, rng) * rng.lognormal(0, 0.4)
        track[round(start * rate) :][: len(sound)] += sound
        start += time[-1] * rng.uniform(0.5, 1) + rng.exponential(pause)
    return track


def _distractor(rate: int, seed: list[int]) -> list[Floats]:
    rng = np.random.default_rng(seed)
    kind = rng.integers(4)
    if kind < 3:
        sound = _series((_syllable, _note, _knock)[kind], (0.3, 0.9, 0.4)[kind], rate, rng)
    else:  # a rustle, or something passing by
        time = np.arange(SECONDS * rate) / rate
        swell = np.exp(rng.uniform(0.3, 2) * _wander(time, 10 ** rng.uniform(0, 1.8), rng))
        sound = coloured_noise(len(time), rate, rng).astype(np.float64) * swell
    return [trimmed(sound.astype(np.float32), rate, 45)]


def distractor_files(split: str, rate: int, cache: Path) -> list[Path]:
    """No two splits share one."""
    place = SPLITS.index(split)
    seeds = ([place, index] for index in range(COUNTS[place]))
    return [cached(("distractor", rate, s), partial(_distractor, rate, s), cache) for s in seeds]
