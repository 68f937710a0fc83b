"""Detection against cost, as a trigger's thresholds go from strict to lax."""

from dataclasses import replace

import numpy as np

from hypee.calibration.costs import Costs
from hypee.calibration.decoding import report_f1
from hypee.calibration.fit import TUNED_TRIGGERS, threshold_search
from hypee.calibration.guard import Guard
from hypee.calibration.truth import right_hops
from hypee.model import Model
from hypee.observing import Observations


def tradeoff_curves(model: Model, seen: Observations) -> dict[str, list[dict[str, float]]]:
    """With no gate. The thresholds are those that agree best with the last exit at each cost.

    They never see the true events, which would flatter them.
    """
    costs, decoder = Costs(model, seen), model.manifest["calibration"]["decoder"]
    right = right_hops(
        model, replace(seen, events=[[] for _ in seen.events]), decoder["thresholds"]
    )
    curves: dict[str, list[dict[str, float]]] = {}
    for trigger in TUNED_TRIGGERS:
        for found in threshold_search(model, seen, right, costs, Guard.of(model), trigger).sweep():
            scores = seen.scores_at(np.repeat(found.exits, costs.rows_per_hop))
            saved, f1 = max(0.0, 1 - costs(found.exits)), report_f1(model, seen, scores, decoder)
            curves.setdefault(trigger, []).append({"macs_saved": saved, "f1": f1})
        curves[trigger].sort(key=lambda point: point["macs_saved"])
    return curves
