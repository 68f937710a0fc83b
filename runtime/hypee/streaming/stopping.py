"""Ctrl-C and SIGTERM as a request to finish in good order."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stoppable(*stops: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `stops`, and has its usual effect after the block. A second kills."""
    caught, numbers = list[int](), [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        numbers.append(signal.SIGHUP)

    def catch(number: int, _: object) -> None:
        caught.append(number)
        for each in numbers:
            signal.signal(each, signal.SIG_DFL)
        for stop in stops:
            stop()

    before = {number: signal.signal(number, catch) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught == [signal.SIGINT]:
        raise KeyboardInterrupt
    if caught:  # systemd counts an exit status of 143 as a failure, but not death by the signal
        signal.raise_signal(caught[0])
