"""Long recordings with known events, mixed from held-out clips."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hypee.arrays import Floats
from hypee.levels import gain, trimmed
from hypee.observing import Recording
from hypee.scoring import Span
from hypee.training.data import effects
from hypee.training.data.backgrounds import background
from hypee.training.data.clip_cache import open_samples
from hypee.training.data.effects import Random
from hypee.training.data.library import Library

SOUNDS_PER_RECORDING = 8
MOST_CLIPS_PER_LABEL = 16
UNLABELLED_SHARE = 0.2  # of the number of events
LONGEST_SOUND_SECONDS = 8
GAP_SECONDS = (1, 5)
EVENT_LEVEL = (-38, -12)
BACKGROUND_LEVEL = (-68, -42)

Sound = tuple[int | None, Path]  # the label, if it has one, and the place in the cache


def _choose_sounds(library: Library, rng: Random) -> list[Sound]:
    sounds: list[Sound] = []
    for label, pool in enumerate(library.events):
        chosen = rng.permutation(len(pool))[:MOST_CLIPS_PER_LABEL]
        sounds += [(label, pool.items[index][0]) for index in chosen]
    if library.unlabelled:
        count = round(UNLABELLED_SHARE * len(sounds))
        sounds += [(None, library.unlabelled.draw(rng)[0]) for _ in range(count)]
    return [sounds[index] for index in rng.permutation(len(sounds))]


def _record(library: Library, sounds: list[Sound], rng: Random) -> Recording:
    rate, events = library.rate, []
    room = library.rooms.sound(rng) if library.rooms and rng.random() < 0.25 else None

    def gap() -> Floats:
        return np.zeros(round(rng.uniform(*GAP_SECONDS) * rate), np.float32)

    pieces = [gap()]
    for label, clip in sounds:
        sound = trimmed(open_samples(clip)[: LONGEST_SOUND_SECONDS * rate].astype(np.float32), rate)
        sound = effects.fade_edges(sound, rate, 0.001, 0.02) * gain(rng.uniform(*EVENT_LEVEL))
        start = sum(map(len, pieces)) / rate
        if label is not None:
            events.append(Span(label, start, start + len(sound) / rate))
        pieces += [sound if room is None else effects.reverberate(sound, room, rate), gap()]
    track = np.concatenate(pieces)
    level = rng.uniform(*BACKGROUND_LEVEL)
    noise = background(library, len(track), level, rng) * gain(level)
    return Recording([np.clip(track + noise, -1, 1)], events)


def soundscapes(library: Library, passes: int, seed: int) -> Iterator[Recording]:
    """Each pass lays the clips out anew, over other backgrounds."""
    rng = np.random.default_rng(seed)
    for _ in range(passes):
        sounds = _choose_sounds(library, rng)
        for first in range(0, len(sounds), SOUNDS_PER_RECORDING):
            yield _record(library, sounds[first : first + SOUNDS_PER_RECORDING], rng)
