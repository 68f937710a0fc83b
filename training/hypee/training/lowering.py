"""A stage of MobileNetV3 or of a slim YAMNet as the core's int8 layers."""

import torch
from torch import Tensor, nn

from hypee.errors import HypeeError
from hypee.export.layers import (
    ACTIVATIONS,
    CHANNEL_GROUP,
    FEATURES,
    SCRATCH,
    Held,
    LayerList,
    Weights,
)
from hypee.training.backbones.mobilenet import ConvUnit, InvertedResidual, SqueezeExcite
from hypee.training.backbones.yamnet import Separable
from hypee.training.features import Features, ProjectedFeatures
from hypee.training.recipe import Recipe

BENDS = {nn.Identity: "none", nn.ReLU: "relu", nn.Hardswish: "hard_swish"}
# Blocks hand on their output in the first two by turns. Only one need be as large as an expansion.
EVEN, ODD, EXPANDED, FILTERED, SMALL = SCRATCH


def check_lowerable(recipe: Recipe) -> None:
    shape = recipe.network
    is_mobilenet = shape.backbone == "mobilenet" and shape.mobilenet.flavour == "timm"
    if (
        recipe.task != "events"
        or not (is_mobilenet or shape.is_slim_yamnet)
        or shape.features != "projected"
    ):
        raise HypeeError(
            "int8 layers are for the task events, "
            "on MobileNetV3 or a slim YAMNet with projected features"
        )
    if odd := [e.feature_width for e in shape.exit_shapes() if e.feature_width % CHANNEL_GROUP]:
        raise HypeeError(
            f"int8 layers need a feature_width that is a multiple of {CHANNEL_GROUP}, not {odd[0]}"
        )


def _normed(rows: Tensor, norm: nn.BatchNorm1d | nn.BatchNorm2d) -> Weights:
    assert norm.running_var is not None
    assert norm.running_mean is not None
    gains = norm.weight / (norm.running_var + norm.eps).sqrt()
    return Weights(rows, gains, norm.bias - gains * norm.running_mean)


def _conv(
    out: LayerList,
    conv: nn.Conv2d,
    x: Held,
    to: int,
    bend: str,
    norm: nn.BatchNorm2d | None = None,
    plus: Held | None = None,
) -> Held:
    is_dense = conv.kernel_size[0] == 1
    rows = conv.weight.flatten(1) if is_dense else conv.weight[:, 0].mT
    if norm:
        weights = _normed(rows, norm)
    else:
        assert conv.bias is not None
        weights = Weights(rows, torch.ones_like(conv.bias), conv.bias)
    if is_dense:
        return out.dense(x, to, weights, bend, plus)
    return out.filter(x, to, weights, (conv.stride[1], conv.stride[0]), bend)


def _unit(out: LayerList, unit: ConvUnit, x: Held, to: int, plus: Held | None = None) -> Held:
    return _conv(out, unit.conv, x, to, BENDS[type(unit.activation)], unit.norm, plus)


def _excite(out: LayerList, excite: SqueezeExcite, x: Held) -> Held:
    reduced = _conv(out, excite.reduce, out.mean(x, SMALL), EXPANDED, "relu")
    return out.scale(x, _conv(out, excite.expand, reduced, SMALL, "hard_sigmoid"))


def _separable(out: LayerList, layer: Separable, x: Held, to: int) -> Held:
    assert layer.depthwise
    x = _conv(out, layer.mixing, out.mirror(x, SMALL) if layer.is_first else x, EXPANDED, "relu")
    if not layer.bottleneck:
        return _conv(out, layer.depthwise, x, to, "relu")
    return _conv(
        out, layer.bottleneck, _conv(out, layer.depthwise, x, FILTERED, "relu"), to, "none"
    )


def _block(out: LayerList, block: InvertedResidual, x: Held, to: int) -> Held:
    wide = _unit(out, block.expansion, x, EXPANDED) if isinstance(block.expansion, ConvUnit) else x
    wide = _unit(out, block.depthwise, wide, FILTERED)
    if isinstance(block.excite, SqueezeExcite):
        wide = _excite(out, block.excite, wide)
    return _unit(out, block.projection, wide, to, x if block.is_residual else None)


def lowered(
    layers: nn.Sequential, features: Features, x: Held, is_last: bool
) -> tuple[LayerList, Held]:
    """With the activations that it hands on."""
    assert isinstance(features, ProjectedFeatures)
    out = LayerList()
    for index, layer in enumerate(layers):
        hands_on = index + 1 == len(layers) and not is_last
        to = ACTIVATIONS if hands_on else (EVEN, ODD)[index % 2]
        if isinstance(layer, InvertedResidual):
            x = _block(out, layer, x, to)
        elif isinstance(layer, Separable):
            x = _separable(out, layer, x, to)
        else:
            assert isinstance(layer, ConvUnit)
            x = _unit(out, layer, x, to)
    # PyTorch's columns go by channel and then by band; the core's the other way round.
    rows = features.projection.weight.reshape(-1, x.channels, x.bands).mT.flatten(1)
    columns = x._replace(bands=1, channels=x.bands * x.channels)
    out.mean(out.dense(columns, EXPANDED, _normed(rows, features.norm), "relu"), FEATURES)
    return out, x
