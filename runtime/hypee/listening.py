"""What a detector listens for: which labels, how readily, and for how long."""

import math
from collections.abc import Iterable, Mapping
from itertools import compress
from numbers import Real
from typing import TypedDict

from hypee import _core
from hypee.errors import HypeeError
from hypee.model import Model


class Choices(TypedDict, total=False):
    labels: Iterable[str] | None  # report only these; a group under its own name
    exclude: Iterable[str]
    sensitivity: float  # 0 to 1; the model's own thresholds are 0.5
    thresholds: Mapping[str, float]  # by label, whatever the sensitivity
    min_durations: Mapping[str, float]  # by label, in seconds
    max_duration: float | None  # a longer event is reported in pieces, while it lasts
    unknown: bool  # report a clear sound that fits no label
    coarse: bool  # when unsure of a label, report the smallest group that is sure


def meanings(name: str, model: Model) -> list[str]:
    """The model's own names for one in any spelling, or for another name of some labels."""
    return [name] if name in model.names else model.vocabulary.meanings(str(name))


def _number(value: object) -> float:
    """The core refuses a NaN, with the range that it allows."""
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan


def listening_for(model: Model, choices: Choices) -> _core.Listening:
    if strange := choices.keys() - Choices.__optional_keys__:
        raise TypeError(f"unexpected keyword argument '{min(strange)}'")

    def exact(names: Iterable[str]) -> list[str]:
        listed = [names] if isinstance(names, str) else names
        return [own for name in listed for own in meanings(name, model)]

    def by_name(values: Mapping[str, float]) -> list[tuple[str, float]]:
        return [(own, _number(values[name])) for name in values for own in meanings(name, model)]

    only, longest = choices.get("labels"), choices.get("max_duration")
    try:
        return _core.Listening(
            model.core,
            labels=None if only is None else exact(only),
            exclude=exact(choices.get("exclude", ())),
            thresholds=by_name(choices.get("thresholds", {})),
            min_durations=by_name(choices.get("min_durations", {})),
            sensitivity=_number(choices.get("sensitivity", 0.5)),
            max_duration=0 if longest is None else _number(longest) or math.nan,
            unknown=bool(choices.get("unknown")),
            coarse=bool(choices.get("coarse")),
        )
    except ValueError as error:
        raise HypeeError(str(error)) from None


def reported_labels(model: Model, choices: Choices) -> list[str]:
    return list(compress(model.names, listening_for(model, choices).is_reported))
