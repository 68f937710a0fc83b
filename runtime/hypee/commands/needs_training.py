"""Entry points of the commands that a plain install cannot run."""

import sys
from importlib import import_module

from hypee.errors import HypeeError
from hypee.extras import needing


def _launch(name: str) -> None:
    try:
        with needing("train", f"hypee-{name}"):
            command = import_module(f"hypee.training.commands.{name}")
    except HypeeError as error:
        sys.exit(str(error))
    command.main()


def train() -> None:
    _launch("train")


def export() -> None:
    _launch("export")
