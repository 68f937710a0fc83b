"""What export asks of a network. Any backbone that offers this can become a bundle."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from torch import Tensor, nn

from hypee.arrays import Floats


class HeadWeights(NamedTuple):
    projection: Floats  # [dimension, 2 * feature_width]: the means, then the maxima
    bias: Floats  # [dimension]
    normals: Floats  # [classes, dimension]
    offsets: Floats  # [classes]
    tangent_scale: float
    curvature: float


class ExitOutput(NamedTuple):
    points: Tensor  # [streams, hops, dimension]
    logits: Tensor  # [streams, hops, classes]


class EarlyExitNetwork(Protocol):
    @property
    def stages(self) -> Iterable[nn.Module]:
        """Each maps a batch of tiles to (activations, features); the last to (features,)."""

    def eval(self) -> object: ...

    def head_weights(self) -> list[HeadWeights]: ...

    def describe(self) -> dict[str, Any]:
        """The manifest's labels, activation, front_end and tiling, and anything else to keep."""

    def __call__(self, tiles: Tensor) -> list[ExitOutput]:
        """Every exit's answer to every hop, for tiles [streams, tiles, 1, bands, frames]."""
