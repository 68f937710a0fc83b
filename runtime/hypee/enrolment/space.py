"""Where enrolled sounds lie: for each exit, a projection of all the features that it has by then.

A classifier's own embedding will not do, as it puts every sound without a label near the origin.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hypee import _core
from hypee.arrays import Floats, Integers, Mask
from hypee.container import Arrays
from hypee.model import Model

EARLY_DIMENSION, LAST_DIMENSION = 48, 96
EARLY_REFERENCES, LAST_REFERENCES = 500, 2000
SHRINKAGE = 0.5  # of the mean variance, added to each before whitening


def context_features(model: Model, tiles: Floats) -> list[Floats]:
    """For [streams, tiles, bands, frames], each exit's [streams, whole contexts, features]."""
    run, pooled = model.new_runner(), list[Floats]()
    entries = model.manifest["exits"]
    count = tiles.shape[0] * tiles.shape[1]
    inputs = [np.empty((count, *entry["input_shape"]), np.float32) for entry in entries]
    inputs[0][:] = tiles.reshape(inputs[0].shape)
    for stage, (entry, handed_on) in enumerate(zip(entries, [*inputs[1:], None], strict=True)):
        features = np.empty((count, 1, entry["head"]["feature_width"]), np.float32)
        run(stage, inputs[stage], handed_on, features)
        by_stream = features.reshape(*tiles.shape[:2], -1)
        contexts = sliding_window_view(by_stream, model.core.context, axis=1)
        pooled.append(np.concatenate([*pooled[-1:], contexts.mean(-1), contexts.max(-1)], -1))
    return pooled


def hop_samples(model: Model) -> int:
    return round(model.core.hop_seconds * model.sample_rate)


def tiles_of(model: Model, streams: Floats) -> Floats:
    """[streams, samples] as [streams, tiles, bands, frames]."""
    frames, spectrograms = model.manifest["tiling"]["frames"], model.core.front_end.log_mel(streams)
    whole = spectrograms[..., : spectrograms.shape[-1] // frames * frames]
    return whole.reshape(*whole.shape[:2], -1, frames).swapaxes(1, 2)


class Space(NamedTuple):
    projection: Floats
    bias: Floats
    references: Floats  # points of what the model knows, which a new sound must stay clear of

    def points(self, features: Floats) -> Floats:
        # Not `@`: on a busy machine, BLAS's threads wait far longer than so small a product takes.
        return _core.lift_enrolled(np.einsum("nf,df->nd", features, self.projection) + self.bias)

    @classmethod
    def fitted(cls, features: Floats, sources: Integers, is_reference: Mask, is_last: bool) -> Self:
        """Rows with one number in `sources` are one recording, in other rooms and at other levels.

        It keeps the directions in which recordings differ the most, against how those rows do.
        """
        mean = features.mean(0)
        centred = features - mean
        sums = np.zeros((sources.max() + 1, features.shape[1]), np.float32)
        np.add.at(sums, sources, centred)
        within = centred - sums[sources] / np.bincount(sources)[sources, None].astype(np.float32)
        variances, axes = np.linalg.eigh(within.T @ within / len(within))
        whitening = axes / np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-9)
        _, spread = np.linalg.eigh(whitening.T @ (centred.T @ centred) @ whitening)
        kept = spread[:, -(LAST_DIMENSION if is_last else EARLY_DIMENSION) :]
        projection = (whitening @ kept).T
        projection = (projection / np.abs(projection).max()).astype(np.float16).astype(np.float32)
        space = cls(projection, -projection @ mean, np.zeros(0, np.float32))
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(is_reference))
        count = LAST_REFERENCES if is_last else EARLY_REFERENCES
        return space._replace(references=space.points(features[chosen[:count]]))


def stored_spaces(spaces: Iterable[Space]) -> tuple[dict[str, Any], Arrays]:
    """What a bundle's manifest and arrays gain."""
    dimensions, arrays = [], Arrays()
    for number, space in enumerate(spaces, start=1):
        steps = 127 * space.references / np.abs(space.references).max(1, keepdims=True)
        dimensions.append(len(space.bias))
        arrays |= {
            f"exit{number}.enrolment.projection": np.ascontiguousarray(
                space.projection, np.float16
            ),
            f"exit{number}.enrolment.bias": space.bias.astype(np.float32),
            f"exit{number}.enrolment.references": steps.round().astype(np.int8),
        }
    return {"enrolment": {"dimensions": dimensions}}, arrays


def spaces_in(arrays: Arrays, exits: int) -> list[Space]:
    def space(prefix: str) -> Space:
        projection, bias, steps = (
            arrays[prefix + name].astype(np.float32) for name in Space._fields
        )
        return Space(projection, bias, _core.lift_enrolled(steps))

    return [space(f"exit{number}.enrolment.") for number in range(1, exits + 1)]
