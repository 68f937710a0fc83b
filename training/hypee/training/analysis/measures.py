"""The analyses of the HypEE paper, as numbers."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from hypee.training import lorentz

SUBSAMPLES, SUBSAMPLE_SIZE = 10, 300
CURVATURE_CONSTANT = 0.144
STARTS, MOST_ROUNDS = 20, 100
TRAVERSAL_STEPS = 50


def relative_delta(distances: Tensor) -> float:
    """Gromov's delta from the first point, over half the diameter: 0 for a tree, and at most 1."""
    products = (distances[0, :, None] + distances[0] - distances) / 2
    delta = max((row[:, None].minimum(products).amax(0) - row).max() for row in products)
    return float(2 * delta / distances.max().clamp(min=1e-30))


def hyperbolicity(vectors: Tensor) -> float:
    """Of Euclidean vectors, as a mean over subsamples."""
    generator = torch.Generator().manual_seed(0)
    orders = (torch.randperm(len(vectors), generator=generator) for _ in range(SUBSAMPLES))
    subsamples = (vectors[order[:SUBSAMPLE_SIZE]] for order in orders)
    return float(np.mean([relative_delta(torch.cdist(each, each).float()) for each in subsamples]))


def suggested_curvature(relative: float) -> float:
    return (CURVATURE_CONSTANT / relative) ** 2 if relative else np.inf


def _k_means_once(points: Tensor, k: int, c: float, seed: int) -> tuple[float, Tensor]:
    generator = torch.Generator().manual_seed(seed)
    centres = points[torch.randint(len(points), (1,), generator=generator)]
    while len(centres) < k:
        weights = lorentz.pairwise_distances(points, centres, c).amin(1) ** 2
        centres = torch.cat([centres, points[torch.multinomial(weights, 1, generator=generator)]])
    clusters = torch.full((len(points),), -1)
    for _ in range(MOST_ROUNDS):
        before, (distances, clusters) = (
            clusters,
            lorentz.pairwise_distances(points, centres, c).min(1),
        )
        if clusters.equal(before):
            break
        centres = torch.stack(
            [lorentz.centroid(points[clusters == i], c) for i in set(clusters.tolist())]
        )
    return float(distances.square().sum()), clusters


def k_means(points: Tensor, k: int, c: float) -> Tensor:
    """Each point's cluster, by geodesic distance: the best of several k-means++ starts."""
    runs = (_k_means_once(points, k, c, seed) for seed in range(STARTS))
    return min(runs, key=lambda run: run[0])[1]


class LookAhead(NamedTuple):
    """Each goes by how far the cones are widened."""

    precision: Tensor  # of all that is retrieved; NaN if nothing is
    retrieved: Tensor  # by a query
    coverage: Tensor  # the share of queries that retrieve anything
    vote: Tensor  # how often the majority is right, for those


def look_ahead(
    queries: Tensor, references: Tensor, labels: tuple[Tensor, Tensor], widenings: Tensor, c: float
) -> LookAhead:
    """`labels` holds those of the queries and of the references."""
    angles = torch.stack([lorentz.exterior_angle(query, references, c) for query in queries])
    is_inside = angles <= widenings[:, None, None] * lorentz.half_aperture(queries, c)[:, None]
    votes = is_inside.float() @ one_hot(labels[1], int(torch.cat(labels).max()) + 1).float()
    counts, right = votes.sum(-1), votes[:, torch.arange(len(queries)), labels[0]]
    has_any = counts > 0
    is_won = has_any & (votes.argmax(-1) == labels[0])
    return LookAhead(
        right.sum(1) / counts.sum(1),
        counts.mean(1),
        has_any.float().mean(1),
        is_won.sum(1) / has_any.sum(1),
    )


def root_traversal(point: Tensor, references: Tensor, c: float | None) -> list[int]:
    """The references that are nearest in turn on the way to the root, which counts as their last.

    With no curvature, the way leads over the unit sphere to the references' mean.
    """
    shares = torch.linspace(1, 0, TRAVERSAL_STEPS, dtype=point.dtype)[:, None]
    if c:
        way = lorentz.exp_map(shares * lorentz.log_map(point, c), c)
        distances = lorentz.pairwise_distances(way, torch.cat([references, 0 * point[None]]), c)
    else:
        root = normalize(normalize(references).mean(0, keepdim=True))
        way = normalize(root.lerp(normalize(point[None]), shares))
        distances = torch.cdist(way, torch.cat([normalize(references), root]))
    return [index for index, _ in groupby(distances.argmin(1).tolist())]
