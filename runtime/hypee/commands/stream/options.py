"""The options of hypee-stream, from the command line and from a file."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from hypee.commands.detector_options import add_detector_options
from hypee.commands.outputs import add_force_option
from hypee.commands.shell import Parser
from hypee.errors import HypeeError, blaming
from hypee.listening import FOR_ALL, Choices, listening_for, warn_unused
from hypee.model import Model
from hypee.sinks.formats import FORMATS
from hypee.sources.selection import Selection

Options = argparse.Namespace

DESCRIPTION = "Print the sound events in recordings or live audio, each as it ends."
DEFAULTS = {"format": "table", "top": 5, "clips_size": 10**9, "sensitivity": 0.5}
# What SIGHUP can change.
CHOICES = (
    "labels",
    "exclude",
    "sensitivity",
    "threshold",
    "min_duration",
    "max_duration",
    "unknown",
    "coarse",
)


def size(text: str) -> int:
    found = re.fullmatch(r"(\d+\.?\d*) ?([kmgt])(i?)b?", text.lower())
    if not found:
        raise argparse.ArgumentTypeError(f"'{text}' is no size such as 500MB or 2GB")
    return int(float(found[1]) * (1024 if found[3] else 1000) ** (1 + "kmgt".index(found[2])))


def count(text: str) -> int:
    if not 1 <= int(text) < 10**6:
        raise argparse.ArgumentTypeError(f"must be at least 1, and below a million, not {text}")
    return int(text)


def by_label(text: str) -> tuple[str, float]:
    label, _, number = text.rpartition("=")
    try:
        return label.strip(), float(number)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is neither LABEL=NUMBER nor a number") from None


def add_options(parser: Parser) -> Parser:
    """No default is set here, so that what was given can be told from what was not."""
    add = parser.add_argument_group("sources").add_argument
    add(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="audio or video files and folders; or live: - for stdin, an rtsp:// or http:// URL, "
        "mic or mic:DEVICE, each perhaps as NAME=SOURCE",
    )
    add("--mic", nargs="?", const="", action="append", metavar="DEVICE", help="a number or name")
    add("--list-devices", action="store_true", help="print the microphones")
    add("--track", type=count, metavar="N", help="the sound track, from 1 (default: a player's)")
    add("--channel", type=count, metavar="N", help="hear only this channel, from 1 (default: all)")
    add("--rate", type=count, metavar="HZ", help="stdin is raw samples, at this rate")
    add("--channels", type=count, metavar="N", help="of raw samples (default: 1)")
    add(
        "--sample-format",
        type=str.lower,
        metavar="F",
        help="u8, s16 (default), s24, s24in32, s32, f32, f64",
    )
    add("--jobs", type=count, metavar="N", help="files at a time (default: the cores, up to 8)")
    add("--resume", action="store_true", help="skip the files that a run with this --out finished")

    add = parser.add_argument_group("what to listen for").add_argument
    add("--labels", action="append", metavar="A,B", help="report only these labels or groups")
    add("--exclude", action="append", metavar="A,B", help="never report these")
    add("--list-labels", action="store_true", help="print the labels and their thresholds")
    add("--sensitivity", type=float, metavar="S", help="0 to 1; higher finds more (default: 0.5)")
    per_label: dict[str, Any] = {"type": by_label, "action": "append"}
    add("--threshold", **per_label, metavar="[LABEL=]T", help="the score that opens an event")
    add("--min-duration", **per_label, metavar="[LABEL=]S", help="drop events shorter than this")
    add("--max-duration", type=float, metavar="S", help="report in pieces (default: 60 if live)")
    add("--unknown", action="store_true", help="report a clear sound that fits no label")
    add("--coarse", action="store_true", help="name a group when the label is in doubt")
    add("--config", type=Path, metavar="TOML", help="settings, which SIGHUP rereads when live")

    add = parser.add_argument_group("outputs").add_argument
    add("--format", type=str.lower, choices=FORMATS, help="(default: table)")
    add("--out", metavar="PATH", help="a file, or a FOLDER/ with one for each recording")
    add("--starts", action="store_true", help="also report each event as soon as it opens")
    add("--clips", type=Path, metavar="DIR", help="save each event's audio")
    add("--clips-size", type=size, metavar="SIZE", help="the most that they take (default: 1GB)")
    add("--mqtt", metavar="URL", help="publish to mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX]")
    add("--ca-file", type=Path, metavar="PEM", help="the certificates that TLS trusts")
    add("--monitor", action="store_true", help="show what it hears, in the terminal")
    add("--plot", type=Path, metavar="PNG", help="draw one file with its events and exits")
    add("--tag", action="store_true", help="print one clip's top labels instead of events")
    add("--top", type=int, metavar="N", help="how many --tag prints (default: 5)")
    add("--scores", type=Path, metavar="PATH", help="save every hop's answer, as a NumPy .npz")
    add("--stats", action="store_true", help="end stderr with a JSON line of CPU time and savings")
    add_detector_options(parser)
    add_force_option(parser)
    return parser


class _FileParser(Parser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message.removeprefix("argument --"))


def with_config(typed: Options) -> Options:
    """What was typed beats the file, and the file beats the defaults."""
    parser = add_options(_FileParser())
    unset = vars(parser.parse_args([]))
    layers = [vars(typed)]
    if typed.config:
        from hypee.streaming.config import config_arguments

        known = {name.replace("_", "-") for name in unset} - {"inputs", "config"}
        with blaming(typed.config, ValueError):
            layers.insert(0, vars(parser.parse_args(config_arguments(typed.config, known))))
    settings = unset | DEFAULTS
    for layer in layers:
        given = {key: value for key, value in layer.items() if value != unset[key]}
        for key in {"threshold", "min_duration"} & given.keys():
            given[key] = (settings[key] or []) + given[key]
        if mics := given.pop("mic", []):
            given["inputs"] = [*given.get("inputs", ()), *(f"mic:{device}" for device in mics)]
        settings |= given
    return Options(**settings)


def _names(lists: list[str], model: Model) -> list[str]:
    return [name for text in lists for name in model.vocabulary.listed(text)]


def _in_order(pairs: list[tuple[str, float]] | None) -> dict[str, float]:
    """A repeated name moves to the end, as the last of a label's several names wins."""
    numbers: dict[str, float] = {}
    for name, number in pairs or ():
        numbers.pop(name, None)
        numbers[name] = number
    return numbers


def choices_of(options: Options, model: Model, usual_max: float | None = None) -> Choices:
    """They are checked against the model."""
    longest = usual_max if options.max_duration is None else options.max_duration
    choices = Choices(
        labels=None if options.labels is None else _names(options.labels, model),
        exclude=_names(options.exclude or [], model),
        sensitivity=options.sensitivity,
        thresholds=_in_order(options.threshold),
        min_durations=_in_order(options.min_duration),
        max_duration=longest or None,
        unknown=options.unknown,
        coarse=options.coarse,
    )
    if FOR_ALL in choices["thresholds"] and not (options.coarse or options.unknown):
        note_unused(options, "sensitivity", "with a --threshold for all labels")
    listening_for(model, choices)
    return choices


def selection_of(options: Options) -> Selection:
    return Selection(options.track, options.channel)


def _given(options: Options, names: str) -> Iterator[str]:
    for name in names.split():
        value = getattr(options, name)
        if value is not None and value is not False and value != DEFAULTS.get(name):
            yield f"--{name.replace('_', '-')}"


def refuse(options: Options, names: str, reason: str) -> None:
    """Any of these options that was given is an error, rather than being ignored."""
    for option in _given(options, names):
        raise HypeeError(f"{option} {reason}")


def note_unused(options: Options, names: str, reason: str) -> None:
    """For options that do no harm where they do nothing."""
    for option in _given(options, names):
        warn_unused(f"{option} is not used {reason}")
