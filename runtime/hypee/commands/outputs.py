"""What commands do about the places that they write to."""

import os
from collections.abc import Iterable
from pathlib import Path

from hypee.commands.shell import Parser
from hypee.errors import HypeeError


def add_force_option(parser: Parser) -> None:
    parser.add_argument("--force", action="store_true", help="overwrite outputs that exist")


def names_a_folder(out: str | None) -> bool:
    return out is not None and (out.endswith(("/", os.sep)) or Path(out).is_dir())


def check_writable(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Fail now, and not after an hour of work."""
    if path.is_dir():
        raise HypeeError(f"{path}: it is a folder")
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise HypeeError(f"{path}: it is an input")
    if path.exists() and not force:
        raise HypeeError(f"{path}: it exists; pass --force to overwrite it")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise HypeeError(f"{path}: its folder is missing or cannot be written to")
