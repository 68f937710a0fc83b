"""Training examples, mixed from clips. Each is a short stream of one context's length."""

from typing import NamedTuple

import numpy as np

from hypee.arrays import Floats
from hypee.levels import gain
from hypee.training.data import effects
from hypee.training.data.backgrounds import FAINT_LEVEL, background, synthetic_background
from hypee.training.data.devices import through_a_device
from hypee.training.data.effects import Random
from hypee.training.data.library import Library
from hypee.training.data.placing import Track, place
from hypee.training.data.pools import Pool
from hypee.training.recipe import Recipe

# Shares of what the recipe's own shares leave.
SCENES = {"event": 0.58, "unlabelled": 0.13, "quiet": 0.26, "synthetic": 0.03}
# Triangular distributions, in dB: the least, the likeliest and the most.
EVENT_LEVEL = (-66, -22, -3)  # of the loudest 50 ms, against full scale
DRONE_LEVEL = (-37, -22, -3)  # the same, for labels that count as background when they are faint
EVENT_ABOVE_BACKGROUND = (3, 26, 55)
QUIET_LEVEL = (-80, -48, -26)
SYNTHETIC_LEVEL = (-50, -25, -6)
# Every room rustles and ticks. A faint sound is an event only if it stands this far above it.
CLUTTER_HEIGHT = 16
PEAK_HEIGHT = 4  # dB: how far a sound's loudest 50 ms usually lie above its loudest tile
LARGEST_WARP, NATURAL_WARP = 2.2, 1.45  # of the speed
TEACHER_LEVEL, TEACHER_NOISE = -16, -28  # in dB: against full scale, and at most against the sounds


class Scene(NamedTuple):
    samples: Floats
    presence: Floats  # [tiles, labels + 1]: how surely each holds a label, or an unlabelled sound
    kind: str
    clear: Floats | None = None  # its sounds, if it has any, as a teacher hears them best


class Mixer:
    def __init__(self, library: Library, recipe: Recipe, labels: list[str]) -> None:
        self.library, self.mixing, self.rate = library, recipe.mixing, library.rate
        self.context, self.names, self.labels = recipe.tiling.context, labels, len(labels)
        self.tile_size = recipe.tiling.frames * recipe.front_end.frame_hop
        self.length = recipe.front_end.build().samples_in(self.context * recipe.tiling.frames)
        weights = np.array([self.mixing.label_weights.get(label, 1.0) for label in labels])
        self.label_shares = weights / weights.sum()
        # What is common is also what other sounds are most often heard over.
        self.second_label_shares = weights**2 / weights.dot(weights)
        chosen = {
            "overlap": self.mixing.overlaps,
            "warped": recipe.teaching.warped * bool(recipe.teaching.weight),
            "unlabelled": self.mixing.distractors,
            "natural": self.mixing.natural * bool(recipe.teaching.weight and library.natural),
        }
        rest = max(0, 1 - sum(chosen.values()))
        self.kinds = list(SCENES | chosen)
        shares = np.array([SCENES.get(k, 0) * rest + chosen.get(k, 0) for k in self.kinds])
        self.kind_shares = shares / shares.sum()

    def scene(self, end: int, rng: Random) -> Scene:
        """The samples from `end` on will not be heard."""
        kind = rng.choice(self.kinds, p=self.kind_shares)
        presence = np.zeros((self.context, self.labels + 1), np.float32)
        if kind == "synthetic":
            level = rng.triangular(*SYNTHETIC_LEVEL)
            noise = synthetic_background(self.length, self.rate, rng)
            return Scene(self._disturb(noise, level, rng) * gain(level), presence, kind)
        if kind == "quiet" or (kind == "unlabelled" and not self.library.unlabelled):
            level = rng.triangular(*QUIET_LEVEL)
            return Scene(self._record(self._room(level, rng), level, rng), presence, kind)

        sounds = self._sounds(kind, rng)
        is_drone = any(self.library.can_be_distant[k] for k, _ in sounds if k < self.labels)
        is_drone |= kind == "natural"  # it may be one
        level = rng.triangular(*DRONE_LEVEL if is_drone else EVENT_LEVEL)
        depth = rng.triangular(*EVENT_ABOVE_BACKGROUND)
        if level < FAINT_LEVEL:
            depth = max(depth, CLUTTER_HEIGHT + rng.uniform(4, 14))
        noise = background(self.library, self.length, level - depth, rng)
        noise *= rng.random() > 0.03
        foreground = np.zeros(self.length, np.float32)
        for column, track in sounds:
            track.samples[end:] = 0
            foreground += track.samples
            heard = track.presence(self.tile_size, gain(-2 * depth))[: self.context]
            presence[:, column] = np.maximum(presence[:, column], heard)
        clear = foreground * gain(TEACHER_LEVEL)
        clear += noise * gain(TEACHER_LEVEL + min(-depth, TEACHER_NOISE))
        samples = self._record(foreground + noise * gain(-depth), level, rng)
        return Scene(samples, presence, kind, clear)

    def _track(self, pool: Pool, speed: float, rng: Random) -> Track:
        sound = pool.sound(rng, 3 * self.length)
        if rng.random() < 0.7:
            sound = effects.change_speed(sound, speed ** rng.uniform(-1, 1))
        return place(sound, self.length, self.tile_size, self.library, rng, self.mixing.cuts)

    def _sounds(self, kind: str, rng: Random) -> list[tuple[int, Track]]:
        """Each with its column of the presence."""
        if kind == "warped":
            return self._warped_sounds(rng)
        if kind == "natural":  # a quiet passage of a long recording is played as loud as any
            track = self._track(self.library.natural, NATURAL_WARP, rng)
            return [(self.labels, track.louder(-10 * np.log10(track.loudest_tile) - PEAK_HEIGHT))]
        pools = [*self.library.events, self.library.unlabelled]
        first = (
            self.labels if kind == "unlabelled" else rng.choice(self.labels, p=self.label_shares)
        )
        volumes = [(first, 0.0)]
        if kind == "overlap":
            volumes.append(
                (rng.choice(self.labels, p=self.second_label_shares), rng.uniform(-12, 6))
            )
        if rng.random() < 0.15:  # two clips of one label make a new example of it
            volumes.append((first, rng.uniform(-10, 0)))
        if self.library.unlabelled and rng.random() < 0.08:
            volumes.append((self.labels, rng.uniform(-25, -8)))
        speed = self.mixing.speed
        return [(k, self._track(pools[k], speed, rng).louder(volume)) for k, volume in volumes]

    def _warped_sounds(self, rng: Random) -> list[tuple[int, Track]]:
        others = [pool for pool in (self.library.unlabelled, self.library.distant) if pool]
        pools = others if others and rng.random() < 0.2 else self.library.events
        sound = pools[rng.integers(len(pools))].sound(rng, 3 * self.length)
        speed = LARGEST_WARP ** (rng.uniform(0.25, 1) * rng.choice([-1, 1]))
        sound = effects.change_speed(sound, speed)[:: -1 if rng.random() < 0.15 else 1]
        return [(self.labels, place(sound, self.length, self.tile_size, self.library, rng))]

    def _room(self, level: float, rng: Random) -> Floats:
        noise = background(self.library, self.length, level, rng)
        height = rng.uniform(0, CLUTTER_HEIGHT)
        if level + height < FAINT_LEVEL and self.library.unlabelled and rng.random() < 0.3:
            noise += self._track(self.library.unlabelled, LARGEST_WARP, rng).louder(height).samples
        return self._disturb(noise, level, rng)

    def _record(self, mixture: Floats, level: float, rng: Random) -> Floats:
        if rng.random() < 0.7:
            mixture = effects.microphone(mixture, self.rate, self.mixing.band_limit, rng)
        if rng.random() < 0.05:
            mixture = effects.overload(mixture, rng)
        mixture = mixture * gain(level)
        if self.mixing.devices and rng.random() < self.mixing.devices:
            mixture = through_a_device(mixture, self.rate, rng)
        recorded: Floats = np.clip(mixture, -1, 1)
        return recorded

    def _disturb(self, noise: Floats, level: float, rng: Random) -> Floats:
        """Changes that are no event: another background or an offset sets in, or all drops out."""
        kind, start = rng.random(), rng.integers(self.length)
        if kind < 0.2:
            ramp = np.clip((np.arange(self.length) - start) / 10 ** rng.uniform(-1, 4.3), 0, 1)
            other = (
                background(self.library, self.length, level, rng)
                if level < FAINT_LEVEL
                else synthetic_background(self.length, self.rate, rng)
            )
            other = other * gain(rng.uniform(-25, 3))
            noise = (noise * (1 - ramp) + other * ramp).astype(np.float32)
        elif kind < 0.32:
            noise[start : start + round(10 ** rng.uniform(0, 5))] = 0
        elif kind < 0.34:
            noise[:] = 0
        if level > FAINT_LEVEL and rng.random() < 0.1:
            noise *= gain(rng.uniform(-60, 0))
            noise[start:] += rng.normal(0, 2)
        return noise[::-1] if rng.random() < 0.5 and kind < 0.32 else noise
