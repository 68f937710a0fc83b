"""Train, calibrate and export a model. Run the same command again to resume."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from torch import nn

from hypee.commands.outputs import check_writable
from hypee.commands.shell import Parser, run
from hypee.datasets.tree_files import read_tree
from hypee.errors import HypeeError
from hypee.model import DEFAULT_MODEL, bundle_path
from hypee.training.commands.options import (
    BACKBONES,
    BASELINE,
    add_shared_options,
    given,
    shared_settings,
)
from hypee.training.job import run_job
from hypee.training.planning import IMAGENET, NEW_STARTS, RANDOM, SHAPE, TEACHER
from hypee.training.preparing import Job
from hypee.training.recipe import (
    DEFAULT_RECIPE,
    Settings,
    merged,
    parse_recipe,
    read_recipe,
    read_settings,
)
from hypee.training.wishes import Wishes

BUNDLED = "bundled"


def _file_settings(options: argparse.Namespace) -> Settings:
    """The bundled models' data is a layout of its own, which the default recipe describes."""
    own = read_settings(options.recipe) if options.recipe else {}
    parse_recipe(own, options.recipe, part=True)
    folders = set(filter(None, read_recipe(DEFAULT_RECIPE).folders))
    missing = sorted(folder for folder in folders if not (options.data / folder).is_dir())
    if "sources" in own or options.add_exits or len(missing) > len(folders) / 2:
        return own
    if missing:
        raise HypeeError(f"{options.data}: the default recipe also needs {', '.join(missing)}")
    return merged(read_settings(DEFAULT_RECIPE), own)


def _option_settings(options: argparse.Namespace, custom: Sequence[nn.Module] | None) -> Settings:
    plain = {
        "network": {"exits": options.exits, "mobilenet": {"width": options.width}},
        "fold": options.fold,
        "schedule": {"steps": options.steps, "seed": options.seed},
    }
    backbone = BACKBONES.get(options.backbone or "mobilenet" * bool(options.width), {})
    if custom is not None:
        thirds = sorted({-(-len(custom) * part // 3) for part in (1, 2, 3)})
        backbone = {"network": {"backbone": "custom", "exits": thirds}}
    tree = {"tree": read_tree(options.tree).children()} if options.tree else {}
    baseline = BASELINE if options.baseline else {}
    return merged(backbone, baseline, given(plain), tree, shared_settings(options))


def _init(options: argparse.Namespace, settings: Settings, has_recipe: bool) -> str:
    if chosen := options.add_exits or options.init:
        return str(bundle_path(None if chosen == BUNDLED else chosen))
    network, depth = settings.get("network", {}), read_recipe(DEFAULT_RECIPE).network.exits[-1]
    fits_bundled = (
        not {"backbone", "mobilenet", "yamnet"} & set(network)
        and max(network.get("exits", [0])) <= depth
    )
    if fits_bundled and not has_recipe:
        return str(DEFAULT_MODEL)
    recipe = parse_recipe(settings, options.recipe or "the options", part=True)
    if recipe.can_reshape_its_teacher:
        return TEACHER
    return IMAGENET if recipe.network.fits_imagenet else RANDOM


def _train(options: argparse.Namespace, custom: Sequence[nn.Module] | None) -> None:
    check_writable(options.out, options.force)
    checkpoint = options.checkpoint or options.out.with_suffix(".checkpoint")
    check_writable(checkpoint, force=True)
    from_file, from_options = _file_settings(options), _option_settings(options, custom)
    parse_recipe(from_options, "the options", part=True)
    init = _init(options, merged(from_file, from_options), bool(options.recipe or from_file))
    if checkpoint.resolve() in (options.out.resolve(), Path(init).resolve()):
        raise HypeeError(f"{checkpoint}: this run needs a file of its own; pass --checkpoint")
    if options.labels and not options.add_exits:
        raise HypeeError("--labels is for --add-exits; other models learn the data's labels")
    for_datasets = options.add_exits or options.audio or options.refine or options.fold is not None
    if from_file.get("sources") and for_datasets:
        raise HypeeError("a recipe with sources takes no --add-exits, --audio, --fold or --refine")
    if options.tree:  # it replaces the recipe's, where other settings would merge
        from_file.pop("tree", None)
    if options.refine:
        check_writable(options.refine, options.force, [options.data, *filter(None, [options.tree])])
        if options.refine.resolve() in (options.out.resolve(), checkpoint.resolve()):
            raise HypeeError(f"{options.refine}: --refine needs a file of its own")
    if from_file.get("sources") and init not in NEW_STARTS:  # a stored model brings these
        from_file = {key: value for key, value in from_file.items() if key not in SHAPE}

    wishes = Wishes(
        merged(from_file, from_options),
        options.recipe or "the options",
        options.labels,
        options.clip_seconds,
        options.sample_rate,
        options.frequencies,
    )
    run_job(
        Job(
            options.data,
            options.out,
            checkpoint,
            options.cache,
            wishes,
            init,
            bool(options.add_exits),
            options.audio,
            custom,
            options.int8,
            options.refine,
        )
    )


def main(backbone: Sequence[nn.Module] | None = None) -> None:
    """`backbone` is a list of layers to use instead of hypee's own; see docs/research.md."""
    parser = Parser(prog="hypee-train", description=__doc__)
    add = parser.add_argument
    add(
        "data",
        type=Path,
        metavar="DATA",
        help="a folder per class, a table, or labelled recordings",
    )
    add("--out", type=Path, required=True, metavar="PATH", help="the bundle to write")
    start = parser.add_mutually_exclusive_group().add_argument
    start(
        "--init",
        metavar="WHAT",
        help="bundled (usually the default), imagenet, random, teacher, or a model's path",
    )
    start(
        "--add-exits",
        metavar="PATH",
        help="teach this tagger early exits, from DATA with no labels",
    )
    add("--sample-rate", type=int, metavar="HZ", help="that the model works at (default: 16000)")
    add("--frequencies", type=float, nargs=2, metavar=("LOW", "HIGH"), help="that it hears, in Hz")
    add("--backbone", choices=BACKBONES, help="default: that of --init")
    add("--width", type=float, metavar="W", help="MobileNetV3's multiplier")
    add("--exits", type=int, nargs="+", metavar="N", help="how many layers precede each exit")
    add("--baseline", action="store_true", help="EucEE: linear heads, mixed training, entropy")
    add(
        "--refine",
        type=Path,
        metavar="CSV",
        help="also write a leaf for each label that is a group",
    )
    add("--recipe", type=Path, metavar="PATH", help="settings in TOML")
    add("--steps", type=int, metavar="N", help="default: by the amount of data")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--checkpoint", type=Path, metavar="PATH", help="default: --out, ending in .checkpoint")
    add_shared_options(parser)
    run(parser, partial(_train, custom=backbone))
