"""Muon: momentum whose every direction gets a step of about the same size.

PyTorch's own computes in bfloat16, which is very slow on a processor that lacks it.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
# The quintic Newton-Schulz iteration of K. Jordan and colleagues.
ITERATIONS, LINEAR, CUBIC, QUINTIC = 5, 3.4445, -4.775, 2.0315
ADAM_RMS = 0.2  # of a usual AdamW update, which Muon's matches


def orthogonalised(matrix: Tensor) -> Tensor:
    """With every singular value near 1."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    x: Tensor = matrix.T if is_tall else matrix
    x = x / x.norm().clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = x @ x.T
        x = x.addmm(gram.addmm(gram, gram, beta=CUBIC, alpha=QUINTIC), x, beta=LINEAR)
    return x.T if is_tall else x


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in (matrix for matrix in group["params"] if matrix.grad is not None):
                momentum = self.state[matrix].setdefault(
                    "momentum_buffer", torch.zeros_like(matrix)
                )
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                update = orthogonalised(matrix.grad.lerp(momentum, MOMENTUM))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-group["lr"] * ADAM_RMS * max(matrix.shape) ** 0.5)
