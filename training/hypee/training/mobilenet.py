"""MobileNetV3-Large over one-channel spectrograms, and its ImageNet weights."""

from typing import NamedTuple

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

IMAGENET_REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
IMAGENET_REVISION = "96f46a1c52932f27492dff66c72378eb99b443a7"
STEM_CHANNELS = 16


class BlockShape(NamedTuple):
    kernel: int
    stride: int
    expanded: int
    out: int
    squeezed: int  # 0: no squeeze-excitation
    activation: type[nn.Module]
    timm_name: str


BLOCKS = (
    BlockShape(3, 1, 16, 16, 0, nn.ReLU, "0.0"),
    BlockShape(3, 2, 64, 24, 0, nn.ReLU, "1.0"),
    BlockShape(3, 1, 72, 24, 0, nn.ReLU, "1.1"),
    BlockShape(5, 2, 72, 40, 24, nn.ReLU, "2.0"),
    BlockShape(5, 1, 120, 40, 32, nn.ReLU, "2.1"),
    BlockShape(5, 1, 120, 40, 32, nn.ReLU, "2.2"),
    BlockShape(3, 2, 240, 80, 0, nn.Hardswish, "3.0"),
    BlockShape(3, 1, 200, 80, 0, nn.Hardswish, "3.1"),
    BlockShape(3, 1, 184, 80, 0, nn.Hardswish, "3.2"),
    BlockShape(3, 1, 184, 80, 0, nn.Hardswish, "3.3"),
    BlockShape(3, 1, 480, 112, 120, nn.Hardswish, "4.0"),
    BlockShape(3, 1, 672, 112, 168, nn.Hardswish, "4.1"),
    BlockShape(5, 2, 672, 160, 168, nn.Hardswish, "5.0"),
    BlockShape(5, 1, 960, 160, 240, nn.Hardswish, "5.1"),
    BlockShape(5, 1, 960, 160, 240, nn.Hardswish, "5.2"),
)
LAYER_COUNT = len(BLOCKS) + 2


class ConvUnit(nn.Module):
    def __init__(
        self,
        channels: int,
        out: int,
        activation: type[nn.Module],
        kernel: int = 1,
        stride: int = 1,
        groups: int = 1,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, out, kernel, stride, kernel // 2, groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(out)
        self.activation = activation()

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.activation(self.norm(self.conv(x)))
        return y


class Stem(ConvUnit):
    def __init__(self) -> None:
        super().__init__(1, STEM_CHANNELS, nn.Hardswish, kernel=3, stride=2)

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv(x)
        if self.training:
            # Channels-last trains faster, but a one-channel input cannot carry that layout.
            y = y.contiguous(memory_format=torch.channels_last)
        activations: Tensor = self.activation(self.norm(y))
        return activations


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(channels, squeezed, 1)
        self.expand = nn.Conv2d(squeezed, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        summary = x.mean((2, 3), keepdim=True)
        return x * nn.functional.hardsigmoid(self.expand(self.reduce(summary).relu()))


class InvertedResidual(nn.Module):
    def __init__(self, channels: int, shape: BlockShape) -> None:
        super().__init__()
        wide, activation = shape.expanded, shape.activation
        self.expansion = ConvUnit(channels, wide, activation) if wide != channels else nn.Identity()
        self.depthwise = ConvUnit(wide, wide, activation, shape.kernel, shape.stride, groups=wide)
        self.excite = SqueezeExcite(wide, shape.squeezed) if shape.squeezed else nn.Identity()
        self.projection = ConvUnit(wide, shape.out, nn.Identity)
        self.is_residual = shape.stride == 1 and channels == shape.out

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.projection(self.excite(self.depthwise(self.expansion(x))))
        return x + y if self.is_residual else y


def mobilenet_layers() -> nn.Sequential:
    """The stem, the 15 blocks and the last convolution, for input [batch, 1, bands, frames]."""
    inputs = [STEM_CHANNELS, *(shape.out for shape in BLOCKS)]
    return nn.Sequential(
        Stem(),
        *map(InvertedResidual, inputs, BLOCKS),
        ConvUnit(inputs[-1], 6 * inputs[-1], nn.Hardswish),
    )


def _timm_module_names() -> dict[str, str]:
    """Our name of each module that has weights, and timm's."""
    units = {"0": ("conv_stem", "bn1"), str(LAYER_COUNT - 1): ("blocks.6.0.conv", "blocks.6.0.bn1")}
    names = {}
    for index, shape in enumerate(BLOCKS, start=1):
        block = f"blocks.{shape.timm_name}"
        parts = {"expansion": "conv_pw", "depthwise": "conv_dw", "projection": "conv_pwl"}
        if index == 1:
            parts = {"depthwise": "conv_dw", "projection": "conv_pw"}
        for position, (part, conv) in enumerate(parts.items(), start=1):
            units[f"{index}.{part}"] = (f"{block}.{conv}", f"{block}.bn{position}")
        names[f"{index}.excite.reduce"] = f"{block}.se.conv_reduce"
        names[f"{index}.excite.expand"] = f"{block}.se.conv_expand"
    for unit, (conv, norm) in units.items():
        names |= {f"{unit}.conv": conv, f"{unit}.norm": norm}
    return names


def load_imagenet_weights(layers: nn.Sequential) -> None:
    """Fill `mobilenet_layers()` with timm's weights, which are downloaded once."""
    path = hf_hub_download(IMAGENET_REPOSITORY, "model.safetensors", revision=IMAGENET_REVISION)
    published, names = load_file(path), _timm_module_names()
    # Summing over the colours equals feeding the spectrogram as three identical channels.
    published["conv_stem.weight"] = torch.sum(published["conv_stem.weight"], 1, keepdim=True)
    weights = {}
    for key in layers.state_dict():
        module, _, tensor = key.rpartition(".")
        weights[key] = published[f"{names[module]}.{tensor}"]
    layers.load_state_dict(weights)
