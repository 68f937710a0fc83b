"""Starts a slim backbone from YAMNet by least squares, with no gradients.

Layer by layer, it regresses what YAMNet computes, before the activation, on what the slim layers so
far give. So each layer makes up for what those before it lost. It then drops the channels that the
next layer misses least, and keeps the main directions of the fit as the bottleneck.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, unfold

from hypee.training.backbones.yamnet import Separable

RIDGE = 1e-4  # of the inputs' mean variance
MOST_PLACES = 60_000
WINDOW_TILES = 2


class Fit(NamedTuple):
    covariance: Tensor  # of the inputs, with the ridge
    weights: Tensor  # [inputs, outputs]
    input_means: Tensor
    biases: Tensor


def _fit(inputs: Tensor, outputs: Tensor) -> Fit:
    """Both are [tiles, channels, bands, frames]."""
    x, y = (maps.permute(0, 2, 3, 1).flatten(0, 2) for maps in (inputs, outputs))
    places = torch.randperm(len(x))[:MOST_PLACES]
    x, y = x[places].double(), y[places].double()
    centred = x - x.mean(0)
    covariance = centred.T @ centred / len(x)
    covariance += RIDGE * covariance.diag().mean() * torch.eye(len(covariance))
    weights = torch.linalg.solve(covariance, centred.T @ y / len(x))
    return Fit(covariance, weights, x.mean(0), y.mean(0) - x.mean(0) @ weights)


def _most_needed(fit: Fit, count: int) -> Tensor:
    """Drops inputs one by one, each time the one whose loss a new fit makes up for best."""
    inverse, weights = torch.linalg.inv(fit.covariance), fit.weights
    is_kept = torch.ones(len(inverse), dtype=torch.bool)
    for _ in range(len(inverse) - count):
        worst = torch.where(is_kept, weights.square().sum(1) / inverse.diag(), torch.inf).argmin()
        shares = (inverse[:, worst] / inverse[worst, worst])[:, None]
        weights, inverse = weights - shares * weights[worst], inverse - shares * inverse[worst]
        is_kept[worst] = False
    return is_kept.nonzero()[:, 0]


def _set(conv: nn.Conv2d, weights: Tensor, biases: Tensor) -> None:
    conv.load_state_dict({"weight": weights.reshape(conv.weight.shape), "bias": biases})


def _fit_bottleneck(conv: nn.Conv2d, fit: Fit) -> None:
    directions = torch.linalg.eigh(fit.weights.T @ fit.covariance @ fit.weights)[1]
    weights = fit.weights @ directions[:, -conv.out_channels :]
    _set(conv, weights.T, -fit.input_means @ weights)


def _as_tiles(windows: Tensor) -> Tensor:
    return torch.cat(windows.chunk(WINDOW_TILES, 3))


@torch.no_grad()
def reshape(
    teachers: Sequence[nn.Module], windows: Tensor, layers: Sequence[nn.Module], own: Tensor
) -> None:
    """Sets the weights of `layers`, given the same windows from YAMNet's front end and its `own`.

    It hears each half of a window alone, and so learns to guess what YAMNet sees beyond a tile.
    """
    whole, slim = cast(list[Separable], teachers), cast(list[Separable], layers)
    mixed = whole[0].mixed(windows)
    wanted = _as_tiles(mixed)
    x = unfold(_as_tiles(own.flip(2, 3)), 3, padding=1, stride=2)
    x = x.reshape(*x.shape[:2], *wanted.shape[2:])
    for layer, original, following in zip(slim, whole, whole[1:], strict=False):
        assert layer.depthwise
        assert original.depthwise
        assert original.depthwise.bias is not None
        fit = _fit(x, wanted)
        x = conv2d(x, fit.weights.T[..., None, None].float(), fit.biases.float())
        x, mixed = original.filtered(x), following.mixed(original.filtered(mixed))
        wanted = _as_tiles(mixed)
        kept = _most_needed(_fit(x, wanted), layer.mixing.out_channels)
        _set(layer.mixing, fit.weights.T[kept], fit.biases[kept])
        _set(layer.depthwise, original.depthwise.weight[kept], original.depthwise.bias[kept])
        x = x[:, kept]
        if layer.bottleneck:
            _fit_bottleneck(layer.bottleneck, _fit(x, wanted))
            x = layer.bottleneck(x)
