"""Muon for the weight matrices and AdamW for the rest, on one cycle of the learning rate.

With the few steps that a CPU affords, Muon reaches a clearly lower loss than AdamW alone.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from hypee.training.muon import Muon
from hypee.training.recipe import Schedule

WARM_UP_SHARE = 0.03
LARGEST_GRADIENT_NORM = 5.0
AVERAGE = "average"

# By the parameter's name, then by the optimiser's own key.
OptimizerState = dict[str, dict[str, Tensor]]


def _is_matrix(name: str, parameter: Tensor) -> bool:
    """Depthwise filters and tables mix no channels, and normals' lengths are the logits' scale.

    The layers that guess at a teacher are large and soon thrown away, so not worth Muon's cost.
    """
    is_exempt = name.endswith(("normals", "table")) or name.startswith("pupils.")
    return parameter.ndim > 1 and parameter.shape[1] > 1 and not is_exempt


def _groups(tensors: dict[str, Tensor], backbone_rate: float) -> list[dict[str, Any]]:
    shares = {name: backbone_rate if ".layers." in name else 1.0 for name in tensors}
    return [
        {"params": [item for item in tensors.items() if shares[item[0]] == share], "share": share}
        for share in sorted(set(shares.values()))
    ]


class Optimizer:
    def __init__(self, network: nn.Module, schedule: Schedule, state: OptimizerState) -> None:
        self._network, self._schedule = network, schedule
        self._parameters = {name: p for name, p in network.named_parameters() if p.requires_grad}
        # Muon takes two axes only, so it works on views of the 1x1 convolutions.
        self._matrices = {
            name: parameter.detach().flatten(1)
            for name, parameter in self._parameters.items()
            if _is_matrix(name, parameter)
        }
        others: dict[str, Tensor] = {
            name: p for name, p in self._parameters.items() if name not in self._matrices
        }
        self._muon = Muon(_groups(self._matrices, schedule.backbone_rate), schedule.weight_decay)
        self._adam = torch.optim.AdamW(
            _groups(others, schedule.backbone_rate), weight_decay=0, fused=True
        )
        self._owners: list[tuple[torch.optim.Optimizer, str, Tensor]]
        self._owners = [(self._muon, name, tensor) for name, tensor in self._matrices.items()]
        self._owners += [(self._adam, name, tensor) for name, tensor in others.items()]
        self._averages: dict[str, Tensor] = {}
        for owner, name, tensor in self._owners:
            own = {key: t.to(tensor.device, copy=True) for key, t in state.get(name, {}).items()}
            if AVERAGE in own:
                self._averages[name] = own.pop(AVERAGE)
            owner.state[tensor] = own

    def state(self) -> OptimizerState:
        averages = {name: {AVERAGE: average} for name, average in self._averages.items()}
        return {n: owner.state[tensor] | averages.get(n, {}) for owner, n, tensor in self._owners}

    @torch.no_grad()
    def _average(self, step: int) -> None:
        """The last step puts the mean of the last steps' weights in their place."""
        steps = self._schedule.steps
        count = step + 1 - steps + round(self._schedule.averaged * steps)
        for name, parameter in self._parameters.items() if count > 0 else ():
            average = self._averages.setdefault(name, torch.zeros_like(parameter))
            average.lerp_(parameter, 1 / count)
            if step + 1 == steps:
                parameter.copy_(self._averages.pop(name))

    def descend(self, loss: Tensor, step: int) -> None:
        schedule = self._schedule
        warm_up = min(1.0, (step + 1) / (WARM_UP_SHARE * schedule.steps))
        factor = warm_up * (1 + math.cos(math.pi * step / schedule.steps)) / 2
        for owner, rate in ((self._muon, schedule.muon_rate), (self._adam, schedule.adam_rate)):
            for group in owner.param_groups:
                group["lr"] = factor * rate * group["share"]

        self._network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._parameters.values(), LARGEST_GRADIENT_NORM, foreach=True)
        for name, matrix in self._matrices.items():
            gradient = self._parameters[name].grad
            matrix.grad = None if gradient is None else gradient.flatten(1)
        self._muon.step()
        self._adam.step()
        self._average(step)
