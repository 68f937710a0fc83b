"""Show a bundle's labels, tree, costs and licences. With labelled audio, draw its embeddings."""

import argparse
import json
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from hypee.commands.data_options import add_data_options, chosen_entries
from hypee.commands.outputs import add_force_option, check_writable
from hypee.commands.shell import Parser, run
from hypee.datasets.splits import TEST
from hypee.description import description, summary_tables
from hypee.errors import HypeeError
from hypee.extras import needing
from hypee.files import write_atomically
from hypee.model import Model
from hypee.report import aligned, notify, printable

USUAL_PAGE = Path("hypee-inspect.html")


def _lines(model: Model) -> Iterator[str]:
    about = description(model)
    for table in summary_tables(about):
        yield from (*aligned(table), "")
    for depth, name in model.tree.outline(model.labels):
        yield "  " * depth + name + "/" * (name in about["tree"])
    yield from (f"{name} (enrolled)" for name in model.enrolled)
    yield from (
        "",
        *(map(str, about["licences"]) if about["licences"] else ["It states no licence."]),
    )


def _write_page(options: argparse.Namespace, model: Model) -> None:
    out = options.html or USUAL_PAGE
    check_writable(out, options.force, [options.data, Path(model.name)])
    entries = chosen_entries(options, model)
    # The runtime does not import training, which has the geometry that the analyses need.
    with needing("inspect", "a page of analyses"):
        pages, samples = (import_module(f"hypee.training.analysis.{n}") for n in ("page", "sample"))
    names = Path(model.name).name, options.data.resolve().name
    page = pages.page(samples.sample_of(model, entries), *names, summary_tables(description(model)))
    write_atomically(out, page.encode())
    notify(f"wrote {out}")


def _inspect(options: argparse.Namespace) -> None:
    page_options = options.html, options.split, options.audio, options.fold
    if not options.data and any(option is not None for option in page_options):
        raise HypeeError("a page needs DATA, which is labelled audio")
    model = Model(options.model, enrolled=False)
    if options.data:
        _write_page(options, model)
    if options.json:
        print(json.dumps(description(model)))
    elif not options.data:
        print(*map(printable, _lines(model)), sep="\n")


def main() -> None:
    parser = Parser(prog="hypee-inspect", description=__doc__)
    add_data_options(parser, TEST, is_optional=True)
    parser.add_argument(
        "--html", "--out", type=Path, metavar="PATH", help=f"the page (default: {USUAL_PAGE})"
    )
    parser.add_argument(
        "--json", action="store_true", help="print the bundle's facts as one JSON object"
    )
    add_force_option(parser)
    run(parser, _inspect)
