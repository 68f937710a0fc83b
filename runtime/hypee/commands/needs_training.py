"""Entry points of the commands that a plain install cannot run."""

import sys
from importlib import import_module


def _launch(name: str) -> None:
    try:
        command = import_module(f"hypee.training.commands.{name}")
    except ModuleNotFoundError as error:
        sys.exit(
            f"hypee-{name}: {error.name} is missing; "
            "in hypee's source folder, run: pip install '.[train]'"
        )
    command.main()


def train() -> None:
    _launch("train")


def export() -> None:
    _launch("export")
