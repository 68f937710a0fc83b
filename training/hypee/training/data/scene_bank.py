"""Scenes that are mixed and shown to the teacher once, then kept on disk for every pass and run."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from hypee.arrays import Floats, Integers
from hypee.levels import gain
from hypee.training.backbones.reshaping import reshape
from hypee.training.data.batches import Batch, Taught, as_batch
from hypee.training.data.clip_cache import Samples, cached, open_samples
from hypee.training.data.effects import Random
from hypee.training.data.scene_feeder import SceneFeeder
from hypee.training.data.scenes import Mixer
from hypee.training.data.teacher import WINDOWS, Components, Teacher
from hypee.training.recipe import Recipe

SHARD_SIZE, BLOCK_SIZE = 512, 64  # in scenes
SAMPLED_SCENES = 6000  # from which the teacher's ways are learned
RESHAPING_SCENES, RESHAPING_GAINS = 600, (-20, 5)  # dB


class SceneBank(SceneFeeder, Dataset[Path]):
    """`key` stands for the clips and the teacher."""

    def __init__(
        self, mixer: Mixer, recipe: Recipe, teacher: Teacher, key: str, cache: Path
    ) -> None:
        super().__init__(mixer, recipe)
        schedule, tiling = recipe.schedule, recipe.tiling
        self.teacher, self._cache = teacher, cache
        self._key = key, recipe.sources, recipe.mixing, recipe.front_end, tiling, mixer.names
        self._shapes = [
            (recipe.front_end.bands, tiling.context * tiling.frames),
            (2 * tiling.context - 1, mixer.labels + 1),
            (WINDOWS, teacher.width),
        ]
        count = min(recipe.teaching.examples, schedule.steps * schedule.batch_size)
        numbers = range(-(-count // SHARD_SIZE))
        # Processes, as mixing is mostly Python.
        made = DataLoader(self, None, sampler=numbers, num_workers=torch.get_num_threads())
        # They are opened only as needed, as a process may have few files open.
        self._shards = list(tqdm(made, "mixing", unit="shard", disable=None))
        self._size = len(self._shards) * SHARD_SIZE
        self._sampled = np.arange(min(self._size, SAMPLED_SCENES))
        heard = torch.from_numpy(self._fields(self._sampled)[2]).flatten(0, 1)
        self.components = Components(heard[~heard[:, 0].isnan()], recipe.teaching.size)

    def __getitem__(self, number: int) -> Path:
        """That shard's entry in the cache."""
        seed = [self._recipe.schedule.seed, number]
        key = self._key, self._shapes, self._recipe.polyphonic, self._recipe.teaching.warped, seed
        return cached(key, lambda: self._blocks(np.random.default_rng(seed)), self._cache)

    def _blocks(self, rng: Random) -> Iterator[Floats]:
        for _ in range(SHARD_SIZE // BLOCK_SIZE):
            scenes, spectrograms, targets = self.mixed(BLOCK_SIZE, rng)
            embeddings = np.full((BLOCK_SIZE, *self._shapes[2]), np.nan, np.float32)
            if clear := {i: s.clear for i, s in enumerate(scenes) if s.clear is not None}:
                heard = self.teacher.spectrograms(np.stack(list(clear.values())))
                embeddings[list(clear)] = self.teacher.embed(heard).numpy()
            fields = spectrograms, targets, embeddings
            yield np.hstack([field.reshape(BLOCK_SIZE, -1) for field in fields])

    def _scene(self, row: int) -> Samples:
        shard = open_samples(self._shards[row // SHARD_SIZE]).reshape(SHARD_SIZE, -1)
        return np.array(shard[row % SHARD_SIZE])

    def _fields(self, rows: Integers) -> list[Floats]:
        stored = np.stack([self._scene(row) for row in rows])
        edges = np.cumsum([np.prod(shape, dtype=int) for shape in self._shapes[:-1]])
        fields = np.split(torch.from_numpy(stored).float().numpy(), edges, axis=1)
        return [f.reshape(-1, *shape) for f, shape in zip(fields, self._shapes, strict=True)]

    def take(self, rows: Integers) -> Batch:
        spectrograms, targets, stored = self._fields(rows)
        embeddings = torch.from_numpy(stored)
        taught = Taught(
            self.components(embeddings),
            self.teacher.scores(embeddings),
            torch.from_numpy(rows),
            inherited=torch.zeros(len(rows), self._mixer.labels),
            likeness=torch.zeros(len(rows)),
        )
        return as_batch(spectrograms, self._mixer.context, targets)._replace(taught=taught)

    def sample(self) -> Batch:
        return self.take(self._sampled)

    def start(self, layers: Sequence[torch.nn.Module]) -> None:
        """Gives a slim YAMNet its first weights, from the teacher's."""
        mixer, rng = self._mixer, np.random.default_rng(self._recipe.schedule.seed)
        heard = (mixer.scene(mixer.length, rng).clear for _ in itertools.count())
        sounds = itertools.islice((clear for clear in heard if clear is not None), RESHAPING_SCENES)
        examples = np.stack([clear * gain(rng.uniform(*RESHAPING_GAINS)) for clear in sounds])
        windows = self.teacher.windows(self.teacher.spectrograms(examples))
        own = self.teacher.windows(self.teacher.spectrograms(examples, self._recipe.front_end))
        reshape(self.teacher.network.layers(), windows, layers, own)

    def batch(self, step: int, size: int, rng: Random) -> Batch:
        return self.take(rng.integers(self._size, size=size))
