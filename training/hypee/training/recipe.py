"""A recipe: everything that decides a training run, read from TOML.

The defaults here are those of the bundled model; default_recipe.toml adds its data.
"""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, model_validator
from pydantic.dataclasses import dataclass

from hypee import _core
from hypee.errors import HypeeError, blaming
from hypee.training.mobilenet import LAYER_COUNT

DEFAULT_RECIPE = Path(__file__).with_name("default_recipe.toml")

Count = Annotated[int, Field(ge=1, lt=2**31)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Role = Literal["event", "unlabelled", "background", "distant", "room"]
STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True, config=STRICT)
class FrontEnd:
    sample_rate: Count = 16_000
    window_size: Count = 400
    frame_hop: Count = 160
    fft_size: Count = 512
    bands: Count = 64
    min_frequency: float = 50.0
    max_frequency: float = 7600.0
    floor: float = 1e-6
    offset: float = 5.0
    scale: float = 0.25

    def build(self) -> _core.FrontEnd:
        return _core.FrontEnd(**vars(self))

    @model_validator(mode="after")
    def _core_accepts_it(self) -> Self:
        self.build()
        return self


@dataclass(frozen=True, config=STRICT)
class Tiling:
    frames: Annotated[int, Field(ge=1, le=4096)] = 48
    context: Annotated[int, Field(ge=1, le=64)] = 4


@dataclass(frozen=True, config=STRICT)
class NetworkShape:
    exits: Annotated[tuple[Count, ...], Field(min_length=1, max_length=8)] = (5, 9, 13)
    feature_width: Annotated[int, Field(ge=1, le=8192)] = 384
    dimension: Annotated[int, Field(ge=2, le=8192)] = 64
    curvature: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    dropout: Share = 0.1

    @model_validator(mode="after")
    def _exits_rise(self) -> Self:
        if list(self.exits) != sorted(set(self.exits)) or self.exits[-1] > LAYER_COUNT:
            raise ValueError(f"exits must rise, and the last be at most {LAYER_COUNT}")
        return self


@dataclass(frozen=True, config=STRICT)
class Loss:
    entailment: Weight = 0.2
    radius: Weight = 1.0
    label_smoothing: Share = 0.05


@dataclass(frozen=True, config=STRICT)
class Schedule:
    steps: Count = 7_000
    batch_size: Annotated[int, Field(ge=2)] = 24
    muon_rate: Positive = 4e-3
    adam_rate: Positive = 6e-3
    weight_decay: Weight = 0.05
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


@dataclass(frozen=True, config=STRICT)
class Mixing:
    pitch_variants: Annotated[int, Field(ge=0)] = 2
    label_weights: dict[str, Positive] = Field(default_factory=dict)


@dataclass(frozen=True, config=STRICT)
class Calibration:
    loss: Share = 0.032
    passes: Count = 4


@dataclass(frozen=True, config=STRICT)
class Source:
    folder: str
    role: Role
    layout: Literal["index", "esc50"] = "index"
    only: tuple[str, ...] = ()
    rename: dict[str, str] = Field(default_factory=dict)
    weight: Positive = 1.0


@dataclass(frozen=True, config=STRICT)
class Recipe:
    sources: tuple[Source, ...]
    licences: tuple[str, ...] = ()
    front_end: FrontEnd = Field(default_factory=FrontEnd)
    tiling: Tiling = Field(default_factory=Tiling)
    network: NetworkShape = Field(default_factory=NetworkShape)
    loss: Loss = Field(default_factory=Loss)
    schedule: Schedule = Field(default_factory=Schedule)
    mixing: Mixing = Field(default_factory=Mixing)
    calibration: Calibration = Field(default_factory=Calibration)


def parse_recipe(entries: dict[str, Any], origin: object) -> Recipe:
    try:
        return TypeAdapter(Recipe).validate_python(entries)
    except ValidationError as error:
        first = error.errors()[0]
        setting = ".".join(map(str, first["loc"]))
        cause = "no such setting" if first["type"].startswith("unexpected") else first["msg"]
        raise HypeeError(f"{origin}: {setting}: {cause}") from error


def read_recipe(path: Path) -> Recipe:
    with blaming(path, tomllib.TOMLDecodeError, UnicodeDecodeError):
        return parse_recipe(tomllib.loads(path.read_text(encoding="utf-8-sig")), path)
