"""The Poincaré ball at curvature -c: the points p with c|p|^2 < 1, along the last axis.

It is the same space as the hyperboloid of lorentz.py, so most functions go there and back. Mind the
factor of two: this `exp_map(v)` lies 2|v| from the origin, and is the Lorentz `exp_map(2 v)`.
Near the rim, use float64.
"""

import math

from torch import Tensor

from hypee.training import lorentz

RIM_MARGIN = 1e-5


def _dot(p: Tensor, q: Tensor) -> Tensor:
    return (p * q).sum(-1, keepdim=True)


def conformal_factor(p: Tensor, c: float = 1.0) -> Tensor:
    """[..., 1]: how much longer a step at p is than it looks."""
    return 2 / (1 - c * _dot(p, p))


def from_lorentz(x: Tensor, c: float = 1.0) -> Tensor:
    return x / (1 + math.sqrt(c) * lorentz.time_part(x, c)[..., None])


def to_lorentz(p: Tensor, c: float = 1.0) -> Tensor:
    return conformal_factor(p, c) * p


def clip_features(v: Tensor, length: float) -> Tensor:
    """Shorten longer vectors. Those all get one radius, which blinds the radius trigger."""
    return v * (length / lorentz.norm(v).clamp(min=length))[..., None]


def project(p: Tensor, c: float = 1.0) -> Tensor:
    """Bring points on or beyond the rim just inside it."""
    return clip_features(p, (1 - RIM_MARGIN) / math.sqrt(c))


def mobius_add(p: Tensor, q: Tensor, c: float = 1.0) -> Tensor:
    """q, moved as the origin is moved to p."""
    # In terms of p + q, so that nothing cancels when q is near -p at the rim.
    total, room_p, room_q = p + q, 1 - c * _dot(p, p), 1 - c * _dot(q, q)
    gap = c * _dot(total, total)
    return (room_p * total + gap * p) / (room_p * room_q + gap)


def distance(p: Tensor, q: Tensor, c: float = 1.0) -> Tensor:
    return lorentz.distance(to_lorentz(p, c), to_lorentz(q, c), c)


def exp_map(v: Tensor, c: float = 1.0, *, at: Tensor | None = None) -> Tensor:
    """Where tangent vector v leads from the point `at`, or from the origin."""
    if at is None:  # not by way of the hyperboloid, whose map stops short of the rim
        angle = (math.sqrt(c) * lorentz.norm(v)).clamp(min=lorentz.TINY)[..., None]
        return v * (angle.tanh() / angle)
    return mobius_add(at, exp_map(conformal_factor(at, c) * v / 2, c), c)


def log_map(q: Tensor, c: float = 1.0, *, at: Tensor | None = None) -> Tensor:
    """The tangent vector that leads to q from the point `at`, or from the origin."""
    if at is None:
        return lorentz.log_map(to_lorentz(q, c), c) / 2
    way = lorentz.direction(mobius_add(-at, q, c))
    return way * distance(at, q, c)[..., None] / conformal_factor(at, c)


def midpoint(points: Tensor, c: float = 1.0, *, weights: Tensor | None = None) -> Tensor:
    """The Einstein midpoint of [..., points, dimension]."""
    return from_lorentz(lorentz.centroid(to_lorentz(points, c), c, weights), c)


def half_aperture(p: Tensor, c: float = 1.0) -> Tensor:
    return lorentz.half_aperture(to_lorentz(p, c), c)


def exterior_angle(parent: Tensor, child: Tensor, c: float = 1.0) -> Tensor:
    """The child lies in the parent's cone if this is at most the parent's half aperture."""
    return lorentz.exterior_angle(to_lorentz(parent, c), to_lorentz(child, c), c)


def few_shot_logits(queries: Tensor, examples: Tensor, c: float = 1.0) -> Tensor:
    """[queries, classes], from [classes, examples, dimension]: minus the distance to a midpoint."""
    return -distance(queries.unsqueeze(-2), midpoint(examples, c), c)
