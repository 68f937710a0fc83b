"""New sounds, made by bending and mixing a batch's spectrograms, for the teacher to name.

A few hours of audio leave most sounds unheard, and a network answers those as it pleases. These
fill the gaps between the recordings with the teacher's answers. Spectrograms here are in decibels,
as [examples, bands, frames].
"""

import copy
import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, grid_sample, interpolate

from hypee.training.data.batches import Batch, Taught
from hypee.training.data.scenes import DRONE_LEVEL, TEACHER_LEVEL
from hypee.training.data.teacher import Components, Teacher
from hypee.training.recipe import FrontEnd, Recipe

DECIBELS_PER_LOG_POWER = 10 / math.log(10)
# The most that a sound is bent by, in octaves and then in decibels.
SIZE, PITCH, INTONATION, TEMPO, RUBATO = 0.8, 0.7, 0.2, 1.0, 0.4
COLOUR, SWELL = 6, 6
ENVELOPE_BANDS = 9  # wider than the gaps between a voice's harmonics
LOUDEST_FRAMES = 5
DYNAMICS = (-0.25, 0.5)  # the logarithm of what its decibels are multiplied by
FAINTEST_SOURCE, DEEPEST_PARTNER = -48, 70  # in dB: against full scale, and below the first


def _uniform(like: Tensor, low: float = 0, high: float = 1) -> Tensor:
    """One number for each example."""
    return low + (high - low) * torch.rand(len(like), 1, 1, device=like.device)


def _curves(like: Tensor, knots: int, length: int) -> Tensor:
    """[examples, 1, length], wandering about 0."""
    heights = torch.randn(len(like), 1, knots, device=like.device)
    curves: Tensor = interpolate(heights, length, mode="linear", align_corners=True)
    return curves


def _summed(decibels: Tensor, dim: int) -> Tensor:
    return (decibels / DECIBELS_PER_LOG_POWER).logsumexp(dim) * DECIBELS_PER_LOG_POWER


def _loudest(sounds: Tensor) -> Tensor:
    return avg_pool1d(_summed(sounds, 1)[:, None], LOUDEST_FRAMES, 1).amax(2, keepdim=True)


def _normalised(sounds: Tensor) -> Tensor:
    return sounds - _loudest(sounds)


def _rarity(scores: Tensor) -> Tensor:
    """By example: how clearly the teacher hears in it what it seldom hears in the others."""
    heard = scores.nan_to_num().amax(1)
    return (heard.square() / (heard.mean(0) + 0.005)).sum(1).sqrt()


def _retimed(sounds: Tensor, strength: Tensor) -> Tensor:
    """At another pace and offset, now and then backwards or as a short loop."""
    frames = sounds.shape[2]
    octaves = TEMPO * _uniform(sounds, -1) + RUBATO * _curves(sounds, 6, frames)
    pace = (strength * octaves).exp2() * torch.where(_uniform(sounds) < strength / 5, -1, 1)
    loop = frames * torch.where(_uniform(sounds) < strength / 4, _uniform(sounds, 0.05, 0.5), 1)
    # Whole frames, as interpolation would smooth noise and so give these sounds away.
    places = (pace.cumsum(2) % loop + frames * _uniform(sounds)).long() % frames
    return sounds.gather(2, places.expand_as(sounds))


def _transposed(sounds: Tensor, octaves: Tensor, front_end: FrontEnd) -> Tensor:
    """Up by `octaves`, which may change from frame to frame."""
    bands, frames = sounds.shape[1:]
    low, high = (math.log(700 + f) for f in (front_end.min_frequency, front_end.max_frequency))
    mels = torch.linspace(low, high, bands + 2, device=sounds.device)[1:-1, None]
    sources = ((mels.exp() - 700) / octaves.exp2() + 700).log()
    rows = 2 * (sources - mels[0]) / (mels[-1] - mels[0]) - 1
    columns = torch.linspace(-1, 1, frames, device=sounds.device)
    grid = torch.stack([columns.expand_as(sounds), rows.expand_as(sounds)], -1)
    return grid_sample(sounds[:, None], grid, padding_mode="border", align_corners=True)[:, 0]


def _revoiced(sounds: Tensor, strength: Tensor, front_end: FrontEnd) -> Tensor:
    """As from a larger or smaller body, and with its harmonics moved apart from its resonances."""
    padding = ENVELOPE_BANDS // 2
    envelope = avg_pool1d(sounds.mT, ENVELOPE_BANDS, 1, padding, count_include_pad=False).mT
    size = strength * SIZE * _uniform(sounds, -1)
    tune = PITCH * _uniform(sounds, -0.6) + INTONATION * _curves(sounds, 10, sounds.shape[2])
    pitch = size + strength * tune * (_uniform(sounds) < 0.5)
    contrast = 1 + strength * _uniform(sounds, -0.2, 0.6)
    harmonics = _transposed(sounds - envelope, pitch, front_end)
    return _transposed(envelope, size, front_end) + contrast * harmonics


def _cut(sounds: Tensor) -> Tensor:
    """Some start or stop abruptly."""
    time = torch.linspace(0, 1, sounds.shape[2], device=sounds.device)
    middle, reach = _uniform(sounds), _uniform(sounds, 0.05, 0.6)
    outside = (((time - middle).abs() - reach) * _uniform(sounds, 8, 100)).clamp(0, 1)
    return sounds - outside * _uniform(sounds, 15, 70) * (_uniform(sounds) < 0.3)


def bent(sounds: Tensor, strength: Tensor, front_end: FrontEnd) -> Tensor:
    """`strength` is from 0 to 1, by example."""
    bands, frames = sounds.shape[1:]
    sounds = _revoiced(_retimed(sounds, strength), strength * (_uniform(sounds) < 0.8), front_end)
    gains = COLOUR * _curves(sounds, 7, bands).mT + SWELL * _curves(sounds, 8, frames)
    dynamics = (strength * _uniform(sounds, *DYNAMICS)).exp()
    return _normalised(_cut(sounds * dynamics + strength * gains))


class Scale:
    """Between a front end's values and decibels, in which white noise at full scale sums to 0."""

    def __init__(self, front_end: FrontEnd, like: FrontEnd, device: torch.device) -> None:
        """Bands are weighted as in the front end `like`."""
        self._front_end = front_end
        wanted = self._white_noise(like)
        self._shift = (wanted - _summed(wanted, 0) - self._white_noise(front_end)).to(device)

    @staticmethod
    def _unweighted(values: Tensor, front_end: FrontEnd) -> Tensor:
        logs = values / front_end.scale - front_end.offset
        return logs * (2 * DECIBELS_PER_LOG_POWER / front_end.exponent)

    def _white_noise(self, front_end: FrontEnd) -> Tensor:
        noise = np.random.default_rng(0).standard_normal((1, 20 * front_end.sample_rate), "f")
        values = torch.from_numpy(front_end.build().log_mel(noise))[0].mean(1, keepdim=True)
        return self._unweighted(values, front_end)

    def decibels(self, values: Tensor) -> Tensor:
        """The floor stays in: without it, a faint sound would be full of holes."""
        return self._unweighted(values, self._front_end) + self._shift

    def values(self, decibels: Tensor) -> Tensor:
        front_end = self._front_end
        sums = ((decibels - self._shift) * (front_end.exponent / 2 / DECIBELS_PER_LOG_POWER)).exp()
        return ((sums + front_end.floor).log() + front_end.offset) * front_end.scale


class Improviser:
    def __init__(
        self, recipe: Recipe, teacher: Teacher, components: Components, device: torch.device
    ) -> None:
        self._recipe = recipe
        # Copies, as the data workers use the originals on the CPU.
        self._teacher = copy.deepcopy(teacher)
        self._teacher.network.to(device)
        self._components = copy.deepcopy(components).to(device)
        self._own = Scale(recipe.front_end, recipe.front_end, device)
        self._teachers = Scale(teacher.network.recipe.front_end, recipe.front_end, device)

    @torch.no_grad()
    def extended(self, batch: Batch) -> Batch:
        assert batch.taught
        front_end, context = self._recipe.front_end, self._recipe.tiling.context
        count = math.ceil(self._recipe.teaching.improvised * len(batch.tiles))
        scenes = self._own.decibels(batch.tiles[:, :, 0].transpose(1, 2).flatten(2))
        rarity = _rarity(batch.taught.scores)
        # Rare sounds are preferred, but most false alarms come from common ones.
        worth = (rarity + rarity.mean()) * (rarity > 0)
        worth *= _loudest(scenes).flatten() > FAINTEST_SOURCE
        first = torch.multinomial(worth + 1e-6, count, replacement=True)
        second = torch.randint_like(first, len(scenes))
        strength, depth = _uniform(first), _uniform(first, 0, DEEPEST_PARTNER)
        layers = [bent(scenes[rows], strength, front_end) for rows in (first, second)]
        sounds = _normalised(_summed(torch.stack([layers[0], layers[1] - depth]), 0))

        level = _uniform(first, DRONE_LEVEL[0], DRONE_LEVEL[-1])
        tiles = torch.stack(self._own.values(sounds + level).chunk(context, 2), 1)
        embeddings = self._teacher.embed(self._teachers.values(sounds + TEACHER_LEVEL))
        labels = batch.targets[:, context - 1, :-1]
        inherited = torch.maximum(labels[first], labels[second])
        taught = Taught(
            self._components(embeddings),
            self._teacher.scores(embeddings),
            rows=torch.full_like(first, -1),
            inherited=inherited.nan_to_num(),
            likeness=(1 - strength.flatten()) * ~inherited[:, 0].isnan(),
        )
        unknown = torch.full_like(batch.targets[first], torch.nan)
        return batch.joined(Batch(tiles[:, :, None], unknown, taught))
