"""Training examples, mixed on the fly. Each is a short stream of one context's length."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hypee.arrays import Floats
from hypee.levels import block_powers, gain
from hypee.training.data import effects
from hypee.training.data.backgrounds import background, synthetic_background
from hypee.training.data.batches import Batch, as_batch, flatten_some
from hypee.training.data.effects import Random
from hypee.training.data.library import Library
from hypee.training.data.pools import Pool
from hypee.training.recipe import Recipe

SCENES = {"event": 0.55, "two events": 0.05, "unlabelled": 0.11, "quiet": 0.27, "synthetic": 0.02}
# Triangular distributions, in dB: the least, the likeliest and the most.
EVENT_LEVEL = (-56, -22, -5)  # of the loudest 50 ms, against full scale
DRONE_LEVEL = (-35, -22, -5)  # the same, for labels that count as background when they are faint
EVENT_ABOVE_BACKGROUND = (3, 28, 55)
QUIET_LEVEL = (-76, -46, -26)
SYNTHETIC_LEVEL = (-50, -25, -6)
# A tile this far below a sound's loudest tile starts to count as holding it, and fully 10 dB above.
FAINTEST_PART = 28


class Mixer:
    def __init__(self, library: Library, recipe: Recipe, labels: list[str]) -> None:
        self.library, self.recipe, self.rate = library, recipe, library.rate
        self.context = recipe.tiling.context
        self.tile_size = recipe.tiling.frames * recipe.front_end.frame_hop
        self.length = recipe.front_end.build().samples_in(self.context * recipe.tiling.frames)
        weights = np.array([recipe.mixing.label_weights.get(label, 1.0) for label in labels])
        self.label_shares = weights / weights.sum()
        extra = recipe.mixing.distractors
        self.scene_shares = [
            p * (1 - extra) + extra * (name == "unlabelled") for name, p in SCENES.items()
        ]

    def batch(self, step: int, size: int, rng: Random) -> Batch:
        scenes = rng.choice(list(SCENES), size, p=self.scene_shares)
        ends = [self._choose_end(rng) for _ in scenes]
        mixed = [self._mix(scene, end, rng) for scene, end in zip(scenes, ends, strict=True)]
        signals, presences = zip(*mixed, strict=True)
        front_end = self.recipe.front_end.build()
        spectrograms = front_end.log_mel(np.stack(signals))
        for spectrogram, end in zip(spectrograms, ends, strict=True):
            if rng.random() < 0.4:
                flatten_some(spectrogram, rng)
            spectrogram[:, end // self.recipe.front_end.frame_hop :] = front_end.silence
        return as_batch(spectrograms, self.context, self._targets(np.stack(presences)))

    def _choose_end(self, rng: Random) -> int:
        """The device fills a stream that is shorter than a tile with silent frames."""
        return self.length - int(rng.integers(self.tile_size)) * (rng.random() < 0.1)

    def _mix(self, scene: str, end: int, rng: Random) -> tuple[Floats, Floats]:
        """The samples, and how surely each tile holds each label, as [tiles, labels]."""
        presence = np.zeros((self.context, len(self.label_shares)), np.float32)
        if scene == "synthetic":
            level = rng.triangular(*SYNTHETIC_LEVEL)
            mixture = synthetic_background(self.length, self.rate, rng)
            return self._disturb(mixture, level, rng) * gain(level), presence

        if scene == "quiet" or (scene == "unlabelled" and not self.library.unlabelled):
            level = rng.triangular(*QUIET_LEVEL)
            mixture = self._disturb(background(self.library, self.length, level, rng), level, rng)
        else:
            count = {"unlabelled": 0, "event": 1, "two events": 2}[scene]
            labels = rng.choice(len(self.label_shares), count, p=self.label_shares).tolist()
            levels = DRONE_LEVEL if self.library.can_be_distant[labels].any() else EVENT_LEVEL
            level, depth = rng.triangular(*levels), rng.triangular(*EVENT_ABOVE_BACKGROUND)
            mixture = background(self.library, self.length, level - depth, rng)
            mixture *= gain(-depth) * (rng.random() > 0.03)
            self._add_sounds(labels, mixture, presence, end, rng)
        if rng.random() < 0.7:
            mixture = effects.microphone(mixture, self.rate, self.recipe.mixing.band_limit, rng)
        if rng.random() < 0.04:
            mixture = effects.overload(mixture, rng)
        return np.clip(mixture * gain(level), -1, 1), presence

    def _add_sounds(
        self, labels: list[int], mixture: Floats, presence: Floats, end: int, rng: Random
    ) -> None:
        library, noise_power = self.library, float(mixture.dot(mixture)) / self.length
        if not labels:
            mixture += self._place(library.unlabelled, rng)[0]
            return
        # Two clips of one label make a new example of it.
        for index, label in enumerate(labels + labels[:1] * (rng.random() < 0.15)):
            track, loudest_tile = self._place(library.events[label], rng)
            volume = gain(rng.uniform(-10, 0)) if index else 1.0
            mixture += track * volume
            faintest = max(loudest_tile * gain(-FAINTEST_PART) ** 2, noise_power / volume**2 / 8)
            track[end:] = 0
            powers = block_powers(track, self.tile_size)[: self.context]
            heard = np.clip(np.log10(powers / faintest + 1e-12), 0, 1)
            presence[:, label] = np.maximum(presence[:, label], heard)
        if library.unlabelled and rng.random() < 0.08:
            mixture += self._place(library.unlabelled, rng)[0] * gain(rng.uniform(-25, -8))

    def _place(self, pool: Pool, rng: Random) -> tuple[Floats, float]:
        """A sound at a random offset in an empty track, and the power of its loudest tile."""
        sound, block = pool.sound(rng, 3 * self.length), self.tile_size // 8
        if rng.random() < 0.7:
            sound = effects.change_speed(sound, self.recipe.mixing.speed ** rng.uniform(-1, 1))
        powers = block_powers(sound, block) + 1e-12
        loudest_tile = np.convolve(powers, np.ones(8) / 8).max()

        # Some audible moment of the sound lands anywhere in the track.
        edges = np.cumsum(np.sqrt(powers))
        moment = int(np.searchsorted(edges, rng.random() * edges[-1])) * block
        offset = int(rng.integers(self.length)) - moment
        lead_in = round(effects.LONGEST_REVERB_SECONDS * self.rate / 2)
        begin, end = max(0, -offset - lead_in), self.length - offset + block
        if rng.random() < 0.15:
            begin = max(begin, moment - int(rng.integers(self.length // 2)))
        if rng.random() < 0.15:
            end = min(end, moment + block + int(rng.integers(self.length // 2)))
        sound = effects.fade_edges(sound[begin:end], self.rate, 0.001, 0.02)
        if self.library.rooms and rng.random() < 0.35:
            sound = effects.reverberate(sound, self.library.rooms.sound(rng), self.rate)

        track, start = np.zeros(self.length, np.float32), offset + begin
        visible = sound[max(0, -start) : self.length - start]
        track[max(0, start) :][: len(visible)] = visible
        return track, float(loudest_tile)

    def _disturb(self, noise: Floats, level: float, rng: Random) -> Floats:
        """Changes that are no event: another background sets in, or the input drops out."""
        kind, start = rng.random(), rng.integers(self.length)
        if kind < 0.15:
            ramp = np.clip((np.arange(self.length) - start) / 10 ** rng.uniform(1, 4.3), 0, 1)
            other = background(self.library, self.length, level, rng) * gain(rng.uniform(-20, 3))
            noise = (noise * (1 - ramp) + other * ramp).astype(np.float32)
        elif kind < 0.3:
            noise[start : start + round(10 ** rng.uniform(0, 5))] = 0
        elif kind < 0.32:
            noise[:] = 0
        return noise[::-1] if rng.random() < 0.5 and kind < 0.3 else noise

    def _targets(self, presences: Floats) -> Floats:
        """Sounds heard together share a hop's target, and background gets what they leave."""
        padded = np.pad(presences, ((0, 0), (self.context - 1,) * 2, (0, 0)))
        heard = sliding_window_view(padded, self.context, axis=1).max(-1)
        strongest = heard.max(-1, keepdims=True)
        shares = heard * strongest / (heard.sum(-1, keepdims=True) + 1e-12)
        targets: Floats = np.concatenate([shares, 1 - strongest], axis=-1, dtype=np.float32)
        return targets
