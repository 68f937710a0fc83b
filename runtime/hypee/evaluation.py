"""A model's figures on labelled recordings, for each exit and each trigger."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hypee.arrays import Doubles, Floats, Integers, Mask, Reals
from hypee.calibration.decoding import reports_and_truth
from hypee.metrics.detection import Figures, class_means, detection_figures
from hypee.metrics.ranking import auroc, average_precision
from hypee.metrics.timeline import Scored
from hypee.model import Model
from hypee.observing import Observations
from hypee.scoring import tally
from hypee.tagging import ClipScores

MEDIAN_SECONDS = 0.36  # nine frames of 40 ms
KIN = {"sibling_accuracy": 1, "cousin_accuracy": 2}  # how far up the shared ancestor may lie

Result = dict[str, Any]


def _clip_answers(
    model: Model, seen: Observations, scores: Floats, exits: Integers
) -> tuple[Doubles, Integers]:
    """Each recording's scores, as `hypee-stream --tag` gives them, and its top label's exit."""
    clip_scores, top_exits = [], []
    for hops in seen.slices():
        clip = ClipScores(model)
        for exit, hop in zip(exits[hops], scores[hops], strict=True):
            clip(exit, hop)
        clip_scores.append(clip.scores)
        top_exits.append(clip.top(1)[0].exit)
    return np.array(clip_scores), np.array(top_exits)


def _mean(hits: Mask) -> float:
    return float(hits.mean()) if len(hits) else math.nan


def _tagging_figures(
    model: Model, seen: Observations, scores: Doubles, exits: Integers
) -> tuple[Figures, dict[int, Figures]]:
    truth = np.zeros(scores.shape, bool)
    for row, events in zip(truth, seen.events, strict=True):
        row[[event.label for event in events]] = True
    is_right, has_label = truth[np.arange(len(truth)), scores.argmax(1)], truth.any(1)
    by_class = {
        int(label): {
            "accuracy": _mean(is_right[truth[:, label]]),
            "map": average_precision(scores[:, label], truth[:, label]),
            "auroc": auroc(scores[:, label], truth[:, label]),
        }
        for label in np.flatnonzero(truth.any(0))
    }
    by_exit = {
        f"accuracy_at_exit_{exit + 1}": _mean(is_right[has_label & (exits == exit)])
        for exit in range(model.exit_count)
    }
    overall = {"accuracy": _mean(is_right[has_label])}
    for name, steps in KIN.items() if model.groups else ():
        is_near = (truth & model.tree.kin(model.labels, steps).T[scores.argmax(1)]).any(1)
        overall[name] = _mean(is_near[has_label])
    return class_means(by_class) | overall | by_exit, by_class


def _framed(model: Model, seen: Observations, scores: Floats) -> Iterator[Scored]:
    core = model.core
    reach = round((MEDIAN_SECONDS / core.hop_seconds - 1) / 2) if core.steps > 1 else 0
    for hops, seconds, events in zip(seen.slices(), seen.seconds, seen.events, strict=True):
        # A tile scores the mean of the hops that heard it.
        frames = sliding_window_view(scores[hops], core.context, axis=0).mean(-1)
        if reach > 0:
            padded = np.pad(frames, ((reach, reach), (0, 0)), mode="edge")
            frames = np.median(sliding_window_view(padded, 2 * reach + 1, axis=0), axis=-1)
        yield Scored(frames, np.append(np.arange(len(frames)) * core.hop_seconds, seconds), events)


def _report_figures(
    model: Model, seen: Observations, scores: Floats
) -> tuple[Figures, dict[int, Figures]]:
    """For the events that `hypee-stream` would print."""
    pairs = reports_and_truth(model, seen, scores, model.manifest["calibration"]["decoder"])

    def figures(label: int | None) -> Figures:
        counts = tally(
            (
                [s for s in reports if label in (None, s.label)],
                [s for s in truth if label in (None, s.label)],
            )
            for reports, truth in pairs
        )
        return counts._asdict() | {"report_f1": counts.f1}

    marked = sorted({event.label for events in seen.events for event in events})
    return figures(None), {label: figures(label) for label in marked}


def evaluate(model: Model, seen: Observations, is_timed: bool) -> dict[str, Result]:
    """By "exit N" or trigger. With `is_timed` it judges events, and otherwise whole clips."""
    results, last = {}, seen.routes[model.exit_count].exits
    last_answers: Reals = seen.by_exit[-1].scores
    if not is_timed:
        last_answers = _clip_answers(model, seen, seen.by_exit[-1].scores, last)[0]
    for policy, route in seen.routes.items():
        scores = seen.scores_of(route)
        answers: Reals = scores
        parts = []
        if not is_timed:
            answers, exits = _clip_answers(model, seen, scores, route.exits)
            if any(seen.events):
                parts = [_tagging_figures(model, seen, answers, exits)]
        elif any(seen.events):
            parts = [
                detection_figures(list(_framed(model, seen, scores))),
                _report_figures(model, seen, scores),
            ]
        result: Result = {
            "macs_saved": route.macs_saved,
            "exit_share": (
                np.bincount(route.exits, minlength=model.exit_count) / len(scores)
            ).tolist(),
            "agreement": _mean(answers.argmax(1) == last_answers.argmax(1)),
        }
        by_label: dict[str, Figures] = {}
        for overall, by_class in parts:
            result |= overall
            for label, figures in by_class.items():
                by_label.setdefault(model.labels[label], {}).update(figures)
        results[policy if isinstance(policy, str) else f"exit {policy}"] = result | {
            "labels": by_label
        }
    return results
