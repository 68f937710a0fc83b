"""Starting a training run, or finding the one to resume."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from hypee.errors import HypeeError, blaming
from hypee.training.backbones.imagenet import load_imagenet_weights
from hypee.training.checkpoint import Checkpoint, load_checkpoint
from hypee.training.network import Network, backbone_layers
from hypee.training.planning import IMAGENET, NEW_STARTS, RANDOM, Start
from hypee.training.recipe import Recipe

READ_SIZE = 1 << 20


def fingerprint(files: list[tuple[Path, list[str]]], init: str = RANDOM) -> str:
    """Changes with anything outside the recipe that would change the weights.

    `files` are the training files, each with notes on how it is used.
    """
    if init not in NEW_STARTS:
        files, init = [*files, (Path(init), ["", ""])], "stored"
    digest = hashlib.sha256(init.encode())
    for path, notes in files:
        digest.update(repr(notes).encode())
        with blaming(path), path.open("rb") as file:
            while block := file.read(READ_SIZE):
                digest.update(block)
    return digest.hexdigest()


def _copy_if_it_fits(old: nn.Module, new: nn.Module, left_out: tuple[str, ...] = ()) -> bool:
    theirs, ours = (
        {name: t for name, t in module.state_dict().items() if name not in (*left_out, "log_scale")}
        for module in (old, new)
    )
    fits = {k: t.shape for k, t in theirs.items()} == {k: t.shape for k, t in ours.items()}
    if fits:
        # Only a Lorentz head has the scale, and the baseline should start as well off.
        new.load_state_dict(
            {k: t for k, t in old.state_dict().items() if k not in left_out}, strict=False
        )
    return fits


def _continue_from(stored: Network, network: Network) -> None:
    """Copy the backbone, and each exit that keeps its place and shape."""
    if len(network.layers()) > len(stored.layers()):
        raise HypeeError(
            f"the initial model has {len(stored.layers())} layers, so no exit can come later; "
            "see --init imagenet"
        )
    if not all(map(_copy_if_it_fits, stored.layers(), network.layers())):
        raise HypeeError("the initial model has another backbone; see --init")
    if stored.recipe.is_published and not network.recipe.network.last:
        return
    old, new = stored.recipe, network.recipe
    is_same = (stored.labels, old.activation, old.has_background) == (
        network.labels,
        new.activation,
        new.has_background,
    ) and (old.network.geometry == "prototypes") == (new.network.geometry == "prototypes")
    _copy_if_it_fits(stored.pupils, network.pupils)
    old_exits = dict(
        zip(old.network.exits, zip(stored.stages, stored.heads, strict=True), strict=True)
    )
    for place, stage, head in zip(new.network.exits, network.stages, network.heads, strict=True):
        if place in old_exits and _copy_if_it_fits(old_exits[place][0].features, stage.features):
            _copy_if_it_fits(old_exits[place][1], head, () if is_same else ("normals", "offsets"))


def initial_network(
    recipe: Recipe, labels: list[str], start: Start, custom: Iterable[nn.Module] | None
) -> Network:
    torch.manual_seed(recipe.schedule.seed)
    layers = backbone_layers(recipe.network) if custom is None else nn.Sequential(*custom)
    if start == IMAGENET:
        if not recipe.network.fits_imagenet:
            raise HypeeError("ImageNet weights are for MobileNetV3 at width 1; pass --init random")
        with blaming("the ImageNet weights cannot be had", Exception):
            load_imagenet_weights(layers)
    network = Network(recipe, labels, layers)
    if isinstance(start, Network):
        _continue_from(start, network)
    return network


def resumed_run(
    checkpoint: Path,
    recipe: Recipe,
    data_print: str,
    custom: Iterable[nn.Module] | None,
    learns_tree: bool,
) -> Checkpoint:
    run = load_checkpoint(checkpoint, custom)
    # These have no bearing on the weights.
    stored = replace(
        run.network.recipe,
        calibration=recipe.calibration,
        licences=recipe.licences,
        aliases=recipe.aliases,
    )
    run.network.recipe = stored if learns_tree else replace(stored, tree=recipe.tree)
    if (run.network.recipe, run.fingerprint) != (recipe, data_print):
        raise HypeeError(
            f"{checkpoint}: it holds a run with other settings or other data; "
            "remove it, or name another with --checkpoint"
        )
    return run
