"""Learning from labels that name a group of the tree, and not one of its leaves.

A batch's targets have a column for each leaf, then for each such group, then for any background.
"""

import math

import torch
from torch import Tensor

from hypee.export.interface import ExitOutput
from hypee.export.scores import scores_of
from hypee.names import BACKGROUND
from hypee.training import lorentz
from hypee.training.losses import entailment
from hypee.training.network import Network
from hypee.training.prototypes import embed_tree
from hypee.training.recipe import Recipe
from hypee.tree import Tree

BUSEMANN_PENALTY = 1.05  # at 1 or less, nothing would keep a point from the rim
# A gated Busemann term acts on a coarse example that is this far from its prototype, and aside.
GATE_DISTANCE, GATE_ANGLE = 0.4, math.radians(50)


def busemann(prototype: Tensor, point: Tensor, c: float) -> Tensor:
    """Least at a point far out in the prototype's direction."""
    reach = math.sqrt(c) * lorentz.radius(point, c)
    apart = (lorentz.direction(prototype) - lorentz.direction(point)).square().sum(-1)
    towards = torch.log(torch.exp(-reach) + torch.sinh(reach) * apart / 2)
    return towards + BUSEMANN_PENALTY * torch.log((1 + torch.cosh(reach)) / 2)


class CoarseLabels:
    """`groups` is those of the recipe's tree that the data has as labels."""

    def __init__(self, recipe: Recipe, labels: list[str], groups: list[str]) -> None:
        tree, self._recipe = Tree.of(recipe.tree), recipe
        self._groups = slice(len(labels), len(labels) + len(groups))
        classes = labels + [BACKGROUND] * recipe.has_background
        self._members = torch.from_numpy(tree.members(groups, classes))
        self._prototypes = self._places = None
        if recipe.network.geometry == "prototypes":
            nodes = classes + tree.groups
            places = embed_tree(tree.distances(nodes), len(classes), recipe.network.curvature)
            self._prototypes = places[: len(classes)].float()
            columns = labels + groups + classes[len(labels) :]
            self._places = places[[nodes.index(name) for name in columns]].float()

    @property
    def is_taught(self) -> bool:
        """Whether the tree has a bearing on the weights."""
        return bool(len(self._members)) or self._places is not None

    def place_prototypes(self, network: Network) -> None:
        if self._prototypes is not None:
            for head in network.heads:
                head.normals.copy_(self._prototypes)

    def leaf_targets(self, targets: Tensor, logits: Tensor) -> Tensor:
        """Each group's target is shared among its leaves: alike, or as the logits believe."""
        groups, recipe = self._groups, self._recipe
        if groups.start == groups.stop:
            return targets
        members = self._members.to(targets.device)
        own = torch.cat([targets[..., : groups.start], targets[..., groups.stop :]], -1)
        beliefs = recipe.loss.self_trust * logits.detach()[..., None, : own.shape[-1]]
        shares = beliefs.masked_fill(~members, -math.inf).softmax(-1)
        if not recipe.is_softmax:  # the label rules none of the others out
            shares = shares.maximum(members * scores_of(logits, "sigmoid")[..., None, :])
        return (own + (targets[..., groups, None] * shares).sum(-2)).clamp(max=1)

    def tree_losses(self, outputs: list[ExitOutput], targets: Tensor) -> Tensor | float:
        """[examples, hops]: what draws each point into its label's cone, and outwards along it."""
        loss, c = self._recipe.loss, self._recipe.network.curvature
        if self._places is None or not (loss.tree_entailment or loss.busemann):
            return 0.0
        places = self._places.to(targets.device)
        points = torch.stack([output.points for output in outputs])[..., None, :]
        outwards = busemann(places, points, c)
        if loss.gated_busemann:
            is_astray = lorentz.distance(places, points, c) > GATE_DISTANCE
            is_astray &= lorentz.exterior_angle(places, points, c) > GATE_ANGLE
            is_astray[..., : self._groups.start] = is_astray[..., self._groups.stop :] = False
            outwards = outwards * is_astray
        terms = loss.tree_entailment * entailment(places, points, c) + loss.busemann * outwards
        return (terms * targets.nan_to_num()).sum((0, -1))
