"""Parts of synthetic sounds that ring, beep or buzz."""

import numpy as np
from scipy import signal

from hypee.arrays import Doubles
from hypee.training.data.effects import Random, random_response

SECONDS = 5
BAR_PARTIALS = np.array([1, 2.756, 5.404, 8.933])  # of a struck bar with free ends


def clock(rate: int) -> Doubles:
    """The time of each of a clip's samples."""
    return np.arange(SECONDS * rate) / rate


def keyed(time: Doubles, pattern: Doubles, rate: int, rng: Random) -> Doubles:
    """An envelope that repeats `pattern`, which is seconds on and off in turn."""
    edges = np.cumsum(pattern)
    is_on = edges.searchsorted(time % edges[-1], "right") % 2 == 0
    inertia = np.exp(-1 / (rng.uniform(0.001, 0.015) * rate))
    envelope: Doubles = signal.lfilter([1 - inertia], [1, -inertia], is_on)
    return envelope


def harmonics(pitches: Doubles, strengths: Doubles, rate: int) -> Doubles:
    """`pitches` is by sample."""
    orders = np.arange(1, len(strengths) + 1)
    phases = (np.cumsum(pitches) / rate % 1).astype(np.float32)
    waves = np.sin(np.outer(2 * np.pi * orders.astype(np.float32), phases))
    tone: Doubles = strengths @ (waves * (np.outer(orders, pitches) < rate / 2))
    return tone


def electronic_timbre(rng: Random) -> Doubles:
    """The harmonics of anything from a pure tone to a square or a saw."""
    orders = np.arange(1.0, 17)
    strengths = orders ** -rng.uniform(0.6, 3.5) * rng.lognormal(0, 0.5, len(orders))
    strengths[1::2] *= rng.choice([1, 0.3, 0.03])
    return strengths


def coloured(sound: Doubles, rate: int, depth: float, rng: Random) -> Doubles:
    """Through the resonances of a housing, some `depth` dB high."""
    frequencies = np.fft.rfftfreq(len(sound), 1 / rate).astype(np.float32)
    return np.fft.irfft(np.fft.rfft(sound) * random_response(frequencies, depth, 30, rng))


def ringing(strikes: Doubles, pitch: float, rate: int, rng: Random) -> Doubles:
    """A gong, struck at each of the impulses."""
    time = clock(rate)[: 2 * rate]
    partials = pitch * np.cumprod([1, *(1 + rng.uniform(0.6, 1.7, 8) / np.arange(1, 9) ** 0.9)])
    strengths = rng.lognormal(0, 0.8, len(partials)) * (partials < rate / 2)
    decays = rng.uniform(1.5, 6) * (partials / pitch) ** 0.5
    modes = np.sin(2 * np.pi * np.outer(partials, time)) * np.exp(-np.outer(decays, time))
    clack = rng.standard_normal(len(time)) * np.exp(-time / 0.006) * 10 ** rng.uniform(-0.7, 0.7)
    rung: Doubles = signal.fftconvolve(strikes, strengths @ modes + clack)[: len(strikes)]
    return rung


def hammer(envelope: Doubles, per_second: float, rate: int, rng: Random) -> Doubles:
    """The impulses of an electric bell, while the envelope is on."""
    times = np.cumsum(rng.normal(1, 0.04, round(SECONDS * per_second))) * rate / per_second
    places = times[times < len(envelope)].astype(int)
    strikes = np.zeros(len(envelope))
    strikes[places] = envelope[places] * rng.lognormal(0, 0.25, len(places))
    return strikes
