"""A backbone cut into stages, with a head on each."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from itertools import pairwise
from typing import Any, Self

import torch
from torch import Tensor, nn

from hypee.errors import HypeeError
from hypee.export.interface import ExitOutput, HeadWeights
from hypee.export.layers import INPUT, Held, LayerList
from hypee.training.backbones.beats import beats_layers
from hypee.training.backbones.mobilenet import mobilenet_layers
from hypee.training.backbones.yamnet import yamnet_layers
from hypee.training.features import Features, build_features
from hypee.training.heads import LinearHead, LorentzHead, PrototypeHead, pool_hops
from hypee.training.lowering import check_lowerable, lowered
from hypee.training.recipe import ExitShape, NetworkShape, Recipe

TEACHER_CLASSES = 521


def backbone_layers(shape: NetworkShape) -> nn.Sequential:
    if shape.backbone == "custom":
        raise HypeeError("a custom backbone can only be rebuilt by the script that defines it")
    if shape.backbone == "yamnet":
        return yamnet_layers(shape.yamnet)
    return (
        beats_layers(shape.beats)
        if shape.backbone == "beats"
        else mobilenet_layers(shape.mobilenet)
    )


class Stage(nn.Module):
    def __init__(self, layers: nn.Sequential, features: Features, is_last: bool) -> None:
        super().__init__()
        self.layers = layers
        self.features = features
        self.is_last = is_last

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        activations = self.layers(x)
        features = self.features(activations)
        return (features,) if self.is_last else (activations, features)


class Network(nn.Module):
    """Its classes are the labels in order, then any background."""

    def __init__(
        self, recipe: Recipe, labels: list[str], layers: Iterable[nn.Module] | None = None
    ):
        super().__init__()
        self.recipe, self.labels, shape = recipe, labels, recipe.network
        self.half_precision = shape.half_precision
        self.pooling = "mean_max" if recipe.task == "events" else "mean"
        backbone = list(backbone_layers(shape) if layers is None else layers)
        if shape.exits[-1] > len(backbone):
            raise HypeeError(f"exits must be at most {len(backbone)}, the backbone's depth")
        stages, heads = [], []
        probe = torch.zeros(1, 1, recipe.front_end.bands, recipe.tiling.frames)
        for (begin, end), exit in zip(
            pairwise((0, *shape.exits)), shape.exit_shapes(), strict=True
        ):
            part = nn.Sequential(*backbone[begin:end])
            try:
                with torch.no_grad():
                    probe = part.eval()(probe)
            except RuntimeError as error:
                raise HypeeError(
                    f"the backbone cannot take a tile of this size: {error}"
                ) from error
            features = build_features(recipe, exit, probe.shape)
            stages.append(Stage(part, features, is_last=end == shape.exits[-1]))
            heads.append(self._new_head(exit, features.width))
        # Typed as the lists that they behave like.
        self.stages: list[Stage] = nn.ModuleList(stages)  # type: ignore[assignment]
        self.heads: list[LinearHead] = nn.ModuleList(heads)  # type: ignore[assignment]
        taught = stages if recipe.teaching.weight else []
        scored = TEACHER_CLASSES if recipe.teaching.scores else 0
        self.pupils = nn.ModuleList(
            nn.Linear(s.features.width, recipe.teaching.size + scored) for s in taught
        )
        for frozen in self._frozen():
            frozen.requires_grad_(False)
        self.train()

    def _new_head(self, exit: ExitShape, width: int) -> LinearHead:
        shape, classes = self.recipe.network, len(self.labels) + self.recipe.has_background
        classes += self.recipe.polyphonic  # the logit of two sounds at once
        width *= 1 + (self.pooling == "mean_max")
        head: LinearHead
        match exit.geometry:
            case "euclidean":
                head = LinearHead(width, exit.dimension, classes, shape.dropout)
            case "lorentz":
                dimension = exit.dimension or width
                head = LorentzHead(width, dimension, classes, shape.dropout, shape.curvature)
            case "prototypes":
                head = PrototypeHead(width, classes, shape.dropout, shape.curvature)
        if not self.recipe.is_softmax:
            head.start_at(-math.log(classes))  # most labels are absent most of the time
        return head

    def _frozen(self) -> list[nn.Module]:
        layers: list[nn.Module] = [stage.layers for stage in self.stages]
        if self.recipe.network.last:
            return [*layers, self.stages[-1].features, self.heads[-1]]
        return [] if self.recipe.schedule.backbone_rate else layers

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for frozen in self._frozen():
            frozen.eval()
        return self

    def layers(self) -> list[nn.Module]:
        return [layer for stage in self.stages for layer in stage.layers]

    def forward(self, tiles: Tensor, last_only: bool = False) -> list[ExitOutput]:
        """Every exit's answer to every hop, for tiles [streams, tiles, 1, bands, frames]."""
        x, outputs = tiles.flatten(0, 1), []
        for index, (stage, head) in enumerate(zip(self.stages, self.heads, strict=True)):
            x = stage.layers(x)
            if stage.is_last or not last_only:
                features = stage.features(x).reshape(len(tiles), -1, stage.features.width)
                recital = None
                if self.training and self.pupils:
                    recital = self.pupils[index](features.unflatten(1, (2, -1)).mean(2))
                if self.pooling == "mean_max":
                    features = pool_hops(features, self.recipe.tiling.context)
                outputs.append(ExitOutput(*head(features))._replace(recital=recital))
        return outputs

    def head_weights(self) -> list[HeadWeights]:
        return [head.export_weights(self.pooling) for head in self.heads]

    def int8_layers(self) -> list[tuple[LayerList, list[int]]]:
        check_lowerable(self.recipe)
        x = Held(INPUT, self.recipe.tiling.frames, self.recipe.front_end.bands, 1)
        stages: list[tuple[LayerList, list[int]]] = []
        for stage in self.stages:
            shape = [x.frames, x.bands, x.channels] if stages else [1, x.bands, x.frames]
            layers, x = lowered(
                stage.layers, stage.features, x._replace(buffer=INPUT), stage.is_last
            )
            stages.append((layers, shape))
        return stages

    def describe(self) -> dict[str, Any]:
        recipe = self.recipe
        return {
            "labels": self.labels,
            "tree": recipe.tree,
            "audioset": recipe.audioset,
            "aliases": recipe.aliases,
            "background": recipe.has_background,
            "activation": recipe.activation,
            "front_end": asdict(recipe.front_end),
            "tiling": asdict(recipe.tiling) | {"hop": recipe.tiling.hop or recipe.tiling.frames},
            "licences": recipe.licences,
            "recipe": asdict(recipe),
        }
