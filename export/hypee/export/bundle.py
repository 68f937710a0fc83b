"""A network as a verified bundle."""

import copy
from typing import Any

import numpy as np
import torch

from hypee.calibration.fit import neutral_calibration
from hypee.container import Arrays, pack
from hypee.export.graphs import is_stored_as_half, stage_to_onnx
from hypee.export.interface import EarlyExitNetwork, HeadWeights, Lift
from hypee.export.verify import verify
from hypee.model import Model
from hypee.profiling.graphs import measure_graph

HEAD_ARRAYS = ("projection", "bias", "normals", "offsets")
# Against the network as it is, and once its weights are rounded to float16 too.
ROUNDING_TOLERANCE, TOLERANCE = 0.03, 1e-3


def _round_as_stored(network: EarlyExitNetwork) -> None:
    for stage in network.stages:
        for weights in filter(is_stored_as_half, stage.state_dict().values()):
            weights.copy_(weights.half())


def _describe_head(head: HeadWeights) -> dict[str, Any]:
    pooled = head.arrays.get("projection", head.arrays["normals"]).shape[1]
    return {
        "kind": "lorentz" if head.lift else "linear",
        "pooling": head.pooling,
        "projected": "projection" in head.arrays,
        "feature_width": pooled // (2 if head.pooling == "mean_max" else 1),
        "dimension": head.arrays["normals"].shape[1],
    } | (head.lift._asdict() if head.lift else {})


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
        graph = stage_to_onnx(stage, batch, number == len(heads), network.half_precision)
        arrays[f"exit{number}.graph"] = np.frombuffer(graph, np.uint8)
        arrays |= {f"exit{number}.{name}": array for name, array in head.arrays.items()}
        shape = list(batch.shape[1:])
        with torch.no_grad():
            batch = stage(batch)[0].contiguous()
        macs = measure_graph(graph, shape).macs
        exits.append({"input_shape": shape, "macs": macs, "head": _describe_head(head)})
    calibration = neutral_calibration(manifest, len(exits))
    bundle = pack(manifest | {"exits": exits, "calibration": calibration}, arrays)
    model = Model(bundle)
    if network.half_precision:
        verify(model, network, ROUNDING_TOLERANCE)
        _round_as_stored(network)
    verify(model, network, TOLERANCE)
    return bundle


def head_weights(manifest: dict[str, Any], arrays: Arrays, index: int) -> HeadWeights:
    """The head of exit `index`, from 0, of an unpacked bundle."""
    entry, prefix = manifest["exits"][index]["head"], f"exit{index + 1}."
    own = {name: arrays[prefix + name] for name in HEAD_ARRAYS if prefix + name in arrays}
    lift = Lift(entry["tangent_scale"], entry["curvature"]) if entry["kind"] == "lorentz" else None
    return HeadWeights(own, entry["pooling"], lift)
