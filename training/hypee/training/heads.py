"""What turns a context's features into an answer."""

import math

import torch
from torch import Tensor, nn

from hypee.export.interface import HeadWeights, Lift
from hypee.training import lorentz

# A logit is at most the radius times the length of a normal. The radius term keeps an unsure point
# near the origin, so with normals of the usual length nothing can become sure, and learning crawls.
NORMAL_GAIN = 20


def pool_hops(features: Tensor, context: int) -> Tensor:
    """[streams, tiles, width] to the means and maxima of [streams, hops, 2 * width].

    As on the device, hop h hears the tiles from h - context + 1 to h, as far as they exist.
    """
    hops = range(features.shape[1] + context - 1)
    heard = [features[:, max(0, hop - context + 1) : hop + 1] for hop in hops]
    return torch.stack([torch.cat([tiles.mean(1), tiles.amax(1)], -1) for tiles in heard], 1)


class LinearHead(nn.Module):
    """With no dimension it classifies the features themselves, as a published head does."""

    def __init__(self, width: int, dimension: int | None, classes: int, dropout: float) -> None:
        super().__init__()
        bound = (dimension or width) ** -0.5
        self.dropout = nn.Dropout(dropout)
        self.projection = nn.Linear(width, dimension) if dimension else nn.Identity()
        self.normals = nn.Parameter(
            torch.empty(classes, dimension or width).uniform_(-bound, bound)
        )
        self.offsets = nn.Parameter(torch.empty(classes).uniform_(-bound, bound))

    def start_at(self, logit: float) -> None:
        """Give every class about this logit, before training."""
        self.offsets.data.fill_(logit)

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """The embeddings and their logits."""
        points = self.projection(self.dropout(pooled))
        return points, nn.functional.linear(points, self.normals, self.offsets)

    def export_weights(self, pooling: str) -> HeadWeights:
        arrays: dict[str, Tensor] = {"normals": self.normals, "offsets": self.offsets}
        if isinstance(self.projection, nn.Linear):
            arrays |= {"projection": self.projection.weight, "bias": self.projection.bias}
        return HeadWeights({name: t.numpy(force=True) for name, t in arrays.items()}, pooling)

    def import_weights(self, weights: HeadWeights) -> None:
        names = {"projection": "projection.weight", "bias": "projection.bias"}
        state = {names.get(key, key): torch.tensor(array) for key, array in weights.arrays.items()}
        if weights.lift:
            state["log_scale"] = torch.tensor(math.log(weights.lift.tangent_scale))
        self.load_state_dict(state)


class LorentzHead(LinearHead):
    def __init__(
        self, width: int, dimension: int, classes: int, dropout: float, curvature: float
    ) -> None:
        super().__init__(width, dimension, classes, dropout)
        self.curvature = curvature
        self.log_scale = nn.Parameter(torch.tensor(math.log(dimension**-0.5)))
        self.normals.data *= NORMAL_GAIN

    def start_at(self, logit: float) -> None:
        self.offsets.data = -logit / lorentz.norm(self.normals.data)

    def tangent_scale(self) -> Tensor:
        return self.log_scale.clamp(max=0).exp()

    def lift(self, pooled: Tensor) -> Tensor:
        tangents = self.projection(self.dropout(pooled)) * self.tangent_scale()
        return lorentz.exp_map(tangents, self.curvature)

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        points = self.lift(pooled)
        return points, lorentz.classifier_logits(points, self.normals, self.offsets, self.curvature)

    def export_weights(self, pooling: str) -> HeadWeights:
        lift = Lift(self.tangent_scale().item(), self.curvature)
        return super().export_weights(pooling)._replace(lift=lift)


class PrototypeHead(LorentzHead):
    """Its `normals` are fixed points, one a class. A logit is minus the distance, times a gain.

    Siblings lie 2 apart, so with no gain nothing could score much above a half. `offsets` holds
    the logarithm of it.
    """

    def __init__(self, width: int, classes: int, dropout: float, curvature: float) -> None:
        super().__init__(width, classes - 1, classes, dropout, curvature)
        self.normals.requires_grad_(False)
        self.offsets = nn.Parameter(torch.zeros(1))

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        points = self.lift(pooled)
        distances = lorentz.distance(points[..., None, :], self.normals, self.curvature)
        return points, -self.offsets.exp() * distances

    def export_weights(self, pooling: str) -> HeadWeights:
        return super().export_weights(pooling)._replace(has_prototypes=True)
