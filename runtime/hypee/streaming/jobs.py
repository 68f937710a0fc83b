"""Many recordings on several processes, with their outcomes in order."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from ctypes import c_bool
from itertools import islice

from hypee.errors import HypeeError
from hypee.listening import UnusedOptionWarning
from hypee.model import Model
from hypee.report import notify
from hypee.sources.recordings import Recording
from hypee.streaming.channel import Channel, Setup
from hypee.streaming.playing import Outcome, play

AHEAD_PER_JOB = 32  # so that one long recording does not leave the other jobs idle

# A fork would copy the locks of the sinks' threads.
_context = multiprocessing.get_context("spawn")
_worker: tuple[Model, Setup, c_bool]


def _play(recording: Recording, model: Model, setup: Setup, stop: c_bool) -> Outcome:
    return play(Channel(str(recording.path), recording.place, model, setup), lambda: stop.value)


def _leave_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker(model_path: str, enrolled: bool, setup: Setup, stop: c_bool) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.showwarning = lambda message, *_, **__: notify(str(message))
    warnings.simplefilter("ignore", UnusedOptionWarning)  # the parent has shown them
    threading.Thread(target=_leave_with_the_parent, daemon=True).start()
    _worker = Model(model_path, enrolled=enrolled), setup, stop


def _work(recording: Recording) -> Outcome:
    return _play(recording, *_worker)


class Jobs:
    def __init__(self, model: Model, setup: Setup, count: int) -> None:
        self._model, self._setup, self._count = model, setup, count
        self._stop = _context.RawValue(c_bool, False)

    def stop(self) -> None:
        self._stop.value = True

    def outcomes(self, recordings: list[Recording]) -> Generator[Outcome, None, None]:
        """After `stop`, they end with one that was stopped, or before it."""
        count, waiting = min(self._count, len(recordings)), iter(recordings)
        if count <= 1:
            yield from (_play(each, self._model, self._setup, self._stop) for each in recordings)
            return
        start = self._model.name, self._model.uses_store, self._setup, self._stop
        with ProcessPoolExecutor(count, _context, _start_worker, start) as pool:
            running = deque[Future[Outcome]]()
            try:
                for recording in recordings:
                    more = islice(waiting, AHEAD_PER_JOB * count - len(running))
                    try:
                        running += (pool.submit(_work, each) for each in more)
                        yield running.popleft().result()
                    except BrokenProcessPool:
                        if self._stop.value:
                            return
                        raise HypeeError(
                            f"a job died at {recording.path} or soon after; try --jobs 1"
                        ) from None
            finally:
                self.stop()
                pool.shutdown(cancel_futures=True)
