"""What a detector listens for: which labels, how readily, and for how long."""

import math
from collections.abc import Iterable, Mapping
from itertools import compress
from numbers import Real
from typing import TypedDict

from hypee import _core
from hypee.errors import HypeeError
from hypee.model import Model

UNKNOWN = "unknown"
LONGEST_SECONDS = 1e9


class Choices(TypedDict, total=False):
    labels: Iterable[str] | None  # report only these
    exclude: Iterable[str]
    sensitivity: float  # 0 to 1; the model's own thresholds are 0.5
    thresholds: Mapping[str, float]  # by label, whatever the sensitivity
    min_durations: Mapping[str, float]  # by label, in seconds
    max_duration: float | None  # a longer event is reported in pieces, while it lasts
    unknown: bool  # report a clear sound that fits no label


def _plain(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def label_index(name: str, labels: list[str]) -> int:
    """Letter case does not matter, nor whether words are joined by spaces or underscores."""
    if name in labels:
        return labels.index(name)
    known, typed = [_plain(label) for label in labels], _plain(str(name))
    if typed in known:
        return known.index(typed)
    import difflib  # here, as its memory would count in every run

    near = difflib.get_close_matches(typed, known, 1, 0.75)
    near += [label for label in known if typed and (typed in label or label in typed)]
    near += difflib.get_close_matches(typed, known, 1, 0.5)
    hint = f"did you mean '{labels[known.index(near[0])]}'?" if near else "see --list-labels"
    raise HypeeError(f"the model has no label '{name}'; {hint}")


def _checked(value: object, what: str, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise HypeeError(f"{what} must be a number from {least:g} to {most:g}, not {value!r}")
    return float(value)


def listening_for(model: Model, choices: Choices) -> _core.Listening:
    if strange := choices.keys() - Choices.__optional_keys__:
        raise TypeError(f"unexpected keyword argument '{min(strange)}'")
    core, names = model.core, [*model.labels, UNKNOWN]
    unknown = len(model.labels)

    def indices(labels: Iterable[str]) -> set[int]:
        return {label_index(n, names) for n in ([labels] if isinstance(labels, str) else labels)}

    only = choices.get("labels")
    reported = set(range(unknown)) if only is None else indices(only)
    reported |= {unknown} if choices.get("unknown") else set()
    reported -= indices(choices.get("exclude", ()))
    if not reported:
        raise HypeeError("no label is left to listen for")
    if unknown in reported and core.classes == unknown:
        raise HypeeError(f"{model.name}: it has no background class, so no sound is unknown to it")

    listening = _core.Listening(
        core, _checked(choices.get("sensitivity", 0.5), "sensitivity", 0, 1)
    )
    thresholds, least_tiles = listening.thresholds, listening.least_tiles
    for name, value in choices.get("thresholds", {}).items():
        thresholds[label_index(name, names)] = _checked(value, f"{name}'s threshold", 0.01, 1)
    for name, value in choices.get("min_durations", {}).items():
        seconds = _checked(value, f"{name}'s minimum duration", 0, LONGEST_SECONDS)
        beyond_one_tile = round((seconds - core.step_seconds) / core.hop_seconds, 6)
        least_tiles[label_index(name, names)] = 1 + max(0, math.ceil(beyond_one_tile))
    if (longest := choices.get("max_duration")) is not None:
        seconds = _checked(longest, "the maximum duration", 1, LONGEST_SECONDS)
        listening.most_tiles = max(1, int(round(seconds / core.hop_seconds, 6)))
    listening.is_reported = [index in reported for index in range(len(names))]
    listening.thresholds, listening.least_tiles = thresholds, least_tiles
    return listening


def reported_labels(model: Model, choices: Choices) -> list[str]:
    return list(compress([*model.labels, UNKNOWN], listening_for(model, choices).is_reported))
