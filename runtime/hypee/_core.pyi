"""The C++ core. Private: use hypee.Detector. Bad arguments and bundles raise ValueError."""

from collections.abc import Callable, Sequence
from mmap import mmap
from typing import Any

from numpy.typing import ArrayLike, NDArray

from hypee.arrays import Doubles, Floats

ENROLLED_CURVATURE: float
ENROLLED_DOUBT: float
FORMAT_VERSION: int
MOST_ENROLLED: int
SUREST_SCORE: float
TRIGGERS: tuple[str, ...]

# index in Model.names, start and end in seconds, score, exit (from 1), and whether it has ended
_EventRow = tuple[int, float, float, float, int, bool]

def instruction_sets() -> list[str]:
    """What HYPEE_SIMD may name on this processor, from the plain one to the fastest."""

def return_free_memory() -> None:
    """Hand what glibc keeps of freed memory back to the system. Elsewhere it does nothing."""

class Downmix:
    """Follows the channel whose sound stands out the most from its own noise."""

    def mix(self, samples: NDArray[Any], sample_rate: int) -> Floats:
        """A stream's next dense [frames] or [frames, channels], with NaN and infinity as silence.

        They must be float32 or float64, or int8, uint8, int16 or int32 over the type's range.
        It starts afresh when the rate or the number of channels changes.
        """

    def reset(self) -> None: ...

class Inbox:
    def __init__(
        self, capacity: int, most_channels: int, downmix: Downmix, sample_rate: int
    ) -> None: ...
    def expect(self, frames: int) -> None:
        """Hold chunks until this many frames have come. After `take`, it holds none."""

    def hold(self, chunk: object) -> bool:
        """False, with nothing done, if the chunk is due or is not what `Downmix.mix` takes."""

    def take(self) -> Floats: ...
    def __len__(self) -> int: ...

def exp_map(tangent: ArrayLike, curvature: float) -> Floats: ...
def norm(point: ArrayLike) -> float: ...
def radius(norm: float, curvature: float) -> float: ...
def distances(points: ArrayLike, point: ArrayLike, curvature: float) -> Doubles: ...
def midpoint(points: ArrayLike, curvature: float) -> Floats: ...
def lift_enrolled(projected: ArrayLike) -> Floats:
    """Each row as a point of an enrolment space."""

def lorentz_logits(
    point: ArrayLike, normals: ArrayLike, offsets: ArrayLike, curvature: float
) -> Floats: ...
def entropies(model: Model, scores: ArrayLike) -> Doubles:
    """What the entropy trigger tests, for each row of [hops, classes]."""

def decode(
    model: Model,
    scores: ArrayLike,
    thresholds: Sequence[float],
    hold: float,
    smoothing: int,
    patience: int,
    score_slope: float = 1,
    score_shift: float = 0,
    urgent_smoothing: int = 0,
) -> list[_EventRow]:
    """The events in a stream's [hops, classes] under other decoder settings than the model's."""

class FrontEnd:
    def __init__(
        self,
        *,
        sample_rate: int,
        window_size: int,
        frame_hop: int,
        fft_size: int,
        bands: int,
        min_frequency: float,
        max_frequency: float,
        floor: float,
        offset: float,
        scale: float,
        pre_emphasis: float,
        window: str,
        framing: str,
        floor_mode: str,
        spectrum: str = "power",
    ) -> None: ...
    @property
    def sample_rate(self) -> int: ...
    @property
    def silence(self) -> float:
        """What every band of a silent frame holds."""

    def frames_in(self, samples: int) -> int: ...
    def samples_in(self, frames: int) -> int: ...
    def log_mel(self, signals: ArrayLike) -> Floats:
        """[signals, samples] to [signals, bands, frames]."""

class Exit:
    @property
    def stage_macs(self) -> int: ...
    @property
    def head_macs(self) -> int: ...
    @property
    def graph_offset(self) -> int: ...
    @property
    def graph_size(self) -> int: ...

class Model:
    def __init__(self, bundle: bytes | mmap) -> None: ...
    @property
    def manifest(self) -> str: ...
    @property
    def checksum(self) -> int:
        """Of its image. Unlike the file's, it is the same whenever the same is packed."""

    @property
    def labels(self) -> list[str]: ...
    @property
    def enrolled(self) -> list[str]: ...
    @property
    def groups(self) -> list[str]: ...
    @property
    def names(self) -> list[str]:
        """Those three in turn, and last "unknown"."""

    @property
    def has_layers(self) -> bool: ...
    @property
    def image_size(self) -> int: ...
    def image(self) -> bytes:
        """What hypee_model_from_image takes."""

    def detector_size(self) -> int:
        """What hypee_detector_size gives for the default options."""

    @property
    def front_end(self) -> FrontEnd: ...
    @property
    def exits(self) -> list[Exit]: ...
    @property
    def context(self) -> int: ...
    @property
    def steps(self) -> int: ...
    @property
    def classes(self) -> int: ...
    @property
    def is_softmax(self) -> bool: ...
    @property
    def hop_seconds(self) -> float:
        """From one answer to the next."""

    @property
    def step_seconds(self) -> float:
        """The length of a tile, or of one of its steps."""

class Listening:
    """Choices, checked against a model. Names must be exact, and its lists go by `Model.names`."""

    def __init__(
        self,
        model: Model,
        *,
        labels: Sequence[str] | None,
        exclude: Sequence[str],
        thresholds: Sequence[tuple[str, float]],
        min_durations: Sequence[tuple[str, float]],
        sensitivity: float,
        max_duration: float,
        unknown: bool,
        coarse: bool,
    ) -> None: ...
    @property
    def is_reported(self) -> list[bool]: ...
    @property
    def is_heard(self) -> list[bool]:
        """Whether it is reported, or something below it is, so that a setting for it counts."""

    @property
    def thresholds(self) -> list[float]: ...

class LayerRunner:
    """The `run_stage` of one detector, for a model with int8 layers."""

    def __init__(self, model: Model) -> None: ...
    def __call__(
        self, stage: int, inputs: Floats, activations: Floats | None, features: Floats
    ) -> None: ...

class Detector:
    """Not for two threads at once.

    `run_stage(stage, inputs, activations, features)` must fill the last two arrays; the last stage
    gets no activations. The arrays are valid only while the detector lives.
    `on_hop(exit, scores, embedding, norm, radius)` hears the answer to every step.
    """

    def __init__(
        self,
        model: Model,
        run_stage: Callable[[int, Floats, Floats | None, Floats], None],
        *,
        trigger: str | None = None,
        exit: int | None = None,
        gate: bool = False,
        starts: bool = False,
        timed: bool = False,
        batch_size: int = ...,
        on_hop: Callable[[int, Floats, Floats, float, float], None] | None = None,
    ) -> None: ...
    def listen(self, listening: Listening) -> None: ...
    def push(self, samples: ArrayLike) -> None: ...
    def flush(self) -> None: ...
    def take_events(self) -> list[_EventRow]:
        """Those that ended since the last call. They wait here, so an interrupt loses none."""

    def open_events(self) -> list[_EventRow]: ...
    @property
    def stage_tiles(self) -> list[int]: ...
    @property
    def samples_to_next_hop(self) -> int: ...
    @property
    def part_seconds(self) -> dict[str, float]:
        """Where the time went, if the detector is `timed`."""

    @property
    def head_runs(self) -> list[int]: ...
    @property
    def repeats(self) -> int:
        """How many of the answers the gate gave."""

    @property
    def answers(self) -> list[int]: ...
    @property
    def macs_saved(self) -> float: ...
