"""Finds the sound within a recording, and varies it as rooms and distances would."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr

from hypee.arrays import Floats
from hypee.audio import AudioFile, joined
from hypee.enrolment.space import hop_samples
from hypee.enrolment.store import Example
from hypee.errors import HypeeError
from hypee.levels import AUDIBLE_DECIBELS, LEVEL_SECONDS, at_unit_rms, gain
from hypee.model import Model

SHORTEST_RECORDING, LONGEST_RECORDING, LONGEST_EXAMPLE, MARGIN = 0.05, 600, 8, 0.1  # seconds
SILENT_LEVEL, ROOM_LEVEL = -70, -45  # dBFS; below the second, a steady sound is only the room
DIGITAL_SILENCE = -100
HIGHEST_MODEL_RATE, BLOCKS_AT_ONCE = 384_000, 200
STANDING_OUT = 8  # dB above the recording's floor
FLOOR_PERCENTILE = 15
VIEW_LEVELS = (-30, -18, -26, -22)  # dBFS, of the loudest 50 ms
VIEW_ROOMS = (-58, -47, -52, -56)  # dBFS


def _levels(samples: Floats, rate: int) -> Floats:
    """In dBFS, of each 50 ms, without any constant offset."""
    size = round(LEVEL_SECONDS * rate)
    blocks = np.pad(samples, (0, -len(samples) % size), "edge").reshape(-1, size)
    levels: Floats = 10 * np.log10(blocks.var(1) + np.float32(1e-20))
    return levels


def _read(path: Path) -> tuple[Floats, int]:
    with AudioFile(path) as audio:
        rate = min(audio.sample_rate, HIGHEST_MODEL_RATE)
        refusal = HypeeError(f"{path}: an example's recording may last 10 minutes at most")
        return joined(audio.blocks(rate), LONGEST_RECORDING * rate, refusal), rate


def find_example(path: Path) -> tuple[Example, float]:
    """The loudest few seconds that stand out from the rest, and the second at which they start."""
    samples, rate = _read(path)
    size = round(LEVEL_SECONDS * rate)
    if len(samples) < SHORTEST_RECORDING * rate:
        raise HypeeError(f"{path}: it is too short to hold a sound")
    step = BLOCKS_AT_ONCE * size
    levels = np.concatenate(
        [_levels(samples[at : at + step], rate) for at in range(0, len(samples), step)]
    )
    # Padding is no floor, or the room would stand out from it.
    loudest, recorded = levels.max(), levels[(levels > DIGITAL_SILENCE) | (levels == levels.max())]
    floor = np.percentile(recorded, FLOOR_PERCENTILE)
    is_steady = loudest < floor + STANDING_OUT
    if loudest < (ROOM_LEVEL if is_steady else SILENT_LEVEL):
        raise HypeeError(f"{path}: it is silent: no sound stands out in it")
    least = max(loudest - AUDIBLE_DECIBELS, -np.inf if is_steady else floor + STANDING_OUT)
    # The window that holds the most of the sound, by amplitude, so that one click does not decide.
    heights, reach = (levels >= least) * 10 ** (levels / 20), round(LONGEST_EXAMPLE / LEVEL_SECONDS)
    first = int(np.convolve(heights, np.ones(min(reach, len(heights))), "valid").argmax())
    audible = first + np.flatnonzero(heights[first : first + reach])
    margin = round(MARGIN * rate)
    start, end = max(0, audible[0] * size - margin), (audible[-1] + 1) * size + margin
    return Example(samples[start:end].copy(), rate), start / rate


def _room_noise(length: int, rate: int, rng: np.random.Generator) -> Floats:
    size = 1 << length.bit_length()
    slope = (np.fft.rfftfreq(size, 1 / rate) + 100) ** -rng.uniform(0.5, 1.2)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * slope)[:length]
    return at_unit_rms(noise.astype(np.float32))


def views(example: Example, model: Model) -> Iterator[tuple[Floats, Floats]]:
    """Streams with the sound at several levels and offsets, each with the sound alone too."""
    rate, hop, context = model.sample_rate, hop_samples(model), model.core.context
    rng, sound = np.random.default_rng(0), soxr.resample(example.samples, example.rate, rate)
    sound = (sound - sound.mean()) * gain(-_levels(sound, rate).max())
    # An example cut out of a noisy recording would otherwise begin and end with a click.
    edge = np.minimum(np.arange(len(sound)), np.arange(len(sound))[::-1]) / (0.002 * rate)
    sound *= np.minimum(edge, 1)
    for index, (level, room) in enumerate(zip(VIEW_LEVELS, VIEW_ROOMS, strict=True)):
        before = (context - 1) * hop + index * hop // len(VIEW_LEVELS)
        alone = np.pad(sound * gain(level), (before, context * hop - (before + len(sound)) % hop))
        yield alone + _room_noise(len(alone), rate, rng) * gain(room), alone
