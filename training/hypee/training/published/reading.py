"""A published checkpoint as a network with one exit: its own head."""

import re
import warnings
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from hypee.errors import HypeeError, blaming
from hypee.training.backbones.weight_names import (
    Weights,
    beats_names,
    efficientat_names,
    take_weights,
    yamnet_names,
)
from hypee.training.network import Network, backbone_layers
from hypee.training.published.families import Family, family_of, plain_names
from hypee.training.published.label_names import label_names
from hypee.training.published.tflite import SIGNATURE, read_yamnet
from hypee.training.recipe import Recipe, Settings, merged, parse_recipe
from hypee.training.wishes import Wishes, clip_tiling

HEAD_PREFIXES = ("strong_head.", "weak_head.", "predictor.", "classifier.2.", "classifier.5.")
WEIGHT_NAMES = {"beats": beats_names, "mobilenet": efficientat_names, "yamnet": yamnet_names}


def _read(path: Path) -> tuple[Weights, dict[str, Any]]:
    """The weights, and whatever was saved beside them."""
    with blaming(path), path.open("rb") as file:
        is_tflite = file.read(8).endswith(SIGNATURE)
    if is_tflite:
        yamnet, classes = read_yamnet(path)
        return yamnet, {"classes": classes}
    try:
        with warnings.catch_warnings(action="ignore"):
            if path.suffix.lower() == ".safetensors":
                stored: Any = safetensors.torch.load_file(path)
            else:
                stored = torch.load(path, "cpu", weights_only=True)
    except Exception as error:
        raise HypeeError(f"{path}: damaged, or no checkpoint that holds only weights") from error
    weights = stored.get("model", stored) if isinstance(stored, dict) else None
    if not isinstance(weights, dict) or not all(map(torch.is_tensor, weights.values())):
        raise HypeeError(f"{path}: it holds no table of weights")
    return plain_names(weights), stored


def _recipe(path: Path, family: Family, wishes: Wishes, task: str, last: Settings | None) -> Recipe:
    settings: Settings = {
        "task": task,
        "background": False,
        "licences": [f"Weights from {path.name} ({family.name}): under its publisher's terms"],
        "front_end": family.front_end,
        "network": family.network | {"exits": [1], "last": last, "half_precision": False},
    }
    # What the file cannot tell may be given: another front end, or a bare BEATs file's sizes.
    given = wishes.settings
    if re.search("_(hop|mels)_", path.name) and "front_end" not in given:
        raise HypeeError(f"{path}: its name tells of another front end; set front_end to match")
    sizes = {"beats": given.get("network", {}).get("beats", {})}
    settings = merged(settings, {"front_end": given.get("front_end", {}), "network": sizes})
    parse_recipe({"front_end": settings["front_end"]}, wishes.origin)
    recipe = parse_recipe(settings, path, part=True)
    tiling = clip_tiling(recipe.front_end, wishes.clip_seconds or family.clip_seconds, task)
    whole = {"tiling": tiling, "network": {"exits": [recipe.network.depth]}}
    return parse_recipe(merged(settings, whole), path)


def read_published(path: Path, wishes: Wishes, *, with_head: bool) -> Network:
    """Without `with_head`, only the backbone is the checkpoint's."""
    weights, beside = _read(path)
    with blaming(path, ValueError, LookupError, TypeError, AttributeError):
        family = family_of(weights, beside.get("cfg", {}), path.name.lower())
        task, last, labels, head = "multi-tags", None, ["unused"], ""
        if with_head:
            if not family.heads:
                raise ValueError("it has no trained head; fine-tune it with hypee-train --init")
            task = wishes.settings.get("task", next(iter(family.heads)))
            if task not in family.heads:
                raise ValueError(
                    f"its head is for the task {' or '.join(family.heads)}, not {task}"
                )
            head = family.heads[task]
            classes, width = weights[f"{head}.weight"].shape
            last = {"geometry": "euclidean", "features": family.features, "feature_width": width}
            labels = label_names(wishes.labels, classes, family.name, beside.get("label_dict"))
            labels = labels if wishes.labels else beside.get("classes", labels)

        recipe = _recipe(path, family, wishes, task, last)
        layers = backbone_layers(recipe.network)
        take_weights(layers, weights, WEIGHT_NAMES[recipe.network.backbone](layers))
        network = Network(recipe, labels, layers)
        if with_head:
            take_weights(network.stages[0].features, weights, {"hidden": "classifier.2"})
            take_weights(
                network.heads[0], weights, {"normals": f"{head}.weight", "offsets": f"{head}.bias"}
            )
        if unused := [name for name in weights if not name.startswith(HEAD_PREFIXES)]:
            raise ValueError(f"the weight {unused[0]} has no place in this network")
    return network.eval()
