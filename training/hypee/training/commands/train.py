"""Train, calibrate and export a model. Run the same command again to resume."""

import argparse
import sys
from dataclasses import asdict
from pathlib import Path

import torch

from hypee.commands.shell import Parser, run
from hypee.errors import HypeeError
from hypee.files import write_atomically
from hypee.training.commands.outputs import add_output_options, check_writable
from hypee.training.data.batches import Mixer
from hypee.training.data.catalogue import event_labels, read_catalogue
from hypee.training.data.library import Library
from hypee.training.finishing import calibrated_bundle
from hypee.training.recipe import DEFAULT_RECIPE, Recipe, parse_recipe, read_recipe
from hypee.training.runs import IMAGENET, open_run
from hypee.training.trainer import train


def _recipe(options: argparse.Namespace) -> Recipe:
    entries = asdict(read_recipe(options.recipe))
    given = {"steps": options.steps, "seed": options.seed}
    entries["schedule"] |= {name: value for name, value in given.items() if value is not None}
    return parse_recipe(entries, "the options")


def _train(options: argparse.Namespace) -> None:
    check_writable(options.out, options.force)
    checkpoint = options.checkpoint or options.out.with_suffix(".checkpoint")
    check_writable(checkpoint, force=True)
    if checkpoint.resolve() in (options.out.resolve(), Path(options.init).resolve()):
        raise HypeeError(f"{checkpoint}: this run needs a file of its own; pass --checkpoint")
    torch.set_flush_denormal(True)  # decaying weights would otherwise slow every step

    recipe = _recipe(options)
    clips = read_catalogue(options.data, recipe)
    labels = event_labels(clips, options.data)
    if unknown := set(recipe.mixing.label_weights) - set(labels):
        raise HypeeError(
            f"{options.recipe}: label_weights names '{min(unknown)}', but no clip does"
        )
    state = open_run(checkpoint, recipe, clips, labels, options.init)
    recipe = state.network.recipe
    # Read before training, so that a bad clip is named at once.
    held_out = Library(clips, "calibration", labels, recipe, options.cache)
    if state.step:
        print(f"resuming {checkpoint} after step {state.step}", file=sys.stderr)
    if state.step < recipe.schedule.steps:
        library = Library(clips, "train", labels, recipe, options.cache)
        train(state, Mixer(library, recipe, labels), checkpoint)
    write_atomically(options.out, calibrated_bundle(state.network, held_out))
    print(f"wrote {options.out}", file=sys.stderr)


def main() -> None:
    parser = Parser(prog="hypee-train", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the folder that holds the recipe's sources")
    add("--out", type=Path, required=True, metavar="PATH", help="the bundle to write")
    add("--recipe", type=Path, default=DEFAULT_RECIPE, help="default: the bundled model's")
    add("--init", default=IMAGENET, help="imagenet (default), random, or a bundle to start from")
    add("--steps", type=int, metavar="N", help="instead of the recipe's")
    add("--seed", type=int, metavar="N", help="instead of the recipe's")
    add("--checkpoint", type=Path, metavar="PATH", help="default: --out, ending in .checkpoint")
    add_output_options(parser)
    run(parser, _train)
