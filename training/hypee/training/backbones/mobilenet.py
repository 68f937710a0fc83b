"""MobileNetV3-Large over one-channel spectrograms, at any width."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hypee.training.recipe import MobileNetShape

STEM_CHANNELS = 16


class BlockShape(NamedTuple):
    kernel: int
    stride: int
    expanded: int
    out: int
    excites: bool
    activation: type[nn.Module]
    frame_stride: tuple[int, int]  # bands and frames, where time must keep its resolution


BLOCKS = (
    BlockShape(3, 1, 16, 16, False, nn.ReLU, (1, 1)),
    BlockShape(3, 2, 64, 24, False, nn.ReLU, (2, 2)),
    BlockShape(3, 1, 72, 24, False, nn.ReLU, (2, 1)),
    BlockShape(5, 2, 72, 40, True, nn.ReLU, (1, 1)),
    BlockShape(5, 1, 120, 40, True, nn.ReLU, (1, 1)),
    BlockShape(5, 1, 120, 40, True, nn.ReLU, (2, 1)),
    BlockShape(3, 2, 240, 80, False, nn.Hardswish, (1, 1)),
    BlockShape(3, 1, 200, 80, False, nn.Hardswish, (2, 1)),
    BlockShape(3, 1, 184, 80, False, nn.Hardswish, (1, 1)),
    BlockShape(3, 1, 184, 80, False, nn.Hardswish, (1, 1)),
    BlockShape(3, 1, 480, 112, True, nn.Hardswish, (2, 1)),
    BlockShape(3, 1, 672, 112, True, nn.Hardswish, (1, 1)),
    BlockShape(5, 2, 672, 160, True, nn.Hardswish, (1, 1)),
    BlockShape(5, 1, 960, 160, True, nn.Hardswish, (1, 1)),
    BlockShape(5, 1, 960, 160, True, nn.Hardswish, (2, 1)),
)


def rounded(channels: float) -> int:
    """To a multiple of 8, losing at most a tenth."""
    nearest = max(8, int(channels + 4) // 8 * 8)
    return nearest + 8 * (nearest < 0.9 * channels)


class ConvUnit(nn.Module):
    def __init__(
        self,
        shape: MobileNetShape,
        channels: int,
        out: int,
        activation: type[nn.Module],
        kernel: int = 1,
        stride: tuple[int, int] = (1, 1),
        groups: int = 1,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, out, kernel, stride, kernel // 2, groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(out, eps=1e-5 if shape.flavour == "timm" else 1e-3)
        self.activation = activation()

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.activation(self.norm(self.conv(x)))
        return y


class Stem(ConvUnit):
    def __init__(self, shape: MobileNetShape, out: int) -> None:
        super().__init__(shape, 1, out, nn.Hardswish, kernel=3, stride=(2, 2))

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv(x)
        if not torch.compiler.is_exporting():
            # Channels-last is faster, but a one-channel input cannot carry that layout.
            y = y.contiguous(memory_format=torch.channels_last)
        activations: Tensor = self.activation(self.norm(y))
        return activations


class SqueezeExcite(nn.Module):
    def __init__(self, shape: MobileNetShape, channels: int) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(channels, rounded(channels // 4), 1)
        self.expand = nn.Conv2d(rounded(channels // 4), channels, 1)
        self.gate = nn.Hardsigmoid() if shape.flavour == "timm" else nn.Sigmoid()

    def forward(self, x: Tensor) -> Tensor:
        gates: Tensor = self.gate(self.expand(self.reduce(x.mean((2, 3), keepdim=True)).relu()))
        return x * gates


class InvertedResidual(nn.Module):
    def __init__(self, shape: MobileNetShape, channels: int, block: BlockShape) -> None:
        super().__init__()
        wide, out = rounded(block.expanded * shape.width), rounded(block.out * shape.width)
        stride = block.frame_stride if shape.strides == "frame" else (block.stride, block.stride)
        activation, expands = block.activation, wide != channels
        self.expansion = ConvUnit(shape, channels, wide, activation) if expands else nn.Identity()
        self.depthwise = ConvUnit(shape, wide, wide, activation, block.kernel, stride, groups=wide)
        self.excite = SqueezeExcite(shape, wide) if block.excites else nn.Identity()
        self.projection = ConvUnit(shape, wide, out, nn.Identity)
        self.is_residual = stride == (1, 1) and channels == out

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.projection(self.excite(self.depthwise(self.expansion(x))))
        return x + y if self.is_residual else y


def mobilenet_layers(shape: MobileNetShape) -> nn.Sequential:
    """The stem, the 15 blocks and the last convolution."""
    inputs = [rounded(size * shape.width) for size in (STEM_CHANNELS, *(b.out for b in BLOCKS))]
    return nn.Sequential(
        Stem(shape, inputs[0]),
        *(InvertedResidual(shape, *pair) for pair in zip(inputs, BLOCKS, strict=False)),
        ConvUnit(shape, inputs[-1], 6 * inputs[-1], nn.Hardswish),
    )
