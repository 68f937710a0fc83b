"""The decoder settings that find the most events with the fewest false reports."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from hypee import _core
from hypee.arrays import Floats
from hypee.calibration.chances import fit_chances
from hypee.model import Model
from hypee.observing import Observations
from hypee.scoring import Span, Tally, rightness, tally

THRESHOLDS = (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7)
OWN_THRESHOLDS = tuple(twentieths / 20 for twentieths in range(3, 18))
THRESHOLD_SPREAD = 0.08
# A label's events count as this many at most, since a few sources give most of them.
TRUSTED_EVENTS = 6
URGENT_MISS = 2  # false alarms
STEP_SMOOTHINGS = (1, 3, 5, 9)
F1_NOISE, NOISY_EVENTS = 0.01, 250  # it falls with the root of any more events
HOLD = 0.5
HOP_PATIENCE, STEP_PATIENCE = 3, 8

Settings = dict[str, Any]


class DecoderWish(NamedTuple):
    labels: Collection[int] = ()  # these get a new threshold, and the others keep theirs
    urgent: Collection[int] = ()  # for these, a miss is worse than a false alarm
    smoothing: int | None = None  # without it, the best
    urgent_smoothing: int | None = None
    is_cautious: bool = True  # whether it gives up a little F1 for fewer false alarms


def asked_of(model: Model) -> Settings:
    """What the model's recipe asks of any calibration."""
    asked: Settings = model.manifest.get("recipe", {}).get("calibration", {})
    return asked


def urgent_labels(model: Model) -> list[int]:
    names = asked_of(model).get("urgent", ())
    return [i for i, label in enumerate(model.labels) if label in names]


def wish_for(model: Model, labels: Collection[int]) -> DecoderWish:
    asked = asked_of(model)
    smoothings = asked.get("smoothing"), asked.get("urgent_smoothing")
    return DecoderWish(labels, urgent_labels(model), *smoothings, asked.get("cautious", True))


def plain_decoder(labels: int, context: int, steps: int) -> Settings:
    is_clip = context == steps == 1
    return {
        "thresholds": [0.5] * labels,
        "hold": HOLD,
        "smoothing": 3 if steps > 1 else min(3, context),
        "patience": 1 if is_clip else STEP_PATIENCE if steps > 1 else HOP_PATIENCE,
    }


def reports_and_truth(
    model: Model, seen: Observations, scores: Floats, settings: Settings
) -> list[tuple[list[Span], list[Span]]]:
    """By recording."""

    def reports(hops: slice, seconds: float) -> list[Span]:
        rows = _core.decode(model.core, scores[hops], **settings)
        return [Span(row[0], row[1], min(row[2], seconds)) for row in rows]

    return list(zip(map(reports, seen.slices(), seen.seconds), seen.events, strict=True))


def report_f1(model: Model, seen: Observations, scores: Floats, settings: Settings) -> float:
    return tally(reports_and_truth(model, seen, scores, settings)).f1


def _shared_settings(
    model: Model, seen: Observations, scores: Floats, wish: DecoderWish
) -> Settings:
    """With one threshold for all the labels wished."""
    current: Settings = model.manifest["calibration"]["decoder"]
    labels = wish.labels
    # A short sound is heard by one context's worth of hops, so longer smoothing would hide it.
    smoothings = list(STEP_SMOOTHINGS if model.core.steps > 1 else range(1, model.core.context + 1))
    if len(labels) < len(model.labels):  # the other labels' thresholds were fitted to it
        smoothings = [current["smoothing"]]
    elif wish.smoothing:
        smoothings = [wish.smoothing]
        if wish.urgent_smoothing:
            current = current | {"urgent_smoothing": wish.urgent_smoothing}
    candidates = [
        _with_thresholds(current, dict.fromkeys(labels, threshold)) | {"smoothing": smoothing}
        for threshold, smoothing in product(THRESHOLDS, smoothings)
    ]
    tallies = [tally(reports_and_truth(model, seen, scores, candidate)) for candidate in candidates]
    # F1 is flat around its peak, and real life is far more idle than calibration audio. So take the
    # fewest false alarms among the settings that chance cannot tell from the best.
    noise = F1_NOISE / max(1, tallies[0].events / NOISY_EVENTS) ** 0.5
    least_f1 = max(counts.f1 for counts in tallies) - noise * wish.is_cautious
    good = [index for index, counts in enumerate(tallies) if counts.f1 >= least_f1]
    return candidates[min(reversed(good), key=lambda index: tallies[index].false_alarms)]


def _with_thresholds(settings: Settings, new: Mapping[int, float]) -> Settings:
    return settings | {"thresholds": [new.get(*old) for old in enumerate(settings["thresholds"])]}


def _tallies_by_label(recordings: list[tuple[list[Span], list[Span]]]) -> dict[int, Tally]:
    grouped: dict[int, dict[int, tuple[list[Span], list[Span]]]]
    grouped = defaultdict(lambda: defaultdict(lambda: ([], [])))
    for number, sides in enumerate(recordings):
        for side, spans in enumerate(sides):
            for span in spans:
                grouped[span.label][number][side].append(span)
    return {label: tally(parts.values()) for label, parts in grouped.items()}


def _own_thresholds(
    model: Model, seen: Observations, scores: Floats, shared: Settings, wish: DecoderWish
) -> dict[int, float]:
    """Each label's threshold strays from the shared one as far as its own events give cause."""
    tried = [_with_thresholds(shared, dict.fromkeys(wish.labels, t)) for t in OWN_THRESHOLDS]
    tallies = [_tallies_by_label(reports_and_truth(model, seen, scores, each)) for each in tried]
    thresholds = {}
    for label in wish.labels:
        counts = [by_label.get(label, Tally(0, 0, 0)) for by_label in tallies]
        miss_cost, usual = URGENT_MISS if label in wish.urgent else 1, shared["thresholds"][label]
        if not wish.urgent_smoothing:  # a shorter mean reaches a threshold more readily as it is
            usual /= usual + (1 - usual) * miss_cost
        gains = np.array([miss_cost * c.found - c.false_alarms for c in counts], float)
        gains *= min(1, TRUSTED_EVENTS / max(counts[0].events, 1)) / miss_cost
        odds = gains - ((np.array(OWN_THRESHOLDS) - usual) / THRESHOLD_SPREAD) ** 2 / 2
        thresholds[label] = round(np.average(OWN_THRESHOLDS, weights=np.exp(odds - odds.max())), 3)
    return thresholds


def _with_chances(model: Model, seen: Observations, scores: Floats, settings: Settings) -> Settings:
    raw: Settings = settings | {"score_slope": 1.0, "score_shift": 0.0}
    best, is_right = [], []
    for hops, events in zip(seen.slices(), seen.events, strict=True):
        rows = _core.decode(model.core, scores[hops], **raw)
        best += [row[3] for row in rows]
        is_right += rightness([Span(*row[:3]) for row in rows], events)
    slope, shift = fit_chances(np.array(best), np.array(is_right))
    return settings | {"score_slope": slope, "score_shift": shift}


def fit_decoder(model: Model, seen: Observations, scores: Floats, wish: DecoderWish) -> Settings:
    """The model's own settings, with new thresholds for the labels wished."""
    if not wish.labels:
        current: Settings = model.manifest["calibration"]["decoder"]
        return current
    settings = _shared_settings(model, seen, scores, wish)
    if model.core.context == 1:
        return settings
    settings = _with_thresholds(settings, _own_thresholds(model, seen, scores, settings, wish))
    # A report of a label that the recordings never mark may be right for all that they say.
    knows_all = len(wish.labels) == len(model.labels)
    return _with_chances(model, seen, scores, settings) if knows_all else settings
