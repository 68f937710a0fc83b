"""A manifest's `calibration` entry: every trigger's statistics and the decoder's settings."""

from typing import Any, NamedTuple

import numpy as np

from hypee import _core
from hypee.arrays import Integers, Mask
from hypee.calibration.costs import Costs
from hypee.calibration.decoding import DecoderWish, asked_of, fit_decoder, plain_decoder, report_f1
from hypee.calibration.guard import Guard
from hypee.calibration.norm_tests import fit_norm_tests
from hypee.calibration.thresholds import UNREACHABLE, ExitRecord, Search, Thresholds
from hypee.calibration.truth import right_hops
from hypee.errors import HypeeError
from hypee.model import Model
from hypee.observing import Observations

TUNED_TRIGGERS = ("radius", "entropy")
DEFAULT_LOSS = 0.02


class Goal(NamedTuple):
    # The share of hops that may be right at the last exit and wrong where they leave.
    loss: float = DEFAULT_LOSS
    budget: float | None = None  # instead: the share of the last exit's MACs that may be spent
    trigger: str | None = None  # the default; without it, whichever meets the goal better


def neutral_calibration(manifest: dict[str, Any], exits: int) -> dict[str, Any]:
    """Settings under which no hop leaves early."""
    labels, tiling = len(manifest["labels"]), manifest["tiling"]
    classes, no_test = labels + manifest["background"], {"right": None, "wrong": None}
    triggers = {
        "global_norm": no_test,
        "class_norms": [no_test] * classes,
        "min_radii": [UNREACHABLE] * classes,
        "max_entropy": 0.0,
    }
    return {
        "default_trigger": "radius",
        "triggers": [triggers] * (exits - 1),
        "urgent": list(manifest.get("recipe", {}).get("calibration", {}).get("urgent", ())),
        "decoder": plain_decoder(labels, tiling["context"], tiling["steps"]),
    }


def _threshold_groups(model: Model, trigger: str) -> Integers:
    """By class: those with one number share a threshold."""
    classes = np.arange(model.core.classes)
    if model.core.steps > 1:  # such a hop has no one class
        return 0 * classes
    if trigger == "radius":
        return classes
    # Most of a stream is background, and doubt about it seldom hides an event.
    groups: Integers = (classes == len(model.labels)) * int(model.core.context > 1)
    return groups


def threshold_search(
    model: Model, seen: Observations, right: list[Mask], costs: Costs, guard: Guard, trigger: str
) -> Search:
    groups = _threshold_groups(model, trigger)
    records, hops = [], len(costs.first_rows)
    for exit, (trace, is_right) in enumerate(zip(seen.by_exit[:-1], right, strict=False)):
        by_step = trace.radii if trigger == "radius" else -_core.entropies(model.core, trace.scores)
        lost, won = (
            np.add.reduceat(steps, costs.first_rows, dtype=float) / costs.rows_per_hop
            for steps in (right[-1] & ~is_right, is_right & ~right[-1])
        )
        predicted = groups[trace.predicted[costs.first_rows]]
        least_sure = np.minimum.reduceat(by_step, costs.first_rows)
        is_held = np.logical_or.reduceat(guard.holds(exit, trace.scores), costs.first_rows)
        records.append(ExitRecord(least_sure, predicted, lost, won, costs.savings[exit], is_held))
    return Search(records, groups.max() + 1, hops, model.core.context)


def _meet(goal: Goal, search: Search, costs: Costs) -> Thresholds:
    if goal.budget is None:
        return search.within_loss(goal.loss)
    if (least := costs(exits := search.cheapest().exits)) > goal.budget:
        spender = "exit 1 with the guard of urgent labels" if exits.any() else "exit 1 alone"
        raise HypeeError(f"the budget is too small: {spender} takes {least:.3f} of the MACs")
    return search.within_cost(costs, goal.budget)


def calibrate(model: Model, seen: Observations, goal: Goal, wish: DecoderWish) -> dict[str, Any]:
    """The recordings seen must share no source with the training data."""
    classes, costs, guard = model.core.classes, Costs(model, seen), Guard.wanted_for(model)
    # With sigmoid scores, the thresholds say which hops are right, so they must come first.
    decoder = fit_decoder(
        model, seen, seen.by_exit[-1].scores, DecoderWish() if model.core.is_softmax else wish
    )
    right = right_hops(model, seen, decoder["thresholds"])
    tuned = {
        name: _meet(goal, threshold_search(model, seen, right, costs, guard, name), costs)
        for name in TUNED_TRIGGERS
    }
    triggers = [
        fit_norm_tests(trace.norms, trace.predicted, right[i], classes)
        | {
            "min_radii": np.broadcast_to(tuned["radius"].by_exit[i], classes).tolist(),
            "max_entropy": -tuned["entropy"].by_exit[i][0],
            "max_background_entropy": -tuned["entropy"].by_exit[i][-1],
            "watch_score": guard.watch_scores[i],
        }
        for i, trace in enumerate(seen.by_exit[:-1])
    ]

    def price(name: str) -> float:
        return costs(tuned[name].exits) if goal.budget is None else tuned[name].loss

    default = goal.trigger or min(tuned, key=price)
    chosen = tuned[default]
    answered = seen.scores_at(np.repeat(chosen.exits, costs.rows_per_hop))
    if model.core.is_softmax:
        decoder = fit_decoder(model, seen, answered, wish)
    measured: dict[str, Any] = {
        "hops": len(chosen.exits),
        "loss": chosen.loss,
        "macs_saved": max(0.0, 1 - costs(chosen.exits)),
    }
    if wish.labels:
        measured["f1"] = report_f1(model, seen, answered, decoder)
        measured["f1_by_exit"] = [report_f1(model, seen, t.scores, decoder) for t in seen.by_exit]
    return {
        "default_trigger": default,
        "triggers": triggers,
        "urgent": [model.labels[label] for label in guard.urgent],
        "decoder": decoder,
        "room_margin": asked_of(model).get("room_margin", 0.0),
        "measured": measured,
    }


def summary(calibration: dict[str, Any]) -> str:
    measured = calibration["measured"]
    f1 = f"; F1 {measured['f1']:.3f}" if "f1" in measured else ""
    return (
        f"on {measured['hops']} calibration hops, the {calibration['default_trigger']} trigger "
        f"saves {measured['macs_saved']:.0%} of the MACs and loses {measured['loss']:.1%}{f1}"
    )
