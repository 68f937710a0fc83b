"""A backbone cut into stages, with a Lorentz head on each."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from hypee.export.interface import ExitOutput, HeadWeights
from hypee.training.heads import LorentzHead, TileFeatures, pool_hops
from hypee.training.mobilenet import mobilenet_layers
from hypee.training.recipe import Recipe


class Stage(nn.Module):
    def __init__(self, layers: nn.Module, features: TileFeatures, is_last: bool) -> None:
        super().__init__()
        self.layers = layers
        self.features = features
        self.is_last = is_last

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        activations = self.layers(x)
        features = self.features(activations)
        return (features,) if self.is_last else (activations, features)


class Network(nn.Module):
    """Its classes are the labels in order, then background."""

    def __init__(self, recipe: Recipe, labels: list[str], layers: nn.Sequential | None = None):
        super().__init__()
        self.recipe, self.labels = recipe, labels
        shape = recipe.network
        backbone = list(mobilenet_layers() if layers is None else layers)
        self.stages, self.heads = nn.ModuleList(), nn.ModuleList()
        probe = torch.zeros(1, 1, recipe.front_end.bands, recipe.tiling.frames)
        for begin, end in pairwise((0, *shape.exits)):
            part = nn.Sequential(*backbone[begin:end])
            with torch.no_grad():
                probe = part.eval()(probe)
            features = TileFeatures(probe.shape[1], probe.shape[2], shape.feature_width)
            self.stages.append(Stage(part.train(), features, is_last=end == shape.exits[-1]))
            self.heads.append(
                LorentzHead(
                    shape.feature_width,
                    shape.dimension,
                    len(labels) + 1,
                    shape.curvature,
                    shape.dropout,
                )
            )

    def forward(self, tiles: Tensor) -> list[ExitOutput]:
        """Every exit's answer to every hop, for tiles [streams, tiles, 1, bands, frames]."""
        x, outputs = tiles.flatten(0, 1), []
        for stage, head in zip(self.stages, self.heads, strict=True):
            results = stage(x)
            x, features = results[0], results[-1].reshape(*tiles.shape[:2], -1)
            outputs.append(ExitOutput(*head(pool_hops(features, self.recipe.tiling.context))))
        return outputs

    def lorentz_heads(self) -> list[LorentzHead]:
        return [head for head in self.heads if isinstance(head, LorentzHead)]

    def head_weights(self) -> list[HeadWeights]:
        return [head.export_weights() for head in self.lorentz_heads()]

    def describe(self) -> dict[str, Any]:
        tiling = self.recipe.tiling
        return {
            "labels": self.labels,
            "activation": "softmax",
            "front_end": asdict(self.recipe.front_end),
            "tiling": asdict(tiling) | {"hop": tiling.frames, "steps": 1},
            "licences": self.recipe.licences,
            "recipe": asdict(self.recipe),
        }
