"""Smoke alarms and doorbells, from their standard patterns."""

import numpy as np
from scipy import signal

from hypee.arrays import Doubles
from hypee.training.data.effects import Random

SECONDS = 5
# Seconds on and off in turn. T3 (ISO 8201) is for fire, and T4 (UL 2034) for carbon monoxide.
T3 = (0.5, 0.5, 0.5, 0.5, 0.5, 1.5)
T4 = (0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 5.0)
PIEZO_PITCH, LOW_SOUNDER_PITCH = (2850, 3500), 520.0
BAR_PARTIALS = np.array([1, 2.756, 5.404, 8.933])  # of a struck bar with free ends
WESTMINSTER = (4, 0, 2, -5, -5, 2, 4, 0)  # semitones


def _keyed(time: Doubles, pattern: Doubles, rate: int, rng: Random) -> Doubles:
    edges = np.cumsum(pattern)
    is_on = edges.searchsorted(time % edges[-1], "right") % 2 == 0
    inertia = np.exp(-1 / (rng.uniform(0.001, 0.015) * rate))
    envelope: Doubles = signal.lfilter([1 - inertia], [1, -inertia], is_on)
    return envelope


def _harmonics(pitches: Doubles, strengths: Doubles, rate: int) -> Doubles:
    orders = np.arange(1, len(strengths) + 1)
    audible = strengths * (orders * pitches.max() < rate / 2)
    tone: Doubles = audible @ np.sin(2 * np.pi * np.outer(orders, np.cumsum(pitches) / rate))
    return tone


def smoke_alarm(rate: int, rng: Random) -> Doubles:
    time, kind = np.arange(SECONDS * rate) / rate, rng.random()
    if kind < 0.5:
        pattern = np.array(T3) * rng.uniform(0.85, 1.15) + np.tile([1, -1], 3) * rng.normal(0, 0.05)
    elif kind < 0.62:
        pattern = np.array(T4) * rng.uniform(0.9, 1.1)
    else:  # the unbroken pulsing of older and European alarms
        share = rng.uniform(0.5, 0.9)
        pattern = np.array([share, 1 - share]) / rng.uniform(1.5, 7)
    if kind < 0.04:
        pitch, strengths = LOW_SOUNDER_PITCH, np.arange(1, 15) % 2 / np.arange(1, 15)
    else:
        pitch, strengths = rng.uniform(*PIEZO_PITCH), 10 ** -np.array([0, rng.uniform(0.5, 2.5)])
    sweep = rng.uniform(0.01, 0.12) * (rng.random() < 0.3) * (time / pattern[:2].sum() % 1 - 0.5)
    tremor = rng.uniform(0, 0.004) * np.sin(2 * np.pi * rng.uniform(3, 120) * time)
    tone = _harmonics(pitch * (1 + sweep + tremor), strengths, rate)
    rattle = rng.standard_normal(len(time)) * 10 ** rng.uniform(-3.5, -1.5)
    return (tone + rattle) * _keyed(time, pattern, rate, rng)


def doorbell(rate: int, rng: Random) -> Doubles:
    """Struck bars, or a chip that imitates them."""
    third = -rng.choice([3, 4, 4, 5]) + rng.normal(0, 0.2)
    tunes = [(0, third), (0, third, 0, third), (0, third, -7), (0,), WESTMINSTER]
    tune = tunes[rng.choice(len(tunes), p=[0.62, 0.15, 0.08, 0.05, 0.1])]
    pitch, beat, decay = 520 * 2 ** rng.uniform(0, 1.1), rng.uniform(0.22, 0.9), rng.uniform(1, 4.5)
    is_struck = rng.random() < 0.65
    partials = BAR_PARTIALS if is_struck else np.arange(1.0, 10, rng.integers(1, 3))
    strengths = partials ** -rng.uniform(0.3, 2) * rng.lognormal(0, 0.7, len(partials))
    decays = decay * partials ** (rng.uniform(0.3, 1) * is_struck)
    thud = is_struck * 10 ** rng.uniform(-2, -0.2)
    track = np.zeros(SECONDS * rate)
    for index, semitones in enumerate(tune):
        start = round(index * beat * rate)
        time = np.arange(len(track) - start) / rate
        pitches = pitch * 2 ** (semitones / 12) * partials * rng.normal(1, 0.01 * is_struck)
        modes = np.sin(2 * np.pi * np.outer(pitches, time)) * np.exp(-np.outer(decays, time))
        note = (strengths * (pitches < rate / 2)) @ modes
        note += thud * rng.standard_normal(len(time)) * np.exp(-time / 0.008)
        track[start:] = track[start:] * is_struck + note * rng.lognormal(0, 0.25)
    return track
