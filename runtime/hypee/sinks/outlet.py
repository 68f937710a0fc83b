"""Slow work on a thread of its own, so that it never holds up detection."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from hypee.errors import HypeeError
from hypee.report import notify

T = TypeVar("T")

NOTICE_SECONDS = 60  # between two notices of loss
PATIENCE_SECONDS = 3  # at the end, for a destination that takes nothing


class Outlet(Generic[T]):
    """A bounded queue. When it is full, the oldest item is dropped, or else `put` waits.

    An item whose delivery raises a system error is dropped too. All are counted and reported.
    """

    def __init__(
        self, name: str, deliver: Callable[[T], None], capacity: int, *, waits: bool = False
    ) -> None:
        self.name, self.dropped, self.is_broken = name, 0, False
        self._deliver, self._capacity, self._waits = deliver, capacity, waits
        self._items, self._changed = deque[T](), threading.Condition()
        self._is_busy, self._noticed_at, self._noticed = False, -float("inf"), 0
        threading.Thread(target=self._work, name=name, daemon=True).start()

    def put(self, item: T) -> None:
        with self._changed:
            while self._waits and len(self._items) >= self._capacity:
                self._changed.wait(PATIENCE_SECONDS)
            if len(self._items) >= self._capacity:
                self._items.popleft()
                self._drop("it cannot keep up")
            self._items.append(item)
            self._changed.notify_all()

    def stop_waiting(self) -> None:
        """Safe in a signal handler."""
        self._waits = False

    def note_progress(self) -> None:
        """For a delivery that has many steps."""
        with self._changed:
            self._changed.notify_all()

    def close(self) -> None:
        """Deliver the rest, for as long as there is progress."""
        with self._changed:
            while self._items or self._is_busy:
                if not self._changed.wait(PATIENCE_SECONDS) and not self._waits:
                    self.dropped += len(self._items) + self._is_busy
                    self._items.clear()
                    break
            if self.dropped > self._noticed:
                notify(f"{self.name}: {self.dropped} dropped in all")

    def _drop(self, cause: str) -> None:
        self.dropped += 1
        if time.monotonic() - self._noticed_at >= NOTICE_SECONDS:
            self._noticed_at, self._noticed = time.monotonic(), self.dropped
            notify(f"{self.name}: {cause}; {self.dropped} dropped so far")

    def _work(self) -> None:
        while True:
            with self._changed:
                self._is_busy = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._items)
                item, self._is_busy = self._items.popleft(), True
            try:
                self._deliver(item)
            except BrokenPipeError:
                self.is_broken = True
            except (OSError, HypeeError) as error:
                with self._changed:
                    self._drop(getattr(error, "strerror", None) or str(error))
