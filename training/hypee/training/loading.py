"""A stored network back in PyTorch, from a bundle or from a checkpoint."""

import os
from pathlib import Path

from hypee.errors import HypeeError, blaming
from hypee.export.bundle import head_weights
from hypee.export.container import unpack
from hypee.export.graphs import stage_weights
from hypee.model import DEFAULT_MODEL, read_bundle
from hypee.training.checkpoint import load_checkpoint, read_metadata
from hypee.training.network import Network
from hypee.training.recipe import parse_recipe


def is_bundle(path: Path) -> bool:
    return read_metadata(path).get("format") == "hypee"


def _network_in_bundle(path: Path) -> Network:
    with blaming(path, ValueError):
        manifest, arrays = unpack(read_bundle(path))
    if "recipe" not in manifest:
        raise HypeeError(f"{path}: it has no recipe, so its network cannot be rebuilt")
    network = Network(parse_recipe(manifest["recipe"], path), manifest["labels"])
    with blaming(f"{path}: its weights do not fit its recipe", LookupError, RuntimeError):
        for index, (stage, head) in enumerate(
            zip(network.stages, network.lorentz_heads(), strict=True)
        ):
            stored = stage_weights(arrays[f"exit{index + 1}.graph"].tobytes())
            # BatchNorm's step counter plays no part in a graph.
            needed = [name for name in stage.state_dict() if not name.endswith("_tracked")]
            stage.load_state_dict({name: stored[name] for name in needed}, strict=False)
            head.import_weights(head_weights(manifest, arrays, index))
    return network


def load_network(path: str | os.PathLike[str] = DEFAULT_MODEL) -> Network:
    """The network in a bundle or a checkpoint, in evaluation mode."""
    file = Path(path)
    return (_network_in_bundle(file) if is_bundle(file) else load_checkpoint(file).network).eval()
