"""A recipe: everything that decides a training run, read from TOML.

Stored recipes rely on the defaults here for the settings that they lack, so those must not change.
"""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.dataclasses import dataclass

from hypee import _core
from hypee.errors import HypeeError, blaming
from hypee.tree import Tree

DEFAULT_RECIPE = Path(__file__).with_name("default_recipe.toml")

Count = Annotated[int, Field(ge=1, lt=2**31)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Role = Literal["event", "unlabelled", "natural", "background", "distant", "room"]
Size = Annotated[int, Field(ge=1, le=8192)]
Task = Literal["events", "tags", "multi-tags", "frames"]
Geometry = Literal["lorentz", "euclidean", "prototypes"]
Settings = dict[str, Any]  # part of a recipe, as nested tables

TASKS = get_args(Task)
MOBILENET_DEPTH = 17
YAMNET_WIDTHS = (32, 64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024)
PART = "part"  # of a recipe, whose settings need not fit the defaults of the others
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
    pre_emphasis: float = 0.0
    window: str = "hann"
    framing: str = "inside"
    floor_mode: str = "add"
    spectrum: str = "power"

    @property
    def exponent(self) -> int:
        """Of a sound's amplitude, in what the bands sum."""
        return 1 if self.spectrum == "magnitude" else 2

    def build(self) -> _core.FrontEnd:
        return _core.FrontEnd(**vars(self))

    @model_validator(mode="after")
    def _core_accepts_it(self, info: ValidationInfo) -> Self:
        if info.context != PART:
            self.build()
        return self


@dataclass(frozen=True, config=STRICT)
class Tiling:
    frames: Annotated[int, Field(ge=1, le=4096)] = 48
    context: Annotated[int, Field(ge=1, le=64)] = 4
    steps: Count = 1
    hop: Count | None = None  # a clip model's tiles overlap if it is below `frames`


@dataclass(frozen=True, config=STRICT)
class MobileNetShape:
    width: Annotated[float, Field(gt=0, le=8)] = 1.0
    flavour: Literal["timm", "efficientat"] = "timm"  # BatchNorm's epsilon and the excitation gate
    strides: Literal["image", "frame"] = "image"


@dataclass(frozen=True, config=STRICT)
class YamnetShape:
    widths: Annotated[tuple[Size, ...], Field(min_length=1)] = YAMNET_WIDTHS  # by layer
    ranks: tuple[Annotated[int, Field(ge=0, le=8192)], ...] = ()  # of bottlenecks; 0 for none
    strides: Literal["image", "frame"] = "image"

    @property
    def is_whole(self) -> bool:
        return self.widths == YAMNET_WIDTHS and not any(self.ranks)

    def rank(self, layer: int) -> int:
        return self.ranks[layer] if layer < len(self.ranks) else 0

    @model_validator(mode="after")
    def _fits_within_yamnet(self) -> Self:
        limits = zip(self.widths, YAMNET_WIDTHS, strict=False)
        is_wider = any(not self.rank(i) <= width <= most for i, (width, most) in enumerate(limits))
        if not self.is_whole and (is_wider or len(self.widths) >= len(YAMNET_WIDTHS)):
            raise ValueError(
                f"a slim YAMNet has widths within {YAMNET_WIDTHS[:-1]}, and ranks within its widths"
            )
        return self


@dataclass(frozen=True, config=STRICT)
class BeatsShape:
    layers: Annotated[int, Field(ge=1, le=48)] = 12
    width: Size = 768
    hidden: Size = 3072
    heads: Size = 12
    patch: Size = 16
    patch_width: Size = 512
    position_taps: Size = 128
    position_groups: Size = 16
    buckets: Annotated[int, Field(ge=4, le=8192)] = 320
    max_distance: Size = 800

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.width % self.heads or self.width % self.position_groups:
            raise ValueError("width must be a multiple of heads and of position_groups")
        if self.max_distance <= self.buckets // 4:
            raise ValueError("max_distance must exceed a quarter of buckets")
        return self


@dataclass(frozen=True, config=STRICT)
class ExitShape:
    geometry: Geometry
    features: Literal["projected", "mean", "hidden", "tokens"]
    feature_width: Size
    dimension: Size | None = None  # None: the features are the embedding


@dataclass(frozen=True, config=STRICT)
class NetworkShape:
    exits: Annotated[tuple[Count, ...], Field(min_length=1, max_length=8)] = (5, 9, 13)
    feature_width: Size | Annotated[tuple[Size, ...], Field(min_length=1)] = 384  # or one per exit
    dimension: Annotated[int, Field(ge=2, le=8192)] = 64
    curvature: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    dropout: Share = 0.1
    geometry: Geometry = "lorentz"
    features: Literal["projected", "mean"] = "projected"
    backbone: Literal["mobilenet", "yamnet", "beats", "custom"] = "mobilenet"
    mobilenet: MobileNetShape = Field(default_factory=MobileNetShape)
    yamnet: YamnetShape = Field(default_factory=YamnetShape)
    beats: BeatsShape = Field(default_factory=BeatsShape)
    last: ExitShape | None = (
        None  # a tagger's own exit, which stays as it is and teaches the others
    )
    half_precision: bool = True  # of the stages' weights in a bundle

    @property
    def depth(self) -> int:
        depths = {
            "mobilenet": MOBILENET_DEPTH,
            "yamnet": len(self.yamnet.widths),
            "beats": self.beats.layers,
        }
        return depths.get(self.backbone, self.exits[-1])

    @property
    def backbone_shape(self) -> MobileNetShape | YamnetShape | BeatsShape:
        if self.backbone == "yamnet":
            return self.yamnet
        return self.beats if self.backbone == "beats" else self.mobilenet

    @property
    def is_slim_yamnet(self) -> bool:
        return self.backbone == "yamnet" and not self.yamnet.is_whole

    @property
    def fits_imagenet(self) -> bool:
        shape = self.mobilenet
        return (self.backbone, shape.width, shape.flavour) == ("mobilenet", 1, "timm")

    def exit_shapes(self) -> list[ExitShape]:
        widths = (
            self.feature_width if isinstance(self.feature_width, tuple) else (self.feature_width,)
        )
        # Counted from the last exit, so that inherited widths suit other exits too.
        widths = (widths[:1] * len(self.exits) + widths)[-len(self.exits) :]
        *early, last = (ExitShape(self.geometry, self.features, w, self.dimension) for w in widths)
        return [*early, self.last or last]

    @model_validator(mode="after")
    def _exits_rise(self, info: ValidationInfo) -> Self:
        is_too_deep = self.exits[-1] > self.depth and info.context != PART
        if list(self.exits) != sorted(set(self.exits)) or is_too_deep:
            raise ValueError(f"exits must rise, and the last be at most {self.depth}")
        return self


@dataclass(frozen=True, config=STRICT)
class Loss:
    entailment: Weight = 0.2
    radius: Weight = 1.0
    label_smoothing: Share = 0.05
    distilled: Share = 0.0  # of each target, what the initial model's last exit says instead
    # A group's leaves share its target as their scores to this power. 0 is the set cross-entropy.
    self_trust: Annotated[float, Field(ge=0, le=16)] = 1.0
    # For the geometry "prototypes":
    tree_entailment: Weight = 0.0
    busemann: Weight = 0.0
    gated_busemann: bool = False  # only for coarse examples that lie far from their group


@dataclass(frozen=True, config=STRICT)
class Schedule:
    steps: Count = 7_000
    batch_size: Annotated[int, Field(ge=2)] = 24
    muon_rate: Positive = 4e-3
    adam_rate: Positive = 6e-3
    weight_decay: Weight = 0.05
    backbone_rate: Weight = 1.0  # the backbone's share of those rates; 0 freezes it
    mixed: bool = False  # the first half of the steps trains the last exit alone
    uses: Annotated[int, Field(ge=1, le=16)] = 1  # of each batch, as mixing costs as much as a step
    averaged: Share = 0.0  # of the steps: the last, over which the weights are averaged
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


@dataclass(frozen=True, config=STRICT)
class Mixing:
    pitch_variants: Annotated[int, Field(ge=0)] = 2
    label_weights: dict[str, Positive] = Field(default_factory=dict)
    speed: Annotated[float, Field(ge=1, le=2)] = 1.2  # the most that a sound is sped up or slowed
    # For the events task, as shares of the examples:
    band_limit: Share = 0.2
    distractors: Share = 0.0
    overlaps: Share = 0.05  # two labels at once
    cuts: Share = 0.15  # sounds that start late, and again that end early
    natural: Share = 0.0  # excerpts with no labels, which need a teacher
    devices: Share = 0.0  # through codecs, loudspeakers and the like
    # For the other tasks:
    crop_seconds: Annotated[float, Field(ge=0.2)] | None = None
    pairs: Share = 0.3
    noisy: Share = 0.6
    noise_depth: tuple[float, float] = (5.0, 40.0)  # in dB below the clip


@dataclass(frozen=True, config=STRICT)
class Teaching:
    weight: Weight = 0.0  # 0: there is no teacher
    file: str = "yamnet.tflite"  # from the data folder
    size: Annotated[int, Field(ge=1, le=1024)] = 128  # how many components of its embedding
    warped: Share = 0.12  # of the examples: sounds changed past knowing, which have no label
    scores: Weight = 0.0  # the weight of its class scores, beside that of its embedding
    examples: Count = 100_000  # how many are mixed, shown to the teacher and kept
    vetted: tuple[str, ...] = ()  # labels that count only where it hears some of them
    mined: Share = 0.0  # how many earlier false alarms join a batch, as a share of it
    improvised: Annotated[float, Field(ge=0, le=8)] = 0.0  # the same, of sounds bent from its own


@dataclass(frozen=True, config=STRICT)
class Negatives:
    """Real recordings, whose calibration split must not raise some labels."""

    folder: str
    only: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()  # labels; without any, all but those that it may hold
    may_hold: tuple[str, ...] = ()


@dataclass(frozen=True, config=STRICT)
class Calibration:
    loss: Share = 0.032
    passes: Count = 4
    trigger: Literal["radius", "entropy"] | None = None
    smoothing: Annotated[int, Field(ge=1, le=64)] | None = None  # in hops; fewer report sooner
    urgent_smoothing: Count | None = None  # fewer still, for the urgent labels
    cautious: bool = True  # whether thresholds give up a little F1 for fewer false alarms
    room_margin: Weight = 0.0  # in dB, by which a faint sound must stand out from the recent room
    urgent: tuple[str, ...] = ()  # labels for which a miss is worse than a false alarm
    watch_score: Share = 0.0  # from which the last exit decides an urgent label; 0 for never
    negatives: tuple[Negatives, ...] = ()


@dataclass(frozen=True, config=STRICT)
class Source:
    role: Role
    folder: str = ""
    layout: Literal["index", "esc50", "synthetic"] = "index"
    only: tuple[str, ...] = ()
    rename: dict[str, str] = Field(default_factory=dict)
    weight: Positive = 1.0
    varied: bool = True  # whether its sounds get mixing.pitch_variants, which a large one can spare


@dataclass(frozen=True, config=STRICT)
class Recipe:
    sources: tuple[Source, ...] = ()
    left_out: tuple[str, ...] = ()  # patterns for the files or groups of any source
    task: Task = "events"
    fold: int | None = None  # the data's test fold, if it is not the last
    background: bool = True  # a published tagger has no such class
    polyphonic: bool = False  # for the task events: two labels can both be sure, or none
    licences: tuple[str, ...] = ()
    tree: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # what each group holds
    audioset: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # each label's classes
    aliases: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # and its everyday names
    front_end: FrontEnd = Field(default_factory=FrontEnd)
    tiling: Tiling = Field(default_factory=Tiling)
    network: NetworkShape = Field(default_factory=NetworkShape)
    loss: Loss = Field(default_factory=Loss)
    schedule: Schedule = Field(default_factory=Schedule)
    mixing: Mixing = Field(default_factory=Mixing)
    teaching: Teaching = Field(default_factory=Teaching)
    calibration: Calibration = Field(default_factory=Calibration)

    @property
    def folders(self) -> list[str]:
        """All that it reads from the data folder."""
        return [s.folder for s in self.sources] + [n.folder for n in self.calibration.negatives]

    @property
    def is_softmax(self) -> bool:
        return self.task in ("events", "tags")

    @property
    def activation(self) -> str:
        return "polyphonic" if self.polyphonic else "softmax" if self.is_softmax else "sigmoid"

    @property
    def has_background(self) -> bool:
        return self.background and self.task != "tags"

    @property
    def is_published(self) -> bool:
        """Whether it describes a published checkpoint, with or without new exits."""
        return not self.background

    @property
    def can_reshape_its_teacher(self) -> bool:
        shape, tile = (
            self.network,
            (self.front_end.bands, self.front_end.frame_hop, self.tiling.frames),
        )
        return bool(self.teaching.weight) and shape.is_slim_yamnet and tile == (64, 160, 48)

    @property
    def _has_yamnets_bands(self) -> bool:
        ours = self.front_end
        layout = ours.bands, ours.frame_hop, ours.min_frequency, ours.max_frequency, ours.floor_mode
        return layout == (64, 160, 125, 7500, "add")

    @property
    def _suits_a_teacher(self) -> bool:
        rate, context = self.front_end.sample_rate, self.tiling.context
        seconds = context * self.tiling.frames * self.front_end.frame_hop / rate
        return bool(self.sources) and rate == 16_000 and context % 2 == 0 and 1 <= seconds <= 3

    @model_validator(mode="after")
    def _tiling_suits_the_task(self, info: ValidationInfo) -> Self:
        tiling, task = self.tiling, self.task
        Tree.of(self.tree)
        if info.context == PART:
            return self
        has_prototypes = self.network.geometry == "prototypes"
        if has_prototypes and (self.polyphonic or not self.is_softmax or self.network.last):
            raise ValueError("prototypes are for a plain softmax, in the tasks events and tags")
        if (self.loss.tree_entailment or self.loss.busemann) and not has_prototypes:
            raise ValueError("tree_entailment and busemann need network.geometry = 'prototypes'")
        if self.network.last and self.schedule.mixed:
            raise ValueError("mixed training would train a tagger's own exit, which must stay")
        if self.sources and task != "events":
            raise ValueError("sources are for the task events")
        if self.polyphonic and task != "events":
            raise ValueError("polyphonic is for the task events")
        if self.teaching.weight and not self._suits_a_teacher:
            raise ValueError("a teacher needs sources, 16 kHz and an even context of 1 to 3 s")
        if (self.calibration.urgent_smoothing or 0) > (self.calibration.smoothing or 0):
            raise ValueError("calibration.urgent_smoothing needs a smoothing that is no shorter")
        if self.calibration.negatives and not self.sources:
            raise ValueError("calibration.negatives are for a recipe with sources")
        guessed = self.mixing.natural or self.teaching.improvised
        if self.teaching.weight and guessed and not self.audioset:
            raise ValueError("natural and improvised sounds need the labels' classes in [audioset]")
        if self.teaching.improvised and not (self.teaching.weight and self._has_yamnets_bands):
            raise ValueError("teaching.improvised needs a teacher, and a front end with its bands")
        if unmatched := {*self.teaching.vetted} - {*self.audioset}:
            raise ValueError(f"the vetted label '{min(unmatched)}' needs its classes in [audioset]")
        if (tiling.steps > 1) != (task == "frames") or tiling.steps > tiling.frames:
            raise ValueError("tiling.steps must be 2 to tiling.frames for the task frames, else 1")
        if tiling.context > 1 and task != "events":
            raise ValueError("only the task events has a tiling.context above 1")
        if tiling.hop and (tiling.hop > tiling.frames or task in ("events", "frames")):
            raise ValueError("only a tagger has a tiling.hop, of at most tiling.frames")
        return self


def merged(*layers: Settings) -> Settings:
    """Later layers beat earlier ones, setting by setting."""
    whole: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            is_table = isinstance(value, dict) and isinstance(whole.get(key), dict)
            whole[key] = merged(whole[key], value) if is_table else value
    return whole


def parse_recipe(settings: Settings, origin: object, *, part: bool = False) -> Recipe:
    try:
        return TypeAdapter(Recipe).validate_python(settings, context=PART if part else None)
    except ValidationError as error:
        first = error.errors()[0]
        setting = ".".join(map(str, first["loc"]))
        cause = "no such setting" if first["type"].startswith("unexpected") else first["msg"]
        parts = origin, setting, cause.removeprefix("Value error, ")
        raise HypeeError(": ".join(str(part) for part in parts if part)) from error


def read_settings(path: Path) -> Settings:
    with blaming(path, tomllib.TOMLDecodeError, UnicodeDecodeError):
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))


def read_recipe(path: Path) -> Recipe:
    return parse_recipe(read_settings(path), path)
