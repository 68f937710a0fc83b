"""How every command meets the shell: one line for an error, and the usual exit codes."""

import argparse
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable
from functools import cache
from typing import NoReturn

from hypee.addresses import without_secrets
from hypee.errors import HypeeError
from hypee.report import notify, printable

BROKEN_PIPE_STATUS = 141


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(without_secrets(message))} (see --help)\n")


def run(parser: Parser, command: Callable[[argparse.Namespace], None]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    notify_once = cache(notify)  # Python forgets what it has shown whenever a filter changes
    warnings.showwarning = lambda message, *_, **__: notify_once(str(message))
    try:
        # Only the first lets options stand between inputs, and only the second respects "--".
        command(parser.parse_args() if "--" in sys.argv else parser.parse_intermixed_args())
    except BrokenPipeError:
        # The reader has gone, as after `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(BROKEN_PIPE_STATUS)
    except (HypeeError, OSError) as error:
        sys.exit(f"{parser.prog}: {printable(without_secrets(str(error)))}")
    except MemoryError:
        sys.exit(f"{parser.prog}: there is not enough memory for this much input")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
