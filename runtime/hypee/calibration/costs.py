"""What the cascade would compute if hops left at given exits, for a search to try many ways."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hypee.arrays import Doubles, Integers
from hypee.model import Model
from hypee.observing import Observations


class Costs:
    """Costs are shares of the MACs of always running to the last exit."""

    def __init__(self, model: Model, seen: Observations) -> None:
        core = model.core
        self._context = core.context
        # A hop spans several rows of a trace if a tile has several steps.
        self.first_rows = np.concatenate(
            [np.arange(s.start, s.stop, core.steps) for s in seen.slices()]
        )
        self.rows_per_hop = np.diff(self.first_rows, append=sum(seen.hop_counts))
        # A recording's last hops bring no tile; they only drain the context.
        tiles = [np.arange(s.start, s.stop - core.context + 1) for s in seen.slices()]
        self._tiles = np.concatenate(tiles) if core.steps == 1 else np.arange(len(self.first_rows))
        self._stages = np.array([exit.stage_macs for exit in core.exits], float)
        self._heads = np.array([exit.head_macs * core.steps for exit in core.exits], float)

    @property
    def savings(self) -> Doubles:
        """By exit, if every hop leaves there."""
        shares: Doubles = 1 - np.cumsum(self._stages) / self._stages.sum()
        return shares

    def __call__(self, exits: Integers) -> float:
        deepest = sliding_window_view(exits, self._context).max(1)[self._tiles]
        spent = np.cumsum(self._stages)[deepest].sum() + np.cumsum(self._heads)[exits].sum()
        return float(spent / (self._stages.sum() * len(deepest) + self._heads[-1] * len(exits)))
