"""Write a checkpoint as a verified, calibrated bundle, or a model's stages as .onnx files."""

import argparse
import sys
from pathlib import Path

from hypee.commands.shell import Parser, run
from hypee.errors import HypeeError, blaming
from hypee.export.bundle import build_bundle
from hypee.files import write_atomically
from hypee.model import DEFAULT_MODEL, Model, read_bundle, stage_graph
from hypee.training.commands.outputs import add_output_options, check_writable
from hypee.training.data.catalogue import read_catalogue
from hypee.training.data.library import Library
from hypee.training.finishing import calibrated_bundle
from hypee.training.loading import is_bundle, load_network
from hypee.training.network import Network


def _bundle(network: Network, options: argparse.Namespace) -> bytes:
    if options.data:
        clips = read_catalogue(options.data, network.recipe)
        held_out = Library(clips, "calibration", network.labels, network.recipe, options.cache)
        if not any(held_out.events):
            raise HypeeError(f"{options.data}: no calibration clip has one of the model's labels")
        return calibrated_bundle(network, held_out)
    return read_bundle(options.model) if is_bundle(options.model) else build_bundle(network)


def _export(options: argparse.Namespace) -> None:
    if not options.out and not options.onnx:
        raise HypeeError("nothing to write: pass --out, --onnx or both")
    network, graph_paths = load_network(options.model), []
    if options.out and not is_bundle(options.model):
        if options.out.resolve() == options.model.resolve():
            raise HypeeError(f"{options.out}: the bundle would replace its own checkpoint")
        if not options.data:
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
        type=Path,
        default=DEFAULT_MODEL,
        metavar="PATH",
        help="a checkpoint or a bundle (default: the bundled model)",
    )
    add("--data", type=Path, metavar="DIR", help="to calibrate on; --out needs it for a checkpoint")
    add("--out", type=Path, metavar="PATH", help="the bundle to write")
    add("--onnx", type=Path, metavar="DIR", help="write exit1.onnx, exit2.onnx, ... there")
    add_output_options(parser)
    run(parser, _export)
