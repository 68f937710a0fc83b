"""What export asks of a network. Any backbone that offers this can become a bundle."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from torch import Tensor, nn

from hypee.arrays import Floats
from hypee.export.layers import LayerList


class Lift(NamedTuple):
    tangent_scale: float
    curvature: float


class HeadWeights(NamedTuple):
    arrays: dict[str, Floats]  # normals and offsets, and perhaps projection and bias
    pooling: str  # "mean" or "mean_max"
    lift: Lift | None = None  # None for a linear classifier
    has_prototypes: bool = False  # as the normals, with the logarithm of a gain as the one offset


class ExitOutput(NamedTuple):
    points: Tensor  # [streams, hops, dimension]
    logits: Tensor  # [streams, hops, classes]
    recital: Tensor | None = None  # its guess at a teacher's lessons, for training alone


class EarlyExitNetwork(Protocol):
    half_precision: bool  # whether the stages' weights may be stored as float16

    @property
    def stages(self) -> Iterable[nn.Module]:
        """Each maps a batch of tiles to (activations, features); the last to (features,)."""

    def eval(self) -> object: ...

    def head_weights(self) -> list[HeadWeights]: ...

    def int8_layers(self) -> list[tuple[LayerList, list[int]]]:
        """Each stage's, with the shape of its input. It may refuse with a HypeeError."""

    def describe(self) -> dict[str, Any]:
        """The manifest's labels, background, activation, front_end and tiling, and any more."""

    def __call__(self, tiles: Tensor) -> list[ExitOutput]:
        """Every exit's answer to every hop, for tiles [streams, tiles, 1, bands, frames]."""
