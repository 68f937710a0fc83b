"""Listening to live sources. Threads read and write; all detection is on the calling thread."""

import queue
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from hypee.errors import HypeeError
from hypee.report import notify
from hypee.sinks.reports import Report
from hypee.sources.pieces import Piece, Source
from hypee.streaming.channel import Channel
from hypee.streaming.pulse import Pulse
from hypee.streaming.reader import Ended, Heard, Lost, News, Reader

if TYPE_CHECKING:
    from hypee.sinks.mqtt import MqttSink

Task = Callable[[], None]

CLOSING_SECONDS = 0.5
MOST_NOTICES, NOTICE_SECONDS = 5, 600  # of one kind, for one source
FLAT = "it gives only constant samples: its microphone is muted, dead or behind a noise gate"


class Station:
    def __init__(
        self,
        sources: list[Source],
        channels: list[Channel],
        write: Callable[[list[Report]], None],
        mqtt: "MqttSink | None",
    ) -> None:
        self._channels, self._write, self._mqtt = {c.name: c for c in channels}, write, mqtt
        self._inbox = queue.SimpleQueue[tuple[str, News] | Task | None]()
        self._readers = {s.name: Reader(s, self._post, len(sources) == 1) for s in sources}
        self._running = set(self._readers)
        self._troubles: dict[str, str] = {}  # of the sources that are lost
        self._pulses = {name: Pulse() for name in self._readers}
        self._told: dict[tuple[str, str], deque[float]] = {}
        self.has_failed = False

    def _post(self, name: str, news: News) -> None:
        self._inbox.put((name, news))

    def between_pieces(self, task: Task) -> None:
        """Safe in a signal handler, like `stop`."""
        self._inbox.put(task)

    def stop(self) -> None:
        self._inbox.put(None)

    def run(self) -> None:
        for reader in self._readers.values():
            reader.start()
        try:
            while self._running:
                if (item := self._inbox.get()) is None:
                    break
                item() if callable(item) else self._take(*item)
            for name in sorted(self._running):
                self._write(self._channels[name].end())
        finally:
            for reader in self._readers.values():
                reader.stop()
            for reader in self._readers.values():
                reader.join(CLOSING_SECONDS / len(self._readers))

    def _take(self, name: str, news: News) -> None:
        channel = self._channels[name]
        if isinstance(news, Heard):
            self._readers[name].room.release()
            self._hear(channel, news)
            return
        self._write(channel.end())
        self._pulses[name] = Pulse()
        self._set_available(name, False)
        if isinstance(news, Lost):
            if self._troubles.get(name) != news.cause:
                self._tell(name, news.cause, "; waiting for it")
            self._troubles[name] = news.cause
        else:
            self._end(name, news)

    def _hear(self, channel: Channel, heard: Heard) -> None:
        name, piece, is_new = channel.name, heard.piece, not channel.rate
        if self._troubles.pop(name, None) is not None:
            piece = piece._replace(lost_seconds=max(0.0, heard.clock - channel.seconds))
            gap = f" after {piece.lost_seconds:.1f} s" * bool(piece.lost_seconds)
            self._tell(name, "connected", gap)
        elif piece.lost_seconds:
            self._tell(name, "audio was lost", f": {piece.lost_seconds:.2f} s")
        if not is_new and piece.rate != channel.rate:
            notify(f"{name}: its rate changed from {channel.rate} to {piece.rate} Hz")
        self._take_pulse(name, piece)
        self._write(channel.hear(piece, heard.wall_time))

    def _take_pulse(self, name: str, piece: Piece) -> None:
        """Detection goes on either way, since a noise gate gives the same samples as a fault."""
        pulse = self._pulses[name]
        before = pulse.is_alive
        pulse.take(piece)
        if pulse.is_alive == before:
            return
        self._set_available(name, bool(pulse.is_alive))
        if not pulse.is_alive:
            self._tell(name, FLAT, "; still listening")
        elif before is not None:
            self._tell(name, "there is sound again", "")

    def _end(self, name: str, ended: Ended) -> None:
        self._running.remove(name)
        if isinstance(ended.error, HypeeError):
            self.has_failed = True
            notify(str(ended.error))
        elif ended.error:
            raise ended.error

    def _tell(self, name: str, what: str, detail: str) -> None:
        """A source that comes and goes all the time must not flood the log."""
        now, told = (
            time.monotonic(),
            self._told.setdefault((name, what), deque(maxlen=MOST_NOTICES)),
        )
        if len(told) < MOST_NOTICES or now - told[0] > NOTICE_SECONDS:
            told.append(now)
            notify(f"{name}: {what}{detail}")

    def _set_available(self, name: str, is_available: bool) -> None:
        if self._mqtt:
            self._mqtt.set_available(name, is_available)
