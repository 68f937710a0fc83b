"""Whether a long run leaves memory, threads and descriptors flat, and its times exact."""

import time
from collections.abc import Iterator

import numpy as np
import psutil
import soundfile
from sources import services
from yardstick import Yardstick

RATE, DAYS, RECONNECTS = 16_000, 30, 200


def _uses(process: psutil.Process) -> str:
    memory = process.memory_info().rss / 2**20
    return f"{memory:.1f} MiB, {process.num_threads()} threads, {process.num_fds()} descriptors"


def _month(yardstick: Yardstick) -> Iterator[list[str]]:
    """Each hour is alike, and a whole number of hops, so each must give the first one's times."""
    mic = soundfile.read(yardstick.stream("mic", 0), dtype="float32")[0]
    quiet = np.resize(np.random.default_rng(0).normal(0, 1e-3, 7680), 3600 * RATE - len(mic))
    hour, uses = services.pcm(np.r_[quiet[: 60 * RATE], mic, quiet[60 * RATE :]]), []
    with services.Running("-", *yardstick.model_options) as stream:
        stream.feed(services.wav_header())
        for number in range(1, 24 * DAYS + 1):
            stream.feed(hour)
            if number in (24, 24 * DAYS):
                uses.append(_uses(psutil.Process(stream.process.pid)))
        stream.finish()
    yield [f"{DAYS} days on stdin: after the first, and the last", *uses]
    times = np.array([(event["start"], event["end"]) for event in stream.events])
    hours = times.reshape(24 * DAYS, -1, 2) - 3600 * np.arange(24 * DAYS)[:, None, None]
    errors = np.abs(hours - hours[0])
    yield [
        "their events' largest error in time",
        *(f"{e.max():.3f} s" for e in (errors[:24], errors)),
    ]


def _reconnects(yardstick: Yardstick) -> Iterator[list[str]]:
    answer, uses = services.OK + services.wav_header() + services.pcm(np.zeros(RATE // 10)), []
    with (
        services.http_source(lambda _, write: write(answer)) as (host, requests),
        services.Running(f"http://{host}", *yardstick.model_options) as stream,
    ):
        for count in (10, 10 + RECONNECTS):
            while len(requests) < count:
                time.sleep(0.01)
            time.sleep(0.15)  # between two connections
            uses.append(_uses(psutil.Process(stream.process.pid)))
    yield [f"before and after {RECONNECTS} reconnects", *uses]


def table(yardstick: Yardstick) -> Iterator[list[str]]:
    yield ["", "early", "late"]
    yield from _month(yardstick)
    yield from _reconnects(yardstick)
