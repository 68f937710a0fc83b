"""What lies between a sound and its samples: speed, rooms, microphones and faults."""

import numpy as np
import soxr
from scipy import fft, signal

from hypee.arrays import Floats
from hypee.levels import gain

Random = np.random.Generator

LONGEST_REVERB_SECONDS = 0.6


def change_speed(sound: Floats, factor: float) -> Floats:
    """Faster and higher for a factor above 1."""
    changed: Floats = soxr.resample(sound, factor, 1, quality="QQ")
    return changed if len(changed) else sound


def fade_edges(sound: Floats, rate: int, attack: float, release: float) -> Floats:
    """Without it, a cut would add a click that belongs to no class. Times are in seconds."""
    faded = sound.copy()
    for edge, seconds in ((faded, attack), (faded[::-1], release)):
        length = min(round(seconds * rate), len(faded) // 2)
        edge[:length] *= np.linspace(0, 1, length, dtype=np.float32)
    return faded


def reverberate(sound: Floats, response: Floats, rate: int) -> Floats:
    wet = signal.fftconvolve(sound, response[: round(LONGEST_REVERB_SECONDS * rate)])
    as_loud: Floats = wet * np.float32(np.sqrt(sound.dot(sound) / (wet.dot(wet) + 1e-12)))
    return as_loud


def random_response(frequencies: Floats, depth: float, knots: int, rng: Random) -> Floats:
    """Gains along a smooth random curve that strays some `depth` dB from flat."""
    octaves = np.log2(frequencies + 60)
    positions = np.linspace(octaves[0], octaves[-1], knots)
    decibels = np.interp(octaves, positions, rng.normal(0, depth, knots))
    gains: Floats = np.exp(decibels * (np.log(10) / 20), dtype=np.float32)
    return gains


def microphone(mixture: Floats, rate: int, band_limit: float, rng: Random) -> Floats:
    """An uneven response, sometimes with the bass of a small capsule or a telephone's band."""
    size = fft.next_fast_len(len(mixture) + rate // 32, real=True)
    frequencies = fft.rfftfreq(size, 1 / rate).astype(np.float32)
    response = random_response(frequencies, rng.uniform(0, 5), int(rng.integers(3, 10)), rng)
    if rng.random() < 0.25:
        response *= frequencies**2 / (frequencies**2 + np.float32(rng.uniform(60, 400) ** 2))
    if rng.random() < band_limit:
        # Band-limiting every class keeps a missing top octave from naming one of them.
        cutoff = rate * (rng.uniform(0.21, 0.25) if rng.random() < 0.6 else rng.uniform(0.25, 0.5))
        response *= np.clip((cutoff - frequencies) / (0.01 * rate), 0, 1).astype(np.float32)
    # Mirroring the ends keeps the filter from ringing at the edges.
    margin = (size - len(mixture)) // 2
    padded = np.pad(mixture, (margin, size - len(mixture) - margin), mode="reflect")
    filtered: Floats = fft.irfft(fft.rfft(padded) * response, size)
    return filtered[margin : margin + len(mixture)]


def overload(mixture: Floats, rng: Random) -> Floats:
    limit = np.abs(mixture).max() * gain(-rng.uniform(2, 20))
    clipped: Floats = np.clip(mixture, -limit, limit)
    return clipped
