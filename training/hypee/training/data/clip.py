"""A sound that scenes are mixed from."""

from pathlib import Path
from typing import NamedTuple

from hypee.training.recipe import Source


class Clip(NamedTuple):
    path: Path  # or a kind of sound, which stands for all of a synthetic source's clips of it
    label: str
    group: str  # the source recording or person
    split: str
    source: Source
    span: tuple[float, float] | None = None  # in seconds, if it is not the whole file
