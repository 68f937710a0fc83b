"""Write a checkpoint as a verified, calibrated bundle, or a model as .onnx files or C sources."""

import argparse
import sys
from pathlib import Path

from hypee import _core
from hypee.commands.outputs import check_writable
from hypee.commands.shell import Parser, run
from hypee.container import pack, unpack
from hypee.datasets.entries import labels_of
from hypee.datasets.tree_files import read_tree
from hypee.errors import HypeeError, blaming
from hypee.export.bundle import build_bundle, with_enrolled_of, with_stages_of
from hypee.export.c_sources import c_sources
from hypee.files import write_atomically
from hypee.model import DEFAULT_MODEL, bundle_path, read_bundle, stage_graph
from hypee.report import notify
from hypee.training.commands.options import CACHE, add_shared_options, shared_settings
from hypee.training.data.catalogue import read_catalogue
from hypee.training.data.corpus import ClipCorpus, Corpus, DatasetCorpus, split_dataset
from hypee.training.finishing import calibrated_bundle
from hypee.training.loading import is_bundle, is_ours, load_any, stored_decoder
from hypee.training.network import Network
from hypee.training.recipe import parse_recipe
from hypee.training.wishes import Wishes
from hypee.tree import Tree


def _corpus(network: Network, options: argparse.Namespace) -> Corpus:
    recipe, labels, data = network.recipe, network.labels, options.data
    if recipe.sources:
        if options.audio or options.fold is not None:
            notify("--audio and --fold are not used, as the model's recipe has sources")
        if missing := [folder for folder in recipe.folders if not (data / folder).is_dir()]:
            raise HypeeError(f"{data}: it lacks the source {missing[0]}; see hypee-calibrate")
        return ClipCorpus(read_catalogue(data, recipe), labels, recipe, options.cache, data)
    fold = recipe.fold if options.fold is None else options.fold
    entries = split_dataset(
        data, options.audio, fold, Tree.of(recipe.tree), labelled=not recipe.network.last
    )
    if unknown := set(labels_of(entries)) - {*labels, *recipe.tree}:
        raise HypeeError(f"{data}: the model has no label '{min(unknown)}'; see hypee-calibrate")
    return DatasetCorpus(entries, labels, recipe, options.cache)


def _with_tree(bundle: bytes, path: Path) -> bytes:
    manifest, arrays = unpack(bundle)
    tree = read_tree(path).fitted(manifest["labels"])
    if not tree.parents:
        raise HypeeError(f"{path}: it has a place for none of the model's labels")
    if both := set(tree.groups) & {*manifest["labels"], *manifest.get("enrolled", ())}:
        raise HypeeError(f"{path}: its group '{min(both)}' is one of the model's labels")
    for holder in filter(None, (manifest, manifest.get("recipe"))):  # a rebuild reads the second
        holder["tree"] = tree.children()
    return pack(manifest, arrays)


def _bundle(options: argparse.Namespace, wishes: Wishes, stored: bytes | None) -> bytes:
    """`stored` is the model's file, if that is a bundle."""
    int8 = options.int8 or bool(options.c)
    if stored and not options.data and (not int8 or _core.Model(stored).has_layers):
        return stored
    network = load_any(options.model, wishes, with_head=True)
    if options.data:
        decoder = stored_decoder(options.model)
        bundle = calibrated_bundle(network, _corpus(network, options), decoder, int8)
        return with_enrolled_of(stored, bundle) if stored else bundle
    bundle = build_bundle(network, int8=int8)
    return with_stages_of(stored, bundle) if stored else bundle


def _checked_wishes(options: argparse.Namespace, is_published: bool) -> Wishes:
    wishes = Wishes(
        shared_settings(options), labels=options.labels, clip_seconds=options.clip_seconds
    )
    parse_recipe(wishes.settings, wishes.origin, part=True)
    if not is_published and (wishes.settings or wishes.clip_seconds):
        raise HypeeError("--task, --clip-seconds and --set are for published checkpoints")
    if not is_published and wishes.labels:
        raise HypeeError(
            f"{options.model}: it has its labels; --labels is for published checkpoints"
        )
    network_keys = set(wishes.settings.get("network", ())) - {"beats"}
    if unused := (set(wishes.settings) - {"task", "front_end", "network"}) | network_keys:
        raise HypeeError(f"--set cannot change {min(unused)}, only front_end and network.beats")
    return wishes


def _outputs(options: argparse.Namespace, bundle: bytes) -> dict[Path, bytes]:
    outputs, core = {options.out: bundle} if options.out else {}, _core.Model(bundle)
    if options.onnx and core.has_layers:
        raise HypeeError("a model with int8 layers has no ONNX graphs")
    for number, exit in enumerate(core.exits if options.onnx else (), start=1):
        outputs[options.onnx / f"exit{number}.onnx"] = stage_graph(bundle, exit)
    if options.c:
        outputs |= {options.c / name: text for name, text in c_sources(bundle).items()}
    return outputs


def _note_unused(options: argparse.Namespace) -> None:
    if not options.data and (options.audio or options.fold is not None or options.cache != CACHE):
        notify("--audio, --fold and --cache are not used without --data")
    if options.tree and not (options.out or options.c):
        notify("--tree is not used with --onnx alone")


def _export(options: argparse.Namespace) -> None:
    if not (options.out or options.onnx or options.c):
        raise HypeeError("nothing to write: pass --out, --onnx or --c")
    _note_unused(options)
    is_published = not is_ours(options.model)
    wishes = _checked_wishes(options, is_published)
    stored = None if is_published or not is_bundle(options.model) else read_bundle(options.model)
    if options.out and not stored and options.out.resolve() == options.model.resolve():
        raise HypeeError(f"{options.out}: the bundle would replace its own checkpoint")
    if (options.out or options.c) and not (stored or options.data or is_published):
        raise HypeeError(f"{options.model}: a checkpoint needs --data, to calibrate on")
    for folder in filter(None, [options.onnx, options.c]):
        with blaming(folder):
            folder.mkdir(parents=True, exist_ok=True)
    if options.out:
        check_writable(options.out, options.force)
    if stored:
        with blaming(options.model, ValueError):
            _core.Model(stored)

    bundle = _bundle(options, wishes, stored)
    outputs = _outputs(options, _with_tree(bundle, options.tree) if options.tree else bundle)
    for path in outputs:
        check_writable(path, options.force)
    for path, content in outputs.items():
        write_atomically(path, content)
        print(f"wrote {path}", file=sys.stderr)


def main() -> None:
    parser = Parser(prog="hypee-export", description=__doc__)
    add = parser.add_argument
    add(
        "--model",
        type=lambda source: Path(bundle_path(source)),
        default=DEFAULT_MODEL,
        metavar="PATH",
        help="a bundle, or a checkpoint of ours or a published one (default: the bundled model)",
    )
    add("--data", type=Path, metavar="DIR", help="to calibrate on; --out needs it for a checkpoint")
    add("--out", type=Path, metavar="PATH", help="the bundle to write")
    add("--onnx", type=Path, metavar="DIR", help="write exit1.onnx, exit2.onnx, ... there")
    add("--c", type=Path, metavar="DIR", help="write it there as C sources; implies --int8")
    add_shared_options(parser)
    run(parser, _export)
