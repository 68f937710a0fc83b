"""How commands are told which labelled audio to use."""

import argparse
import sys
from pathlib import Path

from hypee.commands.detector_options import add_model_option
from hypee.commands.shell import Parser
from hypee.datasets.audio_files import is_audio
from hypee.datasets.entries import Entry, labels_of, without_coarse_clips
from hypee.datasets.folders import unlabelled_audio
from hypee.datasets.reading import check_audio, read_dataset
from hypee.datasets.splits import SPLITS, with_named_splits, with_splits
from hypee.errors import HypeeError
from hypee.model import Model
from hypee.names import name_key
from hypee.observing import unknown_labels
from hypee.report import notify, printable


def add_table_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--audio", type=Path, metavar="DIR", help="where a table's files lie, if not near it")
    add("--fold", type=int, metavar="K", help="the test fold; the one before it calibrates")


def add_data_options(parser: Parser, usual_split: str, *, is_optional: bool = False) -> None:
    """Where the data is optional, its labels are not."""
    add = parser.add_argument
    add(
        "data",
        type=Path,
        nargs="?" if is_optional else None,
        metavar="DATA",
        help="a folder, a table, or a recording with labels",
    )
    add_model_option(parser)
    add(
        "--split",
        choices=[*SPLITS, "all"],
        help=f"as hypee-train splits the data (default: {usual_split} if it names one, else all)",
    )
    if not is_optional:
        add("--no-labels", action="store_true", help="take any audio, and trust the last exit")
    add_table_options(parser)
    parser.set_defaults(usual_split=usual_split, no_labels=None if is_optional else False)


def _in_split(entries: list[Entry], options: argparse.Namespace) -> list[Entry]:
    if options.split == "all":
        return entries
    split = options.split or options.usual_split
    if not options.split:
        named = with_named_splits(entries, options.fold)
        if len({entry.split for entry in named}) == 1:
            return entries
        if chosen := [entry for entry in named if entry.split == split]:
            return chosen
    return [entry for entry in with_splits(entries, options.fold) if entry.split == split]


def name_left_out(labels: list[str], reason: str = "the model lacks them") -> None:
    if labels:
        print(printable(f"left out, as {reason}: {', '.join(labels)}"), file=sys.stderr)


def chosen_entries(options: argparse.Namespace, model: Model) -> list[Entry]:
    data = options.data
    if options.audio and (options.no_labels or (is_audio(data) and not data.is_dir())):
        notify("--audio is not used, as no table of files is read")
    if options.fold is not None and options.split == "all":
        notify("--fold is not used with --split all")
    entries = (
        unlabelled_audio(data)
        if options.no_labels
        else read_dataset(data, options.audio, model.tree)
    )
    # Or a model would be scored on a fold that it trained on.
    own_fold = model.manifest.get("recipe", {}).get("fold")
    if options.fold is None and own_fold in {entry.fold for entry in entries}:
        options.fold = own_fold
    if not (entries := _in_split(entries, options)):
        raise HypeeError(f"{data}: its {options.split or options.usual_split} split is empty")
    labels, unknown = labels_of(entries), unknown_labels(entries, model)
    if len(unknown) == len(labels) and not options.no_labels:
        such = f", such as '{labels[0]}'" if labels else ""
        advice = "" if options.no_labels is None else "; see --no-labels"
        raise HypeeError(f"{data}: the model has none of its labels{such}{advice}")
    check_audio(entries)
    groups = [label for label in unknown if name_key(label) in map(name_key, model.groups)]
    name_left_out([label for label in unknown if label not in groups])
    name_left_out(groups, "they are groups")
    return without_coarse_clips(entries, model.groups)
