"""How loud a signal is."""

import numpy as np

from hypee.arrays import Floats

LEVEL_SECONDS = 0.05
AUDIBLE_DECIBELS = 30  # below the loudest 50 ms; the rest of a clip is not part of its event


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def block_powers(signal: Floats, size: int) -> Floats:
    """The mean square of each block of `size` samples, the last one padded with silence."""
    blocks = np.pad(signal, (0, -len(signal) % size)).reshape(-1, size)
    powers: Floats = np.einsum("ij,ij->i", blocks, blocks) / np.float32(size)
    return powers


def at_unit_rms(signal: Floats) -> Floats:
    return signal / np.float32(np.sqrt(signal.dot(signal) / len(signal)) + 1e-12)


def audible_part(signal: Floats, rate: int, depth: float = AUDIBLE_DECIBELS) -> slice:
    """From the first to the last 50 ms that are within `depth` dB of the loudest."""
    size = round(LEVEL_SECONDS * rate)
    powers = block_powers(signal, size)
    audible = np.flatnonzero(powers >= powers.max() * gain(-depth) ** 2)
    return slice(int(audible[0]) * size, int(audible[-1] + 1) * size)


def trimmed(signal: Floats, rate: int, depth: float = AUDIBLE_DECIBELS) -> Floats:
    """The audible part, with its loudest 50 ms scaled to an RMS of 1."""
    loudest = block_powers(signal, round(LEVEL_SECONDS * rate)).max()
    return signal[audible_part(signal, rate, depth)] / np.float32(loudest**0.5 + 1e-20)
