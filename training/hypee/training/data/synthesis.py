"""Synthetic clips: alarms to learn, and everyday sounds to ignore.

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
from hypee.training.data import alarms, signals
from hypee.training.data.backgrounds import coloured_noise, wander
from hypee.training.data.clip_cache import cached
from hypee.training.data.effects import Random

COUNTS = (100, 15, 15)  # of each kind, by split
SECONDS = 3
FORMANTS = ((300, 850), (900, 2300), (2300, 3200), (3300, 4200))  # ranges, in Hz
DISTRACTORS = ("syllables", "notes", "knocks", "rustle")


def _resonate(sound: Doubles, pitch: float, width: float, rate: int) -> Doubles:
    pitch = min(pitch, 0.45 * rate)
    ringing: Doubles = signal.lfilter(*signal.iirpeak(pitch, max(pitch / width, 1), rate), sound)
    return ringing


def _syllable(time: Doubles, pitch: float, rate: int, rng: Random) -> Doubles:
    if rng.random() < 0.25:
        hiss = _resonate(rng.standard_normal(len(time)), rng.uniform(2500, 7000), 2000, rate)
        return 0.02 * hiss * np.hanning(len(time))
    cycles = np.cumsum(pitch * np.exp(0.1 * wander(time, 8, rng))) / rate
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


def _rustle(rate: int, rng: Random) -> Doubles:
    """Or something passing by."""
    time = np.arange(SECONDS * rate) / rate
    swell: Doubles = np.exp(rng.uniform(0.3, 2) * wander(time, 10 ** rng.uniform(0, 1.8), rng))
    return coloured_noise(len(time), rate, rng) * swell


def _beeps(rate: int, rng: Random) -> Doubles:
    """An appliance's few beeps, below a smoke alarm's pitch or too short for one."""
    pitch = 400 * 2 ** rng.uniform(0, 3.5)
    seconds = rng.uniform(0.03, 0.9 if pitch < 2500 else 0.15)
    time = np.arange(round(seconds * rate)) / rate
    orders = np.arange(1, min(float(rng.integers(2, 8)), rate / 2 / pitch))
    beep = orders ** -rng.uniform(1, 4) @ np.sin(2 * np.pi * pitch * np.outer(orders, time))
    pause = np.zeros(round(rng.uniform(0.3, 1.2) * rate))
    return np.tile(np.r_[beep * signal.windows.tukey(len(time), 0.05), pause], rng.integers(1, 4))


KINDS: dict[str, Callable[[int, Random], Doubles]] = {
    "syllables": partial(_series, _syllable, 0.3),
    "notes": partial(_series, _note, 0.9),
    "knocks": partial(_series, _knock, 0.4),
    "rustle": _rustle,
    "beeps": _beeps,
    "smoke_alarm": alarms.smoke_alarm,
    "fire_horn": alarms.fire_horn,
    "fire_sounder": alarms.fire_sounder,
    "fire_bell": alarms.fire_bell,
    "siren": alarms.siren,
    "doorbell": alarms.doorbell,
    "door_ringer": alarms.door_ringer,
    "telephone": signals.telephone,
    "ringtone": signals.ringtone,
    "appliance_beep": signals.appliance_beep,
}


def synthetic_files(kind: str, split: str, rate: int, cache: Path) -> list[Path]:
    """No two splits share one."""

    def make(seed: list[int]) -> list[Floats]:
        return [
            trimmed(KINDS[kind](rate, np.random.default_rng(seed)).astype(np.float32), rate, 45)
        ]

    place = SPLITS.index(split)
    seeds = ([*kind.encode(), place, index] for index in range(COUNTS[place]))
    return [cached(("synthetic", rate, seed), partial(make, seed), cache) for seed in seeds]
