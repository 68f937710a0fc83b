"""From a stage's activations, [tiles, channels, bands, frames], to [tiles, steps, width]."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d, hardswish, interpolate

from hypee.training.backbones.beats import to_tokens
from hypee.training.recipe import ExitShape, Recipe
from hypee.training.wishes import FRAMES_PER_STEP


def resampling(length: int, steps: int) -> Tensor:
    """[steps, length]: averages a longer sequence down, or interpolates a shorter one."""
    identity = torch.eye(length)[None]
    if length > steps:
        return adaptive_avg_pool1d(identity, steps)[0].T.contiguous()
    weights: Tensor = interpolate(identity, steps, mode="linear")[0].T.contiguous()
    return weights


class Features(nn.Module):
    weights: Tensor | None

    def __init__(self, width: int, length: int, steps: int) -> None:
        """With one step, any length will do: training may use shorter crops."""
        super().__init__()
        self.width, self.steps = width, steps
        weights = None if steps in (1, length) else resampling(length, steps)
        self.register_buffer("weights", weights, persistent=False)

    def to_steps(self, sequence: Tensor) -> Tensor:
        if self.weights is not None:
            return self.weights @ sequence
        return sequence.mean(1, keepdim=True) if self.steps == 1 else sequence


class MeanFeatures(Features):
    """The paper's: each channel's mean."""

    def forward(self, x: Tensor) -> Tensor:
        return self.to_steps(x.mean(2).transpose(1, 2))


class ProjectedFeatures(Features):
    """Projects channels and bands together, as the height of a sound in a spectrogram matters."""

    def __init__(self, shape: torch.Size, width: int, steps: int, with_peaks: bool) -> None:
        super().__init__(width * (1 + with_peaks), shape[3], steps)
        self.projection = nn.Linear(shape[1] * shape[2], width, bias=False)
        self.norm = nn.BatchNorm1d(width)
        self.with_peaks = with_peaks

    def forward(self, x: Tensor) -> Tensor:
        columns = x.flatten(1, 2).transpose(1, 2)
        features = self.norm(self.projection(columns).flatten(0, 1)).relu()
        features = features.unflatten(0, (-1, x.shape[3]))
        means = self.to_steps(features)
        return torch.cat([means, features.amax(1, keepdim=True)], 2) if self.with_peaks else means


class HiddenFeatures(Features):
    """EfficientAT's head, but for its last layer."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__(width, 1, 1)
        self.hidden = nn.Linear(channels, width)

    def forward(self, x: Tensor) -> Tensor:
        return hardswish(self.hidden(x.mean((2, 3))))[:, None]


class TokenFeatures(Features):
    """PretrainedSED's frames of BEATs: the tokens in order, with the bands not merged."""

    def __init__(self, shape: torch.Size, frames: int, steps: int) -> None:
        super().__init__(shape[1], 1, 1)
        weights = resampling(shape[2] * shape[3], steps if steps > 1 else frames)
        self.weights = weights if steps > 1 else weights.mean(0, keepdim=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.to_steps(to_tokens(x))


def build_features(recipe: Recipe, exit: ExitShape, shape: torch.Size) -> Features:
    """For activations of that shape."""
    features = _features(recipe, exit, shape)
    if recipe.network.backbone == "yamnet" and features.steps > 1:  # its maps are mirrored
        features.weights = resampling(shape[3], features.steps).flip(1)
    return features


def _features(recipe: Recipe, exit: ExitShape, shape: torch.Size) -> Features:
    steps = recipe.tiling.steps
    match exit.features:
        case "projected":
            # A stream's head takes peaks over its tiles. A clip is one tile, so that is done here.
            with_peaks = recipe.task != "events" and steps == 1
            return ProjectedFeatures(shape, exit.feature_width, steps, with_peaks)
        case "mean":
            return MeanFeatures(shape[1], shape[3], steps)
        case "hidden":
            return HiddenFeatures(shape[1], exit.feature_width)
        case "tokens":
            return TokenFeatures(shape, math.ceil(recipe.tiling.frames / FRAMES_PER_STEP), steps)
