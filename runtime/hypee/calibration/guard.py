"""The guard, which keeps a hop in the cascade while it has a hint of an urgent label."""

from typing import NamedTuple, Self

import numpy as np

from hypee.arrays import Floats, Mask
from hypee.calibration.decoding import asked_of, urgent_labels
from hypee.model import Model


class Guard(NamedTuple):
    """As it acts when a user names no labels."""

    urgent: list[int]
    watch_scores: list[float]  # by early exit; 0 where it is off

    @classmethod
    def of(cls, model: Model) -> Self:
        """The one that the model runs with."""
        calibration = model.manifest["calibration"]
        return cls(
            [model.labels.index(name) for name in calibration.get("urgent", ())],
            [entry.get("watch_score", 0.0) for entry in calibration["triggers"]],
        )

    @classmethod
    def wanted_for(cls, model: Model) -> Self:
        """The one that its recipe asks for, or else the one that it has."""
        if watch_score := asked_of(model).get("watch_score"):
            return cls(urgent_labels(model), [watch_score] * (model.exit_count - 1))
        return cls.of(model)

    def holds(self, exit: int, scores: Floats) -> Mask:
        """By row of the scores of an early exit, from 0."""
        least = self.watch_scores[exit] or np.inf
        held: Mask = scores[:, self.urgent].astype(float).max(1, initial=0) >= least
        return held
