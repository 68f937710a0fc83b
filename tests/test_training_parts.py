import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from hypee.export.interface import ExitOutput
from hypee.model import bundle_path
from hypee.training import lorentz
from hypee.training.data.catalogue import read_catalogue
from hypee.training.loading import load_network
from hypee.training.losses import hop_losses
from hypee.training.recipe import (
    DEFAULT_RECIPE,
    Loss,
    NetworkShape,
    Recipe,
    Source,
    merged,
    parse_recipe,
    read_recipe,
    read_settings,
)


def test_the_loss_and_its_switches():
    # The child lies straight back towards the origin from its parent, and both score 0.5.
    points = lorentz.exp_map(torch.tensor([[[[2.0, 0.0]]], [[[1.0, 0.0]]]]))
    outputs = [ExitOutput(point, torch.zeros(1, 1, 2)) for point in points]

    def loss(entailment, radius):
        weights = Loss(entailment=entailment, radius=radius, label_smoothing=0)
        recipe = Recipe(network=NetworkShape(exits=(1, 2)), loss=weights)
        return hop_losses(outputs, torch.tensor([[[1.0, 0.0]]]), recipe).item()

    assert loss(0, 0) == pytest.approx(2 * math.log(2))
    outside_the_cone = math.pi - math.asin(0.2 / math.sinh(2))
    assert loss(0.2, 0) - loss(0, 0) == pytest.approx(0.2 * outside_the_cone, abs=1e-5)
    assert loss(0, 1) - loss(0, 0) == pytest.approx((2 - 1.7) ** 2 + (1 - 1.9) ** 2, abs=1e-5)


def test_the_default_recipe_is_the_bundled_models():
    assert load_network().recipe == read_recipe(DEFAULT_RECIPE)


def test_the_fast_recipe_is_the_fast_models():
    own = read_settings(Path(__file__).parent.parent / "recipes/fast.toml")
    recipe = parse_recipe(merged(read_settings(DEFAULT_RECIPE), own), "a test")
    assert load_network(bundle_path("fast")).recipe == recipe


def test_the_default_recipes_splits_share_no_recording(reference, model):
    recipe = read_recipe(DEFAULT_RECIPE)
    # Some folders are gathered from other repositories, and need not be at hand.
    at_hand = tuple(s for s in recipe.sources if (reference / "data" / s.folder).is_dir())
    clips = read_catalogue(reference / "data", replace(recipe, sources=at_hand))
    assert "field" not in {source.folder for source in recipe.sources}
    splits = defaultdict(set)
    for clip in clips:
        splits[clip.group].add(clip.split)
    assert {len(found) for found in splits.values()} == {1}
    assert {clip.label for clip in clips if clip.source.role == "event"} <= set(model.labels)


@pytest.mark.parametrize(
    "text",
    [
        "file,label,group,split\na.wav,dog,x,train\nb.wav,dog,y,train\nc.wav,cat,y,test\n",
        "\ufeffSplit, File,Label,GROUP\r\n\r\nTrain, a.wav,dog,x\r\n,,,\r\ntest,c.wav,cat,y",
        "My clips, 2026\n\nfile;label;group;split\na.wav;dog;x;train\nc.wav;cat;y;test\n",
        "file\tlabel\tgroup\tsplit\na.wav\tdog\tx\ttrain\nc.wav\tcat\ty\ttest\n",
    ],
)
def test_an_index_gives_each_recording_one_split(tmp_path, text):
    (tmp_path / "index.csv").write_bytes(text.encode())
    clips = read_catalogue(tmp_path, Recipe(sources=(Source(folder=".", role="event"),)))
    found = [(clip.path.name, clip.label, clip.split) for clip in clips]
    assert found == [("a.wav", "dog", "train"), ("c.wav", "cat", "test")]
