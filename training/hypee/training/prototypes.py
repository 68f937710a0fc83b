"""Points whose distances are those of a tree's nodes."""

import torch
from torch import Tensor

from hypee.arrays import Doubles
from hypee.errors import HypeeError
from hypee.training import lorentz, poincare

STEPS, LEARNING_RATE = 1000, 0.01
FIRST_LEAF_NORM, FIRST_GROUP_SPREAD = 0.5, 1e-3  # in the ball
MOST_NODES = 1024


def simplex(count: int) -> Tensor:
    """[count, count - 1]: unit vectors that lie as far apart as can be."""
    columns = torch.tensor([[1.0, -1.0]], dtype=torch.float64)
    for k in range(2, count):
        columns = torch.nn.functional.pad((1 - 1 / k**2) ** 0.5 * columns, (1, 0, 1, 0))
        columns[0] = -1 / k
        columns[0, 0] = 1
    return columns.T


def distortion(points: Tensor, lengths: Doubles, c: float = 1.0) -> Tensor:
    """The mean relative error of the distances between [nodes, dimension], over all pairs."""
    wanted = torch.from_numpy(lengths)
    errors = (lorentz.pairwise_distances(points, points, c) - wanted).abs()
    return (errors[wanted > 0] / wanted[wanted > 0]).mean()


def embed_tree(lengths: Doubles, leaves: int, c: float = 1.0) -> Tensor:
    """[nodes, leaves - 1] on the hyperboloid, for nodes whose first are the leaves."""
    if len(lengths) > MOST_NODES:
        raise HypeeError(f"prototypes are for a tree of at most {MOST_NODES} nodes")
    generator = torch.Generator().manual_seed(0)
    spread = torch.rand(len(lengths) - leaves, leaves - 1, generator=generator, dtype=torch.float64)
    first = torch.cat([FIRST_LEAF_NORM * simplex(leaves), FIRST_GROUP_SPREAD * (2 * spread - 1)])
    tangents = poincare.log_map(first).requires_grad_()
    optimizer = torch.optim.Adam([tangents], LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    with torch.enable_grad():
        for _ in range(STEPS):
            optimizer.zero_grad()
            torch.autograd.backward(distortion(lorentz.exp_map(2 * tangents, c), lengths, c))
            optimizer.step()
            schedule.step()
    return lorentz.exp_map(2 * tangents.detach(), c)
