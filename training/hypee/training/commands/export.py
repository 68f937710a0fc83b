"""Write a checkpoint as a verified, calibrated bundle, or a model's stages as .onnx files."""

import argparse
import sys
from pathlib import Path

from hypee.commands.outputs import check_writable
from hypee.commands.shell import Parser, run
from hypee.datasets.entries import labels_of
from hypee.errors import HypeeError, blaming
from hypee.export.bundle import build_bundle
from hypee.files import write_atomically
from hypee.model import DEFAULT_MODEL, Model, bundle_path, read_bundle, stage_graph
from hypee.training.commands.options import add_shared_options, shared_settings
from hypee.training.data.catalogue import read_catalogue
from hypee.training.data.corpus import ClipCorpus, Corpus, DatasetCorpus, split_dataset
from hypee.training.finishing import calibrated_bundle
from hypee.training.loading import is_bundle, is_ours, load_any, stored_decoder
from hypee.training.network import Network
from hypee.training.recipe import parse_recipe
from hypee.training.wishes import Wishes


def _corpus(network: Network, options: argparse.Namespace) -> Corpus:
    recipe, labels, data = network.recipe, network.labels, options.data
    if recipe.sources:
        if missing := [s.folder for s in recipe.sources if not (data / s.folder).is_dir()]:
            raise HypeeError(f"{data}: it lacks the source {missing[0]}; see hypee-calibrate")
        return ClipCorpus(read_catalogue(data, recipe), labels, recipe, options.cache)
    fold = recipe.fold if options.fold is None else options.fold
    entries = split_dataset(data, options.audio, fold, labelled=not recipe.network.last)
    if unknown := set(labels_of(entries)) - set(labels):
        raise HypeeError(f"{data}: the model has no label '{min(unknown)}'; see hypee-calibrate")
    return DatasetCorpus(entries, labels, recipe, options.cache)


def _bundle(network: Network, options: argparse.Namespace) -> bytes:
    if options.data:
        return calibrated_bundle(network, _corpus(network, options), stored_decoder(options.model))
    was_exported = is_ours(options.model) and is_bundle(options.model)
    return read_bundle(options.model) if was_exported else build_bundle(network)


def _export(options: argparse.Namespace) -> None:
    if not options.out and not options.onnx:
        raise HypeeError("nothing to write: pass --out, --onnx or both")
    wishes = Wishes(
        shared_settings(options), labels=options.labels, clip_seconds=options.clip_seconds
    )
    parse_recipe(wishes.settings, wishes.origin, part=True)
    is_published = not is_ours(options.model)
    if not is_published and (wishes.settings or wishes.clip_seconds):
        raise HypeeError("--task, --clip-seconds and --set are for published checkpoints")
    network_keys = set(wishes.settings.get("network", ())) - {"beats"}
    if unused := (set(wishes.settings) - {"task", "front_end", "network"}) | network_keys:
        raise HypeeError(f"--set cannot change {min(unused)}, only front_end and network.beats")
    network, graph_paths = load_any(options.model, wishes, with_head=True), []
    if options.out and (is_published or not is_bundle(options.model)):
        if options.out.resolve() == options.model.resolve():
            raise HypeeError(f"{options.out}: the bundle would replace its own checkpoint")
        if not options.data and not is_published:
            raise HypeeError(f"{options.model}: a checkpoint needs --data, to calibrate on")
    if options.onnx:
        with blaming(options.onnx):
            options.onnx.mkdir(parents=True, exist_ok=True)
        graph_paths = [options.onnx / f"exit{i + 1}.onnx" for i in range(len(network.stages))]
    for path in filter(None, [options.out, *graph_paths]):
        check_writable(path, options.force)

    bundle = _bundle(network, options)
    outputs = {options.out: bundle} if options.out else {}
    for path, exit in zip(graph_paths, Model(bundle).core.exits, strict=False):
        outputs[path] = stage_graph(bundle, exit)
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
    add_shared_options(parser)
    run(parser, _export)
