"""Backgrounds, recorded and synthetic, each at an RMS of 1."""

from typing import Protocol

import numpy as np
from scipy import fft

from hypee.arrays import Doubles, Floats
from hypee.levels import at_unit_rms, gain
from hypee.training.data.effects import Random, change_speed, random_response
from hypee.training.data.pools import Pool

# Below this level, in dB against full scale, a drone is part of the room whatever makes it. A few
# recorded backgrounds cannot teach that: every unfamiliar one would be named an engine or rain.
FAINT_LEVEL = -40


class Recorded(Protocol):
    """The recordings that backgrounds are drawn from."""

    rate: int
    backgrounds: Pool
    distant: Pool


def looped(recording: Floats, length: int, rng: Random) -> Floats:
    """An excerpt. One that is too short goes back and forth, which leaves no seam."""
    if len(recording) < length:
        cycle = np.concatenate([recording, recording[::-1]])
        recording = np.tile(cycle, length // len(cycle) + 2)
    start = rng.integers(len(recording) - length + 1)
    return recording[start : start + length]


def wander(time: Doubles, per_second: float, rng: Random) -> Doubles:
    """A random curve about 0, with that many turns."""
    knots = rng.standard_normal(round(per_second * time[-1]) + 2)
    curve: Doubles = np.interp(time, np.linspace(0, time[-1], len(knots)), knots)
    return curve


def coloured_noise(length: int, rate: int, rng: Random) -> Floats:
    """From white to brown, with the resonances of a duct or a room."""
    size = fft.next_fast_len(length, real=True)
    frequencies = fft.rfftfreq(size, 1 / rate).astype(np.float32)
    slope = (frequencies + np.float32(rng.uniform(20, 400))) ** np.float32(-rng.uniform(0, 1.3))
    shape = slope * random_response(frequencies, rng.uniform(0, 6), int(rng.integers(4, 30)), rng)
    spectrum = rng.standard_normal(2 * len(frequencies), dtype=np.float32).view(np.complex64)
    return at_unit_rms(fft.irfft(spectrum * shape, size)[:length])


def hum(length: int, rate: int, rng: Random) -> Floats:
    """Mains hum or a motor: anything from a pure tone to a buzz."""
    pitch = rng.choice([50, 60, 100, 120, rng.uniform(30, 200)]) * rng.uniform(0.995, 1.005)
    harmonics = np.arange(1, 2 ** rng.uniform(0.1, 6)).astype(int)
    harmonics = harmonics[:: rng.choice([1, 2])]
    harmonics = harmonics[harmonics * pitch < rate / 2]
    strengths = harmonics ** -rng.uniform(0.3, 2) * rng.lognormal(0, 0.6, len(harmonics))
    size = fft.next_fast_len(max(length, 2 * rate), real=True)
    spectrum = np.zeros(size // 2 + 1, np.complex64)
    bins = np.minimum(harmonics * round(pitch * size / rate), size // 2)
    spectrum[bins] = strengths * np.exp(2j * np.pi * rng.random(len(harmonics)))
    return at_unit_rms(fft.irfft(spectrum, size)[:length])


def synthetic_background(length: int, rate: int, rng: Random) -> Floats:
    kind = rng.random()
    if kind < 0.5:
        return coloured_noise(length, rate, rng)
    if kind < 0.6:
        return hum(length, rate, rng)
    noise = coloured_noise(length, rate, rng) * gain(rng.uniform(-40, 15))
    return at_unit_rms(hum(length, rate, rng) + noise)


def recorded_background(pool: Pool, length: int, rng: Random) -> Floats:
    speed = 1.5 ** rng.uniform(-1, 1) if rng.random() < 0.6 else 1.0
    needed = int(length * speed) + 16
    excerpt = looped(pool.sound(rng, needed), needed, rng)
    return at_unit_rms((excerpt if speed == 1 else change_speed(excerpt, speed))[:length])


def background(library: Recorded, length: int, level: float, rng: Random) -> Floats:
    """One that suits being played at `level` dB against full scale."""

    def layer() -> Floats:
        if level < FAINT_LEVEL and library.distant and rng.random() < 0.55:
            return recorded_background(library.distant, length, rng)
        if library.backgrounds and rng.random() < 0.75:
            return recorded_background(library.backgrounds, length, rng)
        return synthetic_background(length, library.rate, rng)

    noise = layer()
    if rng.random() < 0.25:
        noise = noise + layer() * gain(rng.uniform(-15, 0))
    if level < FAINT_LEVEL and rng.random() < 0.2:  # draughts, or a microphone's gain control
        curve = wander(np.arange(length) / library.rate, 10 ** rng.uniform(0, 1), rng)
        noise = noise * np.exp(rng.uniform(0.1, 0.5) * curve, dtype=np.float32)
    return at_unit_rms(noise)
