"""Smoke alarms, the fire alarms of buildings, and doorbells, from their standard patterns."""

import numpy as np

from hypee.arrays import Doubles
from hypee.training.data import tones
from hypee.training.data.effects import Random

# Seconds on and off in turn. T3 (ISO 8201) is for fire, and T4 (UL 2034) for carbon monoxide.
T3 = (0.5, 0.5, 0.5, 0.5, 0.5, 1.5)
T4 = (0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 5.0)
PIEZO_PITCH, LOW_SOUNDER_PITCH = (2850, 3500), 520.0
WESTMINSTER = (4, 0, 2, -5, -5, 2, 4, 0)  # semitones


def smoke_alarm(rate: int, rng: Random) -> Doubles:
    time, kind = tones.clock(rate), rng.random()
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
    tone = tones.harmonics(pitch * (1 + sweep + tremor), strengths, rate)
    rattle = rng.standard_normal(len(time)) * 10 ** rng.uniform(-3.5, -1.5)
    return (tone + rattle) * tones.keyed(time, pattern, rate, rng)


def _fire_pattern(rate: int, steady_share: float, rng: Random) -> Doubles:
    """T3, an even march time, or no pause at all."""
    kind = rng.random()
    pattern = np.array(T3) if kind > 0.55 else np.ones(2) / rng.uniform(1.6, 4.5)
    pattern = np.array([tones.SECONDS, 1.0]) if kind < steady_share else pattern
    return tones.keyed(tones.clock(rate), pattern * rng.uniform(0.9, 1.15), rate, rng)


def fire_horn(rate: int, rng: Random) -> Doubles:
    """A harsh buzz through a resonator that is loudest near 3 kHz, often overloading the phone."""
    time, pitch = tones.clock(rate), 55 * 2 ** rng.uniform(0, 2.9)
    cycles = np.cumsum(pitch * (1 + rng.normal(0, 10 ** rng.uniform(-2, -0.2), len(time)))) / rate
    pulses = np.diff(np.floor(cycles), prepend=0)
    source = pulses + rng.standard_normal(len(time)) * pulses.std() * 10 ** rng.uniform(-2, -0.3)
    frequencies = np.fft.rfftfreq(len(time), 1 / rate) + 1
    octaves = np.log2(frequencies / np.clip(rng.normal(2900, 500), 1500, 0.45 * rate))
    resonance = (1 + (octaves / rng.uniform(0.08, 0.5)) ** 2) ** -rng.uniform(0.6, 1.3)
    buzz = tones.coloured(np.fft.irfft(np.fft.rfft(source) * resonance), rate, 4, rng)
    buzz = np.tanh(buzz / buzz.std() * 10 ** rng.uniform(-1, 0.4))
    horn: Doubles = buzz * _fire_pattern(rate, 0.25, rng)
    return horn


def fire_sounder(rate: int, rng: Random) -> Doubles:
    """The tones of EN 54-3 sounders, but for the slow whoop: two seconds of it are a siren's."""
    time, kind = tones.clock(rate), rng.random()
    envelope = np.ones(len(time))
    if kind < 0.1:  # Germany's falling saw
        pitches = 1200 - 700 * (time * rng.uniform(0.9, 1.1) % 1)
    elif kind < 0.4:  # a quick, narrow sweep
        low = rng.choice([800, 2400]) * rng.uniform(0.92, 1.15)
        pitches = low * (1 + 0.21 * (time * rng.choice([1, 3, 7, 9, 50]) % 1))
    elif kind < 0.67:  # two tones by turns, faster than a vehicle's
        turns = (time * rng.uniform(3.6, 8)).astype(int) % 2
        pitches = rng.choice([640, 800, 2400]) * rng.uniform(0.92, 1.1) * (1 + 0.21 * turns)
    else:  # one low tone, which wakes sleepers best
        pitches = np.full(len(time), rng.choice([520, 520, 660, 970]) * rng.uniform(0.95, 1.05))
        envelope = _fire_pattern(rate, 0, rng)
    strengths = tones.electronic_timbre(rng) ** 0.5
    return tones.coloured(tones.harmonics(pitches, strengths, rate), rate, 6, rng) * envelope


def siren(rate: int, rng: Random) -> Doubles:
    """A vehicle's wail or yelp, without which any clean sweep would pass for a fire sounder."""
    period = rng.uniform(2, 7) if rng.random() < 0.75 else rng.uniform(0.2, 0.4)
    turns = (tones.clock(rate) / period + rng.random()) % 1
    rise = rng.uniform(0.3, 0.6)
    heights = (1 - np.cos(np.pi * np.interp(turns, [0, rise, 1], [0, 1, 2]))) / 2
    pitches = rng.uniform(450, 800) * (1 + rng.uniform(0.8, 1.6) * heights ** rng.uniform(0.6, 1.2))
    strengths = tones.electronic_timbre(rng) ** rng.uniform(0.5, 1.5)
    return tones.coloured(tones.harmonics(pitches, strengths, rate), rate, 6, rng)


def fire_bell(rate: int, rng: Random) -> Doubles:
    """A large gong, lower than an alarm clock's, and without a telephone's pauses."""
    strikes = tones.hammer(np.ones(tones.SECONDS * rate), rng.uniform(12, 60), rate, rng)
    return tones.ringing(strikes, rng.uniform(450, 1100), rate, rng)


def door_ringer(rate: int, rng: Random) -> Doubles:
    """A small electric bell, rung for as long as a finger presses."""
    presses = np.array([rng.uniform(0.15, 1.2), rng.choice([rng.uniform(0.1, 0.4), 5]), 0.5, 5])
    envelope = tones.keyed(tones.clock(rate), presses, rate, rng)
    strikes = tones.hammer(envelope, rng.uniform(25, 60), rate, rng)
    return tones.ringing(strikes, rng.uniform(900, 2200), rate, rng)


def doorbell(rate: int, rng: Random) -> Doubles:
    """Struck bars, or a chip that imitates them."""
    third = -rng.choice([3, 4, 4, 5]) + rng.normal(0, 0.2)
    tunes = [(0, third), (0, third, 0, third), (0, third, -7), (0,), WESTMINSTER]
    tune = tunes[rng.choice(len(tunes), p=[0.62, 0.15, 0.08, 0.05, 0.1])]
    pitch, beat, decay = 520 * 2 ** rng.uniform(0, 1.1), rng.uniform(0.22, 0.9), rng.uniform(1, 4.5)
    is_struck = rng.random() < 0.65
    partials = tones.BAR_PARTIALS if is_struck else np.arange(1.0, 10, rng.integers(1, 3))
    strengths = partials ** -rng.uniform(0.3, 2) * rng.lognormal(0, 0.7, len(partials))
    decays = decay * partials ** (rng.uniform(0.3, 1) * is_struck)
    thud = is_struck * 10 ** rng.uniform(-2, -0.2)
    track = np.zeros(tones.SECONDS * rate)
    for index, semitones in enumerate(tune):
        start = round(index * beat * rate)
        time = np.arange(len(track) - start) / rate
        pitches = pitch * 2 ** (semitones / 12) * partials * rng.normal(1, 0.01 * is_struck)
        modes = np.sin(2 * np.pi * np.outer(pitches, time)) * np.exp(-np.outer(decays, time))
        note = (strengths * (pitches < rate / 2)) @ modes
        note += thud * rng.standard_normal(len(time)) * np.exp(-time / 0.008)
        track[start:] = track[start:] * is_struck + note * rng.lognormal(0, 0.25)
    return track
