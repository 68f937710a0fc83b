"""A network as a verified bundle."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from hypee.calibration.fit import neutral_calibration
from hypee.export.container import Arrays, pack, unpack
from hypee.export.graphs import is_stored_as_half, stage_to_onnx
from hypee.export.interface import EarlyExitNetwork, HeadWeights
from hypee.export.verify import verify
from hypee.model import Model

HEAD_ARRAYS = ("projection", "bias", "normals", "offsets")
# Against the network as it is, and once its weights are rounded to float16 too.
ROUNDING_TOLERANCE, TOLERANCE = 0.03, 1e-3


def _round_as_stored(network: EarlyExitNetwork) -> None:
    for stage in network.stages:
        for weights in filter(is_stored_as_half, stage.state_dict().values()):
            weights.copy_(weights.half())


def _run_counting_macs(stage: nn.Module, batch: Tensor) -> tuple[Tensor, int]:
    """The stage's first output, and its multiply-accumulates per tile."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        output = stage(batch)[0]
    return output, counter.get_total_flops() // 2 // len(batch)


def _describe_head(head: HeadWeights) -> dict[str, Any]:
    return {
        "kind": "lorentz",
        "pooling": "mean_max",
        "feature_width": head.projection.shape[1] // 2,
        "dimension": head.projection.shape[0],
        "tangent_scale": head.tangent_scale,
        "curvature": head.curvature,
    }


def build_bundle(network: EarlyExitNetwork) -> bytes:
    """Raises a HypeeError if the bundle disagrees with PyTorch.

    Until it gets a calibration, the bundle's triggers send every hop to the last exit.
    """
    network = copy.deepcopy(network)
    network.eval()
    manifest, heads = network.describe(), network.head_weights()
    exits, arrays = [], Arrays()
    batch = torch.zeros(2, 1, manifest["front_end"]["bands"], manifest["tiling"]["frames"])
    for number, (stage, head) in enumerate(zip(network.stages, heads, strict=True), start=1):
        graph = stage_to_onnx(stage, batch, is_last=number == len(heads))
        arrays[f"exit{number}.graph"] = np.frombuffer(graph, np.uint8)
        arrays |= {f"exit{number}.{name}": getattr(head, name) for name in HEAD_ARRAYS}
        shape = list(batch.shape[1:])
        batch, macs = _run_counting_macs(stage, batch)
        exits.append({"input_shape": shape, "macs": macs, "head": _describe_head(head)})
    calibration = neutral_calibration(len(manifest["labels"]), len(exits))
    bundle = pack(manifest | {"exits": exits, "calibration": calibration}, arrays)
    model = Model(bundle)
    verify(model, network, ROUNDING_TOLERANCE)
    _round_as_stored(network)
    verify(model, network, TOLERANCE)
    return bundle


def with_calibration(bundle: bytes, calibration: dict[str, Any]) -> bytes:
    manifest, arrays = unpack(bundle)
    return pack(manifest | {"calibration": calibration}, arrays)


def head_weights(manifest: dict[str, Any], arrays: Arrays, index: int) -> HeadWeights:
    """The head of exit `index`, from 0, of an unpacked bundle."""
    entry = manifest["exits"][index]["head"]
    tensors = {name: arrays[f"exit{index + 1}.{name}"] for name in HEAD_ARRAYS}
    return HeadWeights(
        **tensors, tangent_scale=entry["tangent_scale"], curvature=entry["curvature"]
    )
