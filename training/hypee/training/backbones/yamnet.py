"""YAMNet's MobileNetV1, whole or with fewer channels and factorised pointwise layers.

A layer is a convolution that mixes channels, then a depthwise one, then perhaps a linear
bottleneck. The first layer mirrors the tile, and all filters are stored mirrored: PyTorch's even
padding then picks the same places as the lopsided padding that YAMNet was trained with.
"""

import torch
from torch import Tensor, nn

from hypee.training.recipe import YAMNET_WIDTHS, YamnetShape

STRIDED_LAYERS = (1, 3, 5, 11)


class Separable(nn.Module):
    def __init__(self, shape: YamnetShape, index: int, channels: int) -> None:
        super().__init__()
        width, rank = shape.widths[index], shape.rank(index)
        self.is_first, self.outputs = index == 0, rank or width
        self.mixing = nn.Conv2d(1, width, 3, 2, 1) if index == 0 else nn.Conv2d(channels, width, 1)
        stride = 1 + (index in STRIDED_LAYERS)
        keeps_frames = shape.strides == "frame" and index > STRIDED_LAYERS[0]
        self.depthwise = None
        if index + 1 < len(YAMNET_WIDTHS):
            strides = stride, 1 if keeps_frames else stride
            self.depthwise = nn.Conv2d(width, width, 3, strides, 1, groups=width)
        self.bottleneck = nn.Conv2d(width, rank, 1) if rank else None
        # YAMNet's cap is reached by one value in thousands, so a reshaped network does without.
        self.activation = nn.ReLU6(inplace=True) if shape.is_whole else nn.ReLU(inplace=True)
        for conv in filter(None, (self.mixing, self.depthwise)):
            nn.init.kaiming_normal_(conv.weight)  # as there is no BatchNorm to keep the scale

    def mixed(self, x: Tensor) -> Tensor:
        """Before the activation."""
        y: Tensor = self.mixing(x.flip(2, 3) if self.is_first else x)
        # Channels-last is faster, but a one-channel input cannot carry that layout.
        is_exporting = torch.compiler.is_exporting()
        return y if is_exporting else y.contiguous(memory_format=torch.channels_last)

    def filtered(self, mixed: Tensor) -> Tensor:
        y: Tensor = self.activation(mixed)
        return self.activation(self.depthwise(y)) if self.depthwise else y

    def forward(self, x: Tensor) -> Tensor:
        y = self.filtered(self.mixed(x))
        return self.bottleneck(y) if self.bottleneck else y


def yamnet_layers(shape: YamnetShape) -> nn.Sequential:
    layers = [Separable(shape, 0, 1)]
    for index in range(1, len(shape.widths)):
        layers.append(Separable(shape, index, layers[-1].outputs))
    return nn.Sequential(*layers)
