"""What turns a stage's activations into features, and a context's features into an answer."""

import math

import torch
from torch import Tensor, nn

from hypee.export.interface import HeadWeights
from hypee.training import lorentz

# A logit is at most the radius times the length of a normal. The radius term keeps an unsure point
# near the origin, so with normals of the usual length nothing can become sure, and learning crawls.
NORMAL_GAIN = 20


class TileFeatures(nn.Module):
    """[tiles, channels, bands, frames] to [tiles, 1, width].

    It projects channels and bands together, as the height of a sound in a spectrogram matters.
    """

    def __init__(self, channels: int, bands: int, width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(channels * bands, width, bias=False)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, x: Tensor) -> Tensor:
        columns = x.flatten(1, 2).transpose(1, 2)
        features = self.norm(self.projection(columns).flatten(0, 1)).relu()
        pooled: Tensor = features.unflatten(0, (-1, x.shape[3])).mean(1, keepdim=True)
        return pooled


def pool_hops(features: Tensor, context: int) -> Tensor:
    """[streams, tiles, width] to the means and maxima of [streams, hops, 2 * width].

    As on the device, hop h hears the tiles from h - context + 1 to h, as far as they exist.
    """
    hops = range(features.shape[1] + context - 1)
    heard = [features[:, max(0, hop - context + 1) : hop + 1] for hop in hops]
    return torch.stack([torch.cat([tiles.mean(1), tiles.amax(1)], -1) for tiles in heard], 1)


class LorentzHead(nn.Module):
    def __init__(
        self, width: int, dimension: int, classes: int, curvature: float, dropout: float
    ) -> None:
        super().__init__()
        bound = dimension**-0.5
        self.curvature = curvature
        self.dropout = nn.Dropout(dropout)
        self.projection = nn.Linear(2 * width, dimension)
        self.log_scale = nn.Parameter(torch.tensor(math.log(bound)))
        self.normals = nn.Parameter(torch.empty(classes, dimension).uniform_(-bound, bound))
        self.normals.data *= NORMAL_GAIN
        self.offsets = nn.Parameter(torch.empty(classes).uniform_(-bound, bound))

    def tangent_scale(self) -> Tensor:
        return self.log_scale.clamp(max=0).exp()

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """The points on the hyperboloid, and their logits."""
        tangents = self.projection(self.dropout(pooled)) * self.tangent_scale()
        points = lorentz.exp_map(tangents, self.curvature)
        return points, lorentz.classifier_logits(points, self.normals, self.offsets, self.curvature)

    def export_weights(self) -> HeadWeights:
        tensors = (self.projection.weight, self.projection.bias, self.normals, self.offsets)
        projection, bias, normals, offsets = (tensor.numpy(force=True) for tensor in tensors)
        scale = self.tangent_scale().item()
        return HeadWeights(projection, bias, normals, offsets, scale, self.curvature)

    def import_weights(self, weights: HeadWeights) -> None:
        self.load_state_dict(
            {
                "projection.weight": torch.tensor(weights.projection),
                "projection.bias": torch.tensor(weights.bias),
                "normals": torch.tensor(weights.normals),
                "offsets": torch.tensor(weights.offsets),
                "log_scale": torch.tensor(math.log(weights.tangent_scale)),
            }
        )
