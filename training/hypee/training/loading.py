"""A stored network back in PyTorch, from a bundle, a checkpoint or a published model."""

import os
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from hypee.container import unpack
from hypee.errors import HypeeError, blaming
from hypee.export.bundle import head_weights
from hypee.export.graphs import stage_weights
from hypee.model import DEFAULT_MODEL, read_bundle
from hypee.training.checkpoint import load_checkpoint, read_metadata
from hypee.training.network import Network
from hypee.training.published.reading import read_published
from hypee.training.recipe import parse_recipe
from hypee.training.wishes import Wishes


def is_bundle(path: Path) -> bool:
    return read_metadata(path).get("format") == "hypee"


def _fill(stage: nn.Module, stored: dict[str, Tensor]) -> None:
    own = stage.state_dict(keep_vars=True)
    # A graph has a shared weight under one of its names, and no use for BatchNorm's counter.
    filled = {id(own[name]) for name in own.keys() & stored.keys()}
    if missing := [n for n, t in own.items() if id(t) not in filled and not n.endswith("_tracked")]:
        raise LookupError(missing[0])
    stage.load_state_dict(stored, strict=False)


def _network_in_bundle(path: Path) -> Network:
    with blaming(path, ValueError):
        manifest, arrays = unpack(read_bundle(path))
    if "layers" in manifest["exits"][0]:
        raise HypeeError(
            f"{path}: it has int8 layers, so its network cannot be rebuilt; "
            "use the model that it was made from"
        )
    if "recipe" not in manifest:
        raise HypeeError(f"{path}: it has no recipe, so its network cannot be rebuilt")
    network = Network(parse_recipe(manifest["recipe"], path), manifest["labels"])
    with blaming(f"{path}: its weights do not fit its recipe", LookupError, RuntimeError):
        for index, (stage, head) in enumerate(zip(network.stages, network.heads, strict=True)):
            _fill(stage, stage_weights(arrays[f"exit{index + 1}.graph"].tobytes()))
            head.import_weights(head_weights(manifest, arrays, index))
    return network


def load_network(path: str | os.PathLike[str] = DEFAULT_MODEL) -> Network:
    """The network in a bundle or a checkpoint, in evaluation mode."""
    file = Path(path)
    return (_network_in_bundle(file) if is_bundle(file) else load_checkpoint(file).network).eval()


def is_ours(path: Path) -> bool:
    """By the start of its header, so that a damaged one of ours is still reported as such."""
    with blaming(path), path.open("rb") as file:
        return file.read(32)[8:].startswith(b'{"__metadata__"') and (
            read_metadata(path).get("format", "").startswith("hypee")
        )


def load_any(path: Path, wishes: Wishes, *, with_head: bool) -> Network:
    if not is_ours(path):
        return read_published(path, wishes, with_head=with_head)
    if wishes.labels:
        raise HypeeError(f"{path}: it has its labels; --labels is for published checkpoints")
    return load_network(path)


def stored_decoder(path: Path) -> dict[str, Any] | None:
    """A bundle's thresholds, for when no labels are at hand to fit new ones."""
    if not (is_ours(path) and is_bundle(path)):
        return None
    decoder: dict[str, Any] = unpack(read_bundle(path))[0]["calibration"]["decoder"]
    return decoder
