"""Where one sound falls in a training example, and which tiles then hold it."""

from typing import NamedTuple

import numpy as np

from hypee.arrays import Floats
from hypee.levels import block_powers, gain
from hypee.training.data import effects
from hypee.training.data.effects import Random
from hypee.training.data.library import Library

# A tile this far below a sound's loudest tile starts to count as holding it, and fully 10 dB above.
FAINTEST_PART = 28


class Track(NamedTuple):
    samples: Floats
    loudest_tile: float  # the power of it, in the whole sound

    def louder(self, decibels: float) -> "Track":
        return Track(self.samples * gain(decibels), self.loudest_tile * gain(2 * decibels))

    def presence(self, tile_size: int, noise_power: float) -> Floats:
        """How surely each tile holds the sound, 0 to 1."""
        faintest = max(self.loudest_tile * gain(-FAINTEST_PART) ** 2, noise_power / 8)
        powers = block_powers(self.samples, tile_size)
        heard: Floats = np.clip(np.log10(powers / faintest + 1e-12), 0, 1)
        return heard


def place(
    sound: Floats, length: int, tile_size: int, library: Library, rng: Random, cuts: float = 0.15
) -> Track:
    """The sound at a random offset in an empty track, sometimes in a room.

    `cuts` is the chance that it starts late, and again that it ends early.
    """
    block, rate = tile_size // 8, library.rate
    powers = block_powers(sound, block) + 1e-12
    loudest_tile = np.convolve(powers, np.ones(8) / 8).max()

    # Some audible moment of the sound lands anywhere in the track.
    edges = np.cumsum(np.sqrt(powers))
    moment = int(np.searchsorted(edges, rng.random() * edges[-1])) * block
    offset = int(rng.integers(length)) - moment
    lead_in = round(effects.LONGEST_REVERB_SECONDS * rate / 2)
    begin, end = max(0, -offset - lead_in), length - offset + block
    if rng.random() < cuts:
        begin = max(begin, moment - int(rng.integers(length // 2)))
    if rng.random() < cuts:
        end = min(end, moment + block + int(rng.integers(length // 2)))
    sound = effects.fade_edges(sound[begin:end], rate, 0.001, 0.02)
    if library.rooms and rng.random() < 0.35:
        sound = effects.reverberate(sound, library.rooms.sound(rng), rate)

    samples, start = np.zeros(length, np.float32), offset + begin
    visible = sound[max(0, -start) : length - start]
    samples[max(0, start) :][: len(visible)] = visible
    return Track(samples, float(loudest_tile))
