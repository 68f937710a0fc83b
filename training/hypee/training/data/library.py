"""One split's sounds in memory, and fair ways to draw from them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hypee.arrays import Floats
from hypee.training.data.catalogue import Clip
from hypee.training.data.clip_cache import load_clip
from hypee.training.recipe import Recipe, Role

Variants = list[Floats]  # the original first


class Pool:
    """Draws a source by its weight, then one of its recordings, then one of that one's clips.

    So a recording that was cut into many clips counts no more than any other.
    """

    def __init__(self, entries: Sequence[tuple[Clip, Variants]]) -> None:
        self.sounds = [variants for _, variants in entries]
        keys = [(id(clip.source), clip.group) for clip, _ in entries]
        clips_in_group = Counter(keys)
        groups_in_source = Counter(source for source, _ in clips_in_group)
        self._edges = np.cumsum(
            [
                clip.source.weight / groups_in_source[key[0]] / clips_in_group[key]
                for (clip, _), key in zip(entries, keys, strict=True)
            ]
        )

    def __len__(self) -> int:
        return len(self.sounds)

    def draw(self, rng: np.random.Generator) -> Floats:
        """Half of the draws are originals: a phase vocoder leaves a trace of its own."""
        variants = self.sounds[int(self._edges.searchsorted(rng.random() * self._edges[-1]))]
        if len(variants) == 1 or rng.random() < 0.5:
            return variants[0]
        return variants[rng.integers(1, len(variants))]


class Library:
    def __init__(
        self, clips: list[Clip], split: str, labels: list[str], recipe: Recipe, cache: Path
    ) -> None:
        self.rate = recipe.front_end.sample_rate

        def load(clip: Clip) -> Variants:
            # Unlabelled sounds get variants too, or the vocoder's trace would give events away.
            is_varied = split == "train" and clip.source.role in ("event", "unlabelled")
            count = 1 + is_varied * recipe.mixing.pitch_variants
            return [load_clip(clip, self.rate, variant, cache) for variant in range(count)]

        chosen = [clip for clip in clips if clip.split == split]
        progress = tqdm(chosen, f"reading {split} clips", unit="clip", disable=None)
        loaded = [(clip, load(clip)) for clip in progress]

        def pool(role: Role, label: str | None = None) -> Pool:
            entries = [entry for entry in loaded if entry[0].source.role == role]
            return Pool([entry for entry in entries if label in (None, entry[0].label)])

        self.events = [pool("event", label) for label in labels]
        self.unlabelled = pool("unlabelled")
        self.backgrounds = pool("background")
        self.distant = pool("distant")
        distant_labels = {clip.label for clip in chosen if clip.source.role == "distant"}
        self.can_be_distant = np.array([label in distant_labels for label in labels])
        self.rooms = pool("room")
