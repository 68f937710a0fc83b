"""A network as a verified bundle."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from hypee.calibration.fit import neutral_calibration
from hypee.container import Arrays, pack, unpack
from hypee.export.graphs import is_stored_as_half, stage_to_onnx
from hypee.export.interface import EarlyExitNetwork, HeadWeights, Lift
from hypee.export.layers import quantized
from hypee.export.verify import verify
from hypee.model import Model
from hypee.profiling.graphs import measure_graph

HEAD_ARRAYS = ("projection", "bias", "normals", "offsets")
# Against the network as it is, and once its weights are rounded as they are stored.
HALF_TOLERANCE, INT8_TOLERANCE, TOLERANCE = 0.03, 0.25, 1e-3

Stage = tuple[dict[str, Any], Arrays]  # its entry in the manifest, and its arrays


def _round_as_stored(network: EarlyExitNetwork, int8: bool) -> None:
    for stage in network.stages:
        for weights in filter(is_stored_as_half, stage.state_dict().values()):
            weights.copy_(torch.mul(*quantized(weights)) if int8 else weights.half())


def _describe_head(head: HeadWeights) -> dict[str, Any]:
    pooled = head.arrays.get("projection", head.arrays["normals"]).shape[1]
    return {
        "kind": "prototypes" if head.has_prototypes else "lorentz" if head.lift else "linear",
        "pooling": head.pooling,
        "projected": "projection" in head.arrays,
        "feature_width": pooled // (2 if head.pooling == "mean_max" else 1),
        "dimension": head.arrays["normals"].shape[1],
    } | (head.lift._asdict() if head.lift else {})


def _graph_stages(network: EarlyExitNetwork, tile: tuple[int, int]) -> Iterator[Stage]:
    batch, stages = torch.zeros(2, 1, *tile), list(network.stages)
    for stage in stages:
        graph = stage_to_onnx(stage, batch, stage is stages[-1], network.half_precision)
        shape = list(batch.shape[1:])
        with torch.no_grad():
            batch = stage(batch)[0].contiguous()
        entry = {"input_shape": shape, "macs": measure_graph(graph, shape).macs}
        yield entry, {"graph": np.frombuffer(graph, np.uint8)}


def _int8_stages(network: EarlyExitNetwork) -> Iterator[Stage]:
    for layers, shape in network.int8_layers():
        yield {"input_shape": shape, "macs": layers.macs, "layers": layers.entries}, layers.arrays


def build_bundle(network: EarlyExitNetwork, *, int8: bool = False) -> bytes:
    """Raises a HypeeError if the bundle disagrees with PyTorch.

    Until it gets a calibration, the bundle's triggers send every hop to the last exit.
    """
    network = copy.deepcopy(network)
    network.eval()
    manifest, heads = network.describe(), network.head_weights()
    tile = manifest["front_end"]["bands"], manifest["tiling"]["frames"]
    stages = _int8_stages(network) if int8 else _graph_stages(network, tile)
    exits, arrays = [], Arrays()
    for number, ((entry, own), head) in enumerate(zip(stages, heads, strict=True), start=1):
        arrays |= {f"exit{number}.{name}": array for name, array in (own | head.arrays).items()}
        exits.append(entry | {"head": _describe_head(head)})
    calibration = neutral_calibration(manifest, len(exits))
    bundle = pack(manifest | {"exits": exits, "calibration": calibration}, arrays)
    model = Model(bundle)
    if int8 or network.half_precision:
        verify(model, network, INT8_TOLERANCE if int8 else HALF_TOLERANCE)
        _round_as_stored(network, int8)
    verify(model, network, TOLERANCE)
    return bundle


def with_stages_of(old: bytes, new: bytes) -> bytes:
    """The old bundle, calibration, enrolled sounds and all, with the new one's stages."""
    (manifest, arrays), (new_manifest, new_arrays) = unpack(old), unpack(new)
    kept = {name: array for name, array in arrays.items() if not name.endswith(".graph")}
    return pack(manifest | {"exits": new_manifest["exits"]}, kept | new_arrays)


def with_enrolled_of(old: bytes, new: bytes) -> bytes:
    """The new bundle of the same network, with any sounds of the old one and their space."""
    old_manifest, old_arrays = unpack(old)
    if not old_manifest.get("enrolled"):
        return new
    manifest, arrays = unpack(new)
    kept = {name: array for name, array in old_arrays.items() if ".enrol" in name}
    return pack(
        manifest | {key: old_manifest[key] for key in ("enrolment", "enrolled")}, arrays | kept
    )


def head_weights(manifest: dict[str, Any], arrays: Arrays, index: int) -> HeadWeights:
    """The head of exit `index`, from 0, of an unpacked bundle."""
    entry, prefix = manifest["exits"][index]["head"], f"exit{index + 1}."
    own = {name: arrays[prefix + name] for name in HEAD_ARRAYS if prefix + name in arrays}
    lift = Lift(entry["tangent_scale"], entry["curvature"]) if entry["kind"] != "linear" else None
    return HeadWeights(own, entry["pooling"], lift, entry["kind"] == "prototypes")
