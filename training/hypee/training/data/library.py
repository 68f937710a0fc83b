"""One split's sounds, sorted by the part that they play in a scene."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hypee.training.data.clip import Clip
from hypee.training.data.clip_cache import prepared
from hypee.training.data.pools import Pool, Variants, fair_weights
from hypee.training.data.synthesis import DISTRACTORS, synthetic_files
from hypee.training.recipe import Recipe, Role


class Library:
    def __init__(
        self, clips: list[Clip], split: str, labels: list[str], recipe: Recipe, cache: Path
    ) -> None:
        self.rate = recipe.front_end.sample_rate
        chosen = [clip for clip in clips if clip.split == split]
        loaded: dict[tuple[Role, str | None], list[tuple[Clip, Variants]]] = defaultdict(list)
        for clip in tqdm(chosen, f"reading {split} clips", unit="clip", disable=None):
            role = clip.source.role
            # Unlabelled sounds get variants too, or the vocoder's trace would give events away.
            is_varied = split == "train" and role in ("event", "unlabelled") and clip.source.varied
            if clip.source.layout == "synthetic":
                found = [
                    [path] for path in synthetic_files(clip.path.name, split, self.rate, cache)
                ]
            else:
                found = [prepared(clip, self.rate, is_varied * recipe.mixing.pitch_variants, cache)]
            key = role, clip.label if role == "event" else None
            loaded[key] += [(clip, variants) for variants in found if variants]

        def pool(role: Role, label: str | None = None, more: list[Path] | None = None) -> Pool:
            """It draws a source by its weight, then one of its recordings, then a clip."""
            sounds, weights, entries = list[Variants](), list[float](), loaded[role, label]
            for source in {id(clip.source): clip.source for clip, _ in entries}.values():
                own = [entry for entry in entries if entry[0].source is source]
                sounds += [variants for _, variants in own]
                weights += [source.weight * w for w in fair_weights([c.group for c, _ in own])]
            more = more or []
            return Pool(sounds + [[path] for path in more], weights + [1 / len(more) for _ in more])

        kinds = DISTRACTORS if recipe.mixing.distractors else ()
        distractors = [path for k in kinds for path in synthetic_files(k, split, self.rate, cache)]
        self.events = [pool("event", label) for label in labels]
        self.unlabelled = pool("unlabelled", more=distractors)
        self.natural = pool("natural")
        self.backgrounds = pool("background")
        self.distant = pool("distant")
        distant_labels = {clip.label for clip in chosen if clip.source.role == "distant"}
        self.can_be_distant = np.array([label in distant_labels for label in labels])
        self.rooms = pool("room")
