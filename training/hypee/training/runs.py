"""Starting a training run, or finding the one to resume."""

import hashlib
from dataclasses import replace
from pathlib import Path

import torch

from hypee.errors import HypeeError, blaming
from hypee.training.checkpoint import Checkpoint, load_checkpoint
from hypee.training.data.catalogue import Clip
from hypee.training.loading import load_network
from hypee.training.mobilenet import load_imagenet_weights, mobilenet_layers
from hypee.training.network import Network
from hypee.training.recipe import Recipe

IMAGENET, RANDOM = "imagenet", "random"


def _fingerprint(clips: list[Clip], init: str) -> str:
    """Changes with anything outside the recipe that would change the weights."""
    files = [(clip.path, clip.label, clip.group) for clip in clips if clip.split == "train"]
    if init not in (IMAGENET, RANDOM):
        files, init = [*files, (Path(init), "", "")], "stored"
    digest = hashlib.sha256(init.encode())
    for path, *notes in files:
        with blaming(path):
            digest.update(repr(notes).encode() + path.read_bytes())
    return digest.hexdigest()


def _continuing(stored: Network, recipe: Recipe, labels: list[str]) -> Network:
    """A network with `stored`'s shape, weights and licences. New labels get new classifiers."""
    inherited = stored.recipe
    recipe = replace(
        recipe,
        front_end=inherited.front_end,
        tiling=inherited.tiling,
        network=inherited.network,
        licences=tuple(dict.fromkeys(recipe.licences + inherited.licences)),
    )
    network, weights = Network(recipe, labels), stored.state_dict()
    if labels != stored.labels:
        weights = {k: v for k, v in weights.items() if not k.endswith((".normals", ".offsets"))}
    network.load_state_dict(weights, strict=False)
    return network


def _initial_network(recipe: Recipe, labels: list[str], init: str) -> Network:
    torch.manual_seed(recipe.schedule.seed)
    if init not in (IMAGENET, RANDOM):
        return _continuing(load_network(init), recipe, labels)
    layers = mobilenet_layers()
    if init == IMAGENET:
        with blaming("the ImageNet weights cannot be had", Exception):
            load_imagenet_weights(layers)
    return Network(recipe, labels, layers)


def open_run(
    checkpoint: Path, recipe: Recipe, clips: list[Clip], labels: list[str], init: str
) -> Checkpoint:
    """The run in `checkpoint` if there is one, else a new one.

    `init` is "imagenet", "random", or the path of a bundle or checkpoint.
    """
    new = Checkpoint(_initial_network(recipe, labels, init), {}, 0, _fingerprint(clips, init))
    if not checkpoint.exists():
        return new
    run = load_checkpoint(checkpoint)
    # How to calibrate has no bearing on the weights.
    run.network.recipe = replace(run.network.recipe, calibration=recipe.calibration)
    if (run.network.recipe, run.fingerprint) != (new.network.recipe, new.fingerprint):
        raise HypeeError(
            f"{checkpoint}: it holds a run with other settings or other data; "
            "remove it, or name another with --checkpoint"
        )
    return run
