"""Fits the space in which a model's users can enrol sounds, from its training clips."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from hypee.arrays import Floats
from hypee.container import pack, unpack
from hypee.enrolment.space import Space, context_features, hop_samples, stored_spaces, tiles_of
from hypee.levels import gain
from hypee.model import Model
from hypee.training.data import effects
from hypee.training.data.backgrounds import background
from hypee.training.data.effects import Random
from hypee.training.data.library import Library
from hypee.training.data.placing import place

VIEWS = 4  # of each sound
FEWEST_SOUNDS, SOUNDS_PER_CLIP, MOST_SOUNDS = 100, 3, 7000
# A user's sound is none of the model's, so changed and unlabelled ones stand in for it.
SHARES = {"event": 0.4, "room": 0.06, "changed": 0.32, "unlabelled": 0.22}
KNOWN = ("event", "room")
CHANGED_SPEEDS = (0.55, 0.75, 1.35, 1.8)
SOUND_LEVEL, ROOM_LEVEL, LEAST_HEIGHT = (-38, -12), (-66, -42), 14  # dB
BATCH = 64


def _views(kind: str, library: Library, length: int, hop: int, rng: Random) -> Iterator[Floats]:
    events = [pool for pool in library.events if pool]
    is_unlabelled = kind == "unlabelled" and library.unlabelled
    pool = library.unlabelled if is_unlabelled else events[rng.integers(len(events))]
    sound = pool.sound(rng, 3 * length)
    if kind not in KNOWN and not (is_unlabelled and rng.random() < 0.5):
        sound = effects.change_speed(sound, rng.choice(CHANGED_SPEEDS))
    for _ in range(VIEWS):
        level = rng.uniform(*SOUND_LEVEL)
        room = min(rng.uniform(*ROOM_LEVEL), level - LEAST_HEIGHT)
        view = background(library, length, room, rng) * gain(room)
        if kind != "room":
            view += place(sound, length, hop, library, rng).samples * gain(level)
        yield effects.microphone(view, library.rate, 0, rng) if rng.random() < 0.3 else view


def with_enrolment_space(bundle: bytes, model: Model, library: Library) -> bytes:
    rng, core = np.random.default_rng(0), model.core
    clips = sum(map(len, library.events))
    count = np.clip(SOUNDS_PER_CLIP * clips, FEWEST_SOUNDS, MOST_SOUNDS)
    kinds = rng.choice(list(SHARES), count, p=list(SHARES.values()))
    length = core.front_end.samples_in(core.context * model.manifest["tiling"]["frames"])
    hop = hop_samples(model)
    views = (view for kind in kinds for view in _views(kind, library, length, hop, rng))
    batches = iter(lambda: list(islice(views, BATCH)), [])
    heard = [context_features(model, tiles_of(model, np.stack(batch))) for batch in batches]
    sources = np.arange(count).repeat(VIEWS)
    # One view of each, so that the references are as many different sounds.
    is_known = np.isin(kinds, KNOWN)[sources] & (np.arange(len(sources)) % VIEWS == 0)
    spaces = (
        Space.fitted(np.concatenate(parts)[:, 0], sources, is_known, exit == model.exit_count)
        for exit, parts in enumerate(zip(*heard, strict=True), start=1)
    )
    (manifest, arrays), (entries, more) = unpack(bundle), stored_spaces(spaces)
    return pack(manifest | entries, arrays | more)
