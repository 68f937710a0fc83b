"""What the commands that play a recording to a detector have in common."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from hypee import _core
from hypee.commands.shell import Parser


def add_gate_option(parser: Parser) -> None:
    parser.add_argument(
        "--no-gate", dest="gate", action="store_false", help="compute even while nothing changes"
    )


def add_detector_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--model", metavar="PATH", help="a .hypee bundle, or fast (default: the bundled model)")
    add("--trigger", choices=_core.TRIGGERS, help="when to run deeper (default: the model's)")
    add("--exit", type=int, metavar="N", help="let exit N, from 1, answer every hop instead")
    add_gate_option(parser)


@contextmanager
def stderr_muted() -> Iterator[None]:
    """The MP3 decoder writes its own remarks there, and has no switch."""
    original, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(nowhere)
