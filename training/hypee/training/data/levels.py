"""How loud a signal is."""

import numpy as np

from hypee.arrays import Floats

LEVEL_SECONDS = 0.05


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def block_powers(signal: Floats, size: int) -> Floats:
    """The mean square of each block of `size` samples, the last one padded with silence."""
    blocks = np.pad(signal, (0, -len(signal) % size)).reshape(-1, size)
    powers: Floats = np.einsum("ij,ij->i", blocks, blocks) / np.float32(size)
    return powers


def at_unit_rms(signal: Floats) -> Floats:
    return signal / np.float32(np.sqrt(signal.dot(signal) / len(signal)) + 1e-12)


def trimmed(signal: Floats, rate: int, depth: float) -> Floats:
    """The part within `depth` dB of the loudest 50 ms, with those scaled to an RMS of 1."""
    size = round(LEVEL_SECONDS * rate)
    powers = block_powers(signal, size)
    audible = np.flatnonzero(powers >= powers.max() * gain(-depth) ** 2)
    return signal[audible[0] * size : (audible[-1] + 1) * size] / np.float32(powers.max() ** 0.5)
