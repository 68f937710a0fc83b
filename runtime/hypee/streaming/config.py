"""A TOML file of settings, as the options that it stands for."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from hypee.datasets.text import read_text
from hypee.errors import HypeeError, blaming
from hypee.model import BUNDLED_NAMES
from hypee.sources.naming import is_live

BY_LABEL = {"thresholds": "threshold", "min-durations": "min-duration"}
ON_BY_DEFAULT = ("gate", "enrolled")
PATHS = ("out", "clips", "ca-file", "model", "plot", "scores")


def _sources(value: object, folder: Path) -> list[str]:
    if isinstance(value, dict):
        named = {name: f"{name}={place}" for name, place in value.items()}
        if wrong := [name for name, text in named.items() if not is_live(text)]:
            raise ValueError(f"the source '{wrong[0]}' must be a URL, mic, mic:DEVICE or -")
        return list(named.values())
    places = map(str, value if isinstance(value, list) else [value])
    return [p if is_live(p) else str(folder / Path(p).expanduser()) for p in places]


def _options(key: str, value: object, folder: Path) -> Iterator[str]:
    if isinstance(value, dict):
        if key not in BY_LABEL.values():
            raise ValueError(f"[{key}] is no section; see [sources], [thresholds], [min_durations]")
        yield from (f"--{key}={label}={number}" for label, number in value.items())
    elif isinstance(value, list):
        if key not in ("labels", "exclude", "mic"):
            raise ValueError(f"{key} takes one value")
        yield from (f"--{key}={item}" for item in value or [""] * (key == "labels"))
    elif isinstance(value, bool):
        yield from [f"--no-{key}"] * (not value) if key in ON_BY_DEFAULT else [f"--{key}"] * value
    elif key in PATHS and not (key == "model" and value in BUNDLED_NAMES):
        slash = "/" * str(value).endswith("/")
        yield f"--{key}={folder / Path(str(value)).expanduser()}{slash}"
    else:
        yield f"--{key}={value}"


def config_arguments(path: Path, known: set[str]) -> list[str]:
    """`known` is the long options, without their dashes. Paths are relative to the file."""
    arguments, sources = list[str](), list[str]()
    with blaming(path, ValueError, RuntimeError):
        for name, value in tomllib.loads(re.sub("\r\n?", "\n", read_text(path))).items():
            key = name.casefold().replace("_", "-")
            key = BY_LABEL.get(key, key)
            if key == "sources":
                sources += _sources(value, path.parent)
            elif key in known:
                arguments += _options(key, value, path.parent)
            else:
                near = difflib.get_close_matches(key, [*known, "sources"], 1)
                hint = f"; did you mean '{near[0].replace('-', '_')}'?" if near else ""
                raise HypeeError(f"{path}: there is no setting '{name}'{hint}")
    return [*arguments, "--", *sources] if sources else arguments
