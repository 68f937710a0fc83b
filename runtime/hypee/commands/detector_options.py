"""What the commands that play a recording to a detector have in common."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hypee import _core
from hypee.commands.shell import Parser


def add_gate_option(parser: Parser) -> None:
    parser.add_argument(
        "--no-gate", dest="gate", action="store_false", help="compute even while nothing changes"
    )


def add_model_option(parser: Parser) -> None:
    parser.add_argument(
        "--model",
        metavar="PATH",
        help="a .hypee bundle, fast or wearable (default: the bundled model)",
    )


def add_detector_options(parser: Parser) -> None:
    add = parser.add_argument
    add_model_option(parser)
    add("--trigger", choices=_core.TRIGGERS, help="when to run deeper (default: the model's)")
    add("--exit", type=int, metavar="N", help="let exit N, from 1, answer every hop instead")
    add(
        "--no-enrolled", dest="enrolled", action="store_false", help="without hypee-enroll's sounds"
    )
    add_gate_option(parser)


@contextmanager
def stderr_muted() -> Iterator[None]:
    """Decoders and sound drivers write their own remarks there, and have no switch.

    Python's `sys.stderr` still gets through.
    """
    usual, original, nowhere = sys.stderr, os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    raw = io.FileIO(original, "w", closefd=False)  # it stays open, for threads that outlive this
    sys.stderr = io.TextIOWrapper(raw, usual.encoding, "backslashreplace", write_through=True)
    try:
        yield
    finally:
        sys.stderr = usual
        os.dup2(original, 2)
        os.close(nowhere)
