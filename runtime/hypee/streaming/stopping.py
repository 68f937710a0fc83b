"""Ctrl-C and SIGTERM as a request to finish in good order."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stoppable(stop: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `stop`, and takes its usual effect after the block. A second kills."""
    caught = list[int]()

    def catch(number: int, _: object) -> None:
        caught.append(number)
        for each in STOPS:
            signal.signal(each, signal.SIG_DFL)
        stop()

    before = {number: signal.signal(number, catch) for number in STOPS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught == [signal.SIGINT]:
        raise KeyboardInterrupt
    if caught:  # systemd counts an exit status of 143 as a failure, but not death by the signal
        signal.raise_signal(signal.SIGTERM)
