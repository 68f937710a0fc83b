"""BEATs (Chen et al., 2022): a transformer over square patches of a spectrogram."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, gelu

from hypee.training.recipe import BeatsShape


def to_tokens(x: Tensor) -> Tensor:
    """[tiles, channels, bands, frames] to [tiles, tokens, channels], in the order of time."""
    return x.permute(0, 3, 2, 1).flatten(1, 2)


def to_map(tokens: Tensor, bands: int) -> Tensor:
    return torch.unflatten(tokens, 1, (-1, bands)).permute(0, 3, 2, 1)


def buckets(offsets: Tensor, count: int, max_distance: int) -> Tensor:
    """Near offsets get a bucket each, and far ones share logarithmic ones."""
    side, exact, distances = count // 2, count // 4, offsets.abs()
    far = (distances.clamp(min=1).float() / exact).log() / math.log(max_distance / exact)
    shared = (exact + (far * (side - exact)).long()).clamp(max=side - 1)
    return side * (offsets > 0) + torch.where(distances < exact, distances, shared)


class PositionBias(nn.Module):
    """One table serves every layer."""

    buckets: Tensor

    def __init__(self, shape: BeatsShape) -> None:
        super().__init__()
        self.table = nn.Parameter(0.02 * torch.randn(shape.buckets, shape.heads))
        self.reach = shape.max_distance
        # Looked up, since another logarithm could round an offset into the next bucket.
        offsets = torch.arange(-self.reach, self.reach + 1)
        self.register_buffer(
            "buckets", buckets(offsets, shape.buckets, self.reach), persistent=False
        )

    def forward(self, tokens: int) -> Tensor:
        """[heads, queries, keys]"""
        places = torch.arange(tokens, device=self.table.device)
        offsets = (places - places[:, None]).clamp(-self.reach, self.reach)
        return nn.functional.embedding(self.buckets[offsets + self.reach], self.table).permute(
            2, 0, 1
        )


class Attention(nn.Module):
    def __init__(self, shape: BeatsShape, bias: PositionBias) -> None:
        super().__init__()
        self.heads, self.bias = shape.heads, bias
        self.query, self.key, self.value, self.out = (
            nn.Linear(shape.width, shape.width) for _ in range(4)
        )
        self.gate = nn.Linear(shape.width // shape.heads, 8)
        self.gate_scales = nn.Parameter(torch.ones(shape.heads))

    def forward(self, x: Tensor) -> Tensor:
        queries, keys, values = (
            part(x).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        gates = self.gate(queries).unflatten(3, (2, 4)).sum(4).sigmoid()
        strength = gates[..., :1] * (gates[..., 1:] * self.gate_scales[:, None, None] - 1) + 2
        scores = queries * queries.shape[3] ** -0.5 @ keys.transpose(2, 3)
        weights = torch.addcmul(scores, strength, self.bias(x.shape[1])).softmax(3)
        y: Tensor = self.out((weights @ values).transpose(1, 2).flatten(2))
        return y


class Embedding(nn.Module):
    def __init__(self, shape: BeatsShape) -> None:
        super().__init__()
        width, narrow, taps = shape.width, shape.patch_width, shape.position_taps
        self.patches = nn.Conv2d(1, narrow, shape.patch, shape.patch, bias=False)
        self.patch_norm = nn.LayerNorm(narrow)
        self.widen = nn.Linear(narrow, width) if narrow != width else nn.Identity()
        self.groups = shape.position_groups
        directions = torch.randn(width, width // self.groups, taps) * 2 / math.sqrt(taps * width)
        self.position_directions = nn.Parameter(directions)
        self.position_lengths = nn.Parameter(directions.square().sum((0, 1)).sqrt())
        self.position_bias = nn.Parameter(torch.zeros(width))
        self.norm = nn.LayerNorm(width)

    def forward(self, spectrograms: Tensor) -> Tensor:
        # The published patches have time as their first axis.
        patches = self.patches(spectrograms.transpose(2, 3)).transpose(2, 3)
        x = self.widen(self.patch_norm(to_tokens(patches)))
        directions = self.position_directions
        kernel = directions * (self.position_lengths / directions.square().sum((0, 1)).sqrt())
        padding = kernel.shape[2] // 2
        positions = conv1d(
            x.transpose(1, 2), kernel, self.position_bias, 1, padding, 1, self.groups
        )
        x = self.norm(x + gelu(positions[..., : x.shape[1]]).transpose(1, 2))
        return to_map(x, patches.shape[2])


class Layer(nn.Module):
    """The first also embeds the spectrogram, so that exits count layers as the paper does."""

    def __init__(self, shape: BeatsShape, bias: PositionBias, is_first: bool) -> None:
        super().__init__()
        self.embedding = Embedding(shape) if is_first else nn.Identity()
        self.attention = Attention(shape, bias)
        self.attention_norm = nn.LayerNorm(shape.width)
        self.expand = nn.Linear(shape.width, shape.hidden)
        self.reduce = nn.Linear(shape.hidden, shape.width)
        self.norm = nn.LayerNorm(shape.width)
        self.carry = (2 * shape.layers) ** 0.25  # by the whole depth, even if an exit cuts it

    def forward(self, activations: Tensor) -> Tensor:
        embedded = self.embedding(activations)
        x = to_tokens(embedded)
        x = self.attention_norm(self.carry * x + self.attention(x))
        x = self.norm(self.carry * x + self.reduce(gelu(self.expand(x))))
        return to_map(x, embedded.shape[2])


def beats_layers(shape: BeatsShape) -> nn.Sequential:
    bias = PositionBias(shape)
    return nn.Sequential(*(Layer(shape, bias, index == 0) for index in range(shape.layers)))
