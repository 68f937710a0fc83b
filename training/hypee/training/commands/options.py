"""Options that both commands have, and the recipe settings that options stand for."""

import argparse
import tomllib
from pathlib import Path

from platformdirs import user_cache_path

from hypee.commands.data_options import add_table_options
from hypee.commands.outputs import add_force_option
from hypee.commands.shell import Parser
from hypee.training.published.families import BEATS_FRONT_END
from hypee.training.recipe import TASKS, Settings, merged

CACHE = user_cache_path("hypee") / "clips"
SMALL_BEATS = {
    "layers": 6, "width": 96, "hidden": 192, "heads": 2, "patch_width": 96,
    "position_taps": 16, "position_groups": 8,
}  # fmt: skip
BACKBONES: dict[str, Settings] = {
    "mobilenet": {"network": {"backbone": "mobilenet"}},
    "beats": {"front_end": BEATS_FRONT_END, "network": {"backbone": "beats"}},
    "small-beats": {
        "front_end": BEATS_FRONT_END,
        "network": {"backbone": "beats", "beats": SMALL_BEATS},
    },
}
BASELINE: Settings = {
    "network": {"geometry": "euclidean"},
    "schedule": {"mixed": True},
    "calibration": {"trigger": "entropy"},
}


def _setting(text: str) -> Settings:
    key, _, value = text.partition("=")
    for line in (text, f"{key} = '{value}'"):  # the shell has taken the quotes off a word
        try:
            return tomllib.loads(line)
        except tomllib.TOMLDecodeError:
            continue
    raise argparse.ArgumentTypeError(f"'{text}' is not like network.dimension=32")


def add_shared_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--task", choices=TASKS, help="what the model answers (default: events, or a tagger's own)")
    add(
        "--clip-seconds",
        type=float,
        metavar="S",
        help="the length that a clip or frame model hears",
    )
    add("--labels", type=Path, metavar="PATH", help="names for a published checkpoint's outputs")
    add(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="any recipe setting",
    )
    add(
        "--tree",
        type=Path,
        metavar="PATH",
        help="groups of labels: a table, nested folders or AudioSet's ontology.json",
    )
    add("--int8", action="store_true", help="store int8 layers, which run without ONNX Runtime")
    add_table_options(parser)
    add(
        "--cache",
        type=Path,
        default=CACHE,
        metavar="DIR",
        help="for decoded clips (default: %(default)s)",
    )
    add_force_option(parser)


def given(settings: Settings) -> Settings:
    """Without the options that were left out."""
    nested = {k: given(v) if isinstance(v, dict) else v for k, v in settings.items()}
    return {key: value for key, value in nested.items() if value not in (None, {})}


def shared_settings(options: argparse.Namespace) -> Settings:
    return merged(given({"task": options.task}), *options.set)
