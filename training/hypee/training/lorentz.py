"""Lorentz geometry with gradients, at curvature -c.

A point is stored as its space part x, along the last axis. Its time part is sqrt(1/c + |x|^2), and
the origin is x = 0. Use float32 or better. csrc/lorentz.cpp is the device's twin of this file.

The textbook acos and acosh forms lose nearby points in float32, so distances and angles are built
from each point's radius and direction instead.
"""

import math

import torch
from torch import Tensor

CONE_CONSTANT = 0.1
LARGEST_SINH_ARGUMENT = math.asinh(2**15)
# Smaller lengths count as zero. Its square is still a normal float32, so gradients stay finite.
TINY = 1e-15


def norm(x: Tensor) -> Tensor:
    """The norm of the space part, which the paper's triggers test. Its gradient at 0 is 0."""
    length: Tensor = torch.linalg.vector_norm(x, dim=-1)
    return length


def time_part(x: Tensor, c: float = 1.0) -> Tensor:
    return torch.sqrt(1 / c + x.square().sum(-1))


def radius(x: Tensor, c: float = 1.0) -> Tensor:
    """The distance from the origin."""
    return torch.asinh(c**0.5 * norm(x)) / math.sqrt(c)


def exp_map(v: Tensor, c: float = 1.0) -> Tensor:
    """The point that tangent vector v reaches from the origin."""
    angle = (math.sqrt(c) * norm(v)).clamp(min=TINY).unsqueeze(-1)
    return v * (torch.sinh(angle.clamp(max=LARGEST_SINH_ARGUMENT)) / angle)


def log_map(x: Tensor, c: float = 1.0) -> Tensor:
    """The tangent vector at the origin that reaches x."""
    angle = (math.sqrt(c) * norm(x)).clamp(min=TINY).unsqueeze(-1)
    return x * (torch.asinh(angle) / angle)


def direction(x: Tensor) -> Tensor:
    return x / norm(x).clamp(min=TINY).unsqueeze(-1)


def _distance(a: Tensor, b: Tensor, m: Tensor, c: float) -> Tensor:
    """From the radii times sqrt(c), and the distance between the directions."""
    squares = torch.sinh((a - b) / 2) ** 2 + torch.sinh(a) * torch.sinh(b) * m**2 / 4
    return 2 / math.sqrt(c) * torch.asinh(squares.clamp(min=TINY**2).sqrt())


def distance(x: Tensor, y: Tensor, c: float = 1.0) -> Tensor:
    a, b = math.sqrt(c) * radius(x, c), math.sqrt(c) * radius(y, c)
    return _distance(a, b, norm(direction(x) - direction(y)), c)


def pairwise_distances(x: Tensor, y: Tensor, c: float = 1.0) -> Tensor:
    """[len(x), len(y)], with no array of every difference. Use float64."""
    a, b = math.sqrt(c) * radius(x, c), math.sqrt(c) * radius(y, c)
    return _distance(a[:, None], b, torch.cdist(direction(x), direction(y)), c)


def centroid(x: Tensor, c: float = 1.0, weights: Tensor | None = None) -> Tensor:
    """The midpoint of [..., points, dimension]."""
    shares = (torch.ones_like(x[..., 0]) if weights is None else weights).double()
    # In float64, as nearby points far out leave a small difference of large squares.
    space, time = (shares[..., None] * x).sum(-2), (shares * time_part(x.double(), c)).sum(-1)
    return (space / (c * (time**2 - norm(space) ** 2)).sqrt()[..., None]).to(x.dtype)


def half_aperture(x: Tensor, c: float = 1.0) -> Tensor:
    """Half the opening of x's entailment cone: pi/2 near the origin, narrower farther out."""
    sine = 2 * CONE_CONSTANT / (math.sqrt(c) * norm(x)).clamp(min=CONE_CONSTANT)
    is_saturated = sine >= 1
    # asin has an infinite slope at 1, which even the unused branch of `where` would spread.
    return torch.where(is_saturated, math.pi / 2, torch.asin(sine.masked_fill(is_saturated, 0)))


def exterior_angle(parent: Tensor, child: Tensor, c: float = 1.0) -> Tensor:
    """The angle at the parent between the outward ray and the way to the child, 0 to pi.

    It is 0 if the points coincide or the parent is the origin.
    """
    a, b = math.sqrt(c) * radius(parent, c), math.sqrt(c) * radius(child, c)
    u, w = direction(parent), direction(child)
    m, p = norm(u - w), norm(u + w)
    across = torch.sinh(b) * m * p / 2
    outward = torch.sinh(b - a) - torch.cosh(a) * torch.sinh(b) * m**2 / 2
    is_undefined = (a < TINY) | (across + outward.abs() < TINY)
    return torch.atan2(across.masked_fill(is_undefined, 0), outward.masked_fill(is_undefined, 1))


def classifier_logits(x: Tensor, normals: Tensor, offsets: Tensor, c: float = 1.0) -> Tensor:
    """[..., classes]: the signed distance to each class's hyperplane, times its normal's length."""
    s = math.sqrt(c)
    along = x @ direction(normals).T
    side = torch.cosh(s * offsets) * along - torch.sinh(s * offsets) * time_part(x, c)[..., None]
    return norm(normals) / s * torch.asinh(s * side)
