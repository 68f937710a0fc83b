"""Scenes as batches of tiles and targets."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hypee.arrays import Floats
from hypee.training.data.batches import Batch, as_batch, flatten_some
from hypee.training.data.effects import Random
from hypee.training.data.scenes import Mixer, Scene
from hypee.training.recipe import Recipe

RECOLOURING = 2  # dB
UNLABELLED_KINDS = ("warped", "natural")


class SceneFeeder:
    def __init__(self, mixer: Mixer, recipe: Recipe) -> None:
        self._mixer, self._recipe = mixer, recipe

    def mixed(self, size: int, rng: Random) -> tuple[list[Scene], Floats, Floats]:
        """New scenes, with their spectrograms and targets."""
        mixer, front_end = self._mixer, self._recipe.front_end.build()
        # The device fills a stream that is shorter than a tile with silent frames.
        ends = mixer.length - rng.integers(mixer.tile_size, size=size) * (rng.random(size) < 0.1)
        scenes = [mixer.scene(end, rng) for end in ends]
        spectrograms = front_end.log_mel(np.stack([scene.samples for scene in scenes]))
        for spectrogram, end in zip(spectrograms, ends, strict=True):
            spectrogram[:, end // self._recipe.front_end.frame_hop :] = front_end.silence
        return scenes, spectrograms, self._targets(scenes)

    def batch(self, step: int, size: int, rng: Random) -> Batch:
        _, spectrograms, targets = self.mixed(size, rng)
        return as_batch(spectrograms, self._mixer.context, targets)

    def vary(self, batch: Batch, rng: Random) -> Batch:
        """What is cheap enough to do anew each time that a batch is used."""
        front_end = self._recipe.front_end
        silence, rows = front_end.build().silence, np.arange(front_end.bands, dtype=np.float32)
        tiles, per_decibel = (
            batch.tiles.clone(),
            front_end.scale * front_end.exponent * np.log(10) / 20,
        )
        for example in tiles.numpy()[:, :, 0].swapaxes(1, 2):  # [bands, tiles, frames]
            curve = np.interp(rows, np.linspace(0, rows[-1], 6), rng.normal(0, RECOLOURING, 6))
            shift = (curve * per_decibel).astype(np.float32)
            example += shift[:, None, None] * (example > silence + 0.05)
            np.maximum(example, silence, out=example)
            if rng.random() < 0.4:
                flatten_some(example, rng)
        return batch._replace(tiles=tiles)

    def _targets(self, scenes: list[Scene]) -> Floats:
        context = self._mixer.context
        presences = np.stack([scene.presence for scene in scenes])
        padded = np.pad(presences, ((0, 0), (context - 1,) * 2, (0, 0)))
        heard = sliding_window_view(padded, context, axis=1).max(-1)
        labels = heard[..., :-1]
        if self._recipe.polyphonic:  # a sound with no label is no background either
            columns = labels, 1 - heard.max(-1, keepdims=True)
        else:  # sounds heard together share a hop, and background gets what they leave
            strongest = labels.max(-1, keepdims=True)
            columns = labels * strongest / (labels.sum(-1, keepdims=True) + 1e-12), 1 - strongest
        targets: Floats = np.concatenate(columns, axis=-1, dtype=np.float32)
        targets[[scene.kind in UNLABELLED_KINDS for scene in scenes]] = np.nan
        return targets
