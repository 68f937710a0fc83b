"""A run's state on disk, as safetensors: loading one runs no code."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import safetensors
import safetensors.torch
from torch import Tensor, nn

from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically
from hypee.training.network import Network
from hypee.training.optimizer import OptimizerState
from hypee.training.recipe import parse_recipe

FORMAT, FORMAT_VERSION = "hypee-checkpoint", 5


class Checkpoint(NamedTuple):
    network: Network
    optimizer_state: OptimizerState
    step: int  # how many are done
    fingerprint: str  # of the data and the initial weights


def save_checkpoint(path: Path, run: Checkpoint) -> None:
    network = run.network
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for parameter, state in run.optimizer_state.items():
        tensors |= {f"optimizer/{parameter}/{name}": tensor for name, tensor in state.items()}
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "step": str(run.step),
        "fingerprint": run.fingerprint,
        "labels": json.dumps(network.labels),
        "recipe": json.dumps(asdict(network.recipe)),
    }
    # Copies, since safetensors refuses a weight that several layers share.
    dense = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(dense, metadata))


def read_metadata(path: Path) -> dict[str, str]:
    """The metadata of a checkpoint or a bundle."""
    with blaming(path):
        path.open("rb").close()
    try:
        with safetensors.safe_open(path, "pt") as file:
            return file.metadata() or {}
    except (safetensors.SafetensorError, OSError) as error:
        raise HypeeError(f"{path}: damaged, or no hypee checkpoint or bundle ({error})") from error


def load_checkpoint(path: Path, custom: Iterable[nn.Module] | None = None) -> Checkpoint:
    """`custom` is the layers of a backbone that hypee does not know."""
    metadata = read_metadata(path)
    if metadata.get("format") != FORMAT:
        raise HypeeError(f"{path}: not a hypee checkpoint")
    with blaming(f"{path}: damaged", KeyError, ValueError, RuntimeError):
        if (version := int(metadata["format_version"])) > FORMAT_VERSION:
            raise HypeeError(
                f"{path}: its format version is {version}, "
                f"but this hypee reads up to version {FORMAT_VERSION}; upgrade hypee"
            )
        recipe = parse_recipe(json.loads(metadata["recipe"]), path)
        network = Network(recipe, json.loads(metadata["labels"]), custom)
        weights: dict[str, Tensor] = {}
        optimizer_state: OptimizerState = {}
        for key, tensor in safetensors.torch.load(path.read_bytes()).items():
            owner, *place = key.split("/")
            if owner == "network":
                weights[place[0]] = tensor
            else:
                optimizer_state.setdefault(place[0], {})[place[1]] = tensor
        network.load_state_dict(weights)
        return Checkpoint(network, optimizer_state, int(metadata["step"]), metadata["fingerprint"])
