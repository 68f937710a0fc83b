"""From an event's best score to the chance that it is right."""

import numpy as np

from hypee import _core
from hypee.arrays import Doubles, Mask

FEWEST_REPORTS = 50
PRIOR_WEIGHT = 2.0  # of leaving scores as they are
NEWTON_STEPS = 30
LEAST_SLOPE = 0.1


def fit_chances(scores: Doubles, is_right: Mask) -> tuple[float, float]:
    """The slope and shift of the log-odds (Platt scaling)."""
    plain = np.array([1.0, 0.0])
    if len(scores) < FEWEST_REPORTS:
        return 1.0, 0.0
    shares = np.minimum(scores, _core.SUREST_SCORE)
    inputs = np.column_stack([np.log(shares / (1 - shares)), np.ones(len(shares))])
    weights = np.zeros(2)
    for _ in range(NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        gradient = inputs.T @ (chances - is_right) + PRIOR_WEIGHT * (weights - plain)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + PRIOR_WEIGHT * np.eye(2)
        weights -= np.linalg.solve(curvature, gradient)
    # Scores must keep their order. The mean log-odds stay as they were fitted.
    slope = max(weights[0], LEAST_SLOPE)
    return float(slope), float(weights[1] + (weights[0] - slope) * inputs[:, 0].mean())
