"""What a detector listens for: which labels, how readily, and for how long."""

import math
import warnings
from collections.abc import Iterable, Mapping
from itertools import compress
from numbers import Real
from typing import TypedDict

from hypee import _core
from hypee.errors import HypeeError
from hypee.model import Model

FOR_ALL = ""


class UnusedOptionWarning(UserWarning):
    """An option was given where it can change nothing."""


def warn_unused(remark: str) -> None:
    """All come from this line, so Python shows each once, however many detectors there are."""
    warnings.warn(remark, UnusedOptionWarning, stacklevel=1)


class Choices(TypedDict, total=False):
    labels: Iterable[str] | None  # report only these; a group under its own name
    exclude: Iterable[str]
    sensitivity: float  # 0 to 1; the model's own thresholds are 0.5
    thresholds: Mapping[str, float]  # by label or group, or "" for the rest
    min_durations: Mapping[str, float]  # likewise, in seconds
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
        return [
            (own, _number(value))
            for name, value in values.items()
            for own in (meanings(name, model) if name != FOR_ALL else [name])
        ]

    only, longest = choices.get("labels"), choices.get("max_duration")
    thresholds, min_durations = choices.get("thresholds", {}), choices.get("min_durations", {})
    try:
        listening = _core.Listening(
            model.core,
            labels=None if only is None else exact(only),
            exclude=exact(choices.get("exclude", ())),
            thresholds=by_name(thresholds),
            min_durations=by_name(min_durations),
            sensitivity=_number(choices.get("sensitivity", 0.5)),
            max_duration=0 if longest is None else _number(longest) or math.nan,
            unknown=bool(choices.get("unknown")),
            coarse=bool(choices.get("coarse")),
        )
    except ValueError as error:
        raise HypeeError(str(error)) from None
    heard = set(compress(model.names, listening.is_heard))
    for setting, values in ("threshold", thresholds), ("minimum duration", min_durations):
        for name in values:
            if name != FOR_ALL and heard.isdisjoint(meanings(name, model)):
                warn_unused(f"'{name}' has a {setting}, but is not reported")
    return listening


def reported_labels(model: Model, choices: Choices) -> list[str]:
    return list(compress(model.names, listening_for(model, choices).is_reported))
